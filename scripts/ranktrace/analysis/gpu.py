"""Totals of what a GPU did besides running kernels, and of why its warps stalled."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ranktrace.analysis import pieces
from ranktrace.errors import require_choice
from ranktrace.selection import Window
from ranktrace.trace import Columns, Ranks, Trace

COPY_GROUPINGS = {
    "kind": [],
    "memory": ["source_memory", "destination_memory"],
    "size": ["up_to"],
    "rank": ["rank"],
}


def _most_first(totals: pd.DataFrame, key: str, amount: str) -> pd.DataFrame:
    plain = totals.reset_index().astype({key: str})
    return plain.sort_values([amount, key], ascending=[False, True], ignore_index=True)


def copies(
    trace: Trace, by: str = "kind", *, ranks: Ranks = None, time: Window | None = None
) -> pd.DataFrame:
    """Copies by direction, and also by "memory", "size" or "rank"; the most time first.

    After those columns come copies, bytes, seconds, bandwidth (bytes over seconds) and best (the
    bandwidth of the fastest copy). A size is the least power of two that holds the copy.
    """
    keys = ["kind", *COPY_GROUPINGS[require_choice("by", by, COPY_GROUPINGS)]]
    stored = [name for name in keys if name in trace.column_types("gpu/copies")]

    def blocks() -> Iterator[Columns]:
        columns = [*stored, "bytes", "start", "end"]
        for rows in trace.blocks("gpu/copies", columns, ranks=ranks, time=time):
            size, ns, part = rows["bytes"], rows["end"] - rows["start"], pieces.inside(rows, time)
            yield {
                **dict.fromkeys(keys, np.zeros_like(ns)),
                **rows,
                "up_to": pieces.size_class(size),
                "copies": np.ones_like(ns),
                "bytes": np.rint(size.clip(min=0) * part).astype(np.int64),
                "seconds": ns * part / 1e9,
                "best": size.clip(min=0) * 1e9 / np.where(ns > 0, ns, np.nan),
            }

    totals = pieces.totals(blocks(), keys, copies="sum", bytes="sum", seconds="sum", best="max")
    totals = pieces.with_text(trace, totals, *(n for n in keys if n not in ("up_to", "rank")))
    bandwidth = totals["bytes"] / totals["seconds"].where(totals["seconds"] > 0)
    totals.insert(len(totals.columns) - 1, "bandwidth", bandwidth)
    totals = totals.astype({"kind": str, "seconds": float, "best": float}).sort_values(keys)
    return totals.sort_values("seconds", ascending=False, kind="stable", ignore_index=True)


def ipc_calls(trace: Trace) -> pd.DataFrame:
    """IPC calls by function, most first: name, calls, handles, bytes.

    `handles` counts distinct handles. Unknown handles and sizes are left out of the totals.
    """
    rows = trace.table("cuda/ipc", ["call", "handle", "bytes"])
    names = trace.follow("cuda/calls", ["name"], rows["call"].to_numpy())["name"]
    rows["name"] = np.where(names >= 0, trace.strings[names], "(call not recorded)")
    rows["handle"] = rows["handle"].astype("Int64").mask(rows["handle"] == -1)
    rows["bytes"] = rows["bytes"].clip(lower=0)
    totals = rows.groupby("name").agg(
        calls=("call", "size"), handles=("handle", "nunique"), bytes=("bytes", "sum")
    )
    return _most_first(totals, "name", "calls")


def stall_reasons(trace: Trace) -> pd.DataFrame:
    """PC samples by the warp's state, most first: stall, samples, share."""
    rows = pieces.totals(trace.blocks("gpu/pc_samples", ["stall", "count"]), ["stall"], count="sum")
    totals = pieces.with_text(trace, rows, "stall").groupby("stall").agg(samples=("count", "sum"))
    totals["share"] = totals["samples"] / max(totals["samples"].sum(), 1)
    return _most_first(totals, "stall", "samples")
