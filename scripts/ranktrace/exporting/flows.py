"""Arrows between events. Both ends work out the same id, so neither needs to find the other."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ranktrace.analysis import nccl
from ranktrace.analysis.ipc import LINKS
from ranktrace.analysis.matching import joinable
from ranktrace.exporting.events import GPU_WORK, Events, Stream
from ranktrace.trace import Array, Columns

_LAUNCH, _MESSAGE, _NCCL, _IPC = range(4)


class Ends(NamedTuple):
    """One end each of some arrows of a kind: launch, message, nccl or ipc."""

    kind: str
    leaving: bool
    # The places of their events, in order.
    at: Array
    id: Array


def digest(*columns: Array | int) -> Array:
    """64 bits for each row, mixed as in SplitMix64, so that different rows all but never agree."""
    state = np.zeros(1, np.uint64)
    for column in columns:
        state = state + np.atleast_1d(column).astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return state


def message_ids(rows: Columns, *, sent: bool) -> Array:
    """Equal for a send and its receive, if they are joinable."""
    sender, receiver = (rows["rank"], rows["peer"])[:: 1 if sent else -1]
    return digest(_MESSAGE, rows["comm"], sender, receiver, rows["tag"], rows["seq"])


class Flows:
    """Finds the arrows of a stream's events, and leaves out those to ranks that are not chosen."""

    def __init__(self, stream: Stream) -> None:
        self._stream, trace, request = stream, stream.trace, stream.request
        self._launches = trace.matching("Launch|Memcpy|Memset")
        self._exports = self._imports = np.zeros(0, np.int64)
        if LINKS in trace:
            links = trace.columns(LINKS, ["call", "export", "exporter"], ranks=request.ranks)
            exports = trace.follow("cuda/ipc", ["call"], links["export"])["call"]
            whole = np.isin(links["exporter"], request.ranks)
            whole &= request.holds("cuda/calls", exports) & request.holds(
                "cuda/calls", links["call"]
            )
            self._exports, self._imports = exports[whole], links["call"][whole]

    def of(self, events: Events) -> list[Ends]:
        """All ends at these events."""
        if events.kind == "mpi":
            found = self._of_messages(events)
        elif events.kind == "cuda":
            found = self._of_calls(events.rows)
        else:
            found = self._of_work(events) if events.kind in GPU_WORK else iter(())
        return [ends for ends in found if len(ends.at)]

    def _of_messages(self, calls: Events) -> Iterator[Ends]:
        for table, by, sent in (("mpi/sends", "call", True), ("mpi/receives", "done", False)):
            if rows := self._stream.attached(calls, table, by):
                request, known = self._stream.request, joinable(rows)
                if sent:
                    request.left_out["arrows of messages whose receive is not known"] += int(
                        (~known).sum()
                    )
                own = known & np.isin(rows["peer"], request.ranks)
                yield Ends("message", sent, rows["at"][own], message_ids(rows, sent=sent)[own])

    def _of_calls(self, calls: Columns) -> Iterator[Ends]:
        rows, at = calls["row"], np.flatnonzero(self._launches[calls["name"]])
        yield Ends("launch", True, at, digest(_LAUNCH, rows[at]))
        for own, leaving in ((self._exports, True), (self._imports, False)):
            links = np.flatnonzero(np.isin(own, rows))
            links = links[np.argsort(own[links], kind="stable")]
            yield Ends("ipc", leaving, rows.searchsorted(own[links]), digest(_IPC, links))

    def _of_work(self, work: Events) -> Iterator[Ends]:
        stream, calls = self._stream, work.rows["call"]
        at = np.flatnonzero(stream.request.holds("cuda/calls", calls))
        yield Ends("launch", False, at, digest(_LAUNCH, calls[at]))
        if work.kind == "kernel" and (rows := stream.attached(work, nccl.OPERATIONS, "kernel")):
            sender, receiver = nccl.ends(rows, stream.trace.strings)
            ids = digest(_NCCL, rows["comm"], sender, receiver, rows["seq"])
            known = (sender >= 0) & (rows["seq"] >= 0) & (sender != receiver)
            known &= np.isin(rows["peer"], stream.request.ranks)
            for leaving in (True, False):
                own = known & ((sender == rows["comm_rank"]) == leaving)
                yield Ends("nccl", leaving, rows["at"][own], ids[own])
