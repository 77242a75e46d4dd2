"""Steady steps on two ranks of one GPU: products, an all-reduce beside more of them, and a pause.

With --profile, torch.profiler records the steps into rank-N.json.gz. Without, they are NVTX ranges.
"""

import contextlib
import faulthandler
import os
import sys
import time

import torch
import torch.distributed as dist
from mpi4py import MPI

WARM_STEPS, STEPS = 5, 60
SIDE, GRADIENTS, PAUSE_SECONDS = 8192, 1 << 20, 0.004
HANG_SECONDS = 20


def make_step(device):
    left, right, product = (
        torch.randn(SIDE, SIDE, device=device, dtype=torch.bfloat16) for _ in range(3)
    )
    gradients = torch.zeros(GRADIENTS, device=device)

    def step():
        for _ in range(3):
            torch.mm(left, right, out=product)
        reduction = dist.all_reduce(gradients, async_op=True)
        torch.mm(left, right, out=product)
        reduction.wait()
        gradients.sum().item()
        # A sleep would last as long as the scheduler pleases.
        until = time.perf_counter() + PAUSE_SECONDS
        while time.perf_counter() < until:
            pass

    return step


def main():
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    world, profiled = MPI.COMM_WORLD, "--profile" in sys.argv
    os.environ["NCCL_HOSTID"] = f"rank{world.rank}"
    device = torch.device("cuda", 0)
    torch.cuda.set_device(device)
    store = dist.FileStore(f"rendezvous-{profiled}", world.size)
    dist.init_process_group(
        "nccl", store=store, rank=world.rank, world_size=world.size, device_id=device
    )
    step = make_step(device)
    for _ in range(WARM_STEPS):
        step()
    with torch.profiler.profile() if profiled else contextlib.nullcontext() as profiler:
        world.Barrier()
        began = time.perf_counter()
        for _ in range(STEPS):
            with contextlib.nullcontext() if profiled else torch.cuda.nvtx.range("step"):
                step()
        lasted = time.perf_counter() - began
    if profiled:
        profiler.export_chrome_trace(f"rank-{world.rank}.json.gz")
    dist.destroy_process_group()
    print(f"rank {world.rank}: {STEPS} steps in {lasted:.3f} s", flush=True)


main()
