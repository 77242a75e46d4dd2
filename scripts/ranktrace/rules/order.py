"""Rules on the order of rows, and on the indexes that readers use to skip rows."""

from __future__ import annotations

import h5py
import numpy as np

from ranktrace import hdf5
from ranktrace.rules.rule import Cases, Rule, cases
from ranktrace.rules.subject import Subject


def rows_sorted(subject: Subject) -> Cases:
    """A table with ranks is sorted by rank, then by start or else call, then by thread."""
    for table in subject.tables_with("rank"):
        rows = subject[table]
        second = "start" if subject.has(table, "start") else "call"
        keys = [key for key in ("rank", second, "thread") if subject.has(table, key)]
        early = np.zeros(len(rows), dtype=bool)
        for key in reversed(keys):
            this, previous = rows[key][1:], rows[key][:-1]
            early[1:] = (this < previous) | ((this == previous) & early[1:])
        text = ", ".join(f"{key} {{}}" for key in keys) + " belongs before the previous row"
        yield from cases(table, early, text, *(rows[key] for key in keys))


def rank_index(subject: Subject) -> Cases:
    """/index/<table> holds the row at which each rank begins, and then the number of rows."""
    ranks = len(subject["ranks"])
    for table in subject.tables_with("rank"):
        path = f"index/{table}"
        index = subject.trace.file.get(path)
        if not isinstance(index, h5py.Dataset) or index.shape != (ranks + 1,):
            yield 1, f"/{path} is missing, or does not have {ranks + 1} entries"
        elif (index.dtype.kind, index.dtype.itemsize) != ("i", 8):
            yield 1, f"/{path} is {index.dtype}, not int64"
        else:
            stored = subject.trace.read(path)
            true = np.append(0, np.bincount(subject[table]["rank"], minlength=ranks).cumsum())
            yield from cases(path, stored != true, "{} should be {}", stored, true)


def time_index(subject: Subject) -> Cases:
    """/index_time/<table> holds the least start and the greatest end of each block of rows."""
    for table in subject.tables_with("start", "end"):
        path, rows = f"index_time/{table}", subject[table]
        index = subject.trace.file.get(path)
        if not isinstance(index, h5py.Dataset) or index.dtype.names != ("start", "end"):
            yield 1, f"/{path} is missing, or does not have the columns start and end"
            continue
        block_rows = hdf5.integer_attribute(index, "block_rows")
        if block_rows is None or block_rows < 1:
            yield 1, f"/{path} has no positive block_rows"
            continue
        firsts = np.arange(0, len(rows), block_rows)
        if index.shape != firsts.shape:
            yield 1, f"/{path} does not have {len(firsts)} rows, one for each block"
            continue
        stored = subject.trace.read(path)
        for name, extreme in (("start", np.minimum), ("end", np.maximum)):
            true = extreme.reduceat(rows[name], firsts)
            text = f"{name} {{}} should be {{}}"
            yield from cases(path, stored[name] != true, text, stored[name], true)


RULES = [Rule(rows_sorted), Rule(rank_index), Rule(time_index)]
