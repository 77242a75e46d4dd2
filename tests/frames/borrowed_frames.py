"""borrowed_frames.py CALLER: MPI calls from threads that have no Python frames.

A stand-in has the names by which PyTorch's backward pass is known; tests/gpu has the real one.
"""

import contextlib
import ctypes
import sys
import threading

from witness import save, see

BY_JOIN, BY_SEMAPHORE, BY_SLEEP = range(3)
AUTOGRAD = b"pt_autograd_0"
ENGINE = """
def _engine_run_backward(label, function, *arguments):
    function(*see(label, arguments))
"""

caller = ctypes.CDLL(sys.argv[1])
in_a_worker = caller.in_a_worker
engine = {"see": see}
exec(compile(ENGINE, "/stand-in/torch/autograd/graph.py", "exec"), engine)
backward = engine["_engine_run_backward"]


@contextlib.contextmanager
def beside(work):
    started, stop = threading.Event(), threading.Event()
    thread = threading.Thread(target=work, args=(started, stop))
    thread.start()
    started.wait()
    yield
    stop.set()
    thread.join()


def churn(started, stop):
    """Makes and frees threads, code and the memory that frames lie in."""
    source = "def down(n):\n return n and down(n - 1)\ndown(400)"
    started.set()
    while not stop.is_set():
        thread = threading.Thread(target=exec, args=(source, {}))
        thread.start()
        thread.join()


def second_pass(started, stop):
    backward(None, lambda: (started.set(), stop.wait()))


@ctypes.CFUNCTYPE(None)
def hook():
    caller.barrier(see("hook"))


caller.begin()
in_a_worker(b"worker", see("joined", BY_JOIN), 1, None)
in_a_worker(b"worker", see("awaited", BY_SEMAPHORE), 1, None)
in_a_worker(b"worker", see("not awaited", BY_SLEEP), 1, None)
in_a_worker(b"pt_nccl_watchdg", see("background", BY_SEMAPHORE), 1, None)
in_a_worker(AUTOGRAD, see("no pass", BY_SEMAPHORE), 1, None)
backward("backward", in_a_worker, AUTOGRAD, BY_SEMAPHORE, 1, None)
backward("around hook", in_a_worker, AUTOGRAD, BY_SEMAPHORE, 1, hook)
with beside(second_pass):
    backward("two passes", in_a_worker, AUTOGRAD, BY_SEMAPHORE, 1, None)
with beside(churn):
    backward("churn", in_a_worker, AUTOGRAD, BY_SLEEP, 2000, None)
save()
caller.end()
