"""Calls of mpi4py, among them one return address in its library for several Python lines."""

from mpi4py import MPI

from witness import save, see


def exchange(world):
    see("MPI_Barrier", world).Barrier()
    see("MPI_Bcast", world).Bcast(bytearray(4))


exchange(MPI.COMM_WORLD)
for _ in range(2):
    see("MPI_Barrier", MPI.COMM_WORLD).Barrier()
save()
