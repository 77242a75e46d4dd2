"""Writing a trace in the formats of other viewers. Format NAME is the module NAME's `write`."""

from __future__ import annotations

import importlib
import os
from pathlib import Path
from typing import NamedTuple

from ranktrace.analysis import recorded
from ranktrace.errors import UsageError, require_choice
from ranktrace.exporting.request import Request
from ranktrace.selection import Window
from ranktrace.trace import Ranks, Trace

FORMATS = ("perfetto", "chrome", "otf2", "otlp", "folded")
# Sums without a time, and the commands that show them.
_UNTIMED = {
    "gpu/pc_samples": "rows of PC samples, which have no time (folded has them)",
    "gpu/kernel_counters": "counters of single kernels (`ranktrace counters` has them)",
}


class Exported(NamedTuple):
    """What was written."""

    # What to open in the viewer.
    path: Path
    # For folded stacks, the lines.
    events: int
    # Sentences on what the format could not carry, and on how to read it.
    remarks: list[str]


def export(
    trace: Trace,
    to: str,
    path: str | os.PathLike[str],
    *,
    ranks: Ranks = None,
    time: Window | None = None,
    metric: str | None = None,
    iteration: str | None = None,
) -> Exported:
    """Write the events of these ranks that overlap the time, in one of FORMATS.

    The output appears at `path` only once it is complete. `metric` weighs folded stacks, as in
    `call_paths`. For chrome, the ranges called `iteration` become HTA's profiler steps.
    """
    require_choice("to", to, FORMATS)
    for name, value, only in (("metric", metric, "folded"), ("iteration", iteration, "chrome")):
        if value is not None and to != only:
            raise UsageError(f"only the format {only} takes a choice of {name}")
    recorded.extent(trace, ranks, time)
    present = recorded.present_ranks(trace, ranks)
    request = Request(trace, present, time, Path(path), metric, iteration)
    for table, what in _UNTIMED.items() if to != "folded" else ():
        request.left_out[what] = request.count(table)
    events = importlib.import_module(f"ranktrace.exporting.{to}").write(request)
    lacks = [f"Left out: {what}: {count:,}." for what, count in request.left_out.items() if count]
    return Exported(request.path, events, [*lacks, *request.remarks])
