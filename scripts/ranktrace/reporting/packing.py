"""Tables and their text, packed into the deflated blocks that `page/data.js` reads.

A block is the length of its header in 4 bytes, the header as JSON, and then its columns. A column
is stored as planes: the lowest byte of every row, then the next. Planes deflate well, and the page
reads a row straight from them.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ranktrace.trace import Array

# In bytes: the most of one text, the least that a text is cut to, and what a block's texts share.
_LONGEST, _SHORTEST = 4096, 32
_TEXTS_DEFLATED, _TEXTS_INFLATED = 3_000_000, 50_000_000


class Text(NamedTuple):
    """A column of text, as places in an array of strings."""

    numbers: Array
    strings: Array


class Rising(NamedTuple):
    """A column of integers that are smaller as differences from the one before."""

    values: Array


def _too_much(texts: list[bytes]) -> bool:
    size = sum(map(len, texts))
    if not _TEXTS_DEFLATED < size <= _TEXTS_INFLATED:
        return size > _TEXTS_INFLATED
    return len(zlib.compress(b"".join(texts), 1)) > _TEXTS_DEFLATED


def _cut(texts: list[str]) -> list[str]:
    """The longest texts give way, so that all fit."""
    encoded, most = [text.encode(errors="backslashreplace") for text in texts], _LONGEST
    while most > _SHORTEST and _too_much([text[:most] for text in encoded]):
        most = max(most // 2, _SHORTEST)
    return [
        text.decode() if len(text) <= most else text[:most].decode(errors="ignore") + "…"
        for text in encoded
    ]


class Block:
    """Named tables, and in `about` what else the page needs with them."""

    def __init__(self, **about: object) -> None:
        self.about = about
        self._tables: dict[str, dict[str, Any]] = {}
        self._texts: dict[str, int] = {}
        self._planes: list[bytes] = []
        self._size = 0

    def add(self, name: str, columns: Mapping[Any, Any] | pd.DataFrame, **about: object) -> Block:
        """Add a table of numbers, strings, `Text` and `Rising`."""
        stored = {str(key): self._column(values) for key, values in columns.items()}
        length = max((column.pop("length") for column in stored.values()), default=0)
        self._tables[name] = {"length": length, "columns": stored, "about": about}
        return self

    def packed(self) -> bytes:
        """The block as the page holds it, but for base64."""
        header = {"about": self.about, "tables": self._tables, "texts": _cut(list(self._texts))}
        written = json.dumps(header, ensure_ascii=False, allow_nan=False)
        # A file's name need not be UTF-8. What stands in for its bytes is spelt alike in JSON.
        text = written.encode(errors="backslashreplace")
        return zlib.compress(b"".join([len(text).to_bytes(4, "little"), text, *self._planes]), 4)

    def _column(self, given: Any) -> dict[str, Any]:
        if isinstance(given, Text):
            places, used = pd.factorize(given.numbers)
            own = [self._texts.setdefault(text, len(self._texts)) for text in given.strings[used]]
            return self._store("text", np.array(own, np.int64)[places])
        if isinstance(given, Rising):
            return self._store("rising", np.diff(given.values.astype(np.int64), prepend=0))
        values = np.asarray(given)
        if values.dtype.kind in "OU":
            places, strings = pd.factorize(values)
            return self._column(Text(places, np.asarray(strings)))
        if values.dtype.kind == "f":
            return self._store("real", values.astype(np.float64).view(np.int64))
        return self._store("integer", values.astype(np.int64))

    def _store(self, kind: str, values: Array) -> dict[str, Any]:
        least = int(values.min()) if len(values) and kind != "real" else 0
        # The difference wraps round where it is too large, and is then right without a sign.
        above = (values - least).astype("<u8")
        width = -(-int(above.max(initial=0)).bit_length() // 8)
        self._planes.append(above.view(np.uint8).reshape(-1, 8)[:, :width].T.tobytes())
        at, self._size = self._size, self._size + len(self._planes[-1])
        return {"kind": kind, "length": len(values), "at": at, "width": width, "least": str(least)}


def fitted(make: Callable[[int], Block], most_rows: int, most_bytes: int) -> bytes:
    """The block of so many rows, or of as many fewer as it takes to fit."""
    while len(packed := make(most_rows).packed()) > most_bytes and most_rows:
        most_rows = int(most_rows * min(0.7, most_bytes / len(packed)))
    return packed
