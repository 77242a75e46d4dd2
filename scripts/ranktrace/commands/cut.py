"""`ranktrace cut`: write a smaller trace of some ranks and times."""

from __future__ import annotations

import argparse

from ranktrace import output
from ranktrace.cutting import cut
from ranktrace.errors import UsageError
from ranktrace.terminal import counted
from ranktrace.trace import Trace


def run(arguments: argparse.Namespace) -> None:
    """Write it, and say how much was kept."""
    if arguments.ranks is None and arguments.time is None:
        raise UsageError("say what to keep with --ranks, --time or both")
    with Trace(arguments.trace) as trace:
        tables = cut(trace, arguments.output, ranks=arguments.ranks, time=arguments.time)
    kept, rows = tables["kept"].sum(), counted(tables["rows"].sum(), "row")
    output.print_lines([f"Wrote {arguments.output}: {kept:,} of {rows}."])
