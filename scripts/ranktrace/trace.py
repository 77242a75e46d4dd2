"""A trace's tables, as they are stored or as DataFrames with their text resolved."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Union

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ranktrace import hdf5, progress, schema
from ranktrace.chunks import ColumnReader
from ranktrace.errors import TraceError, UsageError
from ranktrace.selection import Window, nanoseconds

Array = NDArray[Any]
# Columns as they are stored, and under "row" the row numbers, which rise.
Columns = dict[str, Array]
# None stands for all.
Ranks = Union[Sequence[int], Array, None]

BLOCK_ROWS = 1 << 18


class Trace:
    """An open trace. Tables are named by their path, such as "mpi/calls", and read on request.

    `ranks` and `time` choose rows, and only the chunks that hold those are read. `time` is (from,
    to) in seconds, either of which may be None. It takes the rows that overlap it, uncut; in a
    table without times, those whose call does. Neither leaves out a row that has no rank or time.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.file: h5py.File = hdf5.open_trace_file(self.path)
        self._types: dict[str, dict[str, str]] = {}

    def close(self) -> None:
        """Close the file. DataFrames that were read stay valid."""
        self.file.close()

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"ranktrace.open({str(self.path)!r})"

    def __getitem__(self, table: str) -> pd.DataFrame:
        return self.table(table)

    def __contains__(self, table: str) -> bool:
        return table in self._datasets

    @property
    def tables(self) -> tuple[str, ...]:
        """The paths of all tables."""
        return tuple(self._datasets)

    @cached_property
    def _datasets(self) -> dict[str, h5py.Dataset]:
        found = {}

        def visit(path: str) -> None:
            node = None if path.startswith(("index/", "index_time/")) else self.file[path]
            if isinstance(node, h5py.Dataset) and node.ndim == 1 and node.dtype.names:
                found[path] = node

        try:
            self.file.visit(visit)
        except (OSError, KeyError, RuntimeError) as error:
            raise self.damaged(f"its tables cannot be listed ({error})") from error
        return found

    @cached_property
    def strings(self) -> Array:
        """All text, by row number."""
        return np.array([hdf5.as_text(text) for text in self.read("strings")], dtype=object)

    def length(self, table: str) -> int:
        """The number of rows of a table, without reading them."""
        return len(self.dataset(table))

    def declared_types(self, table: str) -> list[str]:
        """The table's `column_types` attribute; empty if it has none."""
        words = self.dataset(table).attrs.get("column_types", [])
        return [hdf5.as_text(word) for word in np.ravel(words)]

    def column_types(self, table: str) -> dict[str, str]:
        """Each column's type: the format's where it fixes one, else what the file declares."""
        if table not in self._types:
            names = self.dataset(table).dtype.names
            types = {**dict(zip(names, self.declared_types(table))), **schema.known_columns(table)}
            self._types[table] = {name: types.get(name, schema.NUMBER) for name in names}
        return self._types[table]

    def read(self, path: str, columns: Sequence[str] | None = None) -> Array:
        """A dataset as it is stored, with text as row numbers of `strings`."""
        dataset = self.file.get(path)
        if not isinstance(dataset, h5py.Dataset):
            raise self.damaged(f"it has no /{path}")
        self._require(path, dataset, columns or ())
        try:
            return np.asarray((dataset.fields(list(columns)) if columns else dataset)[()])
        except OSError as error:
            raise TraceError(f"{self.path}: /{path} is damaged: {error}") from error

    def table(
        self,
        table: str,
        columns: Sequence[str] | None = None,
        *,
        ranks: Ranks = None,
        time: Window | None = None,
    ) -> pd.DataFrame:
        """A table, or a part of it. The index is the row number that references hold."""
        return self.frame(table, self.columns(table, columns, ranks=ranks, time=time))

    def frame(self, table: str, stored: Columns) -> pd.DataFrame:
        """What `columns` or `blocks` gave, as `table` gives it."""
        types, rows = self.column_types(table), stored["row"]
        unbroken = len(rows) and rows[-1] - rows[0] == len(rows) - 1
        return pd.DataFrame(
            {
                name: self.text(values) if types[name] == schema.TEXT else values
                for name, values in stored.items()
                if name != "row"
            },
            index=pd.RangeIndex(rows[0], rows[-1] + 1) if unbroken else pd.Index(rows),
            copy=False,
        )

    def columns(
        self,
        table: str,
        columns: Sequence[str] | None = None,
        *,
        ranks: Ranks = None,
        time: Window | None = None,
    ) -> Columns:
        """A part of a table as one array for each column, with text as row numbers of `strings`."""
        kinds = self.dataset(table).dtype
        names = self._names(table, columns)
        most = sum(last - first for first, last in self._spans(table, ranks, time))
        # Pages that no row is put in are never touched, and take no memory.
        whole = {name: np.empty(most, kinds[name].newbyteorder("=")) for name in names}
        whole["row"], filled = np.empty(most, np.int64), 0
        for block in self.blocks(table, names, ranks=ranks, time=time):
            for name, values in block.items():
                whole[name][filled : filled + len(values)] = values
            filled += len(block["row"])
        return {name: values[:filled] for name, values in whole.items()}

    def blocks(
        self,
        table: str,
        columns: Sequence[str] | None = None,
        *,
        ranks: Ranks = None,
        time: Window | None = None,
        size: int | None = None,
    ) -> Iterator[Columns]:
        """As `columns`, at most `size` rows at a time, so that memory does not grow with them."""
        size = min(size or BLOCK_ROWS, BLOCK_ROWS)
        names, types = self._names(table, columns), self.column_types(table)
        timed = "start" in types and "end" in types
        calls = None if timed else schema.target(types.get("call", ""))
        deciding = [] if time is None else ["start", "end"] if timed else ["call"] if calls else []
        reader = ColumnReader(self.dataset(table), [*names, *deciding])
        spans = self._spans(table, ranks, time)
        with progress.step(f"reading /{table}", sum(b - a for a, b in spans)) as advance:
            for first, last in spans:
                for low in range(first, last, size):
                    high = min(last, low + size)
                    block = self._read_rows(table, reader, low, high)
                    block["row"] = np.arange(low, high)
                    keep = self._in_time(block, calls, time) if deciding else slice(None)
                    block = {name: block[name][keep] for name in (*names, "row")}
                    advance(high - low)
                    if len(block["row"]):
                        yield block

    def follow(
        self, table: str, columns: Sequence[str], references: Array, absent: int = -1
    ) -> Columns:
        """Stored columns of the rows that references point to, with `absent` where they are -1."""
        dataset, references = self.dataset(table), np.asarray(references)
        reader = ColumnReader(dataset, self._names(table, columns))
        found = {
            name: np.full(len(references), absent, dataset.dtype[name].newbyteorder("="))
            for name in columns
        }
        self.require_rows(table, references)
        places = np.flatnonzero(references >= 0)
        rows = references[places]
        if (rows[1:] < rows[:-1]).any():
            places = places[np.argsort(rows, kind="stable")]
            rows = references[places]
        done = 0
        while done < len(rows):
            first = int(rows[done])
            until = int(rows.searchsorted(first - first % reader.chunk_rows + reader.chunk_rows))
            block = self._read_rows(table, reader, first, int(rows[until - 1]) + 1)
            for name, values in block.items():
                found[name][places[done:until]] = values[rows[done:until] - first]
            done = until
        return found

    def rank_offsets(self, table: str) -> Array:
        """The row at which each rank begins, and then the number of rows."""
        edges = self.read(f"index/{table}")
        fits = edges.shape == (self.length("ranks") + 1,) and (np.diff(edges) >= 0).all()
        if not fits or (edges[0], edges[-1]) != (0, self.length(table)):
            raise self.damaged(f"/index/{table} does not fit its table")
        return edges

    def time_index(self, table: str) -> tuple[Array, int]:
        """The least `start` and greatest `end` of each block of rows, and the rows of a block."""
        extents = self.read(f"index_time/{table}", ["start", "end"])
        size = hdf5.integer_attribute(self.file[f"index_time/{table}"], "block_rows") or 0
        if size < 1 or len(extents) != -(-self.length(table) // size):
            raise self.damaged(f"/index_time/{table} does not fit its table")
        return extents, size

    def require_rows(self, table: str, references: Array) -> None:
        """Raise TraceError unless each reference is a row of the table, or -1."""
        if len(references) and not -1 <= references.min() <= references.max() < self.length(table):
            raise self.damaged(f"a reference is not a row of /{table}")

    def chosen_ranks(self, ranks: Ranks) -> Array:
        """The ranks in order, each once; all for None. One that the job lacks is a UsageError."""
        count = self.length("ranks")
        chosen = np.arange(count) if ranks is None else np.unique(np.asarray(ranks, np.int64))
        for rank in chosen[(chosen < 0) | (chosen >= count)][:1]:
            raise UsageError(f"{self.path}: there is no rank {rank}: the last is {count - 1}")
        return chosen

    def damaged(self, cause: str) -> TraceError:
        """The error for a trace that breaks its format."""
        return TraceError(f"{self.path}: the trace is damaged: {cause}")

    def dataset(self, table: str) -> h5py.Dataset:
        """The table's h5py dataset, whose attributes say what each column means."""
        if table not in self:
            raise TraceError(f"{self.path}: the trace has no table /{table}")
        return self._datasets[table]

    def text(self, numbers: Array) -> pd.Categorical[Any]:
        """What row numbers of `strings` stand for."""
        used = np.zeros(len(self.strings), dtype=bool)
        used[numbers] = True
        # Categories must be unique, which the format does not promise of /strings.
        categories, positions = np.unique(self.strings[used], return_inverse=True)
        codes = np.zeros(len(self.strings), dtype=np.int32)
        codes[used] = positions
        return pd.Categorical.from_codes(codes[numbers], pd.Index(categories))

    def matching(self, pattern: str) -> Array:
        """For each row of `strings`, whether a regular expression is found in it."""
        search = re.compile(pattern).search
        return np.array([search(text) is not None for text in self.strings], dtype=bool)

    def _require(self, path: str, dataset: h5py.Dataset, columns: Sequence[str]) -> None:
        for name in columns:
            if name not in (dataset.dtype.names or ()):
                raise TraceError(f"{self.path}: /{path} has no column {name}")

    def _names(self, table: str, columns: Sequence[str] | None) -> list[str]:
        dataset = self.dataset(table)
        self._require(table, dataset, columns or ())
        return list(dataset.dtype.names if columns is None else columns)

    def _read_rows(self, table: str, reader: ColumnReader, first: int, last: int) -> Columns:
        try:
            block = reader.read(first, last)
        except OSError as error:
            raise TraceError(f"{self.path}: /{table} is damaged: {error}") from error
        for name, values in block.items():
            is_text = self.column_types(table)[name] == schema.TEXT
            if is_text and not 0 <= values.min() <= values.max() < len(self.strings):
                raise self.damaged(f"/{table} has text that is not in /strings")
        return block

    def _in_time(self, block: Columns, calls: str | None, time: Window | None) -> Array:
        if calls is None:
            return overlaps(block["start"], block["end"], time)
        spans = self.follow(calls, ["start", "end"], block["call"])
        return np.asarray(overlaps(spans["start"], spans["end"], time) | (block["call"] < 0))

    def _spans(self, table: str, ranks: Ranks, time: Window | None) -> list[tuple[int, int]]:
        """The runs of rows that the indexes do not rule out."""
        length, names = self.length(table), self.dataset(table).dtype.names
        chosen = self.chosen_ranks(ranks)
        # Each index cuts the table into pieces, given by their edges, and wants some of them.
        cuts = [(np.array([0, length]), np.array([True]))]
        if ranks is not None and "rank" in names:
            edges = self.rank_offsets(table)
            cuts.append((edges, np.isin(np.arange(len(edges) - 1), chosen)))
        if time is not None and "start" in names and "end" in names:
            extents, size = self.time_index(table)
            start, end = nanoseconds(time)
            edges = np.append(np.arange(0, length, size), length)
            cuts.append((edges, (extents["start"] < end) & (extents["end"] >= start)))
        points = np.unique(np.concatenate([edges for edges, _ in cuts]))
        wanted = np.all([on[at.searchsorted(points[:-1], "right") - 1] for at, on in cuts], axis=0)
        changes = points[np.flatnonzero(np.diff(wanted, prepend=False, append=False))].tolist()
        return list(zip(changes[::2], changes[1::2]))


def overlaps(start: Array, end: Array, time: Window | None) -> Array:
    """Whether each span has a part in the time, which includes its beginning and not its end."""
    first, last = nanoseconds(time)
    return np.asarray((start < last) & ((end > first) | (start >= first)))


def open(path: str | os.PathLike[str]) -> Trace:  # noqa: A001 (as gzip.open and tarfile.open)
    """Open a trace, or raise TraceError with the reason why not."""
    return Trace(path)
