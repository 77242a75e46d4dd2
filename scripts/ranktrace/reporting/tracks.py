"""The timeline's tracks. A lane, such as a thread's MPI calls, has one for each depth."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.analysis.causes.lanes import Scale
from ranktrace.analysis.rows import take
from ranktrace.reporting.sources import Home, Kind
from ranktrace.trace import Array, Columns

MOST_DEPTH = 32
# A track's key is these numbers side by side, so that keys sort as the tracks are shown.
_SIZES = {"rank": 1 << 24, "home": len(Home), "place": 1 << 26, "kind": 16, "depth": MOST_DEPTH}


def parts_of(keys: Array) -> Columns:
    """The rank, home, place, kind and depth of tracks."""
    parts = dict(zip(_SIZES, np.unravel_index(keys, tuple(_SIZES.values()))))
    return {**parts, "place": parts["place"] - 1}


def depths(start: Array, end: Array) -> Array:
    """For spans in order of start, outer ones first: a depth at which none overlap.

    A span takes the depth that was last given up, or a new one, so nested spans get their level.
    """
    if (start[1:] >= end[:-1]).all():
        return np.zeros(len(start), np.int64)
    every = np.arange(len(start))
    closing = every[::-1][np.argsort(end[::-1], kind="stable")]
    level = every - end[closing].searchsorted(start, "right")
    level_left = start.searchsorted(end[closing]) - every - 1
    # At each level spans open and close by turns, so the nth to open follows the n-1st to close.
    opens = np.argsort(level, kind="stable")
    heir, left = opens[1:], closing[np.argsort(level_left, kind="stable")][:-1]
    # Whenever nothing is open, the depths begin afresh.
    stretch = (level == 0).cumsum()
    inherits = (level[heir] == level[opens[:-1]]) & (stretch[heir] == stretch[left])
    origin = every.copy()
    origin[heir[inherits]] = left[inherits]
    while (level[origin] != level).any():
        level, origin = level[origin], origin[origin]
    return np.asarray(level)


def placed(events: Columns) -> Columns:
    """The events with the key of their `track`, which is -1 for those that lie too deep."""
    kind = np.where(events["home"] == Home.STREAM, Kind.KERNEL, events["kind"])
    parts = (events["rank"], events["home"], events["place"] + 1, kind, 0)
    first_track = np.ravel_multi_index(parts, tuple(_SIZES.values()), mode="clip")
    lane, lanes = pd.factorize(first_track)
    scale = Scale(len(lanes))
    start = scale.key(lane, events["start"])
    end = np.maximum(scale.key(lane, events["end"]), start + 1)
    order = np.argsort(start, kind="stable")
    if not np.diff(start[order]).all():
        order = np.lexsort([-end, start])
    depth = depths(start[order], end[order])
    track = np.where(depth < MOST_DEPTH, first_track[order] + depth, -1)
    return {**take(events, order), "track": track}


class Admitted:
    """The tracks that the page shows: at most so many of each rank."""

    def __init__(self, most_of_rank: int) -> None:
        self._most = most_of_rank
        self.keys: Array = np.zeros(0, np.int64)
        self.events_left_out = 0

    def keep(self, events: Columns) -> Columns:
        """The events whose track is shown. Where room is short, outer and busy tracks get it."""
        number, keys = pd.factorize(events["track"])
        busy = np.bincount(number, events["end"] - events["start"], len(keys))
        new = (keys >= 0) & ~np.isin(keys, self.keys)
        parts = parts_of(keys[new])
        wanted = keys[new][np.lexsort([-busy[new], parts["depth"], parts["home"] != Home.RANK])]
        queue = np.append(self.keys, wanted)
        rank = parts_of(queue)["rank"]
        self.keys = np.sort(queue[pd.Series(rank).groupby(rank).cumcount() < self._most])
        shown = np.isin(keys, self.keys)[number]
        self.events_left_out += len(shown) - int(shown.sum())
        return events if shown.all() else take(events, shown)
