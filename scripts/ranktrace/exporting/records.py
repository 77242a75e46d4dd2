"""Making the records of a file a column at a time, and putting them in order of time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Union

import numpy as np
import pandas as pd

from ranktrace.analysis.rows import joined, take
from ranktrace.trace import Array, Columns

# The same bytes in every record, or an array of objects with those of each.
Part = Union[bytes, Array]


def objects(values: list[Any]) -> Array:
    """An array of these objects, even if they are sequences."""
    return pd.Series(values, dtype=object).to_numpy()


def encoded(values: Array, encode: Callable[[Any], Any]) -> Array:
    """What `encode` gives for each value. It is called once for each distinct one."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.asarray(objects(list(map(encode, distinct.tolist())))[codes])


def part(values: Array, encode: Callable[[Any], bytes], present: Array | None = None) -> Part:
    """As `encoded`, with no bytes where a value is not present."""
    if present is not None and not present.all():
        found = np.full(len(values), b"", object)
        if present.any():
            found[present] = encoded(values[present], encode)
        return found
    if len(values) and (values == values[0]).all():
        return encode(values[:1].tolist()[0])
    return encoded(values, encode)


def together(count: int, *parts: Part) -> Array:
    """For each of so many records, its parts one after another."""
    merged: list[Part] = []
    for own in parts:
        if isinstance(own, bytes) and merged and isinstance(merged[-1], bytes):
            merged[-1] += own
        else:
            merged.append(own)
    columns = ([own] * count if isinstance(own, bytes) else own.tolist() for own in merged)
    return objects(list(map(b"".join, zip(*columns))))


def formatted(template: bytes, *columns: Array) -> Array:
    """The template filled with each row of the columns."""
    rows = zip(*(column.tolist() for column in columns))
    return objects(list(map(template.__mod__, rows)))


def fixed(values: Array, stored: str, before: bytes = b"") -> Array:
    """Each value as NumPy's type `stored` has it, after some bytes."""
    return rows_of(
        np.ascontiguousarray(values, stored)
        .view(np.uint8)
        .reshape(len(values), np.dtype(stored).itemsize),
        before,
    )


def rows_of(matrix: Array, before: bytes = b"") -> Array:
    """Each row of a matrix of bytes, after some bytes."""
    lead = np.broadcast_to(np.frombuffer(before, np.uint8), (len(matrix), len(before)))
    whole = np.ascontiguousarray(np.hstack([lead, matrix]))
    return whole.view(f"V{whole.shape[1]}").ravel().astype(object)


def ending(start: Array, end: Array, position: Array) -> Array:
    """The `order` of the records that end events whose first records have 2 * position.

    At one time the inner events end first, then others begin. One without length ends at once.
    """
    return np.where(end > start, -position, 2 * position + 1)


class Queue:
    """Records with a `time` and an `order`, of which equal ones stay as they were added."""

    def __init__(self) -> None:
        self._waiting: list[Columns] = []

    def add(self, time: Array, order: Array, **columns: Array) -> None:
        """All records have the same columns."""
        self._waiting.append({"time": time, "order": order, **columns})

    def release(self, until: int) -> Columns:
        """Take out the records before a time, in order; no columns if there never were any."""
        if not self._waiting:
            return {}
        records = joined(self._waiting)
        order = np.lexsort([records["order"], records["time"]])
        due = records["time"][order].searchsorted(until)
        self._waiting = [take(records, order[due:])]
        return take(records, order[:due])
