"""Maps memory from many kinds of frames, and prints each stack as Python itself sees it."""
import asyncio
import ctypes
import json
import mmap
import os
import sys
import threading
import time
import traceback

from harness import gate, map_a_page

BYTES = 3 * mmap.PAGESIZE  # unlike any mapping of the interpreter's own
MAPPING = (None, ctypes.c_size_t(BYTES), mmap.PROT_READ | mmap.PROT_WRITE,
           mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, ctypes.c_long(0))
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p
kept = []


def tell(scene, start, frame):
    frames = [[getattr(each.f_code, "co_qualname", each.f_code.co_name),
               each.f_code.co_filename, line]
              for each, line in traceback.walk_stack(frame)]
    call = dict(scene=scene, pid=os.getpid(), start=hex(start), end=hex(start + BYTES),
                frames=frames)
    os.write(1, json.dumps(call).encode() + b"\n")


def allocate(scene):
    """ctypes releases the GIL for the call."""
    start = libc.mmap(*MAPPING); tell(scene, start, sys._getframe())  # noqa: E702, both on one line
    ctypes.memset(start, 1, 1)


class Model:
    def __init__(self, scene):
        if scene:
            allocate(scene)

    def étape_步(self):
        def inner():
            allocate("names")
        inner()


def tokens():
    yield
    allocate("generator")


async def serve():
    await asyncio.sleep(0)
    allocate("coroutine")


def descend(depth):
    return descend(depth - 1) if depth else allocate("deep")


def compare(left, right):
    allocate("callback")
    return 0


def sort():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, callback)


def in_native_thread():
    """The interpreter first hears of this thread when it calls back."""
    thread = ctypes.c_ulong()
    start = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: allocate("native thread"))
    libc.pthread_create(ctypes.byref(thread), None, start, None)
    libc.pthread_join(thread, None)


def in_worker():
    if not os.fork():
        allocate("worker")
        os._exit(0)
    os.wait()


def kinds():
    allocate("plain")
    Model(None).étape_步()
    # The interpreter specialises a call that is repeated.
    for scene in [None] * 200 + ["constructor"]:
        Model(scene)
    list(tokens())
    asyncio.run(serve())
    [allocate(scene) for scene in ["comprehension"]]
    descend(300)
    sort()
    thread = threading.Thread(target=lambda: allocate("thread"))
    thread.start()
    thread.join()
    in_native_thread()
    kept.append(compile("\n\nallocate('long path')", "/" + "dossier-é/" * 40 + "x.py", "exec"))
    exec(kept[-1])
    in_worker()


def replaced():
    """Each function takes the place of the last in memory. Half live long enough to be read."""
    for number in range(100, 140):
        names = dict(allocate=allocate, pause=lambda: time.sleep(number % 2 * 0.01))
        exec(compile(f"def f{number}():" + "\n" * (number % 7 + 1)
                     + " allocate('replaced'); pause()",
                     f"<made {number}>", "exec"), names)
        names.pop(f"f{number}")()


gate("ready", map_a_page)
replaced()
kinds()
gate("done")
