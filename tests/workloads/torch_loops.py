"""Plays the loop that each line of stdin names, and writes its own account of it to a file.

A line is LOOP STEPS FILE. One process serves many traces, since importing PyTorch takes seconds.
An account's readings before_* and after_* lie on either side of the step's boundary. For a phase,
"inside" is time that was spent within it, and "outside" time that encloses it.
"""
import collections
import contextlib
import json
import sys
import time

import torch

ORIGIN_NS = time.monotonic_ns()
PLANTED_MS = {"data_loading": 2, "forward": 3, "backward": 4, "optimizer": 10, "other": 12}
account = {}


def read_clocks(side):
    with open("/proc/thread-self/schedstat") as file:
        account[side + "_waiting_ns"] = int(file.read().split()[1])
    account[side + "_cpu_ns"] = time.thread_time_ns()
    account[side + "_ns"] = time.monotonic_ns() - ORIGIN_NS


@contextlib.contextmanager
def timed(side, name):
    start_ns = time.monotonic_ns()
    yield
    account[side][name] += time.monotonic_ns() - start_ns


def delay(phase):
    with timed("inside", phase):
        time.sleep(PLANTED_MS[phase] / 1000)
    account["slept_ns"] += PLANTED_MS[phase] * 1000000


def spin(milliseconds):
    end_ns = time.thread_time_ns() + milliseconds * 1000000
    while time.thread_time_ns() < end_ns:
        pass


class SlowData(torch.utils.data.IterableDataset):
    def __iter__(self):
        while True:
            delay("data_loading")
            yield torch.ones(4, 8)


class SlowSGD(torch.optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {})
        self.inner = torch.optim.SGD(self.param_groups[0]["params"], lr=0.01)

    def step(self):
        read_clocks("after")
        delay("optimizer")
        self.inner.step()


torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU(), torch.nn.Linear(8, 1))
slow_optimizer = SlowSGD(model.parameters())
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batches = iter(torch.utils.data.DataLoader(SlowData(), batch_size=None))
compiled_step = None


def accumulate():
    """Two backward passes a step, a delay in each phase, and an optimizer within another."""
    read_clocks("before")
    with timed("outside", "optimizer"):
        slow_optimizer.step()
        slow_optimizer.zero_grad()
    delay("other")
    with timed("inside", "other"):
        spin(5)
    for _ in range(2):
        with timed("outside", "data_loading"):
            batch = next(batches)
        loss = model(batch).sum()
        delay("forward")
        loss.register_hook(lambda _: delay("backward"))
        with timed("outside", "backward"):
            loss.backward()


def train():
    model(torch.ones(4, 8)).sum().backward()
    read_clocks("before")
    optimizer.step()
    read_clocks("after")
    optimizer.zero_grad()
    time.sleep(0.005)


def compiled():
    """Version 1 has no compiler; there the step is only taken out of its range, as one would."""
    global compiled_step
    if not compiled_step and hasattr(torch, "compile"):
        compiled_step = torch.compile(lambda: optimizer.step(), backend="eager")
    elif not compiled_step:
        compiled_step = torch.optim.SGD.step.__wrapped__.__get__(optimizer)
    read_clocks("before")
    optimizer.zero_grad()
    read_clocks("after")
    model(torch.ones(4, 8)).sum().backward()
    compiled_step()
    time.sleep(0.005)


def infer():
    """No optimizer, but ranges; one of them is left by an exception."""
    read_clocks("before")
    with timed("outside", "request"), torch.profiler.record_function("request"), torch.no_grad():
        read_clocks("after")
        with timed("inside", "request"):
            torch.ops.aten.relu(model(torch.ones(4, 8)))
            with contextlib.suppress(KeyError):
                with torch.profiler.record_function("a name too long for a short string"):
                    raise KeyError
            time.sleep(0.005)


def await_line():
    print("waiting: ready", file=sys.stderr, flush=True)
    return sys.stdin.readline()


for line in iter(await_line, ""):
    loop, steps, path = line.split()
    with open(path, "a") as accounts:
        for _ in range(int(steps)):
            account = {"inside": collections.Counter(), "outside": collections.Counter(),
                       "slept_ns": 0}
            globals()[loop]()
            print(json.dumps(account), file=accounts)
