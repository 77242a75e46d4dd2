"""line_tables.py DECODER: decodes the line tables of some of the standard library, and prints how
many instructions have the line that the interpreter gives them. It fails at one that has not."""

import argparse
import asyncio.base_events
import ctypes
import dis
import sys
import types
from pathlib import Path

decode = ctypes.CDLL(sys.argv[1]).python_lines_decode
decode.argtypes = ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_int32, ctypes.c_void_p
decode.restype = ctypes.c_size_t


def expected_lines(code):
    if hasattr(code, "co_lines"):
        return [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    starts, lines = dict(dis.findlinestarts(code)), []
    for offset in range(0, len(code.co_code), 2):
        lines.append(starts.get(offset) or lines[-1])
    return lines


def compare(code):
    table = code.co_linetable if hasattr(code, "co_lines") else code.co_lnotab
    arguments = sys.version_info.minor, table, len(table), code.co_firstlineno
    lines = (ctypes.c_int32 * decode(*arguments, None))()
    decode(*arguments, lines)
    expected = expected_lines(code)
    found = [lines[min(unit, len(lines) - 1)] for unit in range(len(expected))]
    assert found == expected, code
    return len(found) + sum(compare(c) for c in code.co_consts if isinstance(c, types.CodeType))


sources = [Path(module.__file__).read_bytes() for module in (argparse, asyncio.base_events)]
print(sum(compare(compile(source, "", "exec")) for source in sources))
