"""Sends objects and arrays between two ranks with mpi4py, which finalizes from an exit handler."""

from mpi4py import MPI

world = MPI.COMM_WORLD
if world.rank == 0:
    world.send({"answer": 42}, dest=1, tag=1)
    world.Isend(bytes(24), dest=1, tag=2).Wait()
else:
    print(world.recv()["answer"])
    world.Irecv(bytearray(100)).Wait()
world.Barrier()
