"""`ranktrace analyze`: the totals of the wait states and of the critical path."""

from __future__ import annotations

import argparse

import pandas as pd

from ranktrace import output
from ranktrace.analysis.caveats import lacks
from ranktrace.analysis.critical_path import analyze
from ranktrace.commands import answers
from ranktrace.terminal import complain
from ranktrace.trace import Trace

_SCREEN = 12
_IN_CSV = ["list", "kind", "rank", "cause", "name", "seconds", "share"]


def run(arguments: argparse.Namespace) -> None:
    """Print both lists. In CSV they are one table, whose first column names the list."""
    with Trace(arguments.trace) as trace:
        lists, said = analyze(trace), lacks(trace)
    if arguments.form == "table":
        top = arguments.top or _SCREEN
        waits = answers.lines(lists["waits"], top) or ["None."]
        path = answers.lines(lists["critical_path"], top) or ["Nothing."]
        output.print_lines([*said, "Wait states", *waits, "", "Critical path", *path])
        return
    for remark in said:
        complain(remark)
    lists = {key: frame.iloc[: arguments.top] for key, frame in lists.items()}
    if arguments.form == "json":
        output.print_json(lists)
    else:
        parts = [frame.assign(list=key).astype(object) for key, frame in lists.items()]
        output.print_csv(pd.concat(parts).reindex(columns=_IN_CSV))
