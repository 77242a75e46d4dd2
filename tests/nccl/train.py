"""Trains a small model on two ranks of one GPU: torch.compile, NCCL all-reduces, a CUDA graph.

Rank 0 prints the losses, exactly. With --profile, torch.profiler is on for some of the steps.
"""

import contextlib
import faulthandler
import json
import os
import sys

import torch
import torch._inductor.config
import torch.distributed as dist
from mpi4py import MPI

WARM_STEPS, REPLAYS = 2, 2
HANG_SECONDS = 100


def make_step(world, device):
    """A function that trains on this rank's batch, and gives the loss summed over the ranks."""
    torch.manual_seed(world.bcast(7))
    layers = torch.nn.Linear(16, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1)
    model = torch.nn.Sequential(*layers).to(device)
    parameters = list(model.parameters())
    torch.manual_seed(100 + world.rank)
    inputs = torch.randn(64, 16).to(device)
    targets = inputs[:, :1] - inputs[:, 1:2]

    @torch.compile(fullgraph=True)
    def loss_of(x, y):
        return (model(x) - y).square().mean()

    def step():
        loss = loss_of(inputs, targets)
        gradients = torch.cat([g.flatten() for g in torch.autograd.grad(loss, parameters)])
        total = loss.detach().clone()
        dist.all_reduce(gradients)
        dist.all_reduce(total)
        with torch.no_grad():
            pieces = gradients.split([parameter.numel() for parameter in parameters])
            for parameter, piece in zip(parameters, pieces):
                parameter.sub_(piece.view_as(parameter), alpha=0.05)
        return total

    return step


def train(step, profiler):
    losses = [step().item() for _ in range(WARM_STEPS)]
    graph = torch.cuda.CUDAGraph()
    stream = torch.cuda.current_stream()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        total = step()

    def replay():
        graph.replay()
        return total.item()

    losses += [replay() for _ in range(REPLAYS)]
    with profiler:
        losses += [replay(), step().item()]
    losses += [replay(), step().item()]
    torch.cuda.synchronize()
    # NCCL does not let go of a communicator that a graph still uses.
    graph.reset()
    return losses


def main():
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    world = MPI.COMM_WORLD
    os.environ["NCCL_HOSTID"] = f"rank{world.rank}"
    # Kernels that are chosen by timing them could round differently from run to run.
    torch._inductor.config.deterministic = True
    torch._inductor.config.triton.autotune_pointwise = False
    torch._inductor.config.shape_padding = False
    torch._inductor.config.compile_threads = 1

    device = torch.device("cuda", 0)
    torch.cuda.set_device(device)
    store = dist.FileStore("rendezvous", world.size)
    dist.init_process_group(
        "nccl", store=store, rank=world.rank, world_size=world.size, device_id=device
    )
    profiler = torch.profiler.profile() if "--profile" in sys.argv else contextlib.nullcontext()
    with torch.cuda.stream(torch.cuda.Stream()):
        losses = train(make_step(world, device), profiler)
    dist.destroy_process_group()
    everyones = world.gather([loss.hex() for loss in losses])
    if world.rank == 0:
        print("losses", json.dumps(everyones), flush=True)


main()
