"""The events that the page holds one by one: all of them, or those about a few moments."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ranktrace.analysis.rows import joined, take
from ranktrace.trace import Array, Columns


class Excerpts:
    """Takes all events, and keeps those nearest to each moment once they are too many.

    Every moment has the same reach, and every event within that reach of one is kept.
    """

    def __init__(self, moments: Sequence[int], whole: int, most: int) -> None:
        """Up to `whole` events are all kept. Of more, `most` are."""
        self._moments, self._room, self._most = sorted(moments), whole, most
        self._parts: list[Columns] = []
        # In nanoseconds; None while nothing has been left out, and -1 once all has.
        self.reach: int | None = None

    def add(self, events: Columns) -> None:
        """Take more events."""
        if self.reach is not None:
            events = take(events, self._distance(events) <= self.reach)
        self._parts.append(events)
        if sum(len(part["start"]) for part in self._parts) > self._room:
            self.events(self._most)

    def events(self, most: int) -> Columns:
        """Narrow the excerpts to so many events; in order of track and start."""
        events = joined(self._parts)
        if len(events["start"]) > most:
            distance = self._distance(events)
            self.reach = int(np.partition(distance, most)[most]) - 1
            self._room = 2 * self._most
            events = take(events, distance <= self.reach)
        self._parts = [take(events, np.argsort(events["track"], kind="stable"))]
        return self._parts[0]

    def windows(self, first: int, last: int) -> list[list[int]]:
        """The stretches of this time in which no event is missing, apart and in order."""
        if self.reach is None:
            return [[first, last]]
        windows: list[list[int]] = []
        for moment in self._moments if self.reach > 0 else ():
            start, end = max(moment - self.reach, first), min(moment + self.reach, last)
            if windows and start <= windows[-1][1]:
                windows[-1][1] = end
            else:
                windows.append([start, end])
        return windows

    def _distance(self, events: Columns) -> Array:
        apart = [np.maximum(events["start"] - at, at - events["end"]) for at in self._moments]
        return np.asarray(np.min(apart, axis=0).clip(min=0))
