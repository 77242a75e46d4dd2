"""Totals of what a GPU did besides running kernels, and of why its warps stalled."""

from __future__ import annotations

import pandas as pd

from ranktrace.trace import Trace


def _most_first(totals: pd.DataFrame, key: str, amount: str) -> pd.DataFrame:
    plain = totals.reset_index().astype({key: str})
    return plain.sort_values([amount, key], ascending=[False, True], ignore_index=True)


def copies(trace: Trace) -> pd.DataFrame:
    """Copies by direction, most time first: kind, copies, bytes, seconds."""
    rows = trace.table("gpu/copies", ["kind", "bytes", "start", "end"])
    rows["seconds"] = (rows["end"] - rows["start"]) / 1e9
    totals = rows.groupby("kind", observed=True).agg(
        copies=("bytes", "size"), bytes=("bytes", "sum"), seconds=("seconds", "sum")
    )
    return _most_first(totals, "kind", "seconds")


def ipc_calls(trace: Trace) -> pd.DataFrame:
    """IPC calls by function, most first: name, calls, handles, bytes.

    `handles` counts distinct handles. Unknown handles and sizes are left out of the totals.
    """
    rows = trace.table("cuda/ipc", ["call", "handle", "bytes"])
    names = trace.table("cuda/calls", ["name"])["name"].reindex(rows["call"])
    rows["name"] = names.astype(object).where(names.notna(), "(call not recorded)").to_numpy()
    rows["handle"] = rows["handle"].astype("Int64").mask(rows["handle"] == -1)
    rows["bytes"] = rows["bytes"].clip(lower=0)
    totals = rows.groupby("name").agg(
        calls=("call", "size"), handles=("handle", "nunique"), bytes=("bytes", "sum")
    )
    return _most_first(totals, "name", "calls")


def stall_reasons(trace: Trace) -> pd.DataFrame:
    """PC samples by the warp's state, most first: stall, samples, share."""
    rows = trace.table("gpu/pc_samples", ["stall", "count"])
    totals = rows.groupby("stall", observed=True).agg(samples=("count", "sum"))
    totals["share"] = totals["samples"] / max(totals["samples"].sum(), 1)
    return _most_first(totals, "stall", "samples")
