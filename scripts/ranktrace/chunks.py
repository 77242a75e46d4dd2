"""Some columns of some rows of a table, taken straight from its chunks.

A shuffled chunk holds each byte of a row for all rows together. HDF5 would put whole rows together
and then pick them apart again, which takes several times as long as to gather the wanted bytes.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

_FILTERS = [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]


class ColumnReader:
    """Reads columns as contiguous arrays in this machine's byte order. Damage raises OSError."""

    def __init__(self, dataset: h5py.Dataset, names: Sequence[str]) -> None:
        self._dataset, self._row = dataset, dataset.dtype
        self._fields = {name: self._row.fields[name][:2] for name in names}
        storage = dataset.id.get_create_plist()
        self.chunk_rows: int = dataset.chunks[0] if dataset.chunks else 1 << 14
        self._direct = (
            [storage.get_filter(i)[0] for i in range(storage.get_nfilters())] == _FILTERS
            and dataset.id.get_type().get_size() == self._row.itemsize
            and all(kind.kind in "iuf" for kind, _ in self._fields.values())
        )
        self._last: tuple[int, NDArray[np.uint8] | None] = (-1, None)

    def read(self, first: int, last: int) -> dict[str, NDArray[Any]]:
        """The rows from `first` up to `last`."""
        columns = {name: np.empty(last - first, kind) for name, (kind, _) in self._fields.items()}
        size = self.chunk_rows
        for base in range(first - first % size, last, size) if columns and first < last else ():
            low, high = max(first, base), min(last, base + size)
            if self._last[0] != base:
                self._last = (base, self._planes(base))
            planes = self._last[1]
            rows = self._dataset[low:high] if planes is None else None
            for name, (kind, offset) in self._fields.items():
                part = columns[name][low - first : high - first]
                if planes is not None:
                    spread = part.view(np.uint8).reshape(-1, kind.itemsize)
                    for byte in range(kind.itemsize):
                        spread[:, byte] = planes[offset + byte, low - base : high - base]
                elif rows is not None:
                    part[:] = rows[name]
        return {
            name: values.astype(values.dtype.newbyteorder("="), copy=False)
            for name, values in columns.items()
        }

    def _planes(self, base: int) -> NDArray[np.uint8] | None:
        """One row for each byte of the table's rows; None leaves the chunk to HDF5."""
        if not self._direct:
            return None
        size = self._row.itemsize * self.chunk_rows
        try:
            skipped_filters, stored = self._dataset.id.read_direct_chunk((base,))
            inflated = b"" if skipped_filters else zlib.decompress(stored, bufsize=size)
        except (OSError, RuntimeError, ValueError, zlib.error):
            return None
        if len(inflated) != size:
            return None
        return np.frombuffer(inflated, np.uint8).reshape(self._row.itemsize, self.chunk_rows)
