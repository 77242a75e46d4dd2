"""restless.py CALLER: calls, returns, yields and frees code as fast as it can, for the sampler. It
ends with a daemon thread in a native call."""

import ctypes
import sys
import threading
import time

caller = ctypes.CDLL(sys.argv[1])


def down(depth):
    return depth and down(depth - 1)


def numbers(count):
    for number in range(count):
        yield number + 1


def made():
    exec("def f(): pass\nfor _ in map(lambda _: f(), range(20)): pass", {})


def work():
    while time.thread_time() < until:
        down(150)
        sum(numbers(100))
        made()


def linger():
    caller.until_exit(ctypes.CFUNCTYPE(None)(begun.set))


caller.begin()
until = time.thread_time() + 0.3
work()
begun = threading.Event()
threading.Thread(target=linger, daemon=True).start()
begun.wait()
