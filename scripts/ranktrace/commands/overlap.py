"""`ranktrace overlap`: each rank's GPU time in shares, and the communication that it hides."""

from __future__ import annotations

import argparse

from ranktrace.analysis.caveats import lacks
from ranktrace.analysis.overlap import overlap
from ranktrace.commands import tabular
from ranktrace.output import Layout, number, percent
from ranktrace.terminal import duration
from ranktrace.trace import Trace

_LAYOUT: Layout = [
    ("rank", "rank", number),
    ("seconds", "time", duration),
    *((f"{name}_share", name, percent) for name in ("compute", "communication", "memory", "idle")),
    ("nccl_seconds", "NCCL", duration),
    ("nccl_overlap", "hidden", percent),
    ("copies_seconds", "copies", duration),
    ("copies_overlap", "hidden", percent),
    ("mpi_seconds", "MPI", duration),
    ("mpi_overlap", "hidden", percent),
]


def run(arguments: argparse.Namespace) -> None:
    """Print the table."""
    with Trace(arguments.trace) as trace:
        frame = overlap(trace, **tabular.chosen(arguments))
        remarks = lacks(trace)
        tabular.show(arguments, frame, _LAYOUT, remarks, "GPU work")
