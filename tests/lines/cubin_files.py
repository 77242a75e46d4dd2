"""What is known of a cubin without ranktrace: its symbols, and CUPTI's account of its lines."""

import ctypes
import os
import struct
from functools import cache
from typing import NamedTuple

import pytest

from traced_jobs import cached

INSTRUCTION_BYTES = 16
SHT_SYMTAB, STT_FUNC = 2, 2


class Function(NamedTuple):
    symbol: int
    size: int


def sections(data):
    """Name, type, offset, size and link of each."""
    (start,), (count, names) = (
        struct.unpack_from("<Q", data, 40),
        struct.unpack_from("<HH", data, 60),
    )
    rows = [struct.unpack_from("<II16xQQI", data, start + 64 * i) for i in range(count)]
    return [(_text(data, rows[names][2] + name), *rest) for name, *rest in rows]


def _text(data, offset):
    return data[offset : data.index(0, offset)].decode()


def functions(path):
    """Without those that lie inside a kernel, which CUPTI takes for part of it."""
    data = path.read_bytes()
    listed = sections(data)
    _, _, start, size, link = next(row for row in listed if row[1] == SHT_SYMTAB)
    symbols = struct.iter_unpack("<IB11xQ", data[start : start + size])
    return {
        _text(data, listed[link][2] + name): Function(index, length)
        for index, (name, info, length) in enumerate(symbols)
        if info & 15 == STT_FUNC and length and data[listed[link][2] + name] != ord("$")
    }


class _Correlation(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("cubin", ctypes.c_char_p),
        ("function", ctypes.c_char_p),
        ("cubin_size", ctypes.c_size_t),
        ("line", ctypes.c_uint32),
        ("offset", ctypes.c_uint64),
        ("file", ctypes.c_char_p),
        ("folder", ctypes.c_char_p),
    )


@cache
def _cupti():
    try:
        return ctypes.CDLL(cached("CUPTI_LIBRARY"))
    except OSError:
        pytest.skip("needs the real libcupti")


def line_by_cupti(data, function, offset):
    """File and line. This needs neither a GPU nor a driver."""
    asked = _Correlation(ctypes.sizeof(_Correlation), data, function.encode(), len(data), 0, offset)
    if _cupti().cuptiGetSassToSourceCorrelation(ctypes.byref(asked)) != 0 or not asked.line:
        return "", 0
    return os.path.join(asked.folder or b"", asked.file).decode(), asked.line
