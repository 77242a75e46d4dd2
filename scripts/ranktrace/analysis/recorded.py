"""Which ranks were being recorded, and when. What lies outside that is unknown, and never idle."""

from __future__ import annotations

import numpy as np

from ranktrace.analysis.occupancy import Spans, span, union
from ranktrace.analysis.pieces import of_rank
from ranktrace.selection import Window, nanoseconds
from ranktrace.trace import Array, Ranks, Trace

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

    def known(self, rank: int, part: str) -> Spans:
        """As `on`, with the time before the rank began, and after it ended in order."""
        first, last = nanoseconds(None)
        outside = span(first, self.ranks["recorded_from"][rank])
        if self.ranks["complete"][rank]:
            outside |= span(self.ranks["recorded_until"][rank], last)
        return self.on(rank, part) | (outside & self._time)
