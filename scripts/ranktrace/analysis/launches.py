"""How long GPU work waited between its launch and its start, and how much of it waited at once."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ranktrace import schema
from ranktrace.analysis import pieces
from ranktrace.selection import Window, nanoseconds
from ranktrace.trace import Columns, Ranks, Trace

_LATENCY = {
    "name": "str",
    "launches": "int64",
    **dict.fromkeys(("call", "min", "mean", "max"), "float64"),
    "unqueued": "int64",
    "unqueued_mean": "float64",
}
_DEPTH = {
    **dict.fromkeys(("rank", "device", "stream", "id"), "int64"),
    "name": "str",
    "launches": "int64",
    "mean": "float64",
    "max": "int64",
    "max_time": "float64",
}


def _streams(trace: Trace, ranks: Ranks, time: Window | None) -> Iterator[Columns]:
    """The work of each stream that was launched in the time, in the order in which it ran.

    `launched` and `returned` are its call's times, and `name` is -1 for all but kernels. `depth`
    counts the stream's work that had been launched by then and had not begun, itself included.
    `unqueued` says that all work before it had ended by then.
    """
    tables = [table for table in schema.GPU_WORK if table in trace]
    columns, (first, last) = ["stream", "call", "start", "end"], nanoseconds(time)
    for group in pieces.rank_groups(trace, tables, trace.chosen_ranks(ranks)):
        # Work that is launched in the time may run long after it.
        chosen = None if time is None else (time[0], None)
        parts = [
            trace.columns(
                table, columns + ["name"] * ("kernels" in table), ranks=group, time=chosen
            )
            for table in tables
        ]
        work = {
            name: np.concatenate([part.get(name, np.full(len(part["row"]), -1)) for part in parts])
            for name in (*columns, "name")
        }
        calls = trace.follow("cuda/calls", ["start", "end"], work["call"])
        work["launched"], work["returned"] = calls["start"], calls["end"]
        order = np.argsort(work["start"], kind="stable")
        order = order[np.argsort(work["stream"][order], kind="stable")]
        for rows in np.split(order, np.flatnonzero(np.diff(work["stream"][order])) + 1):
            own = {name: values[rows] for name, values in work.items()}
            launched, known = own["launched"], own["call"] >= 0
            own["unqueued"] = np.ones(len(rows), dtype=bool)
            own["unqueued"][1:] = np.maximum.accumulate(own["end"])[:-1] <= launched[1:]
            # The clocks' error can put a start before its launch.
            own["start"] = np.maximum(own["start"], launched)
            made = np.sort(launched[known], kind="stable")
            begun = np.sort(np.maximum(own["start"], launched + 1)[known], kind="stable")
            own["depth"] = made.searchsorted(launched, "right") - begun.searchsorted(
                launched, "right"
            )
            known &= (launched >= first) & (launched < last)
            if known.any():
                yield {name: values[known] for name, values in own.items()}


def launch_latency(
    trace: Trace, *, ranks: Ranks = None, time: Window | None = None
) -> pd.DataFrame:
    """By kernel, the seconds from the start of its launch to its own; the most launches first.

    Columns: name, launches, call (the mean length of the launching call), min, mean, max. These
    include the wait behind earlier work. `unqueued` launches found their stream empty, so
    `unqueued_mean` is the latency proper. Kernels without a recorded launch are left out.
    """

    def blocks() -> Iterator[Columns]:
        for work in _streams(trace, ranks, time):
            latency = (work["start"] - work["launched"]) / 1e9
            yield {
                **work,
                **dict.fromkeys(("min", "mean", "max"), latency),
                "launches": np.ones_like(work["call"]),
                "call": (work["returned"] - work["launched"]) / 1e9,
                "unqueued_mean": latency * work["unqueued"],
            }

    how = {**dict.fromkeys(list(_LATENCY)[1:], "sum"), "min": "min", "max": "max"}
    sums = pieces.totals(blocks(), ["name"], **how)
    sums = pieces.with_text(trace, sums[sums["name"] >= 0], "name")
    sums = sums.groupby("name", as_index=False).agg(how)
    sums = sums.assign(
        call=sums["call"] / sums["launches"],
        mean=sums["mean"] / sums["launches"],
        unqueued_mean=sums["unqueued_mean"] / sums["unqueued"].where(sums["unqueued"] > 0),
    )
    return pieces.typed(sums.sort_values("launches", ascending=False, kind="stable"), _LATENCY)


def queue_depth(trace: Trace, *, ranks: Ranks = None, time: Window | None = None) -> pd.DataFrame:
    """By stream, how many kernels, copies and memsets had been launched and had not begun.

    Columns: rank, device, stream, id, name, launches, mean, max, max_time. The depth is taken at
    each launch and includes it, so 1 means that the host never got ahead of the GPU.
    """
    found = []
    for work in _streams(trace, ranks, time):
        stream, depth = work["stream"][0], work["depth"]
        deepest = work["launched"][depth == depth.max()].min() / 1e9
        if stream >= 0:
            found.append((stream, len(depth), depth.mean(), depth.max(), deepest))
    depths = pd.DataFrame(found, columns=["stream", "launches", "mean", "max", "max_time"])
    rows = depths["stream"].to_numpy(np.int64)
    depths = depths.assign(**trace.follow("gpu/streams", ["rank", "device", "id", "name"], rows))
    return pieces.typed(pieces.with_text(trace, depths, "name"), _DEPTH)
