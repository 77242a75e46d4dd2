"""Choosing, joining and summing rows that are held as one array for each column."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ranktrace.analysis.matching import numbered
from ranktrace.trace import Array, Columns

# Before and after every time and key, with room to subtract one from the other.
NEVER, FOREVER = -(2**62) + 1, 2**62


def take(rows: Columns, which: Array) -> Columns:
    """The rows that a mask or a list of row numbers names."""
    which = np.flatnonzero(which) if which.dtype == bool else which
    return {name: values[which] for name, values in rows.items()}


def alike(**columns: Any) -> Columns:
    """Rows from arrays, and from values that all rows share."""
    return dict(zip(columns, np.broadcast_arrays(*columns.values())))


def joined(parts: Sequence[Columns]) -> Columns:
    """The rows of all parts, with the columns of the first."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def pick(values: Array, rows: Array, absent: int = -1) -> Array:
    """The values of these rows, and `absent` for row -1."""
    if not len(values):
        return np.full(len(rows), absent, values.dtype)
    picked = values[rows]
    picked[rows < 0] = absent
    return np.asarray(picked)


def greatest(group: Array, values: Array, groups: int) -> Array:
    """For each group the last of its rows that has the greatest value, or -1."""
    most = np.full(groups, NEVER)
    np.maximum.at(most, group, values)
    rows = np.flatnonzero(values == most[group])
    found = np.full(groups, -1)
    found[group[rows]] = rows
    return found


def greatest_so_far(values: Array) -> Array:
    """For each row the last row up to it that has the greatest value."""
    is_greatest = values == np.maximum.accumulate(values)
    return np.maximum.accumulate(np.where(is_greatest, np.arange(len(values)), 0))


def totals(rows: Columns, by: Sequence[str]) -> Columns:
    """The sum of `ns` and the `count` for each value of `by`, with the longest row's columns."""
    group, groups = numbered(*(rows[name] for name in by))
    sums = np.zeros(groups, np.int64)
    np.add.at(sums, group, rows["ns"])
    longest = take(rows, greatest(group, rows["ns"], groups))
    return {**longest, "ns": sums, "count": np.bincount(group, minlength=groups)}
