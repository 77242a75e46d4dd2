"""Arrows between the events that the page holds: messages, launches and IPC."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ranktrace import schema
from ranktrace.analysis import ipc, matching, nccl
from ranktrace.analysis.rows import alike, joined, pick, take
from ranktrace.reporting.details import Held
from ranktrace.reporting.packing import Rising
from ranktrace.reporting.sources import is_of
from ranktrace.trace import Array

# The events that arrows leave, and those that they reach; -1 for one that is not held.
_Ends = Iterator[tuple[Array, Array]]
_ENVELOPE = ["rank", "comm", "peer", "tag", "seq"]


def _messages(held: Held) -> _Ends:
    sends = held.owned("mpi/sends", _ENVELOPE, ["call"])
    receives = held.owned("mpi/receives", _ENVELOPE, ["done"])
    yield (
        pick(sends["event_call"], matching.send_of_receive(sends, receives)),
        receives["event_done"],
    )

    columns = ["name", "comm", "seq", "comm_rank", "comm_peer"]
    parts = held.owned(nccl.OPERATIONS, columns, ["kernel"])
    parts.update(rank=parts["comm_rank"], peer=parts["comm_peer"], tag=np.zeros_like(parts["seq"]))
    sends, receives = (
        take(parts, held.trace.strings[parts["name"]] == n) for n in ("Send", "Recv")
    )
    send = matching.send_of_receive(sends, receives)
    yield pick(sends["event_kernel"], send), receives["event_kernel"]


def _launches(held: Held) -> _Ends:
    for table in schema.GPU_WORK:
        if len(work := np.flatnonzero(is_of(table, held.events["kind"]))):
            calls = held.trace.follow(table, ["call"], held.events["row"][work])["call"]
            yield held.event("cuda/calls", calls), work


def _shared(held: Held) -> _Ends:
    """From a handle's export to its opening, and from an event's record to another rank's wait."""
    for table, column, origin in (
        (ipc.LINKS, "export", "cuda/ipc"),
        ("cuda/waits", "record", "cuda/event_records"),
    ):
        rows = held.owned(table, ["rank", column], ["call"])
        if len(rows[column]):
            other = held.trace.follow(origin, ["rank", "call"], rows[column])
            calls = np.where(other["rank"] != rows["rank"], other["call"], -1)
            yield held.event("cuda/calls", calls), rows["event_call"]


def arrows(held: Held) -> dict[str, Any]:
    """The `kind` of each arrow, the event that it comes `from`, and the one that it goes `to`."""
    kinds = {"message": _messages, "launch": _launches, "ipc": _shared}
    rows = joined(
        [
            alike(kind=np.array(kind, object), source=source, to=to)
            for kind, find in kinds.items()
            for source, to in find(held)
        ]
    )
    rows = take(rows, (rows["source"] >= 0) & (rows["to"] >= 0))
    return {"kind": rows["kind"], "from": Rising(rows["source"]), "to": Rising(rows["to"])}
