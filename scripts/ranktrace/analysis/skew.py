"""The nth launch of each kernel, lined up over the ranks."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from ranktrace.analysis import nccl, pieces, recorded
from ranktrace.analysis.rows import greatest
from ranktrace.errors import require_choice
from ranktrace.selection import Window
from ranktrace.trace import Array, Columns, Ranks, Trace, overlaps

GROUPINGS = ("kernel", "launch", "rank")
# An outlier takes this many times as long as on the other ranks, and longer by more than jitter.
OUTLIER_RATIO, OUTLIER_NS = 1.5, 5000


_BY_KERNEL = {
    "name": "str",
    **dict.fromkeys(("launches", "ranks"), "int64"),
    **dict.fromkeys(("mean_skew", "max_skew"), "float64"),
    **dict.fromkeys(("last_rank", "outliers", "outlier_rank"), "int64"),
    "excess": "float64",
}


def slowest(group: Array, values: Array, groups: int) -> tuple[Array, Array]:
    """For each group, where its greatest integer is, and the median of its others or else NaN.

    `group` numbers them from 0, and none is empty.
    """
    place = greatest(group, values, groups)
    others = values.astype(np.float64)
    others[place] = np.nan
    # Categories save pandas from hashing the groups' numbers.
    numbers = pd.Series(pd.Categorical.from_codes(group, pd.RangeIndex(groups)))
    return place, pd.Series(others, copy=False).groupby(numbers, observed=False).median().to_numpy()


def _lined_up(
    trace: Trace, kernels: str, ranks: Ranks, time: Window | None
) -> tuple[Columns, Columns]:
    """The kernels' rank, start, end and `group`; and each group's `name` and `launch`."""
    same, _ = pd.factorize(trace.strings)
    first_equal = np.unique(same, return_index=True)[1][same].astype(np.int32)
    wanted, most = trace.matching(re.escape(kernels)), np.zeros(len(same), np.int64)
    parts = [dict.fromkeys(("rank", "name", "launch", "start", "end"), np.zeros(0, np.int32))]
    columns = {"gpu/kernels": ["name", "call", "start", "end"]}
    # Launches are counted from the beginning, whatever the time.
    for _, tables in pieces.by_rank(trace, columns, recorded.present_ranks(trace, ranks)):
        own = tables["gpu/kernels"]
        order = np.flatnonzero(wanted[own["name"]])
        if (own["call"][order] >= 0).all():
            order = order[np.argsort(own["call"][order], kind="stable")]
        name = first_equal[own["name"][order]]
        launch = pd.Series(name).groupby(name).cumcount().to_numpy(np.int32)
        names, counts = np.unique(name, return_counts=True)
        most[names] = np.maximum(most[names], counts)
        parts.append(
            {"name": name, "launch": launch, **{c: own[c][order] for c in ("rank", "start", "end")}}
        )
    rows = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    firsts = most.cumsum() - most
    rows["group"] = firsts[rows.pop("name")] + rows.pop("launch")
    name = np.repeat(np.arange(len(most)), most)
    groups = {"name": name, "launch": np.arange(len(name)) - firsts[name]}
    if time is not None:
        chosen = np.zeros(len(name), dtype=bool)
        chosen[rows["group"][overlaps(rows["start"], rows["end"], time)]] = True
        rows = {column: values[chosen[rows["group"]]] for column, values in rows.items()}
        rows["group"] = (chosen.cumsum() - 1)[rows["group"]]
        groups = {column: values[chosen] for column, values in groups.items()}
    return rows, groups


def kernel_timeline(
    trace: Trace, *, kernels: str = "", ranks: Ranks = None, time: Window | None = None
) -> pd.DataFrame:
    """One row for each kernel that ran, by name, launch and rank, with start, seconds and lag.

    `launch` counts a rank's launches of that kernel from 0, and `lag` is how long after the first
    rank's it began. `kernels` is a part of the name. A time takes all ranks of a launch or none.
    """
    rows, groups = _lined_up(trace, kernels, ranks, time)
    group, start = rows["group"], rows["start"]
    first = start[greatest(group, -start, len(groups["name"]))]
    order = np.argsort(group, kind="stable")
    frame = pd.DataFrame(
        {
            "name": trace.text(groups["name"][group]),
            "launch": groups["launch"][group],
            "rank": rows["rank"].astype(np.int64),
            "start": start / 1e9,
            "seconds": (rows["end"] - start) / 1e9,
            "lag": (start - first[group]) / 1e9,
        }
    )
    return frame.iloc[order].reset_index(drop=True)


def _by_launch(trace: Trace, kernels: str, ranks: Ranks, time: Window | None) -> pd.DataFrame:
    rows, groups = _lined_up(trace, kernels, ranks, time)
    group, rank, start, count = rows["group"], rows["rank"], rows["start"], len(groups["name"])
    first, last = greatest(group, -start, count), greatest(group, start, count)
    error = trace.columns("ranks", ["gpu_clock_error_ns"])["gpu_clock_error_ns"]
    skew, ns = start[last] - start[first], rows.pop("end") - start
    place, others = slowest(group, ns, count)
    outlier = (ns[place] >= OUTLIER_RATIO * others) & (ns[place] - others >= OUTLIER_NS)
    # The NCCL kernel that runs longest is the one that waits longest.
    outlier &= ~trace.matching(nccl.KERNELS)[groups["name"]]
    return pd.DataFrame(
        {
            "name": trace.text(groups["name"]),
            "launch": groups["launch"],
            "ranks": np.bincount(group, minlength=count),
            "start": start[first] / 1e9,
            "skew": skew / 1e9,
            "last_rank": np.where(skew > error[rank[first]] + error[rank[last]], rank[last], -1),
            "longest": ns[place] / 1e9,
            "others": others / 1e9,
            "outlier_rank": np.where(outlier, rank[place], -1),
            "excess": np.where(outlier, ns[place] - others, 0) / 1e9,
        }
    )


def _commonest(launches: pd.DataFrame, column: str) -> pd.Series[int]:
    """By kernel, the rank that the column names most often."""
    named = launches[launches[column] >= 0].groupby(["name", column], observed=True).size()
    ordered = named.sort_values(ascending=False, kind="stable").reset_index()
    return ordered.astype({"name": str}).groupby("name")[column].first()


def kernel_skew(
    trace: Trace,
    by: str = "kernel",
    *,
    kernels: str = "",
    ranks: Ranks = None,
    time: Window | None = None,
) -> pd.DataFrame:
    """How the ranks differ in the nth launch of a kernel, by "kernel" or by "launch".

    By launch: name, launch, ranks, start, skew (from the first start to the last), last_rank (-1 if
    the clocks cannot tell), longest, others (the median of the other ranks), outlier_rank (or -1)
    and its excess over the others. By kernel, over the launches of two ranks or more: name,
    launches, ranks, mean_skew, max_skew, outliers, their excess, and the commonest last_rank and
    outlier_rank; the most excess first. "rank" gives `kernel_timeline`.
    """
    if require_choice("by", by, GROUPINGS) == "rank":
        return kernel_timeline(trace, kernels=kernels, ranks=ranks, time=time)
    launches = _by_launch(trace, kernels, ranks, time)
    if by == "launch":
        return launches
    shared = launches[launches["ranks"] > 1]
    totals = (
        shared.assign(outliers=shared["outlier_rank"] >= 0)
        .groupby("name", observed=True)
        .agg(
            launches=("launch", "size"),
            ranks=("ranks", "max"),
            mean_skew=("skew", "mean"),
            max_skew=("skew", "max"),
            outliers=("outliers", "sum"),
            excess=("excess", "sum"),
        )
        .reset_index()
        .astype({"name": str})
    )
    for column in ("last_rank", "outlier_rank"):
        totals[column] = (
            _commonest(shared, column).reindex(totals["name"], fill_value=-1).to_numpy()
        )
    return pieces.typed(totals.sort_values(["excess", "mean_skew"], ascending=False), _BY_KERNEL)
