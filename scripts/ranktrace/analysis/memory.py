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
    """The allocations and frees in the order of their calls, a block at a time.

    A free has negative `bytes`. One that was left out of the trace follows its allocation at once.
    """
    if ALLOCATIONS not in trace:
        return
    columns = [
        n
        for n in (*_GPU, "call", "kind", "bytes", "freed", "state")
        if n in trace.column_types(ALLOCATIONS)
    ]
    later: list[pd.DataFrame] = []
    for block in trace.blocks(ALLOCATIONS, columns, ranks=ranks):
        rows = trace.frame(ALLOCATIONS, block).astype({"kind": str, "state": str})
        rows = rows[rows["state"].isin(["freed", "still held", "unknown"])]
        size, held = rows["bytes"].clip(lower=0), rows["state"] == "still held"
        rows = rows.assign(bytes=size, allocated=size, still_held=size.where(held, 0))
        rows = rows.assign(allocations=1, device=rows.get("device", -1))
        freed = rows[~held].assign(allocations=0, allocated=0)
        frees = freed.assign(call=np.maximum(freed["call"], freed["freed"]), bytes=-freed["bytes"])
        changes = pd.concat([rows, *later, frees]).sort_values(
            "call", kind="stable", ignore_index=True
        )
        due = changes["call"] <= block["call"].max()
        later = [changes[~due]]
        yield changes[due]
    yield from later


def _running(changes: Iterator[pd.DataFrame], keys: list[str]) -> Iterator[pd.DataFrame]:
    """The changes, with the bytes that were `held` after each among those with the same keys."""
    earlier: list[pd.DataFrame] = []
    for rows in filter(len, changes):
        sums = pd.concat([*earlier, rows[[*keys, "bytes"]]]).groupby(keys, as_index=False)["bytes"]
        yield rows.assign(held=sums.cumsum().to_numpy()[-len(rows) :])
        earlier = [pd.DataFrame(sums.sum())]


def memory(trace: Trace, *, ranks: Ranks = None) -> pd.DataFrame:
    """Allocations by kind, highest peak first.

    Columns: kind, allocations, bytes, peak, peak_rank, still_held. `peak` is the most bytes that
    one rank held at once, and `still_held` what all held when recording ended. Memory whose free
    was left out of the trace, or may lie in a pause, counts as freed at once.
    """
    sums, parts = dict.fromkeys(("allocations", "allocated", "still_held"), "sum"), []
    for changes in _running(_changes(trace, ranks), ["kind", "rank"]):
        each = changes.groupby(["kind", "rank"]).agg({**sums, "held": "max"})
        parts.append(each.reset_index().rename(columns={"held": "peak"}))
    if not parts:
        return pieces.no_rows(_COLUMNS)
    highest = pd.concat(parts).sort_values("peak", ascending=False, kind="stable")
    totals = highest.groupby("kind").agg({**sums, "peak": "first", "rank": "first"}).reset_index()
    totals = totals.rename(columns={"allocated": "bytes", "rank": "peak_rank"})
    return pieces.typed(totals.sort_values("peak", ascending=False, kind="stable"), _COLUMNS)


def gpu_levels(trace: Trace, ranks: Ranks) -> Iterator[pd.DataFrame]:
    """Blocks of the changes of GPU memory, with their `ns` and what the rank then `held` there."""
    changes = (rows[rows["kind"].isin(ON_GPU)] for rows in _changes(trace, ranks))
    for rows in _running(changes, _GPU):
        calls = trace.follow("cuda/calls", ["start"], rows["call"].to_numpy(), absent=0)
        yield rows.assign(ns=calls["start"])


def _on_each_gpu(trace: Trace, ranks: Ranks) -> Iterator[pd.DataFrame]:
    """All `gpu_levels` of one rank on one GPU."""
    for group in pieces.rank_groups(trace, [ALLOCATIONS], trace.chosen_ranks(ranks)):
        if levels := list(gpu_levels(trace, group)):
            yield from (rows for _, rows in pd.concat(levels).groupby(_GPU))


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
