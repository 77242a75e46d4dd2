"""Launches the same kernels from two call paths with work 3 : 1, forward and backward. Then come a
backward pass with Python code in it, and passes beside other Python threads."""

import threading

import torch
from mpi4py import MPI

from witness import save, see

ELEMENTS, STEPS = 1 << 25, 10


def heavy(x):
    loss = see("heavy forward", x).sin().sum()
    see("heavy backward", loss).backward()


def light(x):
    loss = see("light forward", x).sin().sum()
    see("light backward", loss).backward()


class Custom(torch.autograd.Function):
    @staticmethod
    def forward(_context, x):
        return x.clone()

    @staticmethod
    def backward(_context, gradient):
        return see("in custom", gradient).erfinv()


def spin(stop):
    while not stop.is_set():
        sum(len(str(number)) for number in range(100))


def in_a_thread(x):
    see("in a thread", x.sigmoid().sum()).backward()


def main():
    large = torch.ones(3 * ELEMENTS, device="cuda", requires_grad=True)
    small = torch.ones(ELEMENTS, device="cuda", requires_grad=True)
    for _ in range(STEPS):
        heavy(large)
        light(small)
        see("barrier", MPI.COMM_WORLD).Barrier()

    x = torch.ones(8, device="cuda", requires_grad=True)
    see("around custom", Custom.apply(x).sum()).backward()

    thread = threading.Thread(target=in_a_thread, args=(x,))
    thread.start()
    thread.join()

    stop = threading.Event()
    thread = threading.Thread(target=spin, args=(stop,))
    thread.start()
    for _ in range(STEPS):
        see("beside a busy thread", x.tanh().sum()).backward()
    stop.set()
    thread.join()
    torch.cuda.synchronize()
    save()


main()
