"""Which ranks were being recorded, and when. What lies outside that is unknown, and never idle."""

from __future__ import annotations

import numpy as np

from ranktrace.analysis.occupancy import Spans, span, union
from ranktrace.analysis.pieces import of_rank
from ranktrace.errors import UsageError
from ranktrace.selection import Window, nanoseconds
from ranktrace.terminal import duration
from ranktrace.trace import Array, Columns, Ranks, Trace

WINDOWS = "windows"
# What opens and closes the windows of a trace that `cut` wrote.
CUT = "cut"


def cut_away(trace: Trace) -> Array:
    """The ranks of which `cut` left no time."""
    if WINDOWS not in trace or CUT not in trace.strings:
        return np.zeros(0, np.int64)
    rows = trace.table(WINDOWS, ["rank", "start", "end", "closed_by"])
    lasting = rows["rank"][rows["end"] > rows["start"]]
    return np.setdiff1d(rows["rank"][rows["closed_by"] == CUT], lasting)


def present_ranks(trace: Trace, ranks: Ranks = None) -> Array:
    """Those of the ranks that left a record and were not cut away."""
    hosts = trace.strings[trace.columns("ranks", ["host"])["host"]]
    present = np.intersect1d(trace.chosen_ranks(ranks), np.flatnonzero(hosts != ""))
    return np.setdiff1d(present, cut_away(trace))


def extent(trace: Trace, ranks: Ranks = None, time: Window | None = None) -> tuple[int, int]:
    """From the first to the last nanosecond that these ranks recorded within the time.

    It is a UsageError if there is none.
    """
    present = present_ranks(trace, ranks)
    if not len(present):
        raise UsageError(f"{trace.path}: none of those ranks has a record")
    times = trace.columns("ranks", ["recorded_from", "recorded_until"])
    began, ended = (
        int(times["recorded_from"][present].min()),
        int(times["recorded_until"][present].max()),
    )
    ended, (first, last) = max(ended, began + 1), nanoseconds(time)
    if max(first, began) >= min(last, ended):
        known = f"from {duration(began / 1e9)} to {duration(ended / 1e9)}"
        raise UsageError(f"{trace.path}: nothing was recorded in that time, only {known}")
    return max(first, began), min(last, ended)


class Recorded:
    """When the parts of each rank's recording were on, within a chosen time."""

    def __init__(self, trace: Trace, time: Window | None = None) -> None:
        self.ranks = trace.columns("ranks", ["recorded_from", "recorded_until", "complete"])
        self._time = span(*nanoseconds(time))
        self._windows = None
        if WINDOWS in trace:
            self._windows = trace.columns(WINDOWS, ["rank", "start", "end", "part"])
            self._windows["part"] = trace.strings[self._windows["part"]]

    def whole(self, rank: int) -> Spans:
        """From the rank's first known time to its last."""
        return span(self.ranks["recorded_from"][rank], self.ranks["recorded_until"][rank])

    def on(self, rank: int, *parts: str) -> Spans:
        """When all of these parts were on. A rank without windows never paused."""
        spans = self.whole(rank) & self._time
        own = None if self._windows is None else of_rank(self._windows, rank)
        for part in parts:
            if own is not None and len(own["part"]):
                spans &= union(own["start"][own["part"] == part], own["end"][own["part"] == part])
        return spans

    def of_all(self, part: str) -> Columns:
        """When a part was on, for all ranks at once and whatever the time: rank, start, end."""
        began, ended = self.ranks["recorded_from"], self.ranks["recorded_until"]
        whole = {"rank": self.ranks["row"], "start": began, "end": ended}
        if self._windows is None:
            return whole
        own, unpaused = (
            self._windows["part"] == part,
            ~np.isin(whole["rank"], self._windows["rank"]),
        )
        rows = {n: np.append(self._windows[n][own], whole[n][unpaused]) for n in whole}
        limits = began[rows["rank"]], ended[rows["rank"]]
        return {**rows, "start": rows["start"].clip(*limits), "end": rows["end"].clip(*limits)}

    def known(self, rank: int, part: str) -> Spans:
        """As `on`, with the time before the rank began, and after it ended in order."""
        first, last = nanoseconds(None)
        outside = span(first, self.ranks["recorded_from"][rank])
        if self.ranks["complete"][rank]:
            outside |= span(self.ranks["recorded_until"][rank], last)
        return self.on(rank, part) | (outside & self._time)
