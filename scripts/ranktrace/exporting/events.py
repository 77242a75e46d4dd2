"""The events of a trace as every viewer wants them: named, on tracks, a piece at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ranktrace.analysis import gaps, pieces
from ranktrace.analysis.rows import joined, take
from ranktrace.exporting.attached import Attached
from ranktrace.exporting.nesting import Nesting
from ranktrace.exporting.request import Request
from ranktrace.exporting.tracks import Place, Tracks
from ranktrace.selection import Window, nanoseconds
from ranktrace.trace import Array, Columns, Trace, overlaps

_PIECE_ROWS = 1 << 17
END_OF_TIME = nanoseconds(None)[1]

# Each kind's table and place. Of two events with equal times, the earlier kind is the outer one.
KINDS = {
    "range": ("ranges", Place.THREAD),
    "mpi": ("mpi/calls", Place.THREAD),
    "cuda": ("cuda/calls", Place.THREAD),
    "mark": ("marks", Place.THREAD),
    "kernel": ("gpu/kernels", Place.STREAM),
    "copy": ("gpu/copies", Place.STREAM),
    "memset": ("gpu/memsets", Place.STREAM),
    "unified_memory": ("gpu/unified_memory", Place.UNIFIED_MEMORY),
    "overhead": ("gpu/overhead", Place.OVERHEAD),
    "gap": ("losses", Place.GAPS),
    "sample": ("cpu/samples", Place.SAMPLES),
}
GPU_WORK = ("kernel", "copy", "memset")


def event_ids(kind: str, rows: Array) -> Array:
    """Positive numbers that tell the events of all kinds apart."""
    return np.asarray(rows + ((list(KINDS).index(kind) + 1) << 56))


@dataclass
class Events:
    """Events of one kind, by rank and start. `rows` has the stored columns of their table."""

    kind: str
    rows: Columns
    name: Array
    track: Array = field(init=False)
    # On a track, events begin in the order of this number, so an inner one has the greater.
    position: Array = field(init=False)
    # The id of the innermost range or call of its thread that it began in, or NO_PARENT.
    parent: Array = field(init=False)
    attached: dict[tuple[str, str], Columns] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.name)


class Piece(NamedTuple):
    """The events of some ranks that begin before `until`, and after those of the last piece."""

    ranks: Array
    # END_OF_TIME in the last piece of these ranks.
    until: int
    events: list[Events]


class Stream:
    """Iterate once for the pieces. An event that overlaps the chosen time is given whole."""

    def __init__(self, request: Request, *, samples: bool = False) -> None:
        self.request, self.trace, self.tracks = request, request.trace, Tracks(request.trace)
        self.count = 0
        self._tables = {
            kind: table
            for kind, (table, _) in KINDS.items()
            if table in self.trace and kind != "gap" and self.trace.length(table)
        }
        if not samples and "sample" in self._tables:
            count = request.count(self._tables.pop("sample"))
            request.left_out["rows of CPU samples, which perfetto and folded have"] = count
        self._gaps = _gaps(self.trace)
        self._attached: dict[tuple[str, str], Attached] = {}
        self._nestings: dict[tuple[int, Place, int], Nesting] = {}
        timed = [t for t in (*self._tables.values(), "gpu/counter_samples") if t in self.trace]
        starts = [self.trace.time_index(table)[0]["start"] for table in timed]
        # What a format without negative times must add. A GPU's stamp can lie before time 0.
        self.shift = -min(int(some.min(initial=0)) for some in (*starts, self._gaps["start"]))

    def __iter__(self) -> Iterator[Piece]:
        request, fresh = self.request, True
        last = nanoseconds(request.time)[1]
        for ranks, window in pieces.slices(
            self.trace, self._tables.values(), request.ranks, request.time, _PIECE_ROWS
        ):
            found = list(self._read(ranks, window, fresh))
            if found:
                self._place(found)
            until = nanoseconds(window)[1]
            fresh = until == last
            yield Piece(ranks, END_OF_TIME if fresh else until, found)
            if fresh:
                self._nestings.clear()

    def attached(self, events: Events, table: str, by: str = "call") -> Columns:
        """The rows of a table whose column `by` names these events; no columns if it has none."""
        key = (table, by)
        if table not in self.trace or not self.trace.length(table):
            return {}
        if key not in self._attached:
            self._attached[key] = Attached(self.trace, table, by, self.request.ranks)
        if key not in events.attached:
            events.attached[key] = self._attached[key].of(events.rows)
        return events.attached[key] if len(events.attached[key]["at"]) else {}

    def _read(self, ranks: Array, window: Window, fresh: bool) -> Iterator[Events]:
        for kind in KINDS:
            if kind == "gap":
                own = overlaps(self._gaps["start"], self._gaps["end"], window)
                rows = take(self._gaps, own & np.isin(self._gaps["rank"], ranks))
            elif kind in self._tables:
                rows = self.trace.columns(self._tables[kind], ranks=ranks, time=window)
            else:
                continue
            if not fresh:
                rows = take(rows, rows["start"] >= nanoseconds(window)[0])
            if (rows["end"] < rows["start"]).any():
                raise self.trace.damaged(f"a row of /{KINDS[kind][0]} ends before it starts")
            if kind in GPU_WORK:
                self.trace.require_rows("gpu/streams", rows["stream"])
            if len(rows["row"]):
                yield Events(kind, rows, _names(self.trace, kind, rows))

    def _place(self, found: list[Events]) -> None:
        """Give the events their tracks, positions and parents."""
        every = joined([_whereabouts(events) for events in found])
        order = np.lexsort([every["id"], -every["end"], every["start"], every["key"]])
        every = take(every, order)
        # Started ranges and runs of polls are no part of their thread's stack. Each is a mere
        # moment there, which finds its parent, and lies on a track beside.
        beside = every["side"] > 0
        track, parent = self._nest({**every, "end": np.where(beside, every["start"], every["end"])})
        if beside.any():
            aside = np.flatnonzero(beside)
            aside = aside[np.argsort(every["side"][aside], kind="stable")]
            moved = every["key"][aside] + (every["side"][aside] << 32)
            track[aside] = self._nest({**take(every, aside), "key": moved})[0]
        position = np.empty_like(order)
        position[order] = np.arange(len(order))
        for events, own in zip(found, np.split(position, np.cumsum(list(map(len, found))))):
            events.track, events.parent = track[own], parent[own]
            events.position = self.count + own + 1
        self.count += len(order)

    def _nest(self, events: Columns) -> tuple[Array, Array]:
        keys = events["key"]
        track, parent = np.empty_like(keys), np.empty_like(keys)
        edges = np.flatnonzero(np.diff(keys, prepend=-1, append=-1)).tolist()
        for own in map(slice, edges, edges[1:]):
            key = int(keys[own.start])
            rank, place, number = key >> 36, Place(key >> 32 & 15), (key & 0xFFFFFFFF) - 1
            if (rank, place, number) not in self._nestings:
                self._nestings[rank, place, number] = Nesting(flat=place > Place.STARTED_RANGES)
            spans = (events[name][own] for name in ("start", "end", "id"))
            lane, parent[own] = self._nestings[rank, place, number].place(*spans)
            lanes = [self.tracks.number(rank, place, number, n) for n in range(lane.max() + 1)]
            track[own] = np.array(lanes)[lane]
        return track, parent


def _whereabouts(events: Events) -> Columns:
    """A key for each event's thread or stream, and the `side` track that it lies on, or 0."""
    rows, place = events.rows, KINDS[events.kind][1]
    side = np.zeros(len(events), np.int64)
    number = rows.get("stream" if place == Place.STREAM else "thread", side).astype(np.int64)
    if events.kind == "range" and "depth" in rows:
        side[rows["depth"] < 0] = Place.STARTED_RANGES
    elif events.kind == "mpi":
        side[rows["count"] > 1] = Place.POLLS
    key = rows["rank"].astype(np.int64) << 36 | int(place) << 32 | (number + 1).clip(min=0)
    spans = {"start": rows["start"], "end": rows["end"]}
    return {**spans, "key": key, "side": side, "id": event_ids(events.kind, rows["row"])}


def _names(trace: Trace, kind: str, rows: Columns) -> Array:
    if kind == "gap":
        return rows["name"]
    if kind == "memset":
        return np.full(len(rows["row"]), "memset", object)
    if kind == "sample":
        function = trace.follow("stacks", ["function"], rows["stack"], absent=0)["function"]
        state = trace.strings[rows["state"]]
        return np.where(state == "sampled", trace.strings[function], "(" + state + ")")
    names: Array = trace.strings[rows["name" if "name" in rows else "kind"]]
    return "copy " + names if kind == "copy" else names


def _gaps(trace: Trace) -> Columns:
    """The losses and pauses of all ranks, as events."""
    lost, paused = trace["losses"], gaps.pauses(trace)
    names = [
        *(f"lost: {what} ({cause})" for what, cause in zip(lost["what"], lost["cause"])),
        *(f"paused: {', '.join(parts)}" for parts in paused["parts"]),
    ]
    rows = {n: np.append(lost[n], paused[n]).astype(np.int64) for n in ("rank", "start", "end")}
    rows["end"] = np.maximum(rows["start"], rows["end"])
    rows["count"] = np.append(lost["count"], np.full(len(paused), -1))
    return {**rows, "name": np.array(names, object), "row": np.arange(len(names))}
