"""Trains a CNN that faults over RATE times a second, for STEPS steps at each gate.

usage: cnn.py STEPS RATE

The first layer's tensors are so large that malloc maps them anew in each step. The later layers'
are not, so their number sets the rate.
"""
import ctypes
import json
import resource
import sys
import time

import torch

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
libc = ctypes.CDLL(None)
libc.mallopt(M_MMAP_THRESHOLD, 2 << 20)
libc.mallopt(M_TRIM_THRESHOLD, 1 << 30)

torch.set_num_threads(1)
stem = torch.nn.Sequential(torch.nn.Conv2d(3, 16, 3, padding=1), torch.nn.ReLU(),
                           torch.nn.MaxPool2d(4))
block = torch.nn.Sequential(torch.nn.Conv2d(16, 16, 3, padding=1), torch.nn.ReLU())
head = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(16 * 16 * 16, 10))
optimizer = torch.optim.SGD(torch.nn.ModuleList([stem, block, head]).parameters(), lr=1e-4)
images, labels = torch.rand(16, 3, 64, 64), torch.randint(10, (16,))


def faults():
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def train(steps, depth):
    """Returns the steps' durations, and the faults per second of CPU time."""
    times, first_fault, cpu = [time.monotonic_ns()], faults(), time.process_time()
    for _ in range(steps):
        optimizer.zero_grad()
        features = stem(images)
        for _ in range(depth):
            features = features + block(features)
        torch.nn.functional.cross_entropy(head(features), labels).backward()
        optimizer.step()
        times.append(time.monotonic_ns())
    rate = (faults() - first_fault) / (time.process_time() - cpu)
    return [end - start for start, end in zip(times, times[1:])], rate


def fit_depth(rate):
    """With a margin, since the machine may be slower later."""
    depth = 0
    train(2, 1)
    while train(1, depth + 1) and max(train(2, depth + 1)[1] for _ in range(2)) > 1.5 * rate:
        depth += 1
    return depth


steps, depth = int(sys.argv[1]), fit_depth(int(sys.argv[2]))
print("waiting: ready", file=sys.stderr, flush=True)
while sys.stdin.readline():
    durations, rate = train(steps, depth)
    print(json.dumps({"events": steps, "ns_per_event": durations, "faults_per_s": round(rate)}),
          flush=True)
    print("waiting: ready", file=sys.stderr, flush=True)
