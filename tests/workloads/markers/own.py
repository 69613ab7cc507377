"""Marks its steps and ranges with the module, and prints the rows that a recording must have."""
import asyncio
import json
import time

import stepscope

STEPS = 4


def expect_range(name, inside_ns, since_ns, calls=1):
    print(json.dumps({"kind": "range", "name": name, "calls": calls,
                      "within_ns": [inside_ns, time.monotonic_ns() - since_ns]}))


@stepscope.range("fails 波")
def fails():
    time.sleep(0.001)
    raise ValueError


@stepscope.range("generates")
def generates():
    yield 1


@stepscope.range("short")
async def short(began, ended):
    await began.wait()
    ended.set()


async def long(began, ended):
    with stepscope.range("long"):
        began.set()
        await ended.wait()
        await asyncio.sleep(0.02)


async def cross():
    events = asyncio.Event(), asyncio.Event()
    await asyncio.gather(short(*events), long(*events))


start_ns = time.monotonic_ns()
for _ in range(STEPS):
    stepscope.step()
    stepscope.mark("tick")
    try:
        fails()
    except ValueError:
        pass
print(json.dumps({"kind": "mark", "api": "stepscope_mark", "name": "tick", "calls": STEPS}))
expect_range("fails 波", STEPS * 1_000_000, start_ns, STEPS)

start_ns = time.monotonic_ns()
for _ in generates():
    time.sleep(0.001)
expect_range("generates", 1_000_000, start_ns)

start_ns = time.monotonic_ns()
asyncio.run(cross())
expect_range("short", 1, start_ns + 19_000_000)
expect_range("long", 19_000_000, start_ns)
print(json.dumps({"available": stepscope.available()}))
