"""Which rank was slowest in each iteration, on the host and on the GPU."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ranktrace.analysis import nccl, pieces, recorded, skew, times
from ranktrace.analysis.occupancy import Spans, time_in_calls
from ranktrace.errors import UsageError, require_choice
from ranktrace.selection import Window
from ranktrace.trace import Array, Columns, Ranks, Trace, overlaps

GROUPINGS = ("rank", "iteration")
# A straggler takes this many times as long as the others, and longer by this part of the iteration.
LEAST_RATIO, LEAST_SHARE = 1.2, 0.05

_RANGES, _MPI, _CUDA, _KERNELS = "ranges", "mpi/calls", "cuda/calls", "gpu/kernels"
_KINDS = {_RANGES: "range", _MPI: "call", _KERNELS: "kernel"}
# What may mark an iteration, the most telling first.
_CANDIDATES = (
    (_RANGES, ""),
    (_MPI, "^MPI_(Allreduce|Barrier|Allgather|Alltoall|Reduce_scatter)"),
    (_KERNELS, nccl.KERNELS),
    (_MPI, "^MPI_(Wait|Sendrecv|Recv|Bcast|Reduce|Neighbor_|Win_fence)"),
    (_KERNELS, ""),
)
_LEAST_REPEATS = 3
_WAITS_FOR_GPU = "Synchronize|Memcpy"
_TIMES = {
    **dict.fromkeys(("iteration", "rank"), "int64"),
    **dict.fromkeys(("start", "seconds", "host", "gpu"), "float64"),
}
_BY_ITERATION = {
    "iteration": "int64",
    "side": "str",
    "start": "float64",
    "straggler": "int64",
    **dict.fromkeys(("longest", "others", "excess"), "float64"),
}
_BY_RANK = {
    "rank": "int64",
    "side": "str",
    "iterations": "int64",
    **dict.fromkeys(("share", "ratio", "excess"), "float64"),
}


class _Marker(NamedTuple):
    table: str
    name: str


def _unnumbered(name: str) -> str:
    """One name for the ranges "step 1", "step 2" and so on."""
    return re.sub(r"\d+", "N", name)


def _counts(trace: Trace, table: str, ranks: Array) -> pd.DataFrame:
    """By name: the `ranks` that have it, its `least` count on one of them, and its `ns`."""
    sums = times.summed(trace, times.spans(trace, table, ranks, None))
    if table == _RANGES:
        once = sums.groupby("name")["count"].transform("max") == 1
        sums["name"] = sums["name"].mask(once, sums["name"].map(_unnumbered))
        sums = sums.groupby(["name", "rank"], as_index=False).sum()
    return sums.groupby("name").agg(
        ranks=("rank", "nunique"), least=("count", "min"), ns=("ns", "sum")
    )


def _find_marker(trace: Trace, ranks: Array, name: str | None) -> _Marker | None:
    counts: dict[str, pd.DataFrame] = {}
    part = re.escape(name or "")
    asked = [*((table, f"^{part}$") for table in _KINDS), (_RANGES, part), (_KERNELS, part)]
    for table, pattern in _CANDIDATES if name is None else asked:
        if table not in counts:
            counts[table] = _counts(trace, table, ranks)
        found = counts[table]
        found = found.loc[[text for text in found.index if re.search(pattern, text)]]
        if name is None:
            found = found[
                (found["least"] >= _LEAST_REPEATS) & (found["ranks"] >= min(2, len(ranks)))
            ]
        if len(found):
            best = found.sort_values(["ranks", "ns" if table == _RANGES else "least", "ns"])
            return _Marker(table, best.index[-1])
    if name is not None:
        raise UsageError(f"{trace.path}: no range, MPI function or kernel is called '{name}'")
    return None


def _iterations(rows: Columns, is_marker: Array, is_range: bool) -> tuple[Spans, int]:
    """A rank's iterations and the thread that makes them."""
    own = is_marker[rows["name"]]
    thread = 0
    if "thread" in rows and own.any():
        threads, counts = np.unique(rows["thread"][own], return_counts=True)
        thread = threads[counts.argmax()]
        own &= (rows["thread"] == thread) & (rows["finished"] == 1)
    start, end = rows["start"][own], rows["end"][own]
    if not is_range:
        end = np.sort(end)
        return Spans(end[:-1], end[1:]), thread
    outermost = np.ones(len(start), dtype=bool)
    outermost[1:] = start[1:] >= np.maximum.accumulate(end)[:-1]
    return Spans(start[outermost], end[outermost]), thread


def _each_rank(trace: Trace, marker: _Marker, ranks: Array) -> Iterator[pd.DataFrame]:
    is_marker, is_nccl = trace.strings == marker.name, trace.matching(nccl.KERNELS)
    if marker.table == _RANGES:
        is_marker |= np.array([_unnumbered(text) == marker.name for text in trace.strings])
    is_wait, windows = trace.matching(_WAITS_FOR_GPU), recorded.Recorded(trace)
    called = ["thread", "start", "end", "name", "finished"]
    wanted = {_MPI: [*called, "between"], _CUDA: called[:4], _KERNELS: [*called[1:4], "call"]}
    wanted.setdefault(marker.table, called)
    for rank, tables in pieces.by_rank(trace, wanted, ranks):
        spans, thread = _iterations(tables[marker.table], is_marker, marker.table == _RANGES)
        mpi, cuda, kernels = tables[_MPI], tables[_CUDA], tables[_KERNELS]
        in_mpi, waits = mpi["thread"] == thread, (cuda["thread"] == thread) & is_wait[cuda["name"]]
        start, end = (np.append(mpi[edge][in_mpi], cuda[edge][waits]) for edge in ("start", "end"))
        between = np.pad(mpi["between"][in_mpi], (0, waits.sum()))
        length = spans.end - spans.start
        host = length - time_in_calls(start, end, between, spans)

        # The host may be iterations ahead of the GPU, so a kernel goes by its launch.
        when, call = kernels["start"].copy(), kernels["call"] - cuda["row"][:1].sum()
        launched = (call >= 0) & (call < len(cuda["row"])) & (marker.table != _KERNELS)
        when[launched] = cuda["start"][call[launched]]
        ours = spans.hold(when, when + 1) & ~is_nccl[kernels["name"]]
        iteration = spans.start.searchsorted(when[ours], "right") - 1
        gpu = np.bincount(iteration, (kernels["end"] - kernels["start"])[ours], len(length))

        def seen(*parts: str, rank: int = rank, spans: Spans = spans) -> Array:
            return windows.on(rank, *parts).hold(*spans)

        host_parts = [part for part, rows in (("mpi", mpi), ("cuda", cuda)) if len(rows["row"])]
        host = np.where(seen(*host_parts), host, np.nan)
        gpu = np.where(seen("gpu") & (len(when) > 0), gpu, np.nan)
        seconds = {"start": spans.start, "seconds": length, "host": host, "gpu": gpu}
        yield pd.DataFrame(
            {"iteration": np.arange(len(length)), "rank": rank}
            | {name: ns / 1e9 for name, ns in seconds.items()}
        )


def iteration_times(
    trace: Trace, *, iteration: str | None = None, ranks: Ranks = None, time: Window | None = None
) -> pd.DataFrame:
    """One row for each rank and iteration: iteration, rank, start, seconds, host, gpu.

    `iteration` names a range, each of which is one; or an MPI function or a kernel, from each of
    whose ends to the next is one. Without it one is chosen, and `attrs["iteration"]` says which.
    `host` is the time outside MPI and outside CUDA calls that synchronise or copy, and `gpu` that
    of the kernels launched in it, NCCL's apart. Each is NaN where it was not being recorded.
    """
    present = recorded.present_ranks(trace, ranks)
    marker = _find_marker(trace, present, iteration)
    rows = pieces.no_rows(_TIMES)
    if marker:
        rows = pieces.typed(pd.concat(_each_rank(trace, marker, present)), _TIMES)
    if time is not None:
        start, length = (np.rint(rows[name].to_numpy() * 1e9) for name in ("start", "seconds"))
        chosen = rows["iteration"][overlaps(start, start + length, time)]
        rows = rows[rows["iteration"].isin(chosen)].reset_index(drop=True)
    rows.attrs["iteration"] = marker and (_KINDS[marker.table], marker.name)
    return rows


def _compared(rows: pd.DataFrame, side: str) -> pd.DataFrame:
    rows = rows[rows[side].notna()]
    group, numbers = pd.factorize(rows["iteration"], sort=True)
    ns = np.rint(rows[side].to_numpy() * 1e9).astype(np.int64)
    place, others = skew.slowest(group, ns, len(numbers))
    others = others / 1e9
    top = rows.iloc[place].assign(side=side, others=others)
    excess = top[side] - others
    late = (top[side] >= LEAST_RATIO * others) & (excess > LEAST_SHARE * top["seconds"])
    top = top.assign(
        longest=top[side], straggler=top["rank"].where(late, -1), excess=excess.where(late, 0)
    )
    return pieces.typed(top[top["others"].notna()], _BY_ITERATION)


def stragglers(
    trace: Trace,
    by: str = "rank",
    *,
    iteration: str | None = None,
    ranks: Ranks = None,
    time: Window | None = None,
) -> pd.DataFrame:
    """The ranks that took clearly longer than the median of the others in `iteration_times`.

    By "iteration": iteration, side ("host" or "gpu"), start, straggler (or -1), longest, others,
    excess. By "rank", the most excess first: rank, side, the iterations in which it straggled,
    their share of all, its ratio to the others in them, and excess. `attrs["iterations"]` counts
    those that two ranks or more have.
    """
    require_choice("by", by, GROUPINGS)
    rows = iteration_times(trace, iteration=iteration, ranks=ranks, time=time)
    found = pd.concat([_compared(rows, side) for side in ("host", "gpu")])
    found = found.sort_values("iteration", kind="stable", ignore_index=True)
    count = found["iteration"].nunique()
    if by == "rank":
        late = (
            found[found["straggler"] >= 0]
            .rename(columns={"straggler": "rank"})
            .assign(iterations=1)
        )
        amounts = ["iterations", "longest", "others", "excess"]
        sums = late.groupby(["rank", "side"], as_index=False)[amounts].sum()
        sums = sums.assign(
            share=sums["iterations"] / max(count, 1), ratio=sums["longest"] / sums["others"]
        )
        found = pieces.typed(sums.sort_values("excess", ascending=False, kind="stable"), _BY_RANK)
    found.attrs.update(iteration=rows.attrs["iteration"], iterations=count)
    return found
