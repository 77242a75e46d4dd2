"""Trains a transformer so small that the host sets the pace: pytorch_workload.py STEPS_IN_A_TURN.

It takes turns and prints as timer.c does, with a step as the event. With BENCH_TORCH_PROFILER set,
the steps run under torch.profiler with stacks. What a tool does when it stops is not timed.
"""

import contextlib
import os
import sys
import time
from pathlib import Path
from statistics import median

try:
    import torch
    from mpi4py import MPI
except ModuleNotFoundError as error:
    sys.exit(f"cannot run: {sys.executable} lacks {error.name}")

TURNS = 30
WIDTH, HEADS, LAYERS, TOKENS, SEQUENCES = 64, 4, 4, 32, 8


def make_step():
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
    began = time.perf_counter_ns()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter_ns() - began) / steps


def main(steps):
    if not torch.cuda.is_available():
        sys.exit("cannot run: PyTorch finds no GPU")
    step = make_step()
    take_turn(step, steps)
    profiled = "BENCH_TORCH_PROFILER" in os.environ
    with torch.profiler.profile(with_stack=True) if profiled else contextlib.nullcontext():
        # Cores differ in speed, so all contenders take the same one. Other threads stay free.
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {max(cores)})
        times = [take_turn(step, steps) for _ in range(TURNS)]
        os.sched_setaffinity(0, cores)
        wait_for_turn()
    MPI.COMM_WORLD.Barrier()
    print(f"device: {torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"events: {(1 + TURNS) * steps}")
    print(f"ns per event: {median(times)}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
