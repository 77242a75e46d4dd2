"""The time that spans cover, counted once where they overlap."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ranktrace.trace import Array

# Weights are summed as whole numbers, so that they come back to exactly 0.
_FULL = 1 << 40


class Spans(NamedTuple):
    """Spans in order of time that do not overlap, in nanoseconds."""

    start: Array
    end: Array

    @property
    def length(self) -> int:
        """The time that they cover."""
        return int((self.end - self.start).sum())

    def __or__(self, other: Spans) -> Spans:
        return union(np.append(self.start, other.start), np.append(self.end, other.end))

    def __and__(self, other: Spans) -> Spans:
        first = other.end.searchsorted(self.start, "right")
        count = (other.start.searchsorted(self.end, "left") - first).clip(min=0)
        own = np.repeat(np.arange(len(count)), count)
        theirs = np.arange(len(own)) + (first - count.cumsum() + count)[own]
        return Spans(
            np.maximum(self.start[own], other.start[theirs]),
            np.minimum(self.end[own], other.end[theirs]),
        )

    def within(self, other: Spans) -> Array:
        """For each of these other spans, the nanoseconds of it that they cover."""
        before, ends = np.append(0, (self.end - self.start).cumsum()), np.append(0, self.end)

        def until(times: Array) -> Array:
            begun = self.start.searchsorted(times, "right")
            return np.asarray(before[begun] - (ends[begun] - times).clip(min=0) * (begun > 0))

        return np.asarray(until(other.end) - until(other.start))

    def hold(self, start: Array, end: Array) -> Array:
        """Whether each of these other spans lies within one of them."""
        ends = np.append(self.end, np.iinfo(np.int64).min)
        return np.asarray(end <= ends[self.start.searchsorted(start, "right") - 1])


def union(start: Array, end: Array) -> Spans:
    """The time that any of these spans covers."""
    if not (end > start).all():
        start, end = start[end > start], end[end > start]
    if (start[1:] < start[:-1]).any():
        order = np.argsort(start, kind="stable")
        start, end = start[order], end[order]
    reach = np.maximum.accumulate(end)
    edge = np.ones(len(start) + 1, dtype=bool)
    edge[1:-1] = start[1:] > reach[:-1]
    return Spans(start[edge[:-1]], reach[edge[1:]])


def span(start: int, end: int) -> Spans:
    """One span, or none if it does not end after it starts."""
    return union(np.array([start], np.int64), np.array([end], np.int64))


def time_in_calls(start: Array, end: Array, between: Array, during: Spans) -> Array:
    """For each span of `during`, the nanoseconds in which any of these calls was running.

    A run of polls spent `between` outside its calls. Nothing tells when, so it is spread evenly.
    """
    if not len(start):
        return np.zeros(len(during.start))
    weight = np.rint(_FULL * (1 - between / (end - start).clip(min=1)).clip(0, 1)).astype(np.int64)
    edges = np.append(start, end)
    order = np.argsort(edges, kind="stable")
    edges, level = edges[order], np.append(weight, -weight)[order].cumsum().clip(0, _FULL) / _FULL
    before = np.append(0, (np.diff(edges) * level[:-1]).cumsum())

    def until(times: Array) -> Array:
        times = times.clip(edges[0], edges[-1])
        place = edges.searchsorted(times, "right") - 1
        return np.asarray(before[place] + (times - edges[place]) * level[place])

    return np.asarray(until(during.end) - until(during.start))
