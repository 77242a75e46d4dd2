"""Writing a trace's tables, with their indexes, a block of rows at a time."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping
from typing import Any

import h5py
import numpy as np

from ranktrace.trace import Array

# As the recorder stores its tables.
_CHUNK_ROWS, _DEFLATE_LEVEL = 1 << 14, 1


class Draft(io.FileIO):
    """A file for HDF5 to write into. HDF5 crashes after a failed write, so it is told of none."""

    _failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        """Write all of the data, or keep the reason why not."""
        whole = rest = memoryview(data).cast("B")
        try:
            while len(rest) and not self._failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._failure = error
        return len(whole)

    def truncate(self, size: int | None = None, /) -> int:
        """As `write`."""
        try:
            super().truncate(size)
        except OSError as error:
            self._failure = self._failure or error
        return size or 0

    def require_written(self) -> None:
        """Raise the OSError of the first write that failed."""
        if self._failure:
            raise self._failure


class TableWriter:
    """Takes rows in their final order. `close` writes the last of them, and the indexes."""

    def __init__(
        self, file: h5py.File, table: str, row: np.dtype[Any], attributes: Mapping[str, Any]
    ) -> None:
        self._file, self._table, self._attributes = file, table, attributes
        self._names = row.names or ()
        self._waiting: Array = np.zeros(0, row)
        self._dataset: h5py.Dataset | None = None
        self._of_rank: Array = np.zeros(0, np.int64)
        self._extents: list[Array] = []

    def append(self, columns: Mapping[str, Any], count: int) -> None:
        """Add rows. A column may be one value for all of them; one that is left out is 0."""
        held = len(self._waiting)
        rows = np.zeros(held + count, self._waiting.dtype)
        rows[:held] = self._waiting
        for name in self._names:
            if name in columns:
                rows[name][held:] = columns[name]
        whole = len(rows) - len(rows) % _CHUNK_ROWS
        if whole:
            self._store(rows[:whole])
        self._waiting = rows[whole:].copy()

    def close(self, ranks: int) -> None:
        """Finish the table of a job with so many ranks."""
        self._store(self._waiting)
        if "rank" in self._names:
            counts = np.pad(self._of_rank, (1, ranks - len(self._of_rank)))
            index = self._file.create_dataset(f"index/{self._table}", data=counts.cumsum())
            index.attrs["description"] = "The row at which each rank begins, then the row count."
        if self._extents:
            extents = np.concatenate(self._extents)
            index = self._file.create_dataset(f"index_time/{self._table}", data=extents)
            index.attrs["description"] = "The least start and greatest end of each block of rows."
            index.attrs["block_rows"] = _CHUNK_ROWS

    def _store(self, rows: Array) -> None:
        if self._dataset is None:
            self._dataset = self._file.create_dataset(
                self._table,
                (0,),
                rows.dtype,
                maxshape=(None,),
                chunks=(min(max(len(rows), 1), _CHUNK_ROWS),),
                shuffle=True,
                compression="gzip",
                compression_opts=_DEFLATE_LEVEL,
            )
            self._dataset.attrs.update(self._attributes)
        first = len(self._dataset)
        self._dataset.resize((first + len(rows),))
        self._dataset[first:] = rows
        if "rank" in self._names:
            counts = np.bincount(rows["rank"], minlength=len(self._of_rank))
            counts[: len(self._of_rank)] += self._of_rank
            self._of_rank = counts
        if "start" in self._names and "end" in self._names:
            firsts = np.arange(0, len(rows), _CHUNK_ROWS)
            extents = np.zeros(len(firsts), [("start", "i8"), ("end", "i8")])
            extents["start"] = np.minimum.reduceat(rows["start"], firsts)
            extents["end"] = np.maximum.reduceat(rows["end"], firsts)
            self._extents.append(extents)


def write_strings(file: h5py.File, strings: Iterable[str]) -> None:
    """Write /strings, whose first must be empty."""
    dataset = file.create_dataset("strings", data=list(strings), dtype=h5py.string_dtype())
    dataset.attrs["description"] = "All text of the trace, by row number."
