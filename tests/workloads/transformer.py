"""Trains a small transformer for the given number of steps at each gate, and prints their times."""
import json
import sys
import time

import torch

torch.set_num_threads(1)
layer = torch.nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
model = torch.nn.Sequential(torch.nn.Embedding(256, 64), torch.nn.TransformerEncoder(layer, 2),
                            torch.nn.Linear(64, 256))
optimizer = torch.optim.AdamW(model.parameters())
steps = int(sys.argv[1])
loader = torch.utils.data.DataLoader(torch.randint(256, (8 * steps, 33)), batch_size=8)

print("waiting: ready", file=sys.stderr, flush=True)
while sys.stdin.readline():
    times = [time.monotonic_ns()]
    for tokens in loader:
        optimizer.zero_grad()
        logits = model(tokens[:, :-1]).flatten(0, 1)
        torch.nn.functional.cross_entropy(logits, tokens[:, 1:].flatten()).backward()
        optimizer.step()
        times.append(time.monotonic_ns())
    durations = [end - start for start, end in zip(times, times[1:])]
    print(json.dumps({"events": steps, "ns_per_event": durations}), flush=True)
    print("waiting: ready", file=sys.stderr, flush=True)
