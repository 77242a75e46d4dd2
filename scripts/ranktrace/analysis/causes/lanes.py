"""Moments and spans on many lanes, searched all at once."""

from __future__ import annotations

import numpy as np

from ranktrace.analysis.rows import FOREVER, NEVER, pick, take
from ranktrace.trace import Array, Columns


class Scale:
    """Makes keys. Each lane has `stride` of them, half of which are for times before 0."""

    def __init__(self, lanes: int) -> None:
        self.stride = FOREVER // (lanes + 1)

    def key(self, lane: Array, time: Array) -> Array:
        """Keys sort by lane, and then by time."""
        return np.asarray(np.multiply(lane, self.stride, dtype=np.int64) + time)


class Moments:
    """Numbered moments, in any order."""

    def __init__(self, scale: Scale, lane: Array, time: Array) -> None:
        keys = scale.key(lane, time)
        self.order = np.argsort(keys, kind="stable")
        self._scale, self._keys = scale, keys[self.order]

    def count_before(self, lane: Array, time: Array) -> Array:
        """How many moments are before the time on its lane, or on an earlier lane."""
        return self._keys.searchsorted(self._scale.key(lane, time))

    def place_before(self, lane: Array, time: Array) -> Array:
        """The place in `order` of the lane's last moment before the time, or -1."""
        places = self.count_before(lane, time) - 1
        first = self._scale.key(lane, np.asarray(-self._scale.stride // 2))
        places[pick(self._keys, places) < first] = -1
        return np.asarray(places)

    def before(self, lane: Array, time: Array) -> Array:
        """The number of the lane's last moment before the time, or -1."""
        return pick(self.order, self.place_before(lane, time))


class KeyedSpans:
    """Numbered spans between keys. Where two overlap, the one that began first counts."""

    def __init__(self, start: Array, end: Array, numbers: Array | None = None) -> None:
        order = np.argsort(start, kind="stable")
        self._numbers = order if numbers is None else numbers[order]
        edges = np.empty(2 * len(start) + 2, np.int64)
        edges[0], edges[1:-1:2], edges[2:-1:2], edges[-1] = NEVER, start[order], end[order], FOREVER
        self._edges = np.maximum.accumulate(edges, out=edges)

    @classmethod
    def innermost(cls, start: Array, end: Array) -> KeyedSpans:
        """Where two overlap, the one that lies inside the other counts, else the later one."""
        edges = np.sort(np.concatenate([start, end]), kind="stable")
        numbers = np.full(len(edges), -1)
        left = np.argsort(start, kind="stable")
        if not np.diff(start[left]).all():
            left = np.lexsort([-end, start])
        while len(left):
            # Those that lie inside no other end in the order in which they begin.
            outer = end[left] == np.maximum.accumulate(end[left])
            level, left = left[outer], left[~outer]
            latest = pick(level, start[level].searchsorted(edges, "right") - 1)
            numbers = np.where(pick(end, latest, NEVER) > edges, latest, numbers)
        return cls(edges[:-1], edges[1:], numbers[:-1])

    def at(self, keys: Array) -> Array:
        """The number of the span that holds each key, or -1."""
        return self._number(self._edges.searchsorted(keys, "right") - 1)

    def cover(self, start: Array, end: Array) -> Array:
        """How much of each stretch between two keys lies in spans."""
        lengths = np.diff(self._edges)
        lengths[::2] = 0
        before = lengths.cumsum() - lengths

        def until(keys: Array) -> Array:
            slot = self._edges.searchsorted(keys, "right") - 1
            return np.asarray(before[slot] + (slot & 1) * (keys - self._edges[slot]))

        return np.asarray(until(end) - until(start))

    def split(self, pieces: Columns, column: str) -> Columns:
        """Cut pieces, whose `start` and `end` are keys, wherever a span begins or ends.

        The new column has the number of the span that a part lies in, or -1.
        """
        if not len(self._numbers):
            return {**pieces, column: np.full(len(pieces["start"]), -1)}
        first = self._edges.searchsorted(pieces["start"], "right") - 1
        counts = np.maximum(self._edges.searchsorted(pieces["end"]) - first, 0)
        piece = np.repeat(np.arange(len(first)), counts)
        slot = np.arange(len(piece)) + (first + counts - counts.cumsum())[piece]
        start = np.maximum(pieces["start"][piece], self._edges[slot])
        end = np.minimum(pieces["end"][piece], self._edges[slot + 1])
        kept = np.flatnonzero(end > start)
        others = {name: pieces[name] for name in pieces if name not in ("start", "end")}
        new = {"start": start[kept], "end": end[kept], column: self._number(slot[kept])}
        return {**take(others, piece[kept]), **new}

    def _number(self, slot: Array) -> Array:
        return pick(self._numbers, np.where(slot & 1, slot >> 1, -1))
