"""PyTorch work whose pace the host sets: pytorch_workload.py STEPS_IN_A_TURN add|train.

A step of `add` is one `add_` on a small tensor, and one of `train` trains a small transformer. It
takes turns and prints as timer.c does, with a step as the event. With BENCH_TORCH_PROFILER set to
`plain` or `stacks`, the steps run under torch.profiler, and `plain` writes profile.json.
"""

import contextlib
import functools
import os
import sys
import time
from pathlib import Path
from statistics import median

try:
    import torch
    from mpi4py import MPI
except ImportError as error:
    sys.exit(f"cannot run: {sys.executable} lacks {error.name}")

TURNS = 30
WIDTH, HEADS, LAYERS, TOKENS, SEQUENCES = 64, 4, 4, 32, 8


def make_addition():
    numbers = torch.zeros(1024, device="cuda")
    return functools.partial(numbers.add_, 1)


def make_training():
    layer = torch.nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, LAYERS).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    inputs, targets = torch.randn(2, SEQUENCES, TOKENS, WIDTH, device="cuda")

    def step():
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(inputs), targets).backward()
        optimizer.step()

    return step


def wait_for_turn():
    if Path("turns").exists():
        Path("asks").write_bytes(b".")
        with open("turns", "rb", buffering=0) as turns:
            turns.read(1)


def take_turn(step, steps):
    wait_for_turn()
    # Not timed: after another process's turn the caches are cold, and the GPU has to switch back.
    step()
    torch.cuda.synchronize()
    began = time.perf_counter_ns()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter_ns() - began) / steps


def main(steps, work):
    if not torch.cuda.is_available():
        sys.exit("cannot run: PyTorch finds no GPU")
    step = {"add": make_addition, "train": make_training}[work]()
    step()
    profiling = os.environ.get("BENCH_TORCH_PROFILER")
    profiler = torch.profiler.profile(with_stack=profiling == "stacks") if profiling else None
    with profiler or contextlib.nullcontext():
        for _ in range(steps):
            step()
        torch.cuda.synchronize()
        # Cores differ in speed, so all contenders take the same one. Other threads stay free.
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {max(cores)})
        times = [take_turn(step, steps) for _ in range(TURNS)]
        os.sched_setaffinity(0, cores)
        wait_for_turn()
    if profiling == "plain":
        profiler.export_chrome_trace("profile.json")
    MPI.COMM_WORLD.Barrier()
    print(f"device: {torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"events: {steps + TURNS * (1 + steps)}")
    print(f"ns per event: {median(times)}")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
