"""One line on a terminal that says how far a long step has come."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ranktrace.terminal import printable, shorten

_QUIET_SECONDS, _REDRAW_SECONDS = 0.3, 0.1
_WIDTH = 60


class _Line:
    """The outermost step owns the line, and the steps within it stay silent."""

    busy = False
    # A command of many short steps is as slow as one long step, so they share the quiet time.
    began = ended = float("-inf")


@contextmanager
def step(what: str, total: int) -> Iterator[Callable[[int], None]]:
    """Give a function that adds to what is done of `total`. The line is wiped at the end.

    Nothing is shown unless stderr is a terminal, nor for work that is over in a moment.
    """
    if _Line.busy or sys.stderr is None or not sys.stderr.isatty():
        yield lambda amount: None
        return
    if time.monotonic() - _Line.ended > 1:
        _Line.began = time.monotonic()
    done, due, shown = 0, _Line.began + _QUIET_SECONDS, ""

    def advance(amount: int) -> None:
        nonlocal done, due, shown
        done += amount
        if time.monotonic() >= due:
            due = time.monotonic() + _REDRAW_SECONDS
            shown = f"ranktrace: {shorten(printable(what), _WIDTH)} {done / max(total, 1):4.0%}"
            print(f"\r{shown}", end="", file=sys.stderr, flush=True)

    _Line.busy = True
    try:
        yield advance
    finally:
        _Line.busy, _Line.ended = False, time.monotonic()
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
