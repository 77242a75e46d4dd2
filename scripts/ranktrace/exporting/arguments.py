"""What is known of an event besides its name and times, under the names of the trace's columns."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ranktrace import schema
from ranktrace.analysis import nccl
from ranktrace.analysis.folding import FoldedStacks, fold
from ranktrace.exporting.events import KINDS, Events, Stream
from ranktrace.exporting.records import encoded
from ranktrace.terminal import frame_label
from ranktrace.trace import Array, Columns

# For each kind of event: the prefix of a table's columns, the table, and its column for the event.
_ATTACHED = {
    "mpi": [
        ("send", "mpi/sends", "call"),
        ("receive", "mpi/receives", "call"),
        ("collective", "mpi/collectives", "call"),
        ("one_sided", "mpi/one_sided", "call"),
        ("sync", "mpi/window_syncs", "call"),
        ("io", "mpi/io", "call"),
    ],
    "cuda": [
        ("launch", "cuda/launches", "call"),
        ("copy", "cuda/copies", "call"),
        ("memset", "cuda/memsets", "call"),
        ("allocation", "cuda/allocations", "call"),
        ("free", "cuda/frees", "call"),
        ("record", "cuda/event_records", "call"),
        ("wait", "cuda/waits", "call"),
        ("ipc", "cuda/ipc", "call"),
    ],
    "kernel": [("nccl", nccl.OPERATIONS, "kernel")],
}
# An event's place says these.
_SHOWN_OTHERWISE = {"rank", "thread", "start", "end", "depth", "end_thread", "payload_type"}
_NUMBERED = ("mpi/comms", "nccl/comms", "mpi/windows", "gpu/devices")
_NOTHING_IF_ZERO = {
    *("abridged", "between", "captured", "category", "cluster_x", "cluster_y", "cluster_z"),
    *("device_buffer", "gpu_count", "graph", "node", "pitch", "replayed"),
}


class Argument(NamedTuple):
    """Integers, reals or objects that are text, one for each event; and which events have one."""

    name: str
    values: Array
    present: Array


class Arguments:
    """The arguments of a stream's events. Whole stacks suit only a format that says each once."""

    def __init__(self, stream: Stream, *, stacks: bool = False) -> None:
        self._stream, self._trace, self._whole_stacks = stream, stream.trace, stacks
        self._stream_ids = np.append(self._trace.columns("gpu/streams", ["id"])["id"], -1)
        self._files = np.array([""], object)
        if "mpi/files" in self._trace:
            self._files = np.append(self._trace["mpi/files"]["name"].to_numpy(object), self._files)

    def of(self, events: Events, only: Collection[str] | None = None) -> list[Argument]:
        """Those that any of the events has, of all or of `only` these."""
        rows = {name: values for name, values in events.rows.items() if name != "name"}
        found = [*_special(events.kind, rows, self._trace.strings)]
        rows = {name: values for name, values in rows.items() if only is None or name in only}
        found += self._of_columns(KINDS[events.kind][0], rows)
        for prefix, table, by in _ATTACHED.get(events.kind, ()):
            wanted = only is None or any(name.startswith(f"{prefix}.") for name in only)
            if wanted and (attached := self._stream.attached(events, table, by)):
                found += self._of_attached(prefix, table, attached, len(events))
        return [own for own in found if own.present.any() and (only is None or own.name in only)]

    def _of_attached(
        self, prefix: str, table: str, rows: Columns, count: int
    ) -> Iterator[Argument]:
        at, first, many = np.unique(rows["at"], return_index=True, return_counts=True)
        own = [*self._of_columns(table, {name: values[first] for name, values in rows.items()})]
        for name, values, present in (*own, Argument("rows", many, many > 1)):
            spread = Argument(
                f"{prefix}.{name}", np.zeros(count, values.dtype), np.zeros(count, bool)
            )
            spread.values[at], spread.present[at] = values, present
            yield spread
        further = len(rows["at"]) - len(at)
        self._stream.request.left_out["sets of arguments after an event's first"] += further

    def _of_columns(self, table: str, rows: Columns) -> Iterator[Argument]:
        for name, kind in self._trace.column_types(table).items():
            if name in _SHOWN_OTHERWISE or name not in rows:
                continue
            values, target = rows[name], schema.target(kind)
            if target in ("stacks", "gpu/streams", "mpi/files"):
                self._trace.require_rows(target, values)
            if target == "stacks":
                yield from self._of_stacks(values)
            elif target == "gpu/streams":
                yield Argument(name, self._stream_ids[values], values >= 0)
            elif target == "mpi/files" or kind == schema.TEXT:
                texts = (self._files if target else self._trace.strings)[values]
                plain = ("", *schema.SUCCESSES) if name == "result" else ("",)
                yield Argument(name, texts, ~encoded(texts, plain.__contains__).astype(bool))
            elif target is None or target in _NUMBERED:
                known = values == values if values.dtype.kind == "f" else values != -1
                yield Argument(
                    name, values, known & (values != 0) if name in _NOTHING_IF_ZERO else known
                )

    @cached_property
    def _stacks(self) -> tuple[FoldedStacks, list[str]]:
        stacks = fold(self._trace, all_frames=False)
        frames = (stacks.frames[name] for name in ("function", "file", "line"))
        return stacks, list(map(frame_label, *frames))

    def _of_stacks(self, leaves: Array) -> Iterator[Argument]:
        if not (leaves >= 0).any():
            return
        stacks, labels = self._stacks

        def callers(leaf: int) -> Iterator[str]:
            row = stacks.shown[leaf] if stacks.shown[leaf] >= 0 else leaf
            while row >= 0:
                yield labels[stacks.frame[row]]
                row = stacks.caller[row]

        yield Argument("call_site", encoded(leaves, lambda at: next(callers(at), "")), leaves >= 0)
        if self._whole_stacks:
            texts = encoded(leaves, lambda leaf: "\n".join(callers(leaf)))
            yield Argument("stack", texts, stacks.full[leaves])


def _special(kind: str, rows: Columns, strings: Array) -> Iterator[Argument]:
    """Take those columns out of `rows` that say little, or something else, as they are stored."""
    if "finished" in rows:
        unfinished = rows.pop("finished") == 0
        yield Argument("unfinished", unfinished.astype(np.int64), unfinished)
    if kind == "mpi":
        count = rows.pop("count")
        yield Argument("polls", count, count > 1)
    if "payload_type" in rows:
        typed, whole, real = (
            strings[rows["payload_type"]],
            rows.pop("payload"),
            rows.pop("payload_real"),
        )
        past_int64 = (typed == "uint64") & (whole < 0)
        integer = np.isin(typed, ("uint64", "int64", "uint32", "int32"))
        yield Argument("payload", whole, integer & ~past_int64)
        yield Argument("payload", encoded(whole * past_int64, lambda n: str(n % 2**64)), past_int64)
        yield Argument("payload", real, np.isin(typed, ("double", "float")))
