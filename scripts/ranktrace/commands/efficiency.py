"""`ranktrace efficiency`: POP's load balance and communication efficiency."""

from __future__ import annotations

import argparse

from ranktrace.analysis.caveats import lacks
from ranktrace.analysis.efficiency import efficiency, useful_time
from ranktrace.commands import tabular
from ranktrace.output import Layout, number, percent
from ranktrace.terminal import duration
from ranktrace.trace import Trace

_LAYOUT: Layout = [
    ("side", "side", str),
    ("rank", "rank", number),
    ("ranks", "ranks", number),
    ("runtime", "runtime", duration),
    ("useful", "useful", duration),
    ("mean_useful", "mean useful", duration),
    ("max_useful", "max", duration),
    ("busiest_rank", "on", tabular.any_rank),
    ("load_balance", "load balance", percent),
    ("communication_efficiency", "communication", percent),
    ("parallel_efficiency", "parallel", percent),
]


def run(arguments: argparse.Namespace) -> None:
    """Print the table."""
    analysis = efficiency if arguments.by == "side" else useful_time
    with Trace(arguments.trace) as trace:
        frame = analysis(trace, **tabular.chosen(arguments))
        remarks = lacks(trace)
        tabular.show(arguments, frame, _LAYOUT, remarks, "time at which all ranks recorded")
