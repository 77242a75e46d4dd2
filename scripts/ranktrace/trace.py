"""A trace's tables, as they are stored or as DataFrames with their text resolved."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ranktrace import hdf5, schema
from ranktrace.errors import TraceError

Array = NDArray[Any]


class Trace:
    """An open trace. Tables are named by their path, such as "mpi/calls", and read on request."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.file: h5py.File = hdf5.open_trace_file(self.path)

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

        def visit(path: str, node: h5py.HLObject) -> None:
            is_table = isinstance(node, h5py.Dataset) and node.ndim == 1 and node.dtype.names
            if is_table and not path.startswith("index_time/"):
                found[path] = node

        try:
            self.file.visititems(visit)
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
        names = self.dataset(table).dtype.names
        types = {**dict(zip(names, self.declared_types(table))), **schema.known_columns(table)}
        return {name: types.get(name, schema.NUMBER) for name in names}

    def read(self, path: str, columns: Sequence[str] | None = None) -> Array:
        """A dataset as it is stored, with text as row numbers of `strings`."""
        dataset = self.file.get(path)
        if not isinstance(dataset, h5py.Dataset):
            raise self.damaged(f"it has no /{path}")
        absent = [name for name in columns or () if name not in (dataset.dtype.names or ())]
        if absent:
            raise TraceError(f"{self.path}: /{path} has no column {absent[0]}")
        try:
            return np.asarray((dataset.fields(list(columns)) if columns else dataset)[()])
        except OSError as error:
            raise TraceError(f"{self.path}: /{path} is damaged: {error}") from error

    def table(self, table: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """A table, or some of its columns. The index is the row number that references hold."""
        types = self.column_types(table)
        rows = self.read(table, columns)
        return pd.DataFrame(
            {
                name: self._resolve(table, rows[name]) if types[name] == schema.TEXT else rows[name]
                for name in columns or types
            }
        )

    def damaged(self, cause: str) -> TraceError:
        """The error for a trace that breaks its format."""
        return TraceError(f"{self.path}: the trace is damaged: {cause}")

    def dataset(self, table: str) -> h5py.Dataset:
        """The table's h5py dataset, whose attributes say what each column means."""
        if table not in self:
            raise TraceError(f"{self.path}: the trace has no table /{table}")
        return self._datasets[table]

    def _resolve(self, table: str, numbers: Array) -> pd.Categorical[Any]:
        if len(numbers) and not 0 <= numbers.min() <= numbers.max() < len(self.strings):
            raise self.damaged(f"/{table} has text that is not in /strings")
        used = np.zeros(len(self.strings), dtype=bool)
        used[numbers] = True
        # Categories must be unique, which the format does not promise of /strings.
        categories, positions = np.unique(self.strings[used], return_inverse=True)
        codes = np.zeros(len(self.strings), dtype=np.int32)
        codes[used] = positions
        return pd.Categorical.from_codes(codes[numbers], pd.Index(categories))


def open(path: str | os.PathLike[str]) -> Trace:  # noqa: A001 (as gzip.open and tarfile.open)
    """Open a trace, or raise TraceError with the reason why not."""
    return Trace(path)
