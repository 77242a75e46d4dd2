"""NCCL operations joined across ranks, and the GPU time that they took."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ranktrace.analysis import pieces, times
from ranktrace.selection import Window
from ranktrace.trace import Array, Columns, Ranks, Trace

OPERATIONS = "nccl/operations"
# The names of NCCL's kernels: ncclDevKernel_..., and ncclKernel_... in old versions.
KERNELS = r"^(void )?nccl\w*Kernel"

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


def nccl_time(trace: Trace, *, ranks: Ranks = None, time: Window | None = None) -> pd.DataFrame:
    """GPU time by NCCL operation, with the columns of `mpi_time` and `bytes`.

    Operations that share a kernel share its time equally. One without a kernel has no time.
    """
    if OPERATIONS not in trace:
        return times.across_ranks(trace, []).assign(bytes=np.zeros(0, dtype=np.int64))
    columns = ["rank", "name", "bytes", "kernel", "gpu_start", "gpu_end", "issued"]

    def blocks() -> Iterator[Columns]:
        for group in pieces.rank_groups(trace, [OPERATIONS], trace.chosen_ranks(ranks)):
            rows = trace.columns(OPERATIONS, columns, ranks=group)
            _, kernel, sharing = np.unique(rows["kernel"], return_inverse=True, return_counts=True)
            ran = {
                name: np.where(rows["kernel"] >= 0, rows[f"gpu_{name}"], rows["issued"])
                for name in ("start", "end")
            }
            part = pieces.inside(ran, time)
            rows["ns"] = (ran["end"] - ran["start"]) * part / sharing[kernel]
            rows["count"], rows["bytes"] = np.ones_like(kernel), rows["bytes"].clip(min=0)
            yield {name: values[part > 0] for name, values in rows.items()}

    sums = times.summed(trace, blocks(), bytes="sum")
    totals = times.across_ranks(trace, [sums], ranks)
    sizes = sums.groupby("name")["bytes"].sum()
    return totals.assign(bytes=sizes.reindex(totals["name"]).to_numpy(dtype=np.int64))
