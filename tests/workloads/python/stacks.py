"""Touches fresh memory from many kinds of frames, and prints each stack as Python itself sees it."""
import asyncio
import ctypes
import json
import mmap
import os
import sys
import threading
import traceback

from harness import gate

BYTES = 8 * mmap.PAGESIZE
kept = []


def tell(scene, start, frame):
    frames = [[getattr(each.f_code, "co_qualname", each.f_code.co_name), each.f_code.co_filename, line]
              for each, line in traceback.walk_stack(frame)]
    os.write(1, json.dumps(dict(scene=scene, pid=os.getpid(), start=hex(start), frames=frames)).encode()
             + b"\n")


def touch(scene):
    """ctypes releases the GIL for the call."""
    kept.append(mmap.mmap(-1, BYTES, mmap.MAP_PRIVATE))
    start = ctypes.addressof(ctypes.c_char.from_buffer(kept[-1]))
    ctypes.memset(start, 1, BYTES); tell(scene, start, sys._getframe())


class Model:
    def __init__(self, scene):
        if scene:
            touch(scene)

    def étape_步(self):
        def inner():
            touch("names")
        inner()


def tokens():
    yield
    touch("generator")


async def serve():
    await asyncio.sleep(0)
    touch("coroutine")


def descend(depth):
    return descend(depth - 1) if depth else touch("deep")


def compare(left, right):
    touch("callback")
    return 0


def sort():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


def in_native_thread():
    """The interpreter first hears of this thread when it calls back."""
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    start = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: touch("native thread"))
    libc.pthread_create(ctypes.byref(thread), None, start, None)
    libc.pthread_join(thread, None)


def in_worker():
    if not os.fork():
        touch("worker")
        os._exit(0)
    os.wait()


def kinds():
    touch("plain")
    Model(None).étape_步()
    # The interpreter specialises a call that is repeated.
    for scene in [None] * 200 + ["constructor"]:
        Model(scene)
    list(tokens())
    asyncio.run(serve())
    [touch(scene) for scene in ["comprehension"]]
    descend(300)
    sort()
    thread = threading.Thread(target=lambda: touch("thread"))
    thread.start()
    thread.join()
    in_native_thread()
    in_worker()
    kept.append(compile("\n\ntouch('long path')", "/" + "dossier-é/" * 40 + "x.py", "exec"))
    exec(kept[-1])


def replaced():
    """Each function is freed at once, and the next takes its place in memory."""
    for number in range(100, 200):
        names = dict(touch=touch)
        exec(compile(f"def f{number}():" + "\n" * (number % 7 + 1) + " touch('replaced')",
                     f"<made {number}>", "exec"), names)
        names.pop(f"f{number}")()


gate("ready")
globals()[sys.argv[1]]()
gate("done")
