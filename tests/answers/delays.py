"""Rank 1 is late for an object and for an all-reduce. Prints when each rank entered each."""

import sys
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
for name in ("recv", "allreduce"):
    world.Barrier()
    time.sleep(0.3 * world.rank)
    entered = time.monotonic()
    if name == "allreduce":
        world.allreduce(1)
    elif world.rank == 1:
        world.send({"answer": 42}, dest=0)
    else:
        world.recv()
    sys.stdout.write(f"{name} {world.rank} {entered}\n")
