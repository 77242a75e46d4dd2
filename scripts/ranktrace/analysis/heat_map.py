"""The share of its time that each rank spent on something, moment by moment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ranktrace import schema
from ranktrace.analysis import nccl, pieces, recorded
from ranktrace.analysis.occupancy import Spans, time_in_calls, union
from ranktrace.errors import UsageError, require_choice
from ranktrace.selection import Window, nanoseconds
from ranktrace.trace import Array, Columns, Ranks, Trace


class Activity(NamedTuple):
    """What a heat map can show: its title, the part that records it, and its tables."""

    title: str
    part: str
    tables: tuple[str, ...]


ACTIVITIES = {
    "mpi": Activity("in MPI", "mpi", ("mpi/calls",)),
    "cuda": Activity("in CUDA calls", "cuda", ("cuda/calls",)),
    "gpu": Activity("GPU busy", "gpu", schema.GPU_WORK),
    "kernel": Activity("GPU computing", "gpu", ("gpu/kernels",)),
    "nccl": Activity("GPU in NCCL", "gpu", ("gpu/kernels",)),
    "copy": Activity("GPU copying", "gpu", ("gpu/copies",)),
    "memset": Activity("GPU filling", "gpu", ("gpu/memsets",)),
}
_MORE_COLUMNS = {"mpi/calls": ["between"], "gpu/kernels": ["name"]}
_MOST_CELLS = 1 << 27


class HeatMap(NamedTuple):
    """Ranks as rows, and bins of time as columns."""

    ranks: Array
    # Row i stands for ranks[i * group : (i + 1) * group].
    group: int
    # In nanoseconds: where each bin begins, and then where the last ends.
    edges: Array
    # For each activity, from 0 to 1; NaN where that is not known.
    shares: dict[str, Array]


class _Axis:
    """The time of a few ranks laid end to end, so that one sort or search serves them all."""

    def __init__(self, ranks: Array, first: int, last: int) -> None:
        self.ranks, self._first, self._last = ranks, first, last
        self.stride = last - first + 1

    def place(self, rank: Array, time: Array) -> Array:
        within = time.clip(self._first, self._last) - self._first
        return np.asarray(self.ranks.searchsorted(rank) * self.stride + within)

    def spans(self, rows: Columns) -> Spans:
        own = np.isin(rows["rank"], self.ranks)
        return union(*(self.place(rows["rank"][own], rows[at][own]) for at in ("start", "end")))

    def bins(self, edges: Array) -> Spans:
        places = self.place(self.ranks[:, None], edges)
        start, end = places[:, :-1].ravel(), places[:, 1:].ravel()
        return Spans(start[end > start], end[end > start])

    def locate(self, places: Array) -> tuple[Array, Array]:
        """The rank and the time of each place."""
        return self.ranks[places // self.stride], places % self.stride + self._first


def _busy(axis: _Axis, rows: list[Columns], during: Spans) -> Array:
    """The nanoseconds of each span in which any of the rows' events was running."""
    start, end = (
        np.concatenate([axis.place(own["rank"], own[at]) for own in rows])
        for at in ("start", "end")
    )
    calls = rows[0]
    if "between" in calls and calls["between"].any():
        outside = calls["between"] / (calls["end"] - calls["start"]).clip(min=1)
        return time_in_calls(start, end, outside * (end - start), during)
    return union(start, end).within(during)


def _rows_of(name: str, tables: dict[str, Columns], is_nccl: Array) -> list[Columns]:
    rows = [tables[table] for table in ACTIVITIES[name].tables if table in tables]
    if name not in ("kernel", "nccl"):
        return rows
    own = is_nccl[rows[0]["name"]] == (name == "nccl")
    return [{column: values[own] for column, values in rows[0].items()}]


def _blank_losses(trace: Trace, found: HeatMap) -> None:
    """Where rows were lost, a cell without events is unknown and not idle."""
    losses = trace.columns("losses", ["rank", "start", "end", "what"], ranks=found.ranks)
    rows = found.ranks.searchsorted(losses["rank"]) // found.group
    first = (found.edges.searchsorted(losses["start"], "right") - 1).clip(min=0)
    last = found.edges.searchsorted(losses["end"])
    for name, shares in found.shares.items():
        for loss in np.flatnonzero(np.isin(trace.strings[losses["what"]], ACTIVITIES[name].tables)):
            cells = shares[rows[loss], first[loss] : last[loss]]
            cells[cells == 0] = np.nan


def present_activities(trace: Trace, names: Sequence[str]) -> list[str]:
    """Those of the activities whose tables have rows."""
    filled = {table for table in trace.tables if trace.length(table)}
    return [name for name in names if filled.intersection(ACTIVITIES[name].tables)]


def heat_map(
    trace: Trace,
    bins: int = 500,
    of: Sequence[str] = ("mpi", "gpu"),
    *,
    rows: int | None = None,
    ranks: Ranks = None,
    time: Window | None = None,
) -> HeatMap:
    """For each of ACTIVITIES in `of`, its share of the recorded time in each rank's bins.

    What runs at once on threads or streams counts once, and time between polls never. With more
    ranks than `rows`, neighbours share a row. There are fewer bins if the time has fewer
    nanoseconds. Memory depends on the size of the result, and not on that of the trace.
    """
    of = [require_choice("of", name, ACTIVITIES) for name in ([of] if isinstance(of, str) else of)]
    chosen, (first, last) = trace.chosen_ranks(ranks), recorded.extent(trace, ranks, time)
    group, bins = pieces.neighbours(len(chosen), rows), min(bins, last - first)
    shape = (-(-len(chosen) // group), bins)
    if not 0 < shape[0] * bins <= _MOST_CELLS:
        raise UsageError(f"a heat map has from 1 to {_MOST_CELLS:,} cells, not {shape[0] * bins:,}")
    edges = first + np.rint(np.linspace(0, last - first, bins + 1)).astype(np.int64)
    busy, known = ({name: np.zeros(shape, np.float32) for name in of} for _ in range(2))
    wanted = {table for name in of for table in ACTIVITIES[name].tables if table in trace}
    windows, is_nccl = recorded.Recorded(trace), trace.matching(nccl.KERNELS)
    on = {part: windows.of_all(part) for part in {ACTIVITIES[name].part for name in of}}

    for some, window in pieces.slices(trace, wanted, recorded.present_ranks(trace, ranks), time):
        begin, end = nanoseconds(window)
        axis = _Axis(some, max(begin, first), max(min(end, last), begin, first))
        tables = {
            table: trace.columns(
                table,
                ["rank", "start", "end", *_MORE_COLUMNS.get(table, ())],
                ranks=some,
                time=window,
            )
            for table in wanted
        }
        rank_rows = chosen.searchsorted(some[[0, -1]]) // group
        own = slice(rank_rows[0], rank_rows[1] + 1)
        for part, when in on.items():
            during = axis.spans(when) & axis.bins(edges)
            rank, at = axis.locate(during.start)
            row = chosen.searchsorted(rank) // group - own.start
            cells, size = (
                row * bins + edges.searchsorted(at, "right") - 1,
                (own.stop - own.start) * bins,
            )
            lengths = np.bincount(cells, during.end - during.start, size).reshape(-1, bins)
            for name in (name for name in busy if ACTIVITIES[name].part == part):
                known[name][own] += lengths
                if events := _rows_of(name, tables, is_nccl):
                    ns = _busy(axis, events, during)
                    busy[name][own] += np.bincount(cells, ns, size).reshape(-1, bins)

    shares = {name: busy[name] / np.where(known[name] > 0, known[name], np.nan) for name in of}
    found = HeatMap(chosen, group, edges, {name: s.clip(0, 1) for name, s in shares.items()})
    _blank_losses(trace, found)
    return found
