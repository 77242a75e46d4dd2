"""Work in a child process, which can be ended in the middle of a call into a library."""

from __future__ import annotations

import os
import pickle
import signal
import warnings
from collections.abc import Callable
from typing import NoReturn, TypeVar

Result = TypeVar("Result")
GiveUp = Callable[[BaseException], NoReturn]


def apart(work: Callable[[GiveUp], Result]) -> Result:
    """What `work` returns or raises. It gets a function that ends it at once, with an exception."""
    reading, writing = os.pipe()
    with warnings.catch_warnings():
        # The child needs none of the process's other threads, such as those of BLAS.
        warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
        child = os.fork()

    def end_with(outcome: object) -> NoReturn:
        try:
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump(outcome, pipe)
        finally:
            os._exit(0)

    if child == 0:
        try:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.close(reading)
            end_with(work(end_with))
        except BaseException as error:  # noqa: BLE001 (the parent raises it)
            end_with(error)
    try:
        os.close(writing)
        with os.fdopen(reading, "rb") as pipe:
            said = pipe.read()
    finally:
        os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if not said:
        raise OSError(f"the writing process ended with status {status}")
    outcome: Result = pickle.loads(said)
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome
