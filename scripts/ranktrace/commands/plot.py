"""`ranktrace plot`: draw a timeline, a heat map or the communication matrix."""

from __future__ import annotations

import argparse
from pathlib import Path

from ranktrace import output
from ranktrace.analysis.caveats import lacks
from ranktrace.commands import tabular
from ranktrace.errors import UsageError
from ranktrace.plotting import plot_heat_map, plot_matrix, plot_timeline, save
from ranktrace.trace import Trace


def run(arguments: argparse.Namespace) -> None:
    """Draw it, and say what the trace lacks."""
    form = Path(arguments.output).suffix.lower().lstrip(".") or "png"
    if form not in ("png", "svg", "pdf"):
        raise UsageError(f"{arguments.output} must end with .png, .svg or .pdf")
    kind, of, chosen = arguments.kind, arguments.of or [], tabular.chosen(arguments)
    if kind is None:
        kind = "timeline" if not of else "matrix" if of[0] in ("bytes", "messages") else "heat-map"
    if len(of) > {"timeline": 0, "matrix": 1}.get(kind, len(of)):
        raise UsageError(f"a {kind} takes {'one' if kind == 'matrix' else 'no'} --of")
    with Trace(arguments.trace) as trace:
        if kind == "timeline":
            figure = plot_timeline(trace, **chosen)
        elif kind == "matrix":
            figure = plot_matrix(trace, *of, **chosen)
        else:
            figure = plot_heat_map(trace, of, **chosen)
        save(figure, arguments.output, form, trace)
        output.print_lines([*lacks(trace), f"Wrote {arguments.output}."])
