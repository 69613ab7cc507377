"""Trains a small network until a line arrives on stdin, then for 20 more steps, which it times."""
import json
import select
import sys
import time

import torch

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
origin_ns = time.monotonic_ns()


def train():
    """Takes one step; autograd's engine is entered between the two times that it returns."""
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(torch.randn(64, 256)), torch.randint(10, (64,)))
    before_ns = time.monotonic_ns()
    loss.backward()
    after_ns = time.monotonic_ns()
    optimizer.step()
    return {"before_ns": before_ns - origin_ns, "after_ns": after_ns - origin_ns}


train()
print("waiting: ready", file=sys.stderr, flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    train()
sys.stdin.readline()
for _ in range(20):
    print(json.dumps(train()), flush=True)
print("waiting: done", file=sys.stderr, flush=True)
sys.stdin.readline()
