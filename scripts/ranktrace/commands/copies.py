"""`ranktrace copies`: the GPUs' copies and their bandwidth."""

from __future__ import annotations

import argparse

from ranktrace.analysis.caveats import lacks
from ranktrace.analysis.gpu import copies
from ranktrace.commands import tabular
from ranktrace.output import Layout, number
from ranktrace.terminal import duration, size
from ranktrace.trace import Trace

_LAYOUT: Layout = [
    ("kind", "copy", str),
    ("source_memory", "from", str),
    ("destination_memory", "to", str),
    ("up_to", "up to", size),
    ("rank", "rank", number),
    ("copies", "copies", number),
    ("bytes", "size", size),
    ("seconds", "total", duration),
    *((name, name, lambda rate: f"{size(rate)}/s") for name in ("bandwidth", "best")),
]


def run(arguments: argparse.Namespace) -> None:
    """Print the table."""
    with Trace(arguments.trace) as trace:
        frame = copies(trace, arguments.by, **tabular.chosen(arguments))
        tabular.show(arguments, frame, _LAYOUT, lacks(trace), "copies")
