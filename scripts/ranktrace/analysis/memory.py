"""What the ranks allocated through CUDA."""

from __future__ import annotations

import pandas as pd

from ranktrace.trace import Trace

_COLUMNS = {
    "kind": "str",
    **dict.fromkeys(("allocations", "bytes", "peak", "peak_rank", "still_held"), "int64"),
}


def memory(trace: Trace) -> pd.DataFrame:
    """Allocations by kind, highest peak first.

    Columns: kind, allocations, bytes, peak, peak_rank, still_held. `peak` is the most bytes that
    one rank held at once, and `still_held` what all held when recording ended. Memory whose free
    was left out of the trace, or may lie in a pause, counts as freed at once.
    """
    none = pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
    if "cuda/allocations" not in trace:
        return none
    rows = trace.table("cuda/allocations", ["rank", "call", "kind", "bytes", "freed", "state"])
    rows = rows[rows["state"].isin(["freed", "still held", "unknown"])].astype({"kind": str})
    if rows.empty:
        return none
    rows["bytes"] = rows["bytes"].clip(lower=0)
    held = rows["state"] == "still held"
    rows["still_held"] = rows["bytes"].where(held, 0)
    freed = rows[~held]
    frees = freed.assign(call=freed[["call", "freed"]].max(axis=1), bytes=-freed["bytes"])
    changes = pd.concat([rows, frees], ignore_index=True).sort_values("call", kind="stable")
    changes["peak"] = changes.groupby(["kind", "rank"])["bytes"].cumsum()
    peaks = changes.loc[changes.groupby("kind")["peak"].idxmax()].set_index("kind")
    totals = rows.groupby("kind").agg(
        allocations=("bytes", "size"), bytes=("bytes", "sum"), still_held=("still_held", "sum")
    )
    totals = totals.assign(peak=peaks["peak"], peak_rank=peaks["rank"]).reset_index()
    ordered = totals[list(_COLUMNS)].astype(_COLUMNS)
    return ordered.sort_values("peak", ascending=False, kind="stable", ignore_index=True)
