"""`ranktrace summary`: what the trace lacks, what held the run up, and where the time went."""

from __future__ import annotations

import argparse
from collections.abc import Callable

import pandas as pd

from ranktrace.analysis import findings, gaps, gpu, ipc, memory, nccl, ranges, times
from ranktrace.commands.findings import finding_lines
from ranktrace.commands.tabular import SPREAD
from ranktrace.output import Layout, number, percent, print_csv, print_json, table_lines
from ranktrace.terminal import counted, duration, printable, rank_list, size
from ranktrace.trace import Trace

_MAIN_ROWS, _BRIEF_ROWS = 6, 3
# Findings need their events in memory at once. So many of them stay well under 2 GB.
_MOST_EVENTS = 5_000_000

_COPIES: Layout = [
    ("copies", "copies", number),
    ("bytes", "size", size),
    ("seconds", "total", duration),
]
_MEMORY: Layout = [
    ("allocations", "allocations", number),
    ("peak", "peak", size),
    ("peak_rank", "on", "rank {}".format),
    ("still_held", "still held", size),
]
_IPC: Layout = [
    ("calls", "calls", number),
    ("handles", "handles", number),
    ("bytes", "size", size),
]
_STALLS: Layout = [("samples", "samples", number), ("share", "share", percent)]

# By key in JSON: the analysis, its title and layout, and what stands in the place of no rows.
_TABLES: dict[str, tuple[Callable[[Trace], pd.DataFrame], str, Layout, list[str]]] = {
    "kernels": (times.kernel_time, "Kernel", SPREAD, ["No kernels."]),
    "mpi_calls": (times.mpi_time, "MPI call", SPREAD, ["No MPI calls."]),
    "nccl_operations": (nccl.nccl_time, "NCCL operation", SPREAD, []),
    "ranges": (ranges.range_time, "Range", SPREAD, []),
    "cuda_calls": (times.cuda_time, "CUDA call", SPREAD, []),
    "copies": (gpu.copies, "Copy", _COPIES, []),
    "memory": (memory.memory, "Memory", _MEMORY, []),
    "ipc_calls": (gpu.ipc_calls, "IPC call", _IPC, []),
    "stall_reasons": (gpu.stall_reasons, "Stall reason", _STALLS, []),
}


def run(arguments: argparse.Namespace) -> None:
    """Print the summary: as JSON its findings and tables, and as CSV its findings."""
    main, brief = arguments.top or _MAIN_ROWS, arguments.top or _BRIEF_ROWS
    with Trace(arguments.trace) as trace:
        found = findings.findings(trace, most_events=_MOST_EVENTS)
        if arguments.form == "csv":
            print_csv(found.iloc[: arguments.top])
            return
        tables = {key: make(trace) for key, (make, *_) in _TABLES.items()}
        if arguments.form == "json":
            everything = {"findings": found, "notes": gaps.notes(trace), **tables}
            print_json({key: frame.iloc[: arguments.top] for key, frame in everything.items()})
            return
        sections = [
            [_headline(trace), *_gaps(trace, found, main), *ipc.findings(trace)],
            finding_lines(found, brief),
        ]
    for key, (_, title, layout, if_empty) in _TABLES.items():
        most = main if if_empty or key == "ipc_calls" else brief
        sections.append(_table(title, tables[key], layout, most) or if_empty)
    print("\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines))


def _headline(trace: Trace) -> str:
    ranks = trace["ranks"]
    recorded = ranks[ranks["host"] != ""]
    if recorded.empty:
        return f"{trace.path}: {counted(len(ranks), 'rank')}, none recorded"
    span = int(recorded["recorded_until"].max()) - int(recorded["recorded_from"].min())
    hosts = counted(recorded["host"].nunique(), "host")
    gpus = counted(trace.length("gpu/devices"), "GPU")
    error = recorded[["clock_error_ns", "gpu_clock_error_ns"]].to_numpy().max()
    return (
        f"{trace.path}: {counted(len(ranks), 'rank')}, {hosts}, {gpus}, {duration(span / 1e9)}, "
        f"clock error at most {duration(error / 1e9)}"
    )


def _gaps(trace: Trace, found: pd.DataFrame, most: int) -> list[str]:
    def said(*kinds: str) -> list[str]:
        return list(found["text"][found["kind"].isin(kinds)])

    losses, notes = said("lost"), gaps.notes(trace)
    lines = said("missing", "incomplete", "clock") + losses[:most]
    if len(losses) > most:
        lines.append(f"Lost: and {len(losses) - most:,} more (see --top)")
    if not lines:
        lines.append("Every rank finished and no rows were lost.")
    lines += said("window", "overhead", "part")

    shown = notes.head(most)
    lines += [f"Note, {rank_list(on)}: {text}" for text, on in zip(shown["text"], shown["ranks"])]
    if len(notes) > most:
        lines.append(f"Note: and {len(notes) - most:,} more (see --top)")
    return lines


def _table(title: str, frame: pd.DataFrame, layout: Layout, most: int) -> list[str]:
    """The first rows of a frame whose first column names them; no lines for an empty frame."""
    return table_lines(frame, [(frame.columns[0], title, str), *layout], most)
