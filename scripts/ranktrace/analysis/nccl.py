"""NCCL operations joined across ranks, and the GPU time that they took."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.analysis import times
from ranktrace.trace import Array, Columns, Trace

OPERATIONS = "nccl/operations"

_MATCHED = {
    "comm": "int64",
    "seq": "int64",
    "name": "str",
    "sender": "int64",
    "receiver": "int64",
    "bytes": "int64",
    "parts": "int64",
    "timed": "int64",
    "first_start": "int64",
    "last_start": "int64",
    "last_end": "int64",
    "last_rank": "int64",
}


def ends(rows: Array | Columns, strings: Array) -> tuple[Array, Array]:
    """The sender's and the receiver's rank in the communicator; -1 and -1 for a collective."""
    sends, receives = ((strings == word)[rows["name"]] for word in ("Send", "Recv"))
    own, other = rows["comm_rank"], rows["comm_peer"]
    return (
        np.select([sends, receives], [own, other], -1),
        np.select([sends, receives], [other, own], -1),
    )


def parts(rows: Array, strings: Array) -> pd.DataFrame:
    """The stored rows that can be joined, by row number.

    The parts of one collective, or a send and its receive, share a number in `operation`.
    `sender` and `receiver` are as `ends` gives them.
    """
    frame = pd.DataFrame({name: rows[name] for name in rows.dtype.names or ()})
    frame["sender"], frame["receiver"] = ends(rows, strings)
    frame = frame[(frame["seq"] >= 0) & (frame["comm"] >= 0)]
    return frame.assign(operation=frame.groupby(["comm", "sender", "receiver", "seq"]).ngroup())


def nccl_matches(trace: Trace) -> pd.DataFrame:
    """One row for each collective, and for each message, with its parts joined across the ranks.

    A message is named Send; its `sender` and `receiver` are ranks in the communicator, and -1 for a
    collective. `parts` counts the rows that were joined, and `timed` those of them with a kernel.
    `first_start`, `last_start` and `last_end` are of those kernels, in the trace's nanoseconds, and
    `last_rank` is the rank whose kernel began last; all four are -1 if there is none.
    """
    if OPERATIONS not in trace:
        return pd.DataFrame(columns=list(_MATCHED)).astype(_MATCHED)
    names = trace.table(OPERATIONS, ["name"])["name"].astype(str)
    rows = parts(trace.read(OPERATIONS), trace.strings)
    rows["name"] = names.mask(names == "Recv", "Send")[rows.index]
    groups = rows.groupby("operation")
    matched = groups[["comm", "seq", "name", "sender", "receiver", "bytes"]].first()
    matched["parts"] = groups.size()
    timed = rows[rows["kernel"] >= 0].sort_values("gpu_start", kind="stable").groupby("operation")
    for name, values, absent in (
        ("timed", timed.size(), 0),
        ("first_start", timed["gpu_start"].first(), -1),
        ("last_start", timed["gpu_start"].last(), -1),
        ("last_end", timed["gpu_end"].max(), -1),
        ("last_rank", timed["rank"].last(), -1),
    ):
        matched[name] = values.reindex(matched.index, fill_value=absent)
    return matched.reset_index(drop=True).astype(_MATCHED)


def nccl_time(trace: Trace) -> pd.DataFrame:
    """GPU time by NCCL operation, with the columns of `kernel_time` and `bytes`.

    Operations that share a kernel share its time equally. One without a kernel has no time.
    """
    if OPERATIONS not in trace:
        return times.across_ranks(trace, []).assign(bytes=np.zeros(0, dtype=np.int64))
    rows = trace.table(OPERATIONS, ["rank", "name", "bytes", "kernel", "gpu_start", "gpu_end"])
    sharing = rows.groupby("kernel")["rank"].transform("size")
    rows = rows.assign(count=1, ns=(rows["gpu_end"] - rows["gpu_start"]) / sharing)
    totals = times.across_ranks(trace, [rows])
    sizes = rows["bytes"].clip(lower=0).groupby(rows["name"].astype(str)).sum()
    return totals.assign(bytes=sizes.reindex(totals["name"]).to_numpy(dtype=np.int64))
