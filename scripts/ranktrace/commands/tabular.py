"""What the commands share that print one table of chosen ranks and times."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import Any

import pandas as pd

from ranktrace import output
from ranktrace.output import Layout, number, percent
from ranktrace.terminal import duration

SCREEN = 25

SPREAD: Layout = [
    ("calls", "calls", number),
    ("seconds", "total", duration),
    ("share", "share", percent),
    ("min", "rank min", duration),
    ("median", "median", duration),
    ("max", "max", duration),
    ("slowest_rank", "slowest", "rank {}".format),
]
RENUMBERED = (
    "A rank's count begins with what it recorded, so after a gap the ranks may be out of step."
)

moment = "{:.6f} s".format


def any_rank(rank: int) -> str:
    """A rank, or nothing for -1."""
    return f"rank {rank}" if rank >= 0 else ""


def chosen(arguments: argparse.Namespace) -> dict[str, Any]:
    """The `ranks` and `time` that an analysis takes."""
    return {"ranks": arguments.ranks, "time": arguments.time}


def show(
    arguments: argparse.Namespace,
    frame: pd.DataFrame,
    layout: Layout,
    remarks: Iterable[str],
    nothing: str,
) -> None:
    """Print those columns of the layout that the frame has, or say that there are no `nothing`."""
    remarks = list(remarks)
    if frame.empty:
        narrowed = any(getattr(arguments, name, None) for name in ("ranks", "time", "kernels"))
        remarks.append(f"No {nothing}{' in what was chosen' if narrowed else ''}.")
    layout = [column for column in layout if column[0] in frame]
    output.show(frame, arguments.form, layout, top=arguments.top, screen=SCREEN, remarks=remarks)
