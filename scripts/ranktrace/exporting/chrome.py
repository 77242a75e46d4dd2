"""Chrome's trace JSON, with the categories and arguments that HTA expects of torch.profiler."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ranktrace import drafts
from ranktrace.analysis.caveats import lacks
from ranktrace.errors import UsageError
from ranktrace.exporting import records
from ranktrace.exporting.arguments import Argument, Arguments
from ranktrace.exporting.counters import counters
from ranktrace.exporting.events import END_OF_TIME, GPU_WORK, Events, Stream
from ranktrace.exporting.flows import Flows
from ranktrace.exporting.records import Part
from ranktrace.exporting.request import Request
from ranktrace.trace import Array, Trace

_CATEGORIES = {
    "range": "user_annotation",
    "mpi": "cpu_op",
    "copy": "gpu_memcpy",
    "memset": "gpu_memset",
}
_SIDES = {"host": "H", "device": "D", "array": "A", "peer": "P"}
_RENAMED = {"registers": "registers per thread"}
_FOOT = b"\n]}\n"


def _json(value: object) -> bytes:
    """JSON has no word for a real that is not finite, so that becomes text."""
    finite = not isinstance(value, float) or math.isfinite(value)
    return json.dumps(value if finite else str(value)).encode()


def _microseconds(key: bytes, ns: Array) -> list[Part]:
    """Exact, as a double would not be."""
    return [key, records.formatted(b"%d.%03d", *np.divmod(ns, 1000))]


def _member(argument: Argument) -> Part:
    key = b",%s:" % _json(_RENAMED.get(argument.name, argument.name))
    return records.part(argument.values, lambda value: key + _json(value), argument.present)


def _copy_names(trace: Trace, events: Events) -> Array:
    """For example "Memcpy DtoH (Device -> Pinned)", by whose beginning HTA knows a copy."""

    def direction(kind: int) -> str:
        sides = [_SIDES.get(side) for side in trace.strings[kind].split("_to_")]
        return f"Memcpy {'to'.join(filter(None, sides)) if all(sides) else trace.strings[kind]}"

    names = records.encoded(events.rows["kind"], direction)
    if "source_memory" not in events.rows:
        return names
    source, destination = (
        records.encoded(events.rows[f"{side}_memory"], lambda text: trace.strings[text].title())
        for side in ("source", "destination")
    )
    return np.asarray(names + " (" + source + " -> " + destination + ")")


def _stream_numbers(trace: Trace) -> Array:
    """CUPTI's id of each stream if it is positive and the only one in its rank, as HTA needs."""
    streams = trace.table("gpu/streams", ["rank", "id"])
    fits = (streams["id"] > 0) & ~streams.duplicated(keep=False)
    spare = streams["id"].to_numpy().max(initial=0) + 1 + np.arange(len(streams) + 1)
    return np.append(np.where(fits, streams["id"], spare[:-1]), spare[-1])


class _Writer:
    """Gives each rank's records to `emit`. All begin with a comma, as the head has an event."""

    def __init__(self, request: Request, emit: Callable[[int, bytes], object], whole: bool) -> None:
        self._request, self._emit, self._whole = request, emit, whole
        self.stream = Stream(request)
        self._arguments, self._flows = Arguments(self.stream), Flows(self.stream)
        self._streams, self._described = _stream_numbers(request.trace), 0
        self._caveats = lacks(request.trace)
        self.steps: Counter[int] = Counter()

    def head(self, rank: int) -> bytes:
        """HTA looks for the rank in the first line that has one."""
        trace = self._request.trace
        about = {
            "schemaVersion": 1,
            "distributedInfo": {"rank": rank, "world_size": trace.length("ranks")},
            "displayTimeUnit": "ns",
            "baseTimeNanoseconds": int(trace.file.attrs.get("epoch_unix_ns", 0))
            - self.stream.shift,
            "caveats": self._caveats,
        }
        first = self._about("process_sort_index", rank, 0, sort_index=rank)
        return json.dumps(about).encode()[:-1] + b', "traceEvents": [' + first[1:]

    def write(self) -> None:
        for piece in self.stream:
            tracks = self.stream.tracks
            for number, track in enumerate(tracks[self._described :], self._described + 1):
                name = self._about("thread_name", track.rank, number, name=track.name)
                order = self._about("thread_sort_index", track.rank, number, sort_index=track.order)
                self._emit(track.rank, name + order)
            for events in piece.events:
                self._write(events.rows["rank"], self._records(events))
                self._write_flows(events)
            if piece.until == END_OF_TIME:
                self._finish(piece.ranks)
            self._described = len(tracks)

    def _finish(self, ranks: Array) -> None:
        tracks = self.stream.tracks
        for rank in ranks.tolist():
            name = self._about("process_name", rank, 0, name=tracks.title(rank))
            self._emit(rank, name + self._about("process_sort_index", rank, 0, sort_index=rank))
        for values in counters(self.stream, ranks):
            track = tracks[values.track]
            name = _json(f"{track.name} ({values.unit})" if values.unit else track.name)
            lead = b',\n{"ph":"C","name":%s,"pid":%d,"tid":0,"ts":' % (name, track.rank + 1)
            value = records.formatted(b',"args":{"value":%r}}', values.value)
            time = _microseconds(lead, values.time + self.stream.shift)
            parts = records.together(len(value), *time, value)
            self._emit(track.rank, b"".join(parts))

    @staticmethod
    def _about(what: str, rank: int, tid: int, **arguments: Any) -> bytes:
        record = {"ph": "M", "name": what, "pid": rank + 1, "tid": tid, "ts": 0, "args": arguments}
        return b",\n" + json.dumps(record, separators=(",", ":")).encode()

    def _write(self, ranks: Array, parts: list[Part]) -> None:
        whole = records.together(len(ranks), *parts)
        edges = np.flatnonzero(np.diff(ranks, prepend=-1, append=-1)).tolist()
        for first, last in zip(edges, edges[1:]):
            self._emit(int(ranks[first]), b"".join(whole[first:last]))

    def _place(self, ranks: Array, tracks: Array, time: Array) -> list[Part]:
        # HTA takes a pid or tid of 0 for a GPU's.
        return [
            records.part(ranks + 1, b',"pid":%d'.__mod__),
            records.part(tracks + 1, b',"tid":%d'.__mod__),
            *_microseconds(b',"ts":', time + self.stream.shift),
        ]

    def _names(self, events: Events) -> Array:
        if events.kind == "copy":
            return _copy_names(self._request.trace, events)
        if events.kind == "memset":
            return np.full(len(events), "Memset (Device)", object)
        names = events.name.copy()
        for at in (
            np.flatnonzero(names == self._request.iteration) if events.kind == "range" else ()
        ):
            rank = int(events.rows["rank"][at])
            names[at] = f"ProfilerStep#{self.steps[rank]}"
            self.steps[rank] += 1
        return names

    def _records(self, events: Events) -> list[Part]:
        rows, kind = events.rows, events.kind

        def named(name: str) -> bytes:
            category = _CATEGORIES.get(kind, kind)
            if kind == "cuda":
                category = "cuda_runtime" if name.startswith("cuda") else "cuda_driver"
            return b',"cat":"%s","name":%s' % (category.encode(), _json(name))

        lasting = [] if kind == "mark" else _microseconds(b',"dur":', rows["end"] - rows["start"])
        return [
            b',\n{"ph":"i","s":"t"' if kind == "mark" else b',\n{"ph":"X"',
            records.part(self._names(events), named),
            *self._place(rows["rank"], events.track, rows["start"]),
            *lasting,
            b',"args":{"event":"%s"' % kind.encode(),
            *self._members(events),
            b"}}",
        ]

    def _members(self, events: Events) -> Iterator[Part]:
        rows, every = events.rows, np.ones(len(events), bool)
        own = [argument for argument in self._arguments.of(events) if argument.name != "stream"]
        yield from map(_member, own)
        if events.kind == "cuda" or events.kind in GPU_WORK:
            call = rows["row" if events.kind == "cuda" else "call"]
            yield records.formatted(b',"correlation":%d', call + 1)
        if events.kind in GPU_WORK:
            yield _member(Argument("stream", self._streams[rows["stream"]], every))
        if events.kind in ("copy", "memset"):
            rate = rows["bytes"].clip(min=0) / (rows["end"] - rows["start"]).clip(min=1)
            yield records.formatted(b',"memory bandwidth (GB/s)":%.6g', rate)

    def _write_flows(self, events: Events) -> None:
        ranks, start, end = (events.rows[name] for name in ("rank", "start", "end"))
        for kind, leaving, at, ids in self._flows.of(events):
            if kind == "launch" or self._whole:
                # An end belongs to the event that is running at its time.
                late = not leaving and kind != "launch"
                time = np.maximum(start[at], end[at] - 1) if late else start[at]
                word = b"ac2g" if kind == "launch" else kind.encode()
                phase = b'"s"' if leaving else b'"f","bp":"e"'
                lead = b',\n{"ph":%s,"cat":"%s","name":"%s"' % (phase, word, word)
                place = self._place(ranks[at], events.track[at], time)
                self._write(ranks[at], [lead, *place, records.formatted(b',"id":"0x%x"}', ids)])


def _as_file(request: Request) -> _Writer:
    with request.file() as file:
        writer = _Writer(request, lambda _, data: file.write(data), whole=True)
        file.write(writer.head(int(request.ranks[0])))
        writer.write()
        file.write(_FOOT)
    if len(request.ranks) > 1:
        request.remarks.append("HTA needs a file for each rank: for it, give -o a folder's name.")
    return writer


def _as_folder(request: Request) -> _Writer:
    with drafts.whole(request.path, request.trace.path, r"rank-\d+\.json") as folder:

        def append(rank: int, data: bytes) -> None:
            with (folder / f"rank-{rank}.json").open("ab") as file:
                file.write(data)

        folder.mkdir()
        writer = _Writer(request, append, whole=False)
        for rank in request.ranks.tolist():
            append(rank, writer.head(rank))
        writer.write()
        for rank in request.ranks.tolist():
            append(rank, _FOOT)
    request.remarks.append("Set HTA_DISABLE_NS_ROUNDING=1, or HTA mangles events below 1 us.")
    if len(request.ranks) > 1:
        request.remarks.append("Arrows between ranks need one file: for them, end -o with .json.")
    return writer


def write(request: Request) -> int:
    """Write one file if the path ends with .json, else one for each rank. Give the events."""
    if request.iteration is not None:
        trace = request.trace
        blocks = trace.blocks("ranges", ["name"], ranks=request.ranks, time=request.time)
        if not any(request.iteration in trace.strings[block["name"]] for block in blocks):
            raise UsageError(f"{trace.path}: no chosen range is called {request.iteration!r}")
    stream = (_as_file if request.ends_with(".json") else _as_folder)(request).stream
    request.moved_by(stream.shift)
    return stream.count
