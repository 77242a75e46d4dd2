"""Which ranks, threads and times an analysis looks at, as the command line spells them."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from typing import Optional

# Seconds since the trace's time 0; None leaves that side open.
Window = tuple[Optional[float], Optional[float]]

_UNITS = {"ns": 1e9, "us": 1e6, "ms": 1e3, "s": 1.0}
_LARGEST_NUMBER = 2**24 - 1


def parse_numbers(text: str) -> Sequence[int]:
    """Ranks or threads, from a list such as "0-3,7"."""
    runs = []
    for run in text.split(","):
        found = re.fullmatch(r"\s*(\d{1,20})(?:-(\d{1,20}))?\s*", run)
        if not found or int(found[1]) > int(found[2] or found[1]):
            raise argparse.ArgumentTypeError(f"'{text}' is not a list such as 0-3,7")
        runs.append((int(found[1]), int(found[2] or found[1])))
        if runs[-1][1] > _LARGEST_NUMBER:
            raise argparse.ArgumentTypeError(f"'{run}' goes beyond {_LARGEST_NUMBER}")
    numbers: list[int] = []
    for first, last in sorted(runs):
        numbers += range(max(first, numbers[-1] + 1 if numbers else 0), last + 1)
    return numbers


def parse_window(text: str) -> Window:
    """A span of time, from "2s:3s", "500ms:" or ":3s"."""
    side = r"\s*(?:(\d+\.?\d*|\.\d+)\s*(ns|us|ms|s)?)?\s*"
    found = re.fullmatch(f"{side}:{side}", text.lower())
    if not found:
        raise argparse.ArgumentTypeError(f"'{text}' is not a span such as 2s:3s, 500ms: or :3s")
    start, end = (
        float(found[group]) / _UNITS[found[group + 1] or "s"] if found[group] else None
        for group in (1, 3)
    )
    if end is not None and end <= (start or 0):
        raise argparse.ArgumentTypeError(f"'{text}' does not end after it starts")
    return start, end


def nanoseconds(time: Window | None) -> tuple[int, int]:
    """A span in the trace's own unit. An open side lies beyond every time."""
    limit = 2**63 - 1
    start, end = time or (None, None)
    return (
        -limit if start is None else round(max(-limit, min(limit, start * 1e9))),
        limit if end is None else round(max(-limit, min(limit, end * 1e9))),
    )
