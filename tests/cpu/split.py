"""Spends CPU time 3 : 1 in two functions, while another thread sleeps.

The argument is any library that links MPI.
"""

import ctypes
import sys
import threading
import time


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


ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
mpi = ctypes.CDLL(None)
mpi.MPI_Init(None, None)
sleeper = threading.Thread(target=nap)
sleeper.start()
for _ in range(10):
    heavy()  # three parts
    light()  # one part
sleeper.join()
mpi.MPI_Finalize()
