"""`ranktrace skew`: the nth launch of each kernel, lined up over the ranks."""

from __future__ import annotations

import argparse

from ranktrace.analysis.caveats import lacks
from ranktrace.analysis.skew import kernel_skew
from ranktrace.commands import tabular
from ranktrace.output import Layout, number
from ranktrace.terminal import duration
from ranktrace.trace import Trace

_LAYOUT: Layout = [
    ("name", "kernel", str),
    *((name, name, number) for name in ("launch", "launches", "rank", "ranks")),
    ("start", "start", tabular.moment),
    ("seconds", "duration", duration),
    *(
        (name, name.replace("_", " "), duration)
        for name in ("lag", "skew", "mean_skew", "max_skew")
    ),
    ("last_rank", "last", tabular.any_rank),
    *((name, name, duration) for name in ("longest", "others")),
    ("outliers", "outliers", number),
    ("outlier_rank", "outlier", tabular.any_rank),
    ("excess", "excess", duration),
]


def run(arguments: argparse.Namespace) -> None:
    """Print the table."""
    with Trace(arguments.trace) as trace:
        chosen = tabular.chosen(arguments)
        frame = kernel_skew(trace, arguments.by, kernels=arguments.kernels, **chosen)
        remarks = lacks(trace)
    if remarks and len(frame):
        remarks.append(tabular.RENUMBERED)
    nothing = "kernel that two ranks ran" if arguments.by == "kernel" else "kernels"
    tabular.show(arguments, frame, _LAYOUT, remarks, nothing)
