"""Two ranks over gloo on loopback. The first forks the second, and passes its gates on to it.

They train with DDP, and then make each collective once in a group of their own. Each prints what it
has sent. Rank 1 is late for every backward pass, and waits at a gate before the last barrier.
"""
import json
import os
import sys
import time

os.environ["GLOO_SOCKET_IFNAME"] = "lo"

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402

STEPS = 6
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(32, 16), torch.nn.Linear(16, 3))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
opened, to_open = os.pipe()
child = os.fork()
rank = 0 if child else 1
os.close(opened if child else to_open)


def tell(**fields):
    os.write(1, json.dumps({"pid": os.getpid(), **fields}).encode() + b"\n")


def gate(name):
    if child:
        print("waiting:", name, file=sys.stderr, flush=True)
        sys.stdin.readline()
        os.write(to_open, b"x")
    elif not os.read(opened, 1):
        os._exit(1)


def train():
    """Returns the times around the backward pass, by the clock that both ranks share."""
    optimizer.step()
    optimizer.zero_grad()
    loss = parallel(torch.ones(4, 32)).sum()
    time.sleep(0.03 * rank)
    before_ns = time.monotonic_ns()
    loss.backward()
    return {"before_ns": before_ns, "after_ns": time.monotonic_ns()}


def each_collective(group):
    def pair(count):
        return [torch.ones(count), torch.ones(count)]

    dist.all_reduce(torch.ones(1001, dtype=torch.float64), group=group)
    yield "allreduce", 8008
    dist.broadcast(torch.ones(13, dtype=torch.uint8), 1, group=group)
    yield "broadcast", 13
    dist.reduce(torch.ones(17), 1, group=group)
    yield "reduce", 68
    dist.all_gather(pair(19), torch.ones(19), group=group)
    yield "allgather", 76
    dist.gather(torch.ones(23), pair(23) if rank else None, 1, group=group)
    yield "gather", 92
    dist.scatter(torch.ones(29), pair(29) if rank else None, 1, group=group)
    yield "scatter", 116
    dist.all_to_all_single(torch.ones(62), torch.ones(62), group=group)
    yield "alltoall", 248
    dist.all_to_all_single(torch.ones(4 + 2 * rank), torch.ones(5), [2 + rank] * 2, [2, 3],
                           group=group)
    yield "alltoallv", 20
    if child:
        last = dist.barrier(group=group, async_op=True)
    gate("hanging")
    last.wait() if child else dist.barrier(group=group)
    yield "barrier", 0


dist.init_process_group("gloo", "file://" + sys.argv[1], rank=rank, world_size=2)
has_names = hasattr(dist.group.WORLD, "group_desc")
own_group = dist.new_group(**({"group_desc": "tp"} if has_names else {}))
parallel = torch.nn.parallel.DistributedDataParallel(model)
for _ in range(3):
    train()
    dist.barrier(group=own_group)
gate("ready")
for step in range(STEPS):
    tell(step=step, rank=rank, bytes=sum(4 * each.numel() for each in model.parameters()),
         **train())
    if step == 1:
        gate("begun")
optimizer.step()
for sequence, (op, size) in enumerate(each_collective(own_group), 3):
    tell(op=op, bytes=size, sequence=sequence)
for group in dist.group.WORLD, own_group:
    tell(own_rank=rank, size=2,
         **({"identity": group.group_name, "name": group.group_desc} if has_names else {}))
gate("done")
if child:
    os.waitpid(child, 0)
os._exit(0)
