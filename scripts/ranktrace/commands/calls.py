"""`ranktrace calls`: time by MPI call, CUDA call, NCCL operation or range."""

from __future__ import annotations

import argparse

from ranktrace.analysis.caveats import lacks
from ranktrace.analysis.diff import KINDS
from ranktrace.commands import tabular
from ranktrace.output import Layout
from ranktrace.terminal import duration, size
from ranktrace.trace import Trace

_WHAT = {"mpi": "MPI call", "cuda": "CUDA call", "nccl": "NCCL operation", "range": "range"}
_MORE: Layout = [("bytes", "size", size), ("gpu_seconds", "on the GPU", duration)]


def run(arguments: argparse.Namespace) -> None:
    """Print the table."""
    what = _WHAT[arguments.of]
    layout = [("name", what, str), *tabular.SPREAD, *_MORE]
    with Trace(arguments.trace) as trace:
        frame = KINDS[arguments.of](trace, **tabular.chosen(arguments))
        tabular.show(arguments, frame, layout, lacks(trace), f"{what}s")
