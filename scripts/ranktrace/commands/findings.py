"""`ranktrace findings`: what held the run up, in plain words."""

from __future__ import annotations

import argparse
import sys
import textwrap

import pandas as pd

from ranktrace import output, terminal
from ranktrace.analysis import caveats
from ranktrace.analysis.findings import findings
from ranktrace.trace import Trace


def finding_lines(found: pd.DataFrame, most: int | None) -> list[str]:
    """The findings that are no caveats, numbered. A pipe gets each on one line."""
    texts = list(found["text"][~found["kind"].isin(caveats.KINDS)])
    lines = []
    for number, text in enumerate(texts[:most], 1):
        line = f"{number}. {terminal.printable(text)}"
        wrapped = textwrap.wrap(line, terminal.width(), subsequent_indent="   ")
        lines += wrapped if sys.stdout.isatty() else [line]
    if most and len(texts) > most:
        lines.append(f"And {len(texts) - most:,} more (see --top).")
    return lines or ["No findings: no rank stands out in what was recorded."]


def run(arguments: argparse.Namespace) -> None:
    """Print the findings."""
    with Trace(arguments.trace) as trace:
        found = findings(trace)
    if arguments.form == "table":
        first = found["text"][found["kind"].isin(caveats.KINDS)]
        output.print_lines([*first, *finding_lines(found, arguments.top)])
    else:
        output.show(found, arguments.form, [], top=arguments.top)
