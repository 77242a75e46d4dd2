"""A Triton kernel with one hot line, then PyTorch's own kernels, and with two ranks NCCL."""

import os

import torch
import torch.distributed as dist
import triton
import triton.language as tl
from mpi4py import MPI


@triton.jit
def chain(pointer, steps, size: tl.constexpr):
    places = pointer + tl.program_id(0) * size + tl.arange(0, size)
    value = tl.load(places)
    for _ in range(steps):
        value = (((value * value + 0.125) * value + 0.125) * value + 0.125) * value + 0.125  # hot
    tl.store(places, value)


def compute():
    data = torch.zeros(1 << 22, device="cuda")
    for _ in range(5):
        chain[(len(data) // 1024,)](data, 10_000, 1024)
    matrix = torch.ones(4096, 4096, device="cuda")
    for _ in range(5):
        (matrix @ matrix).softmax(0).sort()
    torch.cuda.synchronize()


def main():
    world = MPI.COMM_WORLD
    compute()
    if world.size > 1:
        os.environ["NCCL_HOSTID"] = f"rank{world.rank}"
        store = dist.FileStore("store", world.size)
        dist.init_process_group("nccl", store=store, rank=world.rank, world_size=world.size)
        ones = torch.ones(1 << 16, device="cuda")
        for _ in range(3):
            dist.all_reduce(ones)
        assert ones[0].item() == world.size**3
        compute()
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
