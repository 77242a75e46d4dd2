"""Protocol Buffers' wire format, for one value and for a column of them.

Its own library builds an object for each message, which takes several times as long.
"""

from __future__ import annotations

import struct
from functools import cache, lru_cache

import numpy as np

from ranktrace.exporting import records
from ranktrace.exporting.records import Part
from ranktrace.trace import Array

_VARINT, _FIXED64, _BYTES = range(3)


def _varint(value: int) -> bytes:
    value, found = value % 2**64, bytearray()
    while value > 127:
        found.append(value & 127 | 128)
        value >>= 7
    return bytes([*found, value])


@cache
def _tag(field: int, wire: int) -> bytes:
    return _varint(field << 3 | wire)


def integer(field: int, value: int) -> bytes:
    """A field of an integer type, an enum or bool."""
    return _tag(field, _VARINT) + _varint(value)


def real(field: int, value: float) -> bytes:
    """A double."""
    return _tag(field, _FIXED64) + struct.pack("<d", value)


@lru_cache(4096)
def head(field: int, length: int) -> bytes:
    """What comes before so many bytes of a message, text or bytes."""
    return _tag(field, _BYTES) + _varint(length)


def message(field: int, *parts: bytes) -> bytes:
    """A field that holds these fields."""
    return head(field, sum(map(len, parts))) + b"".join(parts)


def text(field: int, value: str) -> bytes:
    """A string."""
    return message(field, value.encode(errors="backslashreplace"))


def integers(field: int, values: Array) -> Array:
    """Values that are not negative. All get the length of the longest, which readers allow."""
    width = len(_varint(int(values.max(initial=0))))
    groups = (values[:, None] >> 7 * np.arange(width)).astype(np.uint8) | 128
    groups[:, -1] &= 127
    return records.rows_of(groups, _tag(field, _VARINT))


def fixed64s(field: int, values: Array) -> Array:
    """Doubles, or integers as fixed64."""
    return records.fixed(
        values, "<f8" if values.dtype.kind == "f" else "<u8", _tag(field, _FIXED64)
    )


def messages(field: int, count: int, *parts: Part) -> list[Part]:
    """The parts of a field that holds these fields, in each of so many records."""
    body = records.together(count, *parts)
    lengths = np.fromiter(map(len, body), np.int64, count)
    return [records.part(lengths, lambda length: head(field, length)), body]
