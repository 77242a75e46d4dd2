"""`ranktrace kernels`: GPU time by kernel, and its spread over launches and ranks."""

from __future__ import annotations

import argparse

from ranktrace.analysis.caveats import lacks
from ranktrace.analysis.times import kernel_time
from ranktrace.commands import tabular
from ranktrace.output import Layout
from ranktrace.terminal import duration
from ranktrace.trace import Trace

_LAYOUT: Layout = [
    ("name", "kernel", str),
    *tabular.SPREAD[:3],
    *((name, name, duration) for name in ("mean", "shortest", "longest")),
    *tabular.SPREAD[3:],
]


def run(arguments: argparse.Namespace) -> None:
    """Print the table."""
    with Trace(arguments.trace) as trace:
        frame = kernel_time(trace, **tabular.chosen(arguments))
        tabular.show(arguments, frame, _LAYOUT, lacks(trace), "kernels")
