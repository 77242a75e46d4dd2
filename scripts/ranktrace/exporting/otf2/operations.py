"""The records of messages, collectives and one-sided operations, inside their MPI calls.

OTF2's readers pair sends with receives, and the parts of collectives, by counting. One that is
missing would shift all later pairs, so an operation is written with all its parts or not at all.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ranktrace.analysis.rows import take
from ranktrace.exporting import records
from ranktrace.exporting.events import Events, Stream
from ranktrace.exporting.flows import digest, message_ids
from ranktrace.exporting.otf2 import unmatched
from ranktrace.exporting.otf2.archive import NONE, Archive, otf2
from ranktrace.exporting.otf2.communicators import Communicators
from ranktrace.trace import Array, Columns

_SENDS, _RECEIVES, _COLLECTIVES, _ONE_SIDED = _TABLES = (
    *("mpi/sends", "mpi/receives", "mpi/collectives", "mpi/one_sided"),
)
_LEFT_OUT = {
    _SENDS: "sends whose receive is not known or not chosen",
    _RECEIVES: "receives whose send is not known or not chosen",
    _COLLECTIVES: "parts of collectives that are incomplete, persistent or of neighbours",
    _ONE_SIDED: "one-sided operations whose window or target is not known or not chosen",
}
_ROOT_SELF, _ROOT_IN_THIS_GROUP = NONE - 1, NONE - 2
_ROOTED = re.compile("BCAST|GATHERV?|SCATTERV?|REDUCE")


def collective_of(function: str) -> str:
    """OTF2's name for what an MPI function does, such as BCAST; empty if it has none."""
    name = re.sub("^MPI_I?|_C$", "", function.upper())
    return name if function.startswith("MPI_") and hasattr(otf2, f"COLLECTIVE_OP_{name}") else ""


class Operations:
    """Queues the operations of a stream's MPI calls in an archive."""

    def __init__(
        self, stream: Stream, comms: Communicators, archive: Archive, scratch: Path
    ) -> None:
        self._stream, self._comms, self._archive = stream, comms, archive
        self._trace, self._request = stream.trace, stream.request
        # By row of /strings, and then for a call that is not known.
        names = [*map(collective_of, self._trace.strings), ""]
        self._kind = np.array(
            [getattr(otf2, f"COLLECTIVE_OP_{n}").value if n else -1 for n in names]
        )
        self._rooted = np.array([_ROOTED.fullmatch(name) is not None for name in names])
        most = sum(map(self._trace.length, _TABLES[:3]))
        self._incomplete = unmatched.incomplete(self._parts(), most, scratch)

    def _parts(self) -> Iterator[tuple[Array, Array | int]]:
        for table in _TABLES[:3]:
            for block in self._trace.blocks(table, ranks=self._request.ranks):
                rows = self._possible(table, block)
                yield rows["id"], self._comms.size[rows["comm"]] if table == _COLLECTIVES else 2

    def _possible(self, table: str, rows: Columns) -> Columns:
        """Those that OTF2 can tell, with an `id` and whether they are `begun` and `ended` here."""
        self._trace.require_rows("mpi/comms", rows["comm"])
        begun, ended = (self._request.holds("mpi/calls", rows[by]) for by in ("call", "done"))
        rows = {**rows, "begun": begun, "ended": ended}
        known = (rows["seq"] >= 0) & (self._comms.place(rows["comm"], rows["rank"]) >= 0)
        if table == _COLLECTIVES:
            name = self._trace.follow("mpi/calls", ["name"], rows["call"])["name"]
            rows |= {"name": name, "id": digest(rows["comm"], rows["seq"])}
            return take(rows, known & begun & ended & (self._kind[name] >= 0))
        rows["place"] = self._comms.place(rows["comm"], rows["peer"])
        rows["id"] = message_ids(rows, sent=table == _SENDS)
        return take(rows, known & (rows["place"] >= 0) & (begun if table == _SENDS else ended))

    def _whole(self, calls: Events, table: str, by: str) -> Columns:
        if not (found := self._stream.attached(calls, table, by)):
            return {}
        if table == _ONE_SIDED:
            self._trace.require_rows("mpi/windows", found["window"])
            place = self._comms.place(self._comms.comm_of_window[found["window"]], found["target"])
            begun = self._request.holds("mpi/calls", found["call"])
            rows = take({**found, "place": place}, begun & (place >= 0))
        else:
            rows = self._possible(table, found)
            rows = take(rows, ~unmatched.among(rows["id"], self._incomplete))
        if by == "call":
            self._request.left_out[_LEFT_OUT[table]] += len(found["at"]) - len(rows["at"])
        rows["request"] = rows["row"] * len(_TABLES) + _TABLES.index(table)
        return rows

    def add(self, calls: Events, *, starting: bool) -> None:
        """What follows the calls' Enter records, or what comes before their Leave records."""
        start, end = calls.rows["start"], calls.rows["end"]
        time = (start if starting else end) + self._stream.shift
        order = 2 * calls.position if starting else records.ending(start, end, calls.position)
        makers = (self._of_sends, self._of_receives, self._of_collectives, self._of_one_sided)
        for table, make in zip(_TABLES, makers):
            if rows := self._whole(calls, table, "call" if starting else "done"):
                for event, own, fields in make(rows, starting):
                    at = rows["at"][own]
                    place = (calls.track[at], time[at], order[at])
                    self._archive.add(event, *place, *(field[own] for field in fields))

    def _envelope(self, rows: Columns) -> list[Array]:
        return [
            rows["place"],
            self._comms.number[rows["comm"]],
            rows["tag"],
            rows["bytes"].clip(min=0),
        ]

    def _of_sends(self, rows: Columns, starting: bool) -> Iterator[tuple[str, Array, list[Array]]]:
        blocking = rows["call"] == rows["done"]
        if starting:
            yield "MpiSend", blocking, self._envelope(rows)
            yield "MpiIsend", ~blocking, [*self._envelope(rows), rows["request"]]
        else:
            yield "MpiIsendComplete", ~blocking, [rows["request"]]

    def _of_receives(
        self, rows: Columns, starting: bool
    ) -> Iterator[tuple[str, Array, list[Array]]]:
        posted = (rows["call"] != rows["done"]) & rows["begun"]
        if starting:
            yield "MpiIrecvRequest", posted, [rows["request"]]
        else:
            yield "MpiRecv", ~posted, self._envelope(rows)
            yield "MpiIrecv", posted, [*self._envelope(rows), rows["request"]]

    def _of_collectives(
        self, rows: Columns, starting: bool
    ) -> Iterator[tuple[str, Array, list[Array]]]:
        blocking, comm = rows["call"] == rows["done"], rows["comm"]
        if starting:
            yield "MpiCollectiveBegin", blocking, []
            yield "NonBlockingCollectiveRequest", ~blocking, [rows["request"]]
            return
        place = self._comms.place(comm, rows["root"])
        across = (self._comms.far[comm] > 0) & self._rooted[rows["name"]]
        root = np.select(
            [across & (rows["root"] == rows["rank"]), across & (rows["root"] < 0), place >= 0],
            [_ROOT_SELF, _ROOT_IN_THIS_GROUP, place],
            NONE,
        )
        sizes = [rows[name].clip(min=0) for name in ("bytes_sent", "bytes_received")]
        fields = [self._kind[rows["name"]], self._comms.number[comm], root, *sizes]
        yield "MpiCollectiveEnd", blocking, fields
        yield "NonBlockingCollectiveComplete", ~blocking, [*fields, rows["request"]]

    def _of_one_sided(
        self, rows: Columns, starting: bool
    ) -> Iterator[tuple[str, Array, list[Array]]]:
        window, request = self._comms.window_number[rows["window"]], rows["request"]
        if not starting:
            yield "RmaOpCompleteNonBlocking", window >= 0, [window, request]
            return
        name = self._trace.follow("mpi/calls", ["name"], rows["call"], absent=0)["name"]
        name = records.encoded(
            self._trace.strings[name], lambda n: re.sub("^MPI_R?|_C$", "", n.upper())
        )
        sent, received = (rows[column].clip(min=0) for column in ("bytes_sent", "bytes_received"))
        yield "RmaPut", name == "PUT", [window, rows["place"], sent, request]
        yield "RmaGet", name == "GET", [window, rows["place"], received, request]
        kind = np.select(
            [name == "COMPARE_AND_SWAP", received > 0],
            [
                otf2.RMA_ATOMIC_TYPE_COMPARE_AND_SWAP.value,
                otf2.RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE.value,
            ],
            otf2.RMA_ATOMIC_TYPE_ACCUMULATE.value,
        )
        atomic = (name != "PUT") & (name != "GET")
        yield "RmaAtomic", atomic, [window, rows["place"], kind, sent, received, request]
