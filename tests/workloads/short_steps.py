"""Trains a tiny network without a pause, and at each gate prints how long its steps have taken."""
import gc
import json
import select
import statistics
import sys
import time

import torch

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(64, 128), torch.nn.ReLU(), torch.nn.Linear(128, 10))
optimizer = torch.optim.AdamW(model.parameters())
inputs, labels = torch.rand(32, 64), torch.randint(10, (32,))
gc.disable()  # its pauses would be taken for the tracer's


def step():
    start = time.monotonic_ns()
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(inputs), labels).backward()
    optimizer.step()
    at_gate = select.select([sys.stdin], [], [], 0)[0]
    return time.monotonic_ns() - start, at_gate


step()
while True:
    print("waiting: ready", file=sys.stderr, flush=True)
    durations, at_gate = [], False
    while not at_gate:
        duration, at_gate = step()
        durations.append(duration)
    if not sys.stdin.readline():
        break
    delay = max(durations) - statistics.median(durations)
    print(json.dumps({"steps": len(durations), "delay_ns": delay}), flush=True)
