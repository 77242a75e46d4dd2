"""The test that the seq of messages and of collectives share."""

from __future__ import annotations

import numpy as np

from ranktrace.rules.rule import Cases, cases
from ranktrace.schema import SERIES_SHIFT
from ranktrace.trace import Array


def misnumbered(table: str, rows: Array, numbered: Array, columns: list[str]) -> Cases:
    """The numbered rows whose seq repeats or falls among those of one series and `columns`."""
    chosen = np.flatnonzero(numbered & (rows["call"] >= 0))
    seq = rows["seq"]
    series = [seq >> SERIES_SHIFT, *(rows[name] for name in columns)]
    # One call can start several operations of a series (MPI_Startall), in any order of rows.
    order = chosen[np.lexsort([key[chosen] for key in (seq, rows["call"], *series)])]
    this, previous = order[1:], order[:-1]
    bad = seq[this] <= seq[previous]
    for key in series:
        bad &= key[this] == key[previous]
    text = "seq {} follows seq {} of row {}"
    return cases(table, bad, text, seq[this], seq[previous], previous, rows=this)
