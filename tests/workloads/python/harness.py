"""Gates and timed calls for the Python workloads."""
import json
import mmap
import os
import select
import sys
import time

ORIGIN_NS = time.monotonic_ns()


def now():
    return time.monotonic_ns() - ORIGIN_NS


def gate(name, meanwhile=None):
    """Waits for a line on stdin, and calls `meanwhile` over and over until it comes."""
    print("waiting:", name, file=sys.stderr, flush=True)
    while meanwhile and not select.select([0], [], [], 0)[0]:
        meanwhile()
    os.read(0, 1)


def map_a_page():
    """Gives a tracer a stack to take."""
    mmap.mmap(-1, mmap.PAGESIZE).close()
    time.sleep(0.02)


def work(times):
    """The body of a step, which the tracer must enter before `after_ns`."""
    times["after_ns"] = now()
    time.sleep(0.001)
    times["leaving_ns"] = now()


def timed(function, **facts):
    """Calls function(times), and prints the clock's readings around its entry and its return."""
    times = {"pid": os.getpid(), "raised": False, **facts, "before_ns": now()}
    try:
        function(times)
    except ValueError:
        times["raised"] = True
    times["left_ns"] = now()
    os.write(1, json.dumps(times).encode() + b"\n")
