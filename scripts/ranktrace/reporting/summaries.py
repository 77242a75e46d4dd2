"""Summaries of the timeline, in which short events that begin close together are one span.

At a resolution, time is cut into bins of that length. A track's events that are shorter and begin
in one bin are a span, which bears the name of the longest. Longer events stay as they are. So a
summary has at most two spans to a bin, and a coarser one can be made from it alone.
"""

from __future__ import annotations

import numpy as np

from ranktrace.analysis.rows import joined, take
from ranktrace.trace import Array, Columns

_OF_THE_LONGEST = ("track", "kind", "name", "longest")


def spans_of(events: Columns) -> Columns:
    """Each event as a span: track, kind, name, start, end, count, busy and longest."""
    ns = events["end"] - events["start"]
    same = {name: events[name] for name in ("track", "kind", "name", "start", "end")}
    return {**same, "count": np.ones_like(ns), "busy": ns - events["between"], "longest": ns}


def _firsts(spans: Columns, resolution: int) -> Array:
    """Where each span of the summary begins, among spans in order of track and start."""
    long = spans["longest"] >= resolution
    first = long.copy()
    first[:1] = True
    first[1:] |= long[:-1] | (np.diff(spans["track"]) != 0)
    first[1:] |= np.diff(spans["start"] // resolution) != 0
    return np.flatnonzero(first)


def _merged(spans: Columns, firsts: Array) -> Columns:
    if len(firsts) == len(spans["start"]):
        return spans
    longest = np.maximum.reduceat(spans["longest"], firsts)
    sizes = np.diff(firsts, append=len(spans["start"]))
    candidates = np.flatnonzero(spans["longest"] == np.repeat(longest, sizes))
    named = candidates[candidates.searchsorted(firsts)]
    return {
        **{name: spans[name][named] for name in _OF_THE_LONGEST},
        **{name: np.add.reduceat(spans[name], firsts) for name in ("count", "busy")},
        "start": spans["start"][firsts],
        "end": np.maximum.reduceat(spans["end"], firsts),
    }


class Summary:
    """Takes each track's events in order of time, and keeps a bounded number of spans."""

    def __init__(self, most_spans: int) -> None:
        self._most = most_spans
        self._parts: list[Columns] = []
        # In nanoseconds, and a power of two.
        self.resolution = 1

    def add(self, events: Columns) -> None:
        """Take more events, which are in order of track and start."""
        spans = spans_of(events)
        self._parts.append(_merged(spans, _firsts(spans, self.resolution)))
        if sum(len(part["start"]) for part in self._parts) > 1.5 * self._most:
            self.spans(self._most)

    def spans(self, most: int) -> Columns:
        """Coarsen to so many spans, or as near as the tracks allow; in order of track and start."""
        spans = joined(self._parts)
        self._parts.clear()
        if (np.diff(spans["track"]) < 0).any():
            spans = take(spans, np.argsort(spans["track"], kind="stable"))
        coarsest, firsts = spans["end"].max(initial=0), _firsts(spans, self.resolution)
        while len(firsts) > most and self.resolution <= coarsest:
            self.resolution *= 2
            firsts = _firsts(spans, self.resolution)
        self._parts.append(_merged(spans, firsts))
        return self._parts[0]
