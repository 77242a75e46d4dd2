"""Joining a table of operations or arguments to its events, as both go by."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ranktrace.analysis.rows import joined, take
from ranktrace.trace import Array, Columns, Trace

_BLOCK_ROWS = 1 << 15


class Attached:
    """The rows of a table that is sorted by `call`, for the events that the column `by` names.

    It reads the table once, and holds only the rows whose events are still to come.
    """

    def __init__(self, trace: Trace, table: str, by: str, ranks: Array) -> None:
        self._by, self._reached = by, (-1, -1)
        self._blocks: Iterator[Columns] = trace.blocks(table, ranks=ranks, size=_BLOCK_ROWS)
        self._held = trace.columns(table, ranks=[])

    def of(self, events: Columns) -> Columns:
        """The rows of these events, which follow the earlier ones, with their place under "at"."""
        rows = events["row"]
        needed = (events["rank"][-1], events.get("call", rows).max())
        found, later, block = [], [], self._held
        while True:
            at = rows.searchsorted(block[self._by])
            later.append(take(block, at == len(rows)))
            own = rows[at.clip(max=len(rows) - 1)] == block[self._by]
            found.append(take({**block, "at": at}, own))
            if self._reached > needed or not (block := next(self._blocks, {})):
                break
            self._reached = (block["rank"][-1], block["call"][-1])
        self._held, whole = joined(later), joined(found)
        return take(whole, np.argsort(whole["at"], kind="stable"))
