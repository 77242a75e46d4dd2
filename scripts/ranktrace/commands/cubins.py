"""`ranktrace cubins`: list the GPU binaries of a trace, or write them to files."""

from __future__ import annotations

import argparse
from pathlib import Path

from ranktrace import drafts, output, terminal
from ranktrace.analysis.cubins import cubin_bytes, cubins
from ranktrace.errors import TraceError
from ranktrace.trace import Trace

_LAYOUT: output.Layout = [
    ("name", "Cubin", str),
    ("bytes", "size", terminal.size),
    ("samples", "samples", output.number),
    ("function", "hottest function", str),
]


def _write(path: Path, contents: bytes, trace: Trace) -> None:
    with drafts.failure_named(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and path.read_bytes() != contents:
            advice = "remove it, or choose another -o"
            raise TraceError(f"{path} exists and is not this cubin: {advice}")
    with drafts.whole(path, trace.path) as draft:
        draft.write_bytes(contents)


def run(arguments: argparse.Namespace) -> None:
    """Print the list, after writing its cubins if there is a folder for them."""
    with Trace(arguments.trace) as trace:
        found = cubins(trace)
        remarks = []
        if found.empty:
            remarks.append("No cubins: a trace keeps only those that have PC samples.")
        elif arguments.output is not None:
            chosen = found.iloc[: arguments.top]
            for cubin, name in zip(chosen["cubin"], chosen["name"]):
                _write(Path(arguments.output, name), cubin_bytes(trace, cubin), trace)
            remarks.append(f"Wrote {terminal.counted(len(chosen), 'cubin')} to {arguments.output}.")
        output.show(found, arguments.form, _LAYOUT, top=arguments.top, remarks=remarks)
