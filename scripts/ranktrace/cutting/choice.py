"""Which rows a cut keeps: those of its ranks and time, and what they need to stay valid."""

from __future__ import annotations

import numpy as np

from ranktrace import schema
from ranktrace.analysis.ipc import LINKS
from ranktrace.analysis.nccl import OPERATIONS
from ranktrace.selection import Window, nanoseconds
from ranktrace.trace import Array, Trace, overlaps

# For each table, whether each row is kept.
Kept = dict[str, Array]

# What a row stands for goes on from its `call` until this one.
_ENDINGS = ("done", "freed", "close_call")
# These become -1 rather than bring a call from another time along.
_WEAK = ("created", "destroyed")


def choose(trace: Trace, ranks: Array, time: Window | None) -> Kept:
    """The rows to keep. /ranks and /windows stay whole, so every rank keeps its number."""
    kept = {table: np.zeros(trace.length(table), dtype=bool) for table in trace.tables}
    for table in trace.tables:
        if table in ("ranks", "windows") or "rank" not in trace.column_types(table):
            kept[table][:] = table != "stacks"
        else:
            _mark_own(trace, table, kept[table], ranks, time)
    followed = {table: np.zeros_like(marks) for table, marks in kept.items()}
    while new := {t: rows for t in kept if len(rows := np.flatnonzero(kept[t] & ~followed[t]))}:
        for table, rows in new.items():
            followed[table][rows] = True
            _mark_targets(trace, table, rows, kept)
        _mark_details(trace, new, kept)
        _mark_shared_events(trace, kept)
    return kept


def _owner(trace: Trace, table: str) -> str | None:
    """The table of calls whose details this one holds."""
    types = trace.column_types(table)
    return None if "start" in types or "rank" not in types else schema.target(types.get("call", ""))


def _mark_own(trace: Trace, table: str, kept: Array, ranks: Array, time: Window | None) -> None:
    calls, types = _owner(trace, table), trace.column_types(table)
    ending = next((name for name in _ENDINGS if name in types), None)
    if time is not None and table == OPERATIONS:
        for rows in trace.blocks(table, ["kernel", "gpu_start", "gpu_end", "issued"], ranks=ranks):
            ran = rows["kernel"] >= 0
            start, end = (np.where(ran, rows[n], rows["issued"]) for n in ("gpu_start", "gpu_end"))
            kept[rows["row"]] = overlaps(start, end, time)
    elif time is None or calls is None:
        for rows in trace.blocks(table, [], ranks=ranks, time=time):
            kept[rows["row"]] = True
    elif ending:
        for rows in trace.blocks(table, ["call", ending], ranks=ranks):
            start = trace.follow(calls, ["start"], rows["call"])["start"]
            end = trace.follow(calls, ["end"], rows[ending])["end"]
            # A request that is never seen to complete is not thereby pending; memory is still held.
            end[rows[ending] < 0] = -1 if ending == "done" else nanoseconds(None)[1]
            kept[rows["row"]] = overlaps(start, end, time)
    else:
        # The others come with their calls.
        for rows in trace.blocks(table, ["call"], ranks=ranks):
            kept[rows["row"]] = rows["call"] < 0


def _mark_targets(trace: Trace, table: str, rows: Array, kept: Kept) -> None:
    targets = {
        name: target
        for name, kind in trace.column_types(table).items()
        if (target := schema.target(kind)) and name not in _WEAK
    }
    for name, references in trace.follow(table, list(targets), rows).items() if targets else ():
        trace.require_rows(targets[name], references)
        kept[targets[name]][references[references >= 0]] = True


def _mark_details(trace: Trace, new: dict[str, Array], kept: Kept) -> None:
    """A call keeps its arguments, and a kernel its NCCL operations."""
    for table in trace.tables:
        column, owner = (
            ("kernel", "gpu/kernels") if table == OPERATIONS else ("call", _owner(trace, table))
        )
        if owner is not None and owner in new and not kept[table].all():
            ranks = np.flatnonzero(np.diff(new[owner].searchsorted(trace.rank_offsets(owner))))
            for rows in trace.blocks(table, [column], ranks=ranks):
                trace.require_rows(owner, rows[column])
                kept[table][rows["row"]] |= kept[owner][rows[column]] & (rows[column] >= 0)


def _mark_shared_events(trace: Trace, kept: Kept) -> None:
    """A wait may name another rank's record, and only their links say that it is one event."""
    records = "cuda/event_records"
    if LINKS in trace and records in trace and not kept[LINKS].all():
        recorders = np.diff(np.flatnonzero(kept[records]).searchsorted(trace.rank_offsets(records)))
        links = trace.table(LINKS, ["rank", "kind"], ranks=np.flatnonzero(recorders))
        kept[LINKS][links.index[links["kind"] == "event"]] = True
