"""At each gate, trains the same network from the same seed, and prints a digest of the result."""
import hashlib
import json
import sys

import torch

STEPS = 3


def train():
    torch.manual_seed(1)
    model = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.ReLU(), torch.nn.Linear(64, 10))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for _ in range(STEPS):
        optimizer.zero_grad()
        guesses = model(torch.randn(16, 32))
        torch.nn.functional.cross_entropy(guesses, torch.randint(10, (16,))).backward()
        optimizer.step()
    try:
        torch.mm(torch.ones(2, 3), torch.ones(2, 3))
    except RuntimeError as error:
        # A C++ exception has come up through the probed operators.
        return [[weights.tolist() for weights in model.parameters()], str(error)]
    sys.exit("mm took matrices that do not fit")


torch.set_num_threads(1)
while True:
    digest = hashlib.sha256(repr(train()).encode()).hexdigest()
    print(json.dumps({"steps": STEPS, "digest": digest}), flush=True)
    print("waiting: ready", file=sys.stderr, flush=True)
    if not sys.stdin.readline():
        break
