"""`ranktrace export`: write a trace in the format of another viewer."""

from __future__ import annotations

import argparse

from ranktrace import output
from ranktrace.analysis.caveats import lacks
from ranktrace.commands import tabular
from ranktrace.exporting import export
from ranktrace.terminal import counted
from ranktrace.trace import Trace


def run(arguments: argparse.Namespace) -> None:
    """Write it, and say what the trace lacks and what the format could not carry."""
    options = {"metric": arguments.metric, "iteration": arguments.iteration}
    with Trace(arguments.trace) as trace:
        said = lacks(trace)
        done = export(trace, arguments.to, arguments.output, **tabular.chosen(arguments), **options)
    amount = counted(done.events, "stack" if arguments.to == "folded" else "event")
    output.print_lines([*said, f"Wrote {done.path}: {amount}.", *done.remarks])
