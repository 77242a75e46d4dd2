"""An OTF2 archive, for Vampir and the other tools around Score-P. Each track is a location."""

from __future__ import annotations

from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

import ranktrace
from ranktrace import drafts
from ranktrace.analysis import recorded
from ranktrace.analysis.caveats import lacks
from ranktrace.errors import UsageError
from ranktrace.exporting import records
from ranktrace.exporting.arguments import Arguments
from ranktrace.exporting.counters import counters
from ranktrace.exporting.events import END_OF_TIME, Events, Stream
from ranktrace.exporting.otf2.archive import Archive
from ranktrace.exporting.otf2.child import GiveUp, apart
from ranktrace.exporting.otf2.communicators import Communicators
from ranktrace.exporting.otf2.definitions import Definitions
from ranktrace.exporting.otf2.operations import Operations
from ranktrace.exporting.request import Request
from ranktrace.exporting.tracks import Place
from ranktrace.trace import Array

_ANCHOR, _LOCAL_FILE = "traces.otf2", r"\d+\.(evt|def)"
# Each costs a call into the library, so these are just the ones that a time would mislead without.
_ATTRIBUTES = (
    "unfinished",
    "polls",
    "between",
    "bytes",
    "count",
    "nccl.bytes",
    "io.bytes_written",
    "io.bytes_read",
)


class _Writer:
    def __init__(self, request: Request, archive: Archive, scratch: Path) -> None:
        self.stream, self._archive = Stream(request), archive
        comms = Communicators(request.trace, request.ranks)
        self._arguments, self._definitions = Arguments(self.stream), Definitions(self.stream, comms)
        self._operations = Operations(self.stream, comms, archive, scratch)
        first, last = recorded.extent(request.trace, request.ranks, request.time)
        self._span = (max(first + self.stream.shift, 0), max(last + self.stream.shift, 0))

    def write(self) -> None:
        stream, archive = self.stream, self._archive
        archive.begin(f"ranktrace {ranktrace.__version__}", " ".join(lacks(stream.trace))[:4096])
        for piece in stream:
            for events in piece.events:
                self._add(events)
            archive.write(min(piece.until + stream.shift, END_OF_TIME))
            if piece.until == END_OF_TIME:
                self._finish(piece.ranks)
        self._definitions.write(archive.definitions(), archive.counts, self._span)
        archive.close()

    def _cover(self, start: Array, end: Array) -> None:
        self._span = (min(self._span[0], int(start.min())), max(self._span[1], int(end.max())))

    def _add(self, events: Events) -> None:
        start, end = (events.rows[name] + self.stream.shift for name in ("start", "end"))
        self._cover(start, end)
        first = 2 * events.position
        runs = events.rows["count"] > 1 if events.kind == "mpi" else np.zeros(len(events), bool)
        region = np.empty(len(events), np.int64)
        for kind, own in ((events.kind, ~runs), ("polls", runs)):
            region[own] = records.encoded(events.name[own], partial(self._definitions.region, kind))
        for name, values, own in self._arguments.of(events, _ATTRIBUTES):
            number = self._definitions.attributes[name]
            self._archive.add_attribute(number, start[own], first[own], values[own])
        self._archive.add("Enter", events.track, start, first, region)
        for starting in (True, False) if events.kind == "mpi" else ():
            self._operations.add(events, starting=starting)
        last = records.ending(start, end, events.position)
        self._archive.add("Leave", events.track, end, last, region)

    def _finish(self, ranks: Array) -> None:
        tracks = self.stream.tracks
        # Communicators name each rank by its first thread, even one without events.
        for rank in ranks.tolist():
            tracks.number(rank, Place.THREAD, 0)
        for track, unit, time, values in counters(self.stream, ranks):
            metric = self._definitions.metrics[tracks[track].name.partition(": ")[2], unit]
            shifted = time + self.stream.shift
            self._cover(shifted, shifted)
            self._archive.write_values(track, metric, shifted, values)
        self._archive.close_locations(len(tracks))


def _write_archive(request: Request, anchor: Path) -> int:
    largest = 10 * len(request.ranks) + 4 * max(map(len, request.trace.strings))

    def work(give_up: GiveUp) -> tuple[int, int, Counter[str]]:
        writer = _Writer(request, Archive(anchor, largest, give_up), anchor.parent)
        writer.write()
        return writer.stream.count, writer.stream.shift, request.left_out

    count, shift, request.left_out = apart(work)
    request.moved_by(shift)
    if len(request.ranks) < request.trace.length("ranks"):
        request.remarks.append("Communicators hold only the exported ranks, and number them anew.")
    return count


def write(request: Request) -> int:
    """Write NAME.otf2, NAME.def and NAME/, or else a folder with these. Give the events."""
    path, source = request.path, request.trace.path
    if path.suffix == ".otf2" and not path.is_dir():
        definitions = path.with_suffix(".def")
        if definitions.exists() and not path.exists():
            raise UsageError(f"{definitions} is not of an earlier export: choose another path")
        beside = [(path.with_suffix(""), _LOCAL_FILE), (definitions, None)]
        with drafts.several([*beside, (path, None)], source) as (*_, anchor):
            return _write_archive(request, anchor)
    with drafts.whole(path, source, rf"traces(\.otf2|\.def|/{_LOCAL_FILE})?") as folder:
        folder.mkdir()
        request.path = path / _ANCHOR
        return _write_archive(request, folder / _ANCHOR)
