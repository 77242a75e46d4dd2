"""What the page tells of an event that is clicked: its columns, its arguments and its stack.

Columns and tables of arguments are found by their types, so a new one needs no code here.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ranktrace import hdf5, schema
from ranktrace.analysis.rows import joined, pick, take
from ranktrace.reporting.packing import Block, Rising, Text
from ranktrace.reporting.sources import TABLES, Sources, is_of
from ranktrace.terminal import counted
from ranktrace.trace import Array, Columns, Trace

MOST_FRAMES = 256
# As the parent of a frame: its callers are not in the page.
_CUT = -2
# The timeline shows these already. Rows of PC samples are sums, and no arguments.
_SHOWN = ("rank", "thread", "start", "end", "stream")
_NOT_ARGUMENTS = ("gpu/pc_samples",)
# The columns by which a row of arguments belongs to an event.
_OWNERS = ("call", "done", "kernel")


class Held:
    """The events that the page holds, by the rows that they are."""

    def __init__(self, sources: Sources, events: Columns) -> None:
        self.trace, self.events = sources.trace, events
        self.ranks = np.unique(events["rank"])
        self._rows = {}
        for table in sources.tables:
            own = np.flatnonzero(is_of(table, events["kind"]))
            own = own[np.argsort(events["row"][own], kind="stable")]
            self._rows[table] = (events["row"][own], own)

    def event(self, table: str, rows: Array) -> Array:
        """The event that each row of a table is, or -1."""
        held, events = self._rows[table]
        places = held.searchsorted(rows, "right") - 1
        return np.where(pick(held, places) == rows, pick(events, places), -1)

    def owned(self, table: str, columns: Sequence[str], owners: Sequence[str]) -> Columns:
        """The rows of a table that point to a held event in one of the `owners` columns.

        `event_NAME` is that event, or -1. An absent table or column gives no rows.
        """
        names = list(dict.fromkeys([*columns, *owners]))
        parts = [dict.fromkeys([*names, *(f"event_{o}" for o in owners)], np.zeros(0, np.int64))]
        types = self.trace.column_types(table) if table in self.trace else {}
        if all(name in types for name in names):
            for block in self.trace.blocks(table, names, ranks=self.ranks):
                found = {
                    f"event_{name}": self.event(schema.target(types[name]) or "", block[name])
                    for name in owners
                }
                parts.append(take({**block, **found}, np.max([*found.values()], axis=0) >= 0))
        return joined(parts)


def _told(trace: Trace, table: str) -> dict[str, str]:
    """The columns that mean something to a reader, with their types."""
    return {
        name: kind
        for name, kind in trace.column_types(table).items()
        if name not in _SHOWN
        and (name in ("stack", "comm") or not schema.target(kind))
        and trace.dataset(table).dtype[name].kind in "iuf"
    }


def _communicators(trace: Trace, table: str, references: Array) -> Text:
    """Each one's name or else its number, and its size."""
    used, places = np.unique(references, return_inverse=True)
    own = trace.follow(
        table, [n for n in ("name", "size") if n in trace.column_types(table)], used, 0
    )
    names = trace.strings[own.get("name", np.zeros_like(used))]
    said = [
        f"{name or number}, {counted(size, 'rank')}" if size > 0 else name or "unknown"
        for number, name, size in zip(used, names, own["size"])
    ]
    return Text(places, np.array(said, object))


def _described(trace: Trace, table: str, rows: Columns) -> tuple[dict[str, Any], dict[str, Any]]:
    """Columns for a block, and their types and meanings."""
    types = {name: kind for name, kind in _told(trace, table).items() if name in rows}
    columns = {
        name: Text(rows[name], trace.strings) if kind == schema.TEXT else rows[name]
        for name, kind in types.items()
    }
    if comms := schema.target(types.get("comm", "")):
        columns["comm"] = _communicators(trace, comms, rows["comm"])
    attributes = trace.dataset(table).attrs
    meanings = {name: hdf5.as_text(attributes.get(name, ""))[:300] for name in types}
    return columns, {"types": types, "meanings": meanings}


def _own_columns(sources: Sources, events: Columns) -> Iterator[tuple[str, Array, Columns]]:
    trace = sources.trace
    for table in sources.tables:
        own = np.flatnonzero(is_of(table, events["kind"]))
        types = trace.column_types(table)
        names = [name for name in _told(trace, table) if name != "name"]
        launched = types.get("call") == "row:cuda/calls"
        rows = trace.follow(table, names + ["call"] * launched, events["row"][own])
        if launched:
            rows.update(trace.follow("cuda/calls", ["stack"], rows.pop("call")))
        yield table, own, rows


def _arguments(held: Held) -> Iterator[tuple[str, Array, Columns]]:
    trace = held.trace
    for table in trace.tables:
        types = trace.column_types(table)
        owners = [name for name in _OWNERS if schema.target(types.get(name, "")) in TABLES]
        if not owners or table in (*TABLES, *_NOT_ARGUMENTS):
            continue
        rows = held.owned(table, list(_told(trace, table)), owners)
        # A blocking call both starts and completes its operation, which is told once.
        events = np.array([rows[f"event_{name}"] for name in owners])
        events[1:][events[1:] == events[0]] = -1
        row, event = np.nonzero(events >= 0)[1], events[events >= 0]
        order = np.argsort(event, kind="stable")
        yield table, event[order], take(rows, row[order])


def _add_stacks(block: Block, sources: Sources, leaves: Array) -> Array:
    """Add the frames of these stacks, and give the place there of each row of /stacks."""
    trace, folded = sources.trace, sources.stacks
    trace.require_rows("stacks", leaves)
    stacks = trace.columns("stacks", ["parent", "function", "file", "line"])
    used = np.append(np.zeros(len(stacks["row"]), bool), True)
    for _ in range(MOST_FRAMES):
        leaves = np.unique(leaves[~used[leaves]])
        used[leaves] = True
        leaves = stacks["parent"][leaves]
    place = np.where(used, used.cumsum() - 1, _CUT)
    place[-1] = -1
    rows = take(stacks, used[:-1])
    names = folded.frames["function"].to_numpy(object)
    columns = {
        **{name: Text(rows[name], trace.strings) for name in ("function", "file")},
        "parent": place[rows["parent"]],
        "line": rows["line"],
        "shown": folded.shown[rows["row"]] == rows["row"],
        "shown_as": Text(folded.frame[rows["row"]], names),
    }
    block.add("stacks", columns)
    return place


def add_details(block: Block, sources: Sources, held: Held) -> None:
    """Add the table "stacks", and tables whose rising column "#" is a row's event."""
    found = []
    for table, events, rows in (*_own_columns(sources, held.events), *_arguments(held)):
        columns, about = _described(sources.trace, table, rows)
        stack = {"stack": rows["stack"]} if "stack" in rows else {}
        found.append((table, events, {**columns, **stack}, {**about, "own": table in TABLES}))
    for kind in sources.derived:
        events = np.flatnonzero(held.events["kind"] == kind)
        columns = sources.details(kind, held.events["row"][events])
        about = {"types": {"cause": schema.RANK}, "meanings": {}, "own": True}
        found.append((kind.name.lower(), events, columns, about))

    leaves = np.concatenate([columns["stack"] for _, _, columns, _ in found if "stack" in columns])
    place = _add_stacks(block, sources, leaves.astype(np.int64))
    for table, events, columns, about in found:
        if "stack" in columns:
            columns["stack"] = place[columns["stack"]]
        if len(events):
            block.add(table, {"#": Rising(events), **columns}, **about)
