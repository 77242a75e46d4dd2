"""OpenTelemetry spans, as protobuf or JSON. The job is one trace, and each rank a service."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np

from ranktrace.analysis import recorded
from ranktrace.analysis.caveats import lacks
from ranktrace.exporting import protobuf as pb
from ranktrace.exporting import records
from ranktrace.exporting.arguments import Argument, Arguments
from ranktrace.exporting.events import GPU_WORK, Events, Stream, event_ids
from ranktrace.exporting.nesting import NO_PARENT
from ranktrace.exporting.records import Part
from ranktrace.exporting.request import Request
from ranktrace.selection import nanoseconds
from ranktrace.trace import Array

# The ids of the ranks' spans follow the job's, and those of events lie far above.
_JOB = 1
_INTERNAL, _ERROR = 1, 2
_LARGEST_MESSAGE = 2**31 - 1


class _Spans(NamedTuple):
    """Times are since 1970. `failure` is empty for a span that went well."""

    id: Array
    parent: Array
    name: Array
    start: Array
    end: Array
    attributes: list[Argument]
    failure: Array


class _Protobuf:
    """The message TracesData, with the numbers of trace.proto and common.proto."""

    head = between = foot = b""

    @staticmethod
    def attribute(field: int, key: str, value: str | float) -> bytes:
        if isinstance(value, str):
            held = pb.text(1, value)
        else:
            held = pb.integer(3, value) if isinstance(value, int) else pb.real(4, value)
        return pb.message(field, pb.text(1, key), pb.message(2, held))

    def spans(self, trace_id: bytes, spans: _Spans) -> Array:
        count = len(spans.id)
        parent = records.fixed(spans.parent, ">u8", pb.head(4, 8))
        fields = [
            pb.message(1, trace_id),
            records.fixed(spans.id, ">u8", pb.head(2, 8)),
            parent if spans.parent.any() else b"",
            records.part(spans.name, lambda name: pb.text(5, name) + pb.integer(6, _INTERNAL)),
            pb.fixed64s(7, spans.start),
            pb.fixed64s(8, spans.end),
            *(
                records.part(values, partial(self.attribute, 9, key), present)
                for key, values, present in spans.attributes
            ),
            records.part(spans.failure, self._status, spans.failure != ""),
        ]
        return records.together(count, *pb.messages(2, count, *fields))

    @staticmethod
    def _status(failure: str) -> bytes:
        return pb.message(15, pb.text(2, failure), pb.integer(3, _ERROR))

    def resource(self, about: dict[str, Any], spans: Array) -> bytes:
        resource = pb.message(1, *(self.attribute(1, *item) for item in about.items()))
        scope = pb.message(1, pb.text(1, "ranktrace"))
        return pb.message(1, resource, pb.message(2, scope, b"".join(spans)))


class _Json:
    """The same in OTLP's JSON, where ids are hexadecimal and 64-bit integers are text."""

    head, between, foot = b'{"resourceSpans":[', b",", b"]}\n"

    @staticmethod
    def attribute(key: str, value: str | float, before: bytes = b"") -> bytes:
        held: dict[str, str | float]
        if isinstance(value, float):
            held = {"doubleValue": value if math.isfinite(value) else json.dumps(value)}
        else:
            held = {"stringValue" if isinstance(value, str) else "intValue": str(value)}
        return before + json.dumps({"key": key, "value": held}, separators=(",", ":")).encode()

    def spans(self, trace_id: bytes, spans: _Spans) -> Array:
        def attributes() -> Iterator[Part]:
            # Every span has the first.
            for place, (key, values, present) in enumerate(spans.attributes):
                encode = partial(self.attribute, key, before=b"," if place else b"")
                yield records.part(values, encode, present)

        times = b',"kind":%d,"startTimeUnixNano":"%%d","endTimeUnixNano":"%%d"' % _INTERNAL
        return records.together(
            len(spans.id),
            b'{"traceId":"%s"' % trace_id.hex().encode(),
            records.formatted(b',"spanId":"%016x"', spans.id),
            records.part(
                spans.parent, b',"parentSpanId":"%016x"'.__mod__, spans.parent != NO_PARENT
            ),
            records.part(spans.name, lambda name: b',"name":' + json.dumps(name).encode()),
            records.formatted(times, spans.start, spans.end),
            records.part(spans.failure, self._status, spans.failure != ""),
            b',"attributes":[',
            *attributes(),
            b"]}",
        )

    @staticmethod
    def _status(failure: str) -> bytes:
        return b',"status":' + json.dumps({"message": failure, "code": _ERROR}).encode()

    def resource(self, about: dict[str, Any], spans: Array) -> bytes:
        attributes = b",".join(self.attribute(*item) for item in about.items())
        scope = b'{"scope":{"name":"ranktrace"},"spans":[\n%s]}' % b",\n".join(spans)
        return b'\n{"resource":{"attributes":[%s]},"scopeSpans":[%s]}' % (attributes, scope)


def _texts(*texts: str) -> Array:
    return np.array(texts, object)


def _same(name: str, text: str, count: int) -> Argument:
    return Argument(name, np.full(count, text, object), np.ones(count, bool))


class _Writer:
    def __init__(self, request: Request, file: IO[bytes], form: _Protobuf | _Json) -> None:
        self._request, self._file, self._form = request, file, form
        self.stream = Stream(request)
        self._arguments, trace = Arguments(self.stream), request.trace
        self._ranks = trace.columns("ranks")
        epoch = int(trace.file.attrs.get("epoch_unix_ns", 0))
        self._epoch = max(epoch, self.stream.shift)
        # Each export of a job gives the same id, so a viewer joins the parts.
        job = repr((epoch, self._ranks["pid"].tolist(), self._ranks["recorded_until"].tolist()))
        self._id = hashlib.sha256(job.encode()).digest()[:16]
        self._program = self.stream.tracks.program
        self._titles = np.zeros(0, object)
        self.size = 0

    def write(self) -> None:
        self._file.write(self._form.head)
        self._write_roots()
        for piece in self.stream:
            new = [track.name for track in self.stream.tracks[len(self._titles) :]]
            self._titles = np.append(self._titles, _texts(*new))
            for events in piece.events:
                self._write(events.rows["rank"], self._spans(events))
        self._file.write(self._form.foot)

    def _write_roots(self) -> None:
        trace, ranks, time = self._request.trace, self._request.ranks, self._request.time
        said = "\n".join(lacks(trace))
        about = [_same("event", "job", 1), *([_same("caveats", said, 1)] if said else [])]
        start, end = np.array(recorded.extent(trace, ranks, time))[:, None] + self._epoch
        ids = np.array([_JOB]), np.array([NO_PARENT])
        job = _Spans(*ids, _texts(self._program), start, end, about, _texts(""))
        service = {"service.name": self._program}
        self._file.write(self._form.resource(service, self._form.spans(self._id, job)))

        start, end = (
            self._ranks[name][ranks].clip(*nanoseconds(time)) + self._epoch
            for name in ("recorded_from", "recorded_until")
        )
        names = _texts(*(f"rank {rank}" for rank in ranks))
        failure = _texts("incomplete", "")[self._ranks["complete"][ranks].clip(0, 1)]
        ids = _JOB + 1 + ranks, np.full(len(ranks), _JOB)
        self._write(
            ranks, _Spans(*ids, names, start, end, [_same("event", "rank", len(ranks))], failure)
        )

    def _write(self, ranks: Array, spans: _Spans) -> None:
        whole = self._form.spans(self._id, spans)
        edges = np.flatnonzero(np.diff(ranks, prepend=-1, append=-1)).tolist()
        for first, last in zip(edges, edges[1:]):
            rank = int(ranks[first])
            about = {
                "service.name": f"rank {rank}",
                "service.namespace": self._program,
                "host.name": self.stream.tracks.host(rank),
                "process.pid": int(self._ranks["pid"][rank]),
                "mpi.rank": rank,
            }
            self.size += self._file.write(
                self._form.between + self._form.resource(about, whole[first:last])
            )

    def _spans(self, events: Events) -> _Spans:
        rows, count, parent = events.rows, len(events), events.parent
        if events.kind in GPU_WORK:
            launched = self._request.holds("cuda/calls", rows["call"])
            parent = np.where(launched, event_ids("cuda", rows["call"]), NO_PARENT)
        elif events.kind not in ("range", "mpi", "cuda", "mark"):
            parent = np.full(count, NO_PARENT)
        arguments, failure = self._arguments.of(events), np.full(count, "", object)
        for name, values, present in arguments:
            if name == "unfinished":
                failure[present] = name
            elif name == "result":
                failed = (
                    present & (values != "cudaErrorNotReady") & (values != "CUDA_ERROR_NOT_READY")
                )
                failure[failed] = values[failed]
        track = Argument("track", self._titles[events.track], np.ones(count, bool))
        return _Spans(
            event_ids(events.kind, rows["row"]),
            np.where(parent == NO_PARENT, _JOB + 1 + rows["rank"], parent),
            np.where(events.name == "", f"({events.kind})", events.name),
            rows["start"] + self._epoch,
            rows["end"] + self._epoch,
            [_same("event", events.kind, count), track, *arguments],
            failure,
        )


def write(request: Request) -> int:
    """Write JSON if the path ends with .json, else protobuf. Give the number of events."""
    as_json = request.ends_with(".json")
    with request.file() as file:
        writer = _Writer(request, file, _Json() if as_json else _Protobuf())
        writer.write()
    request.left_out["values of counters, which are no spans"] = request.count(
        "gpu/counter_samples"
    )
    if not as_json and writer.size > _LARGEST_MESSAGE:
        request.remarks.append(
            "Protobuf's libraries read at most 2 GiB at once: choose less with --ranks or --time."
        )
    return writer.stream.count
