"""`ranktrace messages`: the communication matrix, or the sizes of messages."""

from __future__ import annotations

import argparse

import pandas as pd

from ranktrace import output
from ranktrace.analysis.caveats import lacks
from ranktrace.analysis.messages import message_matrix, message_sizes
from ranktrace.commands import tabular
from ranktrace.output import Layout, number
from ranktrace.terminal import size
from ranktrace.trace import Trace

_MOST_IN_GRID = 16
_LAYOUT: Layout = [
    ("via", "via", str),
    ("sender", "from", tabular.any_rank),
    ("receiver", "to", tabular.any_rank),
    ("up_to", "up to", lambda count: size(count) if count >= 0 else "unknown"),
    ("messages", "messages", number),
    ("bytes", "size", size),
]


def _grid(pairs: pd.DataFrame) -> list[str]:
    """The bytes from each rank to each, if so few take part that it can be read."""
    ranks = sorted({*pairs["sender"], *pairs["receiver"]} - {-1})
    if not 0 < len(ranks) <= _MOST_IN_GRID:
        return []
    sums = pairs.groupby(["sender", "receiver"])["bytes"].sum().unstack()
    grid = sums.reindex(index=ranks, columns=ranks).rename(columns=str).reset_index()
    layout: Layout = [
        ("sender", "from \\ to", tabular.any_rank),
        *((str(rank), f"rank {rank}", size) for rank in ranks),
    ]
    return output.table_lines(grid, layout)


def run(arguments: argparse.Namespace) -> None:
    """Print the table, and under it the matrix of a small job."""
    analysis = message_matrix if arguments.by == "pair" else message_sizes
    with Trace(arguments.trace) as trace:
        frame = analysis(trace, **tabular.chosen(arguments))
        tabular.show(arguments, frame, _LAYOUT, lacks(trace), "messages")
    if arguments.by == "pair" and arguments.form == "table" and (grid := _grid(frame)):
        output.print_lines(["", *grid])
