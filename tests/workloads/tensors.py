"""Allocates through NumPy and PyTorch, in threads and in a forked child, and prints the results."""
import os
import threading

import numpy
import torch

torch.manual_seed(1)
torch.set_num_threads(1)
sums = [0] * 3


def add_up(index):
    for size in range(1, 60000, 997):
        sums[index] += int(torch.from_numpy(numpy.arange(size)).clone().sum())


threads = [threading.Thread(target=add_up, args=(index,)) for index in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()

model = torch.nn.Linear(64, 64)
for _ in range(5):
    model(torch.ones(8, 64)).sum().backward()

# Each is a failed malloc, and the second a C++ exception too.
for too_large in (numpy.empty, torch.empty):
    try:
        too_large(1 << 55)
    except (MemoryError, RuntimeError) as error:
        print(type(error).__name__, flush=True)

if os.fork() == 0:
    os._exit(int(numpy.ones(1 << 20).sum()) % 251)
print(sums, float(model.weight.grad.sum()), os.wait()[1], numpy.ones(7654321, "u1").sum())
