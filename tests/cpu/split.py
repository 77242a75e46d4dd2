"""Spends CPU time 3 : 1 in two functions, while another thread sleeps."""

import threading
import time

from mpi4py import MPI


def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        sum(i * i for i in range(5000))


def heavy():
    burn(0.075)


def light():
    burn(0.025)


def nap():
    time.sleep(0.6)  # the sleeper's line


sleeper = threading.Thread(target=nap)
sleeper.start()
for _ in range(10):
    heavy()  # three parts
    light()  # one part
sleeper.join()
MPI.COMM_WORLD.Barrier()
