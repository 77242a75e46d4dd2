"""The test that the seq of messages and of collectives share."""

from __future__ import annotations

import numpy as np

from ranktrace.rules.rule import Cases, cases
from ranktrace.trace import Array


def misnumbered(table: str, rows: Array, numbered: Array, series: list[str]) -> Cases:
    """The numbered rows whose seq repeats or falls among those that agree in `series`."""
    chosen = np.flatnonzero(numbered & (rows["call"] >= 0))
    # One call can start several operations of a series (MPI_Startall), in any order of rows.
    order = chosen[np.lexsort([rows[name][chosen] for name in ("seq", "call", *series)])]
    this, previous = order[1:], order[:-1]
    seq = rows["seq"]
    bad = seq[this] <= seq[previous]
    for name in series:
        bad &= rows[name][this] == rows[name][previous]
    text = "seq {} follows seq {} of row {}"
    return cases(table, bad, text, seq[this], seq[previous], previous, rows=this)
