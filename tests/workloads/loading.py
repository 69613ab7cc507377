"""Trains on samples that are slow to fetch: first in the main process, then with four workers."""

import sys
import time

import torch

FETCH_S = 0.03
STEPS = 12


class SlowSamples(torch.utils.data.Dataset):
    def __len__(self):
        return 1000

    def __getitem__(self, index):
        time.sleep(FETCH_S)
        return torch.ones(4)


def gate(name):
    print("waiting:", name, file=sys.stderr, flush=True)
    sys.stdin.readline()


def train(batches, steps):
    for _ in range(steps):
        model(next(batches)).sum().backward()
        time.sleep(FETCH_S)
        optimizer.step()


torch.set_num_threads(1)
model = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for workers in 0, 4:
    loader = iter(torch.utils.data.DataLoader(SlowSamples(), num_workers=workers))
    train(loader, 1)
    gate("ready")
    train(loader, STEPS)
    gate("done")
