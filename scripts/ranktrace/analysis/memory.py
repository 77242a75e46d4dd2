"""What the ranks allocated through CUDA."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ranktrace.analysis import pieces
from ranktrace.errors import UsageError
from ranktrace.selection import Window, nanoseconds
from ranktrace.trace import Ranks, Trace

ALLOCATIONS = "cuda/allocations"
# The other kinds lie on the host, or are another view of memory that is counted already.
ON_GPU = ["device", "managed", "array", "pool", "physical"]

_COLUMNS = {
    "kind": "str",
    **dict.fromkeys(("allocations", "bytes", "peak", "peak_rank", "still_held"), "int64"),
}
_GPU = ["rank", "device"]
_OVER_TIME = {**dict.fromkeys(_GPU, "int64"), "time": "float64", "held": "int64", "peak": "int64"}
_PEAKS = {
    **dict.fromkeys((*_GPU, "allocations", "peak"), "int64"),
    "peak_time": "float64",
    "still_held": "int64",
}
_HELD = {
    **dict.fromkeys(("kind", "name", "function", "file"), "str"),
    **dict.fromkeys(("line", "allocations", "bytes", "ranks"), "int64"),
}


def _changes(trace: Trace, ranks: Ranks) -> Iterator[pd.DataFrame]:
    """For a few ranks at a time, the allocations and frees in the order of their calls.

    A free has negative `bytes`. One that was left out of the trace follows its allocation at once.
    """
    if ALLOCATIONS not in trace:
        return
    columns = [
        n
        for n in (*_GPU, "call", "kind", "bytes", "freed", "state")
        if n in trace.column_types(ALLOCATIONS)
    ]
    for group in pieces.rank_groups(trace, [ALLOCATIONS], trace.chosen_ranks(ranks)):
        rows = trace.table(ALLOCATIONS, columns, ranks=group)
        rows = rows[rows["state"].isin(["freed", "still held", "unknown"])]
        size, held = rows["bytes"].clip(lower=0), rows["state"] == "still held"
        rows = rows.assign(bytes=size, allocated=size, still_held=size.where(held, 0))
        rows = rows.assign(allocations=1, device=rows.get("device", -1))
        freed = rows[~held].assign(allocations=0, allocated=0)
        frees = freed.assign(call=np.maximum(freed["call"], freed["freed"]), bytes=-freed["bytes"])
        if len(rows):
            yield pd.concat([rows, frees]).sort_values("call", kind="stable", ignore_index=True)


def memory(trace: Trace, *, ranks: Ranks = None) -> pd.DataFrame:
    """Allocations by kind, highest peak first.

    Columns: kind, allocations, bytes, peak, peak_rank, still_held. `peak` is the most bytes that
    one rank held at once, and `still_held` what all held when recording ended. Memory whose free
    was left out of the trace, or may lie in a pause, counts as freed at once.
    """
    sums, parts = dict.fromkeys(("allocations", "allocated", "still_held"), "sum"), []
    for changes in _changes(trace, ranks):
        changes["peak"] = changes.groupby(["kind", "rank"], observed=True)["bytes"].cumsum()
        each = changes.groupby(["kind", "rank"], observed=True).agg({**sums, "peak": "max"})
        parts.append(each.reset_index().astype({"kind": str}))
    if not parts:
        return pieces.no_rows(_COLUMNS)
    highest = pd.concat(parts).sort_values("peak", ascending=False, kind="stable")
    totals = highest.groupby("kind").agg({**sums, "peak": "first", "rank": "first"}).reset_index()
    totals = totals.rename(columns={"allocated": "bytes", "rank": "peak_rank"})
    return pieces.typed(totals.sort_values("peak", ascending=False, kind="stable"), _COLUMNS)


def _on_each_gpu(trace: Trace, ranks: Ranks) -> Iterator[pd.DataFrame]:
    """The changes of one rank's memory on one GPU, with their `ns` and what was then `held`."""
    for changes in _changes(trace, ranks):
        own = changes[changes["kind"].isin(ON_GPU)]
        ns = trace.follow("cuda/calls", ["start"], own["call"].to_numpy(), absent=0)["start"]
        for _, rows in own.assign(ns=ns).groupby(_GPU):
            yield rows.assign(held=rows["bytes"].cumsum())


def memory_peaks(trace: Trace, *, ranks: Ranks = None) -> pd.DataFrame:
    """GPU memory of each rank and GPU: rank, device, allocations, peak, peak_time, still_held."""
    found = []
    for rows in _on_each_gpu(trace, ranks):
        top = rows.iloc[int(rows["held"].argmax())]
        peak = (top["held"], top["ns"] / 1e9)
        found.append((*top[_GPU], rows["allocations"].sum(), *peak, rows["still_held"].sum()))
    return pieces.typed(pd.DataFrame(found, columns=list(_PEAKS)), _PEAKS)


def memory_over_time(
    trace: Trace, *, step: float | None = None, ranks: Ranks = None, time: Window | None = None
) -> pd.DataFrame:
    """GPU memory of each rank and GPU over time: rank, device, time, held, peak.

    There is a row for each change, or with `step` for each such part of the time that has one:
    `held` is what the rank had after it, and `peak` the most that it had in it. A chosen time
    begins with what was held then.
    """
    if step is not None and not step * 1e9 >= 1:
        raise UsageError(f"a step of {step} s is shorter than a nanosecond")
    (first, last), parts = nanoseconds(time), []
    for rows in _on_each_gpu(trace, ranks):
        ns = rows["ns"].to_numpy()
        own = rows.iloc[max(ns.searchsorted(first, "right") - 1, 0) : ns.searchsorted(last)]
        own = own.assign(ns=own["ns"].clip(lower=first), peak=own["held"])
        if step is not None:
            size = min(round(step * 1e9), 2**62)
            before = own["held"].shift(fill_value=0).where(own["ns"] % size > 0, 0)
            own = own.assign(ns=own["ns"] // size * size, peak=np.maximum(own["held"], before))
            own = own.groupby([*_GPU, "ns"], as_index=False).agg({"held": "last", "peak": "max"})
        parts.append(pieces.typed(own.assign(time=own["ns"] / 1e9), _OVER_TIME))
    return pd.concat(parts, ignore_index=True) if parts else pieces.no_rows(_OVER_TIME)


def memory_held(trace: Trace, *, ranks: Ranks = None) -> pd.DataFrame:
    """What was still held when recording ended, by the call that allocated it; the most first.

    Columns: kind, name (of the call), function, file and line (empty without stacks), allocations,
    bytes, ranks (how many).
    """
    parts = [rows[rows["state"] == "still held"] for rows in _changes(trace, ranks)]
    if not parts:
        return pieces.no_rows(_HELD)
    rows = pd.concat([part.astype({"kind": str}) for part in parts])
    calls = rows["call"].to_numpy()
    made = trace.follow("cuda/calls", ["name", "stack"], calls)
    site = trace.follow("stacks", ["function", "file", "line"], made["stack"], absent=0)
    rows = rows.assign(name=made["name"].clip(min=0), **site)
    rows = pieces.with_text(trace, rows, "name", "function", "file")
    totals = rows.groupby(list(_HELD)[:5], as_index=False).agg(
        allocations=("bytes", "size"), bytes=("bytes", "sum"), ranks=("rank", "nunique")
    )
    return pieces.typed(totals.sort_values("bytes", ascending=False, kind="stable"), _HELD)
