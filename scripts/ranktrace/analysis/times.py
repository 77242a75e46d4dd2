"""Time by name, and how it is spread over the ranks.

Each table has the columns name, calls, seconds, share, min, median, max and slowest_rank, with the
most time first. `share` is of the table's total. min, median and max are over the ranks' totals in
seconds: a rank that never made the call counts as 0, and one that left no record does not count.
A call's time includes the calls nested in it.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.trace import Trace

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


def kernel_time(trace: Trace) -> pd.DataFrame:
    """GPU time by kernel."""
    return _span_time(trace, "gpu/kernels")


def cuda_time(trace: Trace) -> pd.DataFrame:
    """Host time by CUDA function."""
    return _span_time(trace, "cuda/calls")


def mpi_time(trace: Trace) -> pd.DataFrame:
    """Host time by MPI function. Each poll counts as a call, and the time between polls never."""
    calls = trace.table("mpi/calls", ["rank", "name", "start", "end", "count", "between"])
    calls["ns"] = calls["end"] - calls["start"] - calls["between"]
    if "mpi/polls" not in trace:
        return across_ranks(trace, [calls])
    # A run that polled from several places bears only the first function's name.
    polls = trace["mpi/polls"].rename(columns={"inside_ns": "ns"})
    return across_ranks(trace, [calls[~calls.index.isin(polls["call"])], polls])


def _span_time(trace: Trace, table: str) -> pd.DataFrame:
    spans = trace.table(table, ["rank", "name", "start", "end"])
    return across_ranks(trace, [spans.assign(count=1, ns=spans["end"] - spans["start"])])


def _by_name_and_rank(events: pd.DataFrame) -> pd.DataFrame:
    groups = events.astype({"ns": "float64"}).groupby(["name", "rank"], observed=True)
    return groups[["count", "ns"]].sum().reset_index().astype({"name": str})


def across_ranks(trace: Trace, sources: list[pd.DataFrame]) -> pd.DataFrame:
    """Such a table, from events with a name, a rank, a count and their time in `ns`."""
    parts = [_by_name_and_rank(events) for events in sources if len(events)]
    if not parts:
        return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
    sums = pd.concat(parts)
    hosts = trace.table("ranks", ["rank", "host"])
    ranks = np.union1d(hosts["rank"][hosts["host"] != ""], sums["rank"])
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
