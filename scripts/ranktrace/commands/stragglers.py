"""`ranktrace stragglers`: the slowest rank of each iteration, on the host and on the GPU."""

from __future__ import annotations

import argparse

from ranktrace.analysis.caveats import lacks
from ranktrace.analysis.stragglers import iteration_times, stragglers
from ranktrace.commands import tabular
from ranktrace.output import Layout, number, percent
from ranktrace.terminal import counted, duration
from ranktrace.trace import Trace

_LAYOUT: Layout = [
    ("iteration", "iteration", number),
    ("rank", "rank", number),
    ("side", "side", str),
    ("start", "start", tabular.moment),
    ("straggler", "straggler", tabular.any_rank),
    ("iterations", "iterations", number),
    ("share", "share", percent),
    ("ratio", "times the others", "{:.2f}".format),
    *((name, name, duration) for name in ("seconds", "host", "gpu", "longest", "others", "excess")),
]


def run(arguments: argparse.Namespace) -> None:
    """Say what an iteration is, and print the table."""
    chosen = {"iteration": arguments.iteration, **tabular.chosen(arguments)}
    with Trace(arguments.trace) as trace:
        if arguments.by == "both":
            frame, nothing = iteration_times(trace, **chosen), "iterations"
        else:
            frame = stragglers(trace, arguments.by, **chosen)
            nothing = f"straggler in {counted(frame.attrs['iterations'], 'iteration')}"
        remarks = lacks(trace)
    if marker := frame.attrs["iteration"]:
        kind, name = marker
        what = "is the" if kind == "range" else "ends with the"
        remarks += [tabular.RENUMBERED] if remarks else []
        remarks.append(f"An iteration {what} {kind} {name} (see --iteration).")
    else:
        nothing = "range, MPI call or kernel repeats on the ranks: name one with --iteration"
        arguments = argparse.Namespace(form=arguments.form, top=arguments.top)
    tabular.show(arguments, frame, _LAYOUT, remarks, nothing)
