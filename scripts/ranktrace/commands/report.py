"""`ranktrace report`: write one HTML page that shows the whole job."""

from __future__ import annotations

import argparse
from pathlib import Path

from ranktrace import output, terminal
from ranktrace.commands import tabular
from ranktrace.reporting import report
from ranktrace.trace import Trace


def run(arguments: argparse.Namespace) -> None:
    """Write it, and say where, and whether its timeline is a summary."""
    with Trace(arguments.trace) as trace:
        path = trace.path.with_suffix(".html") if arguments.output is None else arguments.output
        summarised = report(trace, path, title=arguments.title, **tabular.chosen(arguments))
    lines = [f"Wrote {path}, {terminal.size(Path(path).stat().st_size)}: open it in a browser."]
    if summarised:
        lines.append("Its timeline is a summary. --ranks and --time give every event of a part.")
    output.print_lines(lines)
