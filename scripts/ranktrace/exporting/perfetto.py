"""Perfetto's own format: a protobuf of track events. Each rank is a group of tracks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO

import numpy as np

from ranktrace.exporting import protobuf as pb
from ranktrace.exporting import records
from ranktrace.exporting.arguments import Argument, Arguments
from ranktrace.exporting.counters import Values, counters
from ranktrace.exporting.events import END_OF_TIME, Events, Stream
from ranktrace.exporting.flows import Ends, Flows
from ranktrace.exporting.records import Part
from ranktrace.exporting.request import Request
from ranktrace.trace import Array

# The numbers of fields and values, message by message, as in perfetto_trace.proto.
_PACKET = 1
_TIMESTAMP, _SEQUENCE, _EVENT, _INTERNED, _FLAGS, _DESCRIPTOR = 8, 10, 11, 12, 13, 60
_STATE_CLEARED, _NEEDS_STATE = 1, 2
_CATEGORY, _ANNOTATION, _TYPE, _NAME, _TRACK, _VALUE, _FLOW, _LAST_FLOW = (
    3,
    4,
    9,
    10,
    11,
    44,
    47,
    48,
)
_BEGIN, _END, _INSTANT, _COUNTER = 1, 2, 3, 4
_ANNOTATION_NAME, _INTEGER, _REAL, _TEXT = 1, 4, 5, 17
_CATEGORIES, _NAMES, _ANNOTATION_NAMES, _TEXTS = 1, 2, 3, 29
_UUID, _TITLE, _PARENT, _OF_COUNTER, _ORDERING, _ORDER = 1, 2, 5, 8, 11, 12
_UNIT, _UNIT_NAME = 3, 6
_EXPLICIT, _UNIT_BYTES = 3, 3

# The uuids of tracks: the job's, the ranks', and then all others.
_JOB, _FIRST_RANK = 1, 2


def _packet(*fields: bytes) -> bytes:
    return pb.message(_PACKET, pb.integer(_SEQUENCE, 1), *fields)


def _flow_ids(field: int, ends: list[Ends], count: int) -> Iterator[Part]:
    for own in ends:
        found = np.full(count, b"", object)
        firsts = np.flatnonzero(np.diff(own.at, prepend=-1))
        found[own.at[firsts]] = np.add.reduceat(pb.fixed64s(field, own.id), firsts)
        yield found


class _Writer:
    def __init__(self, request: Request, file: IO[bytes]) -> None:
        self._file, self.stream = file, Stream(request, samples=True)
        self._arguments, self._flows = Arguments(self.stream, stacks=True), Flows(self.stream)
        self._interned: dict[int, dict[str, int]] = {}
        self._queue, self._described = records.Queue(), 0
        self._first_track = _FIRST_RANK + request.trace.length("ranks")

    def write(self) -> None:
        self._file.write(_packet(pb.integer(_FLAGS, _STATE_CLEARED)))
        # Perfetto would put processes in an order of its own, so the ranks are plain tracks.
        tracks, in_order = self.stream.tracks, pb.integer(_ORDERING, _EXPLICIT)
        self._describe(_JOB, pb.text(_TITLE, tracks.program), in_order)
        for rank in self.stream.request.ranks.tolist():
            place = pb.integer(_PARENT, _JOB), pb.integer(_ORDER, rank)
            self._describe(
                _FIRST_RANK + rank, pb.text(_TITLE, tracks.title(rank)), *place, in_order
            )
        for piece in self.stream:
            self._describe_tracks()
            for events in piece.events:
                self._add(events)
            self._file.write(b"".join(self._queue.release(piece.until).get("bytes", ())))
            for values in counters(self.stream, piece.ranks) if piece.until == END_OF_TIME else ():
                self._write_values(values)

    def _describe(self, uuid: int, *fields: bytes) -> None:
        self._file.write(_packet(pb.message(_DESCRIPTOR, pb.integer(_UUID, uuid), *fields)))

    def _describe_tracks(self, *more: bytes) -> None:
        tracks = self.stream.tracks
        for number, track in enumerate(tracks[self._described :], self._described):
            place = pb.integer(_PARENT, _FIRST_RANK + track.rank), pb.integer(_ORDER, track.order)
            self._describe(self._first_track + number, pb.text(_TITLE, track.name), *place, *more)
        self._described = len(tracks)

    def _intern(self, kind: int, text: str) -> int:
        known = self._interned.setdefault(kind, {})
        if text not in known:
            known[text] = len(known) + 1
            entry = pb.message(kind, pb.integer(1, known[text]), pb.text(2, text))
            self._file.write(
                _packet(pb.integer(_FLAGS, _NEEDS_STATE), pb.message(_INTERNED, entry))
            )
        return known[text]

    def _annotation(self, argument: Argument) -> Part:
        name = pb.integer(_ANNOTATION_NAME, self._intern(_ANNOTATION_NAMES, argument.name))

        def encode(value: str | float) -> bytes:
            if isinstance(value, str):
                held = pb.integer(_TEXT, self._intern(_TEXTS, value))
            else:
                held = (
                    pb.integer(_INTEGER, value) if isinstance(value, int) else pb.real(_REAL, value)
                )
            return pb.message(_ANNOTATION, name, held)

        return records.part(argument.values, encode, argument.present)

    def _packets(self, time: Array, *fields: Part) -> Array:
        count, flags = len(time), pb.integer(_SEQUENCE, 1) + pb.integer(_FLAGS, _NEEDS_STATE)
        stamp = pb.integers(_TIMESTAMP, time + self.stream.shift)
        packet = pb.messages(_PACKET, count, flags, stamp, *pb.messages(_EVENT, count, *fields))
        return records.together(count, *packet)

    def _add(self, events: Events) -> None:
        start, end, ends = events.rows["start"], events.rows["end"], self._flows.of(events)
        track = records.part(events.track + self._first_track, lambda n: pb.integer(_TRACK, n))
        # One launch can lead to many kernels, so its flow goes on. The others arrive when their
        # event ends: Perfetto drops one that arrives before it has left.
        going_on = [own for own in ends if own.leaving or own.kind == "launch"]
        arriving = [own for own in ends if not own.leaving and own.kind != "launch"]
        first = self._packets(
            start,
            pb.integer(_TYPE, _INSTANT if events.kind == "mark" else _BEGIN),
            pb.integer(_CATEGORY, self._intern(_CATEGORIES, events.kind)),
            track,
            records.part(events.name, lambda name: pb.integer(_NAME, self._intern(_NAMES, name))),
            *map(self._annotation, self._arguments.of(events)),
            *_flow_ids(_FLOW, going_on, len(events)),
        )
        self._queue.add(start, 2 * events.position, bytes=first)
        if events.kind != "mark":
            flows = _flow_ids(_LAST_FLOW, arriving, len(events))
            last = self._packets(end, pb.integer(_TYPE, _END), track, *flows)
            self._queue.add(end, records.ending(start, end, events.position), bytes=last)

    def _write_values(self, values: Values) -> None:
        in_bytes = values.unit == "byte"
        unit = pb.integer(_UNIT, _UNIT_BYTES) if in_bytes else pb.text(_UNIT_NAME, values.unit)
        self._describe_tracks(pb.message(_OF_COUNTER, unit))
        kind = pb.integer(_TYPE, _COUNTER) + pb.integer(_TRACK, self._first_track + values.track)
        self._file.write(
            b"".join(self._packets(values.time, kind, pb.fixed64s(_VALUE, values.value)))
        )


def write(request: Request) -> int:
    """Write the file, and give the number of events."""
    with request.file() as file:
        writer = _Writer(request, file)
        writer.write()
    request.moved_by(writer.stream.shift)
    return writer.stream.count
