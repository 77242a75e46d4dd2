"""Lanes in which the events of a thread or stream nest, since viewers refuse any other overlap."""

from __future__ import annotations

import numpy as np

from ranktrace.analysis.rows import joined, take
from ranktrace.trace import Array, Columns

NO_PARENT = 0


def _parents_if_nested(start: Array, end: Array) -> Array | None:
    """The place of the innermost event around each, or -1; None if any two cross."""
    lasting = np.flatnonzero(end > start)
    places = np.arange(len(start))
    depth = lasting.searchsorted(places) - np.sort(end[lasting]).searchsorted(start, "right")
    if not depth.any():
        return np.full(len(start), -1)
    keys = np.sort(depth[lasting] * len(start) + lasting)
    parent = keys[keys.searchsorted((depth - 1) * len(start) + places) - 1] % len(start)
    parent[depth == 0] = -1
    return None if ((depth > 0) & (end > end[parent])).any() else np.asarray(parent)


def _spread(events: Columns, flat: bool) -> tuple[Array, Array]:
    """Give each event that has no lane the first that it fits, and find the places of parents."""
    starts, ends, lanes = (events[name].tolist() for name in ("start", "end", "lane"))
    open_ends: list[list[int]] = [[] for _ in range(max(lanes) + 1)]
    around, parents = [-1], []
    for place, (start, end) in enumerate(zip(starts, ends)):
        while around[-1] >= 0 and ends[around[-1]] <= start:
            around.pop()
        parents.append(around[-1])
        around.append(place)
        if lanes[place] < 0:
            for lane, stack in enumerate(open_ends):
                while stack and stack[-1] <= start:
                    stack.pop()
                if not stack or end <= (start if flat else stack[-1]):
                    lanes[place] = lane
                    break
            else:
                lanes[place] = len(open_ends)
                open_ends.append([])
        open_ends[lanes[place]].append(end)
    return np.array(lanes), np.array(parents)


class Nesting:
    """Places the events of one track, a part of the time after another."""

    def __init__(self, flat: bool) -> None:
        """In a flat track events that overlap lie side by side, and never one in another."""
        self._flat = flat
        self._open: Columns = dict.fromkeys(("start", "end", "id", "lane"), np.zeros(0, np.int64))

    def place(self, start: Array, end: Array, ids: Array) -> tuple[Array, Array]:
        """The lane and the parent's id of events that are sorted by start, the longest first."""
        new = {"start": start, "end": end, "id": ids, "lane": np.full(len(ids), -1)}
        events = joined([take(self._open, self._open["end"] > start[0]), new])
        spilled = (events["lane"] > 0).any()
        parent = None if spilled else _parents_if_nested(events["start"], events["end"])
        if parent is None or (self._flat and (events["end"] > events["start"])[parent >= 0].any()):
            lane, parent = _spread(events, self._flat)
        else:
            lane = np.zeros(len(parent), np.int64)
        self._open = take({**events, "lane": lane}, events["end"] > start[-1])
        return lane[-len(ids) :], np.append(events["id"], NO_PARENT)[parent[-len(ids) :]]
