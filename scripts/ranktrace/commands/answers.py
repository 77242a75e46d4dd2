"""What `waits`, `critical-path`, `idle` and `analyze` share: their columns."""

from __future__ import annotations

import argparse
from collections.abc import Callable

import pandas as pd

from ranktrace import output, terminal
from ranktrace.analysis.caveats import lacks
from ranktrace.output import Layout, number, percent
from ranktrace.trace import Trace

_SCREEN = 30


def _moment(ns: int) -> str:
    return f"{ns / 1e9:.6f} s"


def _number_or_dash(value: int) -> str:
    return str(value) if value >= 0 else "-"


_LAYOUT: Layout = [
    ("start", "at", _moment),
    ("seconds", "time", terminal.duration),
    ("share", "of run", percent),
    ("waits", "waits", number),
    ("device", "GPU", _number_or_dash),
    ("stream", "stream", _number_or_dash),
    ("rank", "rank", number),
    ("cause", "for rank", _number_or_dash),
    ("kind", "kind", str),
    ("reason", "reason", str),
    ("name", "name", str),
    ("range", "range", str),
    ("place", "place", str),
]


def lines(frame: pd.DataFrame, top: int | None) -> list[str]:
    """The table of any of these frames."""
    most = top or _SCREEN
    if "function" in frame:
        shown = frame.iloc[:most]
        places = map(terminal.place, shown["function"], shown["file"], shown["line"])
        frame = frame.assign(place=pd.Series(list(places), shown.index, object))
    layout = [column for column in _LAYOUT if column[0] in frame]
    return output.table_lines(frame, layout, most, terminal.width())


def run(arguments: argparse.Namespace, analysis: Callable[..., pd.DataFrame], none: str) -> None:
    """Print an analysis that takes a view, ranks and a time; `none` in the place of no rows."""
    with Trace(arguments.trace) as trace:
        frame = analysis(trace, arguments.by, ranks=arguments.ranks, time=arguments.time)
        said = lacks(trace)
    if arguments.form == "table":
        output.print_lines([*said, *(lines(frame, arguments.top) or [none])])
    else:
        output.show(frame, arguments.form, [], top=arguments.top, remarks=said)
