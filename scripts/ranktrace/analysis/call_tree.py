"""Weighted paths of frames, gathered into a tree from either end."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.trace import Array


class Paths:
    """Paths of frame numbers, which grow from their innermost frame outwards."""

    def __init__(self, count: int) -> None:
        self.lengths: Array = np.zeros(count, dtype=np.int64)
        self._steps: list[tuple[Array, Array, Array]] = []

    def extend(self, paths: Array, frames: Array | int, borrowed: Array | bool = False) -> None:
        """Put one more caller on each of these paths."""
        marked = np.broadcast_to(2 * frames + borrowed, len(paths))
        self._steps.append((paths, self.lengths[paths].astype(np.int32), marked))
        self.lengths[paths] += 1

    def flattened(self) -> tuple[Array, Array]:
        """Where each path begins, in an array of twice the frame plus 1 if it is borrowed."""
        starts = np.cumsum(self.lengths) - self.lengths
        flat = np.empty(self.lengths.sum(), dtype=np.int64)
        for paths, places, marked in self._steps:
            flat[starts[paths] + places] = marked
        return starts, flat


def gather(
    paths: Paths,
    amounts: pd.DataFrame,
    phases: Array,
    *,
    bottom_up: bool,
    floors: dict[str, float],
) -> pd.DataFrame:
    """One row for each distinct beginning of a path, each followed by its children, largest first.

    Beside the sums of `amounts`, a row has its `parent` row, `depth`, `frame`, whether that was
    ever `borrowed`, the `phase` if all its paths have the same and otherwise 0, and in `self` the
    first amount of the paths that end in it. Siblings that reach none of the `floors` become one
    row, which has the frame of the largest, and their number in `gathered`.
    """
    starts, flat = paths.flattened()
    values = {name: amounts[name].to_numpy(dtype=np.float64) for name in amounts.columns}
    first, frame_count = next(iter(values.values())), flat.max(initial=0) // 2 + 2
    levels: list[dict[str, Array]] = []
    live: Array = np.arange(len(amounts))
    above: Array = np.zeros(len(live), dtype=np.int64)
    while len(live) or not levels:
        depth, lengths = len(levels), paths.lengths[live]
        marked = flat[starts[live] + (depth if bottom_up else lengths - 1 - depth)]
        row, keys = pd.factorize(above * frame_count + marked // 2 + 1)
        small = np.ones(len(keys), dtype=bool)
        for name, floor in floors.items():
            small &= np.bincount(row, values[name][live]) < floor
        frame = keys % frame_count - 1
        by_size = np.argsort(-np.bincount(row, first[live]), kind="stable")
        merged, keys = pd.factorize(np.where(small, keys - frame - 1, keys))
        largest = by_size[np.unique(merged[by_size], return_index=True)[1]]
        ends, row = (lengths == depth + 1) | small[row], merged[row]

        phase = np.zeros(len(keys), dtype=phases.dtype)
        phase[row] = phases[live]
        phase[row[phase[row] != phases[live]]] = 0
        level = {
            **{name: np.bincount(row, column[live]) for name, column in values.items()},
            "self": np.bincount(row, first[live] * ends),
            "parent": keys // frame_count,
            "depth": np.full(len(keys), depth),
            "frame": frame[largest],
            "borrowed": (np.bincount(row, marked % 2) > 0) & ~small[largest],
            "phase": phase,
            "gathered": np.bincount(merged, small).astype(np.int64),
        }
        levels.append(level)
        live, above = live[~ends], row[~ends]
    return _in_preorder(levels, list(values))


def _in_preorder(levels: list[dict[str, Array]], amounts: list[str]) -> pd.DataFrame:
    sizes = [np.ones(len(level["parent"]), dtype=np.int64) for level in levels]
    for depth in range(len(levels) - 1, 0, -1):
        np.add.at(sizes[depth - 1], levels[depth]["parent"], sizes[depth])

    places = [np.array([-1])]
    for level, size in zip(levels, sizes):
        larger = [-level[name] for name in reversed(amounts)]
        order = np.lexsort([level["frame"], *larger, level["gathered"] > 0, level["parent"]])
        parent, before = level["parent"][order], np.cumsum(size[order]) - size[order]
        eldest = np.maximum.accumulate(np.where(np.diff(parent, prepend=-1) != 0, before, 0))
        place = np.empty_like(size)
        place[order] = places[-1][parent] + 1 + before - eldest
        level["parent"] = places[-1][level["parent"]]
        places.append(place)

    order = np.empty(sum(map(len, sizes)), dtype=np.int64)
    order[np.concatenate(places[1:])] = np.arange(len(order))
    return pd.DataFrame(
        {name: np.concatenate([level[name] for level in levels])[order] for name in levels[0]}
    )
