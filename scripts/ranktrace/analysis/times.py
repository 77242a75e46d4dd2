"""Time by name, and how it is spread over the ranks.

Each table has the columns name, calls, seconds, share, min, median, max and slowest_rank, with the
most time first. `share` is of the table's total. min, median and max are over the ranks' totals in
seconds: a rank that never made the call counts as 0, and one that left no record does not count.
A call's time includes the calls nested in it. Of an event that straddles the edge of a chosen time,
the part within it counts.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ranktrace.analysis import pieces, recorded
from ranktrace.selection import Window
from ranktrace.trace import Columns, Ranks, Trace

_COLUMNS = {
    "name": "str",
    "calls": "int64",
    "seconds": "float64",
    "share": "float64",
    "min": "float64",
    "median": "float64",
    "max": "float64",
    "slowest_rank": "int64",
}


def kernel_time(trace: Trace, *, ranks: Ranks = None, time: Window | None = None) -> pd.DataFrame:
    """GPU time by kernel, with the `mean`, `shortest` and `longest` of its whole launches."""
    blocks = (
        {**block, **dict.fromkeys(("whole", "shortest", "longest"), block["end"] - block["start"])}
        for block in spans(trace, "gpu/kernels", ranks, time)
    )
    sums = summed(trace, blocks, whole="sum", shortest="min", longest="max")
    totals = across_ranks(trace, [sums], ranks)
    each = sums.groupby("name").agg({"whole": "sum", "shortest": "min", "longest": "max"})
    whole, shortest, longest = each.reindex(totals["name"]).to_numpy(np.float64).T / 1e9
    return totals.assign(mean=whole / totals["calls"], shortest=shortest, longest=longest)


def cuda_time(trace: Trace, *, ranks: Ranks = None, time: Window | None = None) -> pd.DataFrame:
    """Host time by CUDA function."""
    return across_ranks(trace, [summed(trace, spans(trace, "cuda/calls", ranks, time))], ranks)


def mpi_time(trace: Trace, *, ranks: Ranks = None, time: Window | None = None) -> pd.DataFrame:
    """Host time by MPI function. Each poll counts as a call, and the time between polls never."""
    return across_ranks(trace, [summed(trace, mpi_calls(trace, ranks, time))], ranks)


def spans(
    trace: Trace, table: str, ranks: Ranks, time: Window | None, *more: str
) -> Iterator[Columns]:
    """Blocks of a table's named events, with a `count`, the `part` within the time and its `ns`."""
    ranks = np.setdiff1d(trace.chosen_ranks(ranks), recorded.cut_away(trace))
    for block in trace.blocks(
        table, ["rank", "name", "start", "end", *more], ranks=ranks, time=time
    ):
        part = pieces.inside(block, time)
        ns = (block["end"] - block["start"] - block.get("between", 0)) * part
        yield {"count": np.ones(len(ns), np.int64), **block, "part": part, "ns": ns}


def mpi_calls(trace: Trace, ranks: Ranks, time: Window | None, *more: str) -> Iterator[Columns]:
    """Blocks of rank, name, count, ns, and `thread` or `stack` if asked for."""
    for calls in spans(trace, "mpi/calls", ranks, time, "count", "between", *more):
        if "mpi/polls" in trace and (calls["count"] > 1).any():
            # A run that polled from several places bears only the first one's name and stack.
            polls = trace.columns("mpi/polls", ranks=np.unique(calls["rank"]))
            trace.require_rows("mpi/calls", polls["call"])
            own = np.isin(polls["call"], calls["row"])
            polls = {name: values[own] for name, values in polls.items()}
            run = calls["row"].searchsorted(polls["call"])
            polls = {**{name: values[run] for name, values in calls.items()}, **polls}
            yield {**polls, "ns": polls["inside_ns"] * polls["part"]}
            yield {name: np.delete(values, run) for name, values in calls.items()}
        else:
            yield calls


def summed(trace: Trace, blocks: Iterator[Columns], **more: str) -> pd.DataFrame:
    """The `count` and `ns` of each name and rank, and more as `pieces.totals` takes them."""
    sums = pieces.totals(blocks, ["name", "rank"], count="sum", ns="sum", **more)
    return pieces.with_text(trace, sums, "name")


def _by_name_and_rank(events: pd.DataFrame) -> pd.DataFrame:
    groups = events.astype({"ns": "float64"}).groupby(["name", "rank"], observed=True)
    return groups[["count", "ns"]].sum().reset_index().astype({"name": str})


def across_ranks(trace: Trace, sources: list[pd.DataFrame], ranks: Ranks = None) -> pd.DataFrame:
    """Such a table, from events with a name, a rank, a count and their time in `ns`."""
    parts = [_by_name_and_rank(events) for events in sources if len(events)]
    if not parts:
        return pieces.no_rows(_COLUMNS)
    sums = pd.concat(parts)
    ranks = np.union1d(recorded.present_ranks(trace, ranks), sums["rank"])
    row, names = pd.factorize(sums["name"], sort=True)
    ns = np.zeros((len(names), len(ranks)))
    np.add.at(ns, (row, np.searchsorted(ranks, sums["rank"])), sums["ns"].to_numpy())
    totals = pd.DataFrame(
        {
            "name": names,
            "calls": sums["count"].groupby(row).sum(),
            "seconds": ns.sum(axis=1) / 1e9,
            "share": ns.sum(axis=1) / max(ns.sum(), 1),
            "min": ns.min(axis=1) / 1e9,
            "median": np.median(ns, axis=1) / 1e9,
            "max": ns.max(axis=1) / 1e9,
            "slowest_rank": ranks[ns.argmax(axis=1)],
        }
    ).astype(_COLUMNS)
    return totals.sort_values("seconds", ascending=False, kind="stable", ignore_index=True)
