"""`ranktrace memory`: GPU memory over time, its peak, and what was still held."""

from __future__ import annotations

import argparse

from ranktrace.analysis import memory
from ranktrace.analysis.caveats import lacks
from ranktrace.commands import tabular
from ranktrace.errors import UsageError
from ranktrace.output import Layout, number
from ranktrace.terminal import place, size
from ranktrace.trace import Trace

_TOTALS = {"rank": memory.memory_peaks, "kind": memory.memory, "held": memory.memory_held}
_LAYOUT: Layout = [
    ("rank", "rank", number),
    ("device", "GPU", number),
    ("kind", "memory", str),
    ("name", "allocated by", str),
    ("place", "at", str),
    ("time", "time", tabular.moment),
    ("held", "held", size),
    ("allocations", "allocations", number),
    ("bytes", "size", size),
    ("ranks", "ranks", number),
    ("peak", "peak", size),
    ("peak_rank", "on", tabular.any_rank),
    ("peak_time", "at", tabular.moment),
    ("still_held", "still held", size),
]


def run(arguments: argparse.Namespace) -> None:
    """Print the table."""
    over_time = arguments.step or arguments.time
    by = arguments.by or ("time" if over_time else "rank")
    if over_time and by != "time":
        raise UsageError("--step and --time are for --by time")
    with Trace(arguments.trace) as trace:
        if by == "time":
            frame = memory.memory_over_time(trace, step=arguments.step, **tabular.chosen(arguments))
        else:
            frame = _TOTALS[by](trace, ranks=arguments.ranks)
        if by == "held" and arguments.form == "table":
            frame["place"] = list(map(place, frame["function"], frame["file"], frame["line"]))
        nothing = "memory still held" if by == "held" else "allocations"
        remarks = lacks(trace)
        tabular.show(arguments, frame, _LAYOUT, remarks, nothing)
