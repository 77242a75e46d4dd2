"""The timeline's blocks: its tracks, the events that it holds one by one, and its summaries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ranktrace.analysis import pieces
from ranktrace.analysis.rows import take
from ranktrace.reporting import tracks
from ranktrace.reporting.arrows import arrows
from ranktrace.reporting.details import Held, add_details
from ranktrace.reporting.excerpts import Excerpts
from ranktrace.reporting.limits import Limits
from ranktrace.reporting.packing import Block, Rising, Text, fitted
from ranktrace.reporting.sources import Home, Kind, Sources
from ranktrace.reporting.summaries import Summary, spans_of
from ranktrace.selection import Window, nanoseconds
from ranktrace.trace import Array, Columns, Trace

# A summary has at most this part of the spans of the next finer one, until it has so few.
_COARSER, _FEW_SPANS = 5, 50_000
# The ends of merged spans are rounded to this part of the resolution, which halves their size.
_ROUNDING = 8


def _lane_names(trace: Trace, parts: Columns) -> dict[str, Any]:
    """The name of each track's thread or stream, and a stream's id and GPU."""
    streams = np.where(parts["home"] == Home.STREAM, parts["place"], -1)
    known = trace.follow("gpu/streams", ["name", "id", "device"], streams)
    names = known["name"].clip(min=0)
    if "threads" in trace:
        threads = trace.columns("threads", ["rank", "thread", "name"], ranks=parts["rank"])
        name_of = dict(zip(zip(threads["rank"], threads["thread"]), threads["name"]))
        own = np.flatnonzero(parts["home"] == Home.THREAD)
        names[own] = [name_of.get(key, 0) for key in zip(parts["rank"][own], parts["place"][own])]
    used, places = np.unique(names, return_inverse=True)
    short = np.array([name[:40] for name in trace.strings[used]], object)
    return {**known, "name": Text(places, short)}


class Timeline:
    """Reads the events of some ranks and a time once, in bounded memory."""

    def __init__(
        self,
        sources: Sources,
        ranks: Array,
        time: Window | None,
        moments: Sequence[int],
        limits: Limits,
    ) -> None:
        """`moments` are where full detail matters most."""
        self._sources, self._limits = sources, limits
        self._admitted = tracks.Admitted(limits.tracks // max(len(ranks), 1))
        self._summary = Summary(limits.spans)
        self._excerpts = Excerpts(moments, limits.events, limits.excerpted_events)
        self._kinds: set[int] = set()
        begin = (time or (None, None))[0]
        for some, window in pieces.slices(sources.trace, sources.tables, ranks, time):
            events = tracks.placed(sources.events(some, window))
            # Events that reach into a later slice of the time take up their depth there too.
            if window[0] != begin:
                events = take(events, events["start"] >= nanoseconds(window)[0])
            events = self._admitted.keep(events)
            events = take(events, np.argsort(events["track"], kind="stable"))
            self._kinds.update(np.flatnonzero(np.bincount(events["kind"])).tolist())
            self._summary.add(events)
            self._excerpts.add(events)

    def blocks(self, extent: tuple[int, int], room: int) -> dict[str, bytes]:
        """The blocks "timeline", "events" and "summary-N", in so many bytes."""
        parts = tracks.parts_of(self._admitted.keys)
        timeline = Block(
            kinds=[kind.name.lower() for kind in Kind],
            kindsUsed=[Kind(kind).name.lower() for kind in self._kinds],
            mostEvents=self._limits.events,
            homes=[home.name.lower() for home in Home],
            eventsLeftOut=self._admitted.events_left_out,
        ).add("tracks", {**parts, **_lane_names(self._sources.trace, parts)})
        # What `about` gains below takes a few bytes more.
        room -= len(timeline.packed()) + 2000

        blocks, resolutions = {"events": self._events(self._limits.events).packed()}, []
        if self._excerpts.reach is not None or len(blocks["events"]) > room:
            if len(blocks["events"]) > room // 4:
                held = len(self._excerpts.events(self._limits.events)["start"])
                most = min(held - 1, self._limits.excerpted_events)
                blocks["events"] = fitted(self._events, max(most, 0), room // 4)
            for resolution, packed in self._summaries(room - len(blocks["events"])).items():
                blocks[f"summary-{resolution}"] = packed
                resolutions.append(resolution)
        timeline.about.update(resolutions=resolutions, windows=self._excerpts.windows(*extent))
        return {"timeline": timeline.packed(), **blocks}

    def _layer(self, spans: Columns, resolution: int) -> Block:
        step = np.where(spans["count"] > 1, max(resolution // _ROUNDING, 1), 1)
        start, end = spans["start"] // step * step, -(-spans["end"] // step) * step
        share = np.where(end > start, spans["busy"] / (end - start).clip(min=1), 1)
        columns = {
            "track": Rising(self._admitted.keys.searchsorted(spans["track"])),
            "start": Rising(start),
            "length": end - start,
            "name": Text(spans["name"], self._sources.texts),
            "kind": spans["kind"],
            "count": spans["count"],
            "percent": np.rint(100 * share).clip(0, 100).astype(np.int8),
        }
        return Block().add("spans", columns)

    def _events(self, most: int) -> Block:
        events = self._excerpts.events(most)
        block, held = self._layer(spans_of(events), 0), Held(self._sources, events)
        add_details(block, self._sources, held)
        return block.add("arrows", arrows(held))

    def _summaries(self, room: int) -> dict[int, bytes]:
        """By resolution, the finest first. Each leaves a third of the room to those after it."""
        found: dict[int, bytes] = {}
        most, count = self._limits.spans, -1
        while True:
            spans, before = self._summary.spans(most), count
            count, resolution = len(spans["start"]), self._summary.resolution
            if count == before:
                return found or {resolution: self._layer(spans, resolution).packed()}
            packed = self._layer(spans, resolution).packed()
            if len(packed) > room * 2 // 3:
                most = min(count - 1, count * (room * 2 // 3) // len(packed))
                continue
            found[resolution], room = packed, room - len(packed)
            if count <= _FEW_SPANS:
                return found
            most = count // _COARSER
