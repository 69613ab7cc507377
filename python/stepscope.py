# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Marks a program's own steps and ranges for stepscope.

    for batch in batches:
        stepscope.step()
        with stepscope.range("solve"):
            ...

Without libstepscope.so in the process (`stepscope record --inject`), nothing happens.
"""
from __future__ import annotations

import ctypes
import functools
import inspect
from typing import Any, Callable, TypeVar, cast

# `range` is left out, so that `import *` does not hide the built-in.
__all__ = ["available", "mark", "step"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _nothing(*arguments: object) -> None:
    pass


def _find(name: str, *types: Any) -> Callable[..., None]:
    # PyDLL keeps the GIL, so that a marker never makes threads switch.
    try:
        function = ctypes.PyDLL(None)["stepscope_library_" + name]
    except (AttributeError, OSError, TypeError):
        return _nothing
    function.argtypes = types
    function.restype = None
    return cast(Callable[..., None], function)


_step = _find("step")
_mark = _find("mark", ctypes.c_char_p)
_push = _find("push", ctypes.c_char_p, ctypes.c_uint64)
_pop = _find("pop", ctypes.c_uint64)


def _encode(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a marker's name must be a str, not {type(name).__name__}; "
                        'a decorator is written @stepscope.range("name")')
    return name.encode("utf-8", "replace")


def available() -> bool:
    """Whether the library is loaded, so that a tracer can see the markers."""
    return _step is not _nothing


def step() -> None:
    """Ends the process's step and begins the next."""
    _step()


def mark(name: str) -> None:
    """Notes a moment."""
    _mark(_encode(name))


class range:
    """A timed range: a context manager, or a decorator of a function, coroutine or generator.

    Ranges may nest and, as those of asyncio's tasks do, overlap. One ends in the thread in
    which it began.
    """

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = _encode(name)

    def __enter__(self) -> None:
        _push(self._name, id(self))

    def __exit__(self, *exception: object) -> None:
        _pop(id(self))

    def __call__(self, function: _Function) -> _Function:
        name = self._name.decode()

        def call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        # These may overlap themselves, so each call has a range of its own.
        async def wait(*arguments: Any, **keywords: Any) -> Any:
            with range(name):
                return await function(*arguments, **keywords)

        def generate(*arguments: Any, **keywords: Any) -> Any:
            with range(name):
                return (yield from function(*arguments, **keywords))

        if inspect.isasyncgenfunction(function):
            raise TypeError("stepscope.range cannot decorate an asynchronous generator; "
                            "use `with` in its body")
        wrapper = (wait if inspect.iscoroutinefunction(function)
                   else generate if inspect.isgeneratorfunction(function) else call)
        return cast(_Function, functools.wraps(function)(wrapper))
