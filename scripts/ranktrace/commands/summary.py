"""`ranktrace summary`: what the trace lacks, then where the time went, on one screen."""

from __future__ import annotations

import argparse

import pandas as pd

from ranktrace.analysis import gaps, gpu, ipc, memory, nccl, ranges, times
from ranktrace.output import Layout, number, percent, table_lines
from ranktrace.terminal import counted, duration, printable, rank_list, size
from ranktrace.trace import Trace

_MAIN_ROWS, _BRIEF_ROWS = 6, 3

_TIMES: Layout = [
    ("calls", "calls", number),
    ("seconds", "total", duration),
    ("share", "share", percent),
    ("min", "rank min", duration),
    ("median", "median", duration),
    ("max", "max", duration),
    ("slowest_rank", "slowest", "rank {}".format),
]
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


def run(arguments: argparse.Namespace) -> None:
    """Print the summary."""
    main, brief = arguments.top or _MAIN_ROWS, arguments.top or _BRIEF_ROWS
    with Trace(arguments.trace) as trace:
        sections = [
            [_headline(trace), *_gaps(trace, main), *ipc.findings(trace)],
            _table("Kernel", times.kernel_time(trace), _TIMES, main) or ["No kernels."],
            _table("MPI call", times.mpi_time(trace), _TIMES, main) or ["No MPI calls."],
            _table("NCCL operation", nccl.nccl_time(trace), _TIMES, brief),
            _table("Range", ranges.range_time(trace), _TIMES, brief),
            _table("CUDA call", times.cuda_time(trace), _TIMES, brief),
            _table("Copy", gpu.copies(trace), _COPIES, brief),
            _table("Memory", memory.memory(trace), _MEMORY, brief),
            _table("IPC call", gpu.ipc_calls(trace), _IPC, main),
            _table("Stall reason", gpu.stall_reasons(trace), _STALLS, brief),
        ]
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


def _gaps(trace: Trace, most: int) -> list[str]:
    ranks = trace["ranks"]
    absent = ranks["host"] == ""
    unfinished = (ranks["complete"] == 0) & ~absent
    lines = []
    if absent.any():
        lines.append(f"Missing: {rank_list(ranks['rank'][absent])} left no record.")
    if unfinished.any():
        who = rank_list(ranks["rank"][unfinished])
        lines.append(f"Incomplete: {who} did not reach MPI_Finalize.")

    losses, notes = gaps.losses(trace), gaps.notes(trace)
    for loss in losses.head(most).to_dict("records"):
        rows = counted(loss["count"], "row")
        if loss["uncounted"]:
            rows = f"at least {rows}" if loss["count"] else "an unknown number of rows"
        lines.append(
            f"Lost: {rows} of {loss['what']} on {rank_list(loss['ranks'])}: {loss['cause']}"
        )
    if len(losses) > most:
        lines.append(f"Lost: and {len(losses) - most:,} more (see --top)")
    if not lines:
        lines.append("Every rank finished and no rows were lost.")

    shown = notes.head(most)
    lines += [f"Note, {rank_list(on)}: {text}" for text, on in zip(shown["text"], shown["ranks"])]
    if len(notes) > most:
        lines.append(f"Note: and {len(notes) - most:,} more (see --top)")
    return lines


def _table(title: str, frame: pd.DataFrame, layout: Layout, most: int) -> list[str]:
    """The first rows of a frame whose first column names them; no lines for an empty frame."""
    return table_lines(frame, [(frame.columns[0], title, str), *layout], most)
