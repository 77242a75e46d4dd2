"""`ranktrace launches`: launch latency by kernel, or queue depth by stream."""

from __future__ import annotations

import argparse

from ranktrace.analysis.caveats import lacks
from ranktrace.analysis.launches import launch_latency, queue_depth
from ranktrace.commands import tabular
from ranktrace.output import Layout, number
from ranktrace.terminal import duration
from ranktrace.trace import Trace

_LATENCY: Layout = [
    ("name", "kernel", str),
    ("launches", "launches", number),
    ("call", "call", duration),
    ("min", "latency min", duration),
    ("mean", "mean", duration),
    ("max", "max", duration),
    ("unqueued", "unqueued", number),
    ("unqueued_mean", "their mean", duration),
]
_DEPTH: Layout = [
    ("rank", "rank", number),
    ("device", "GPU", number),
    ("id", "stream", number),
    ("name", "name", str),
    ("launches", "launches", number),
    ("mean", "mean depth", "{:.1f}".format),
    ("max", "max", number),
    ("max_time", "at", tabular.moment),
]


def run(arguments: argparse.Namespace) -> None:
    """Print the table."""
    by_kernel = arguments.by == "kernel"
    analysis, layout = (launch_latency, _LATENCY) if by_kernel else (queue_depth, _DEPTH)
    with Trace(arguments.trace) as trace:
        frame = analysis(trace, **tabular.chosen(arguments))
        remarks = lacks(trace)
        tabular.show(arguments, frame, layout, remarks, "launches of GPU work")
