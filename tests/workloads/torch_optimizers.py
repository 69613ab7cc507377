"""Plays ways of using optimizers that each make ten steps, one for each line on stdin."""
import sys

import torch

STEPS = 10
torch.set_num_threads(1)
model = torch.nn.Linear(4, 4)
batch = torch.randn(8, 4)


def make(kind, **options):
    return kind(model.parameters(), lr=0.01, **options)


def backward():
    loss = model(batch).pow(2).sum()
    loss.backward()
    return loss


def train(optimizer):
    optimizer.zero_grad()
    backward()
    optimizer.step()


def closure():
    optimizer = make(torch.optim.LBFGS, max_iter=8, tolerance_grad=0, tolerance_change=0)
    for _ in range(STEPS):
        optimizer.step(lambda: optimizer.zero_grad() or backward())


def three_classes():
    optimizers = [make(kind) for kind in (torch.optim.SGD, torch.optim.Adam, torch.optim.RMSprop)]
    for _ in range(STEPS):
        for optimizer in optimizers:
            optimizer.zero_grad()
        backward()
        for optimizer in optimizers:
            optimizer.step()


def critic():
    rare, frequent = make(torch.optim.SGD), make(torch.optim.Adam)
    for _ in range(STEPS):
        for optimizer in [rare] + 5 * [frequent]:
            train(optimizer)


def subclass():
    class Wrapper(torch.optim.SGD):
        def step(self, closure=None):
            return super().step(closure)

    make(torch.optim.SGD)  # which gives the base's step() a range too
    optimizer = make(Wrapper)
    for _ in range(STEPS):
        train(optimizer)


def replaced():
    """The second optimizer's first two steps pass before it takes over."""
    for optimizer in 5 * [make(torch.optim.Adam)] + 7 * [make(torch.optim.SGD)]:
        train(optimizer)


make(torch.optim.Adam)
while print("waiting: ready", file=sys.stderr, flush=True) or (name := sys.stdin.readline()):
    globals()[name.strip()]()
