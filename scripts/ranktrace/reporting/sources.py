"""What the timeline shows: the trace's events, the waits, the critical path, and the gaps."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from ranktrace.analysis import folding, gaps, nccl, recorded
from ranktrace.analysis.causes.host import Doing
from ranktrace.analysis.causes.kinds import Wait
from ranktrace.analysis.causes.model import Model, words
from ranktrace.analysis.matching import numbered
from ranktrace.analysis.rows import alike, joined, take
from ranktrace.reporting.packing import Text
from ranktrace.selection import Window
from ranktrace.trace import Array, Columns, overlaps


class Kind(IntEnum):
    """What an event is. A thread's lanes stand in this order."""

    CRITICAL_PATH = 0
    UNRECORDED = 1
    RANGE = 2
    MARK = 3
    MPI = 4
    CUDA = 5
    WAIT = 6
    SAMPLE = 7
    KERNEL = 8
    NCCL = 9
    COPY = 10
    MEMSET = 11
    MIGRATION = 12
    OVERHEAD = 13


class Home(IntEnum):
    """What a lane belongs to. A rank's lanes stand in this order."""

    RANK = 0
    THREAD = 1
    STREAM = 2
    GPU = 3


# For each table its kind, its home, and the column that names an event.
TABLES = {
    "ranges": (Kind.RANGE, Home.THREAD, "name"),
    "marks": (Kind.MARK, Home.THREAD, "name"),
    "mpi/calls": (Kind.MPI, Home.THREAD, "name"),
    "cuda/calls": (Kind.CUDA, Home.THREAD, "name"),
    "cpu/samples": (Kind.SAMPLE, Home.THREAD, "state"),
    "gpu/kernels": (Kind.KERNEL, Home.STREAM, "name"),
    "gpu/copies": (Kind.COPY, Home.STREAM, "kind"),
    "gpu/memsets": (Kind.MEMSET, Home.STREAM, ""),
    "gpu/unified_memory": (Kind.MIGRATION, Home.GPU, "kind"),
    "gpu/overhead": (Kind.OVERHEAD, Home.GPU, "kind"),
}
_PLACES = {Home.THREAD: "thread", Home.STREAM: "stream"}
_COLUMNS = ("kind", "rank", "home", "place", "start", "end", "name", "between", "row")


def is_of(table: str, kinds: Array) -> Array:
    """Whether events of these kinds are rows of the table."""
    return np.asarray(np.where(kinds == Kind.NCCL, Kind.KERNEL, kinds) == TABLES[table][0])


class Sources:
    """Events have a kind, rank, home, place, start, end, name, between and row.

    `place` is the thread, the row of the stream, or -1. `name` is a place in `texts`, and `row`
    one in the kind's table, or in its `derived` rows.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.trace = model, model.job.trace
        self.tables = [table for table in TABLES if table in self.trace]
        self.stacks = folding.fold(self.trace, all_frames=False)
        self._is_nccl = self.trace.matching(nccl.KERNELS)
        self._is_running = self.trace.matching("^(un)?sampled$")
        self._memset = model.job.text("memset")
        self._functions = self._sampled_functions()
        self.derived = {
            Kind.CRITICAL_PATH: alike(**model.path, home=Home.RANK, place=-1),
            Kind.WAIT: self._waits(),
            Kind.UNRECORDED: self._unrecorded(),
        }
        for kind, rows in self.derived.items():
            self.derived[kind] = take(rows, np.argsort(rows["rank"], kind="stable"))
        self.texts = np.array(model.job.texts, object)

    def events(self, ranks: Array, time: Window | None) -> Columns:
        """The events of these ranks that overlap the time."""
        parts = [*self._stored(ranks, time), *self._worked_out(ranks, time)]
        return joined([alike(**{name: part.get(name, 0) for name in _COLUMNS}) for part in parts])

    def details(self, kind: Kind, rows: Array) -> dict[str, Any]:
        """What there is to say of derived events, beyond their names and times."""
        own = take(self.derived[kind], rows)
        if kind == Kind.WAIT:
            return {"kind": words(Wait, own["state"]), "cause": own["cause"], "stack": own["stack"]}
        if kind == Kind.CRITICAL_PATH:
            said = {"kind": words(Doing, own["doing"]), "range": Text(own["range"], self.texts)}
            return {**said, "stack": own["stack"]}
        return {}

    def _numbers(self, texts: Any) -> Array:
        return np.array([self.model.job.text(text) for text in texts], np.int64)

    def _sampled_functions(self) -> Array:
        """For each stack the name of its innermost frame that is shown; 0 for no stack."""
        if "cpu/samples" not in self.trace or not self.trace.length("cpu/samples"):
            return np.zeros(1, np.int64)
        stacks = self.stacks
        frame = np.where(stacks.shown >= 0, stacks.frame[stacks.shown], stacks.frame)
        return np.append(self._numbers(stacks.frames["function"]), 0)[frame]

    def _stored(self, ranks: Array, time: Window | None) -> Iterator[dict[str, Any]]:
        for table in self.tables:
            kind, home, name = TABLES[table]
            more = {Kind.MPI: "between", Kind.SAMPLE: "stack"}.get(kind)
            names = [n for n in ("rank", "start", "end", name, _PLACES.get(home), more) if n]
            rows: dict[str, Any] = self.trace.columns(table, names, ranks=ranks, time=time)
            rows.update(name=rows.get(name, self._memset), kind=kind, home=home)
            rows["place"] = rows[_PLACES[home]] if home in _PLACES else -1
            if kind == Kind.KERNEL:
                rows["kind"] = np.where(self._is_nccl[rows["name"]], Kind.NCCL, kind)
            if kind == Kind.SAMPLE:
                self.trace.require_rows("stacks", rows["stack"])
                function = self._functions[rows["stack"]]
                # A thread that is off its CPU leaves its lane empty.
                running = self._is_running[rows["name"]] & (rows["end"] > rows["start"])
                rows["name"] = np.where(function > 0, function, rows["name"])
                rows = take(alike(**rows), running)
            yield rows

    def _worked_out(self, ranks: Array, time: Window | None) -> Iterator[dict[str, Any]]:
        for kind, rows in self.derived.items():
            own = slice(*rows["rank"].searchsorted(np.array([ranks[0], ranks[-1] + 1], np.int32)))
            wanted = overlaps(rows["start"][own], rows["end"][own], time)
            found = own.start + np.flatnonzero(wanted & np.isin(rows["rank"][own], ranks))
            yield {**take(rows, found), "kind": kind, "row": found}

    def _waits(self) -> Columns:
        waits, job = self.model.waits, self.model.job
        pair, count = numbered(waits["name"], waits["cause"])
        one = np.zeros(count, np.int64)
        one[pair] = np.arange(len(pair))
        names = self._numbers(
            f"waits {f'for rank {cause} ' * int(cause >= 0)}in {job.texts[call]}"
            for call, cause in zip(waits["name"][one], waits["cause"][one])
        )
        on_host = waits["lane"] >= 0
        return {
            **{name: waits[name] for name in ("rank", "start", "end", "cause", "stack")},
            "home": np.where(on_host, Home.THREAD, Home.GPU).astype(np.int8),
            "place": np.where(on_host, waits["lane"] - job.first_lane[waits["rank"]], -1),
            "state": waits["kind"],
            "name": names[pair],
            "between": waits["end"] - waits["start"] - waits["ns"],
        }

    def _unrecorded(self) -> Columns:
        """Losses, pauses, and the time after a rank that did not finish was last heard of."""
        trace, ranks = self.trace, self.model.job.ranks
        losses, pauses = trace["losses"], gaps.pauses(trace)
        present = np.isin(np.arange(len(ranks["complete"])), recorded.present_ranks(trace))
        last = ranks["recorded_until"].max(initial=0)
        dead = np.flatnonzero(present & (ranks["complete"] == 0) & (ranks["recorded_until"] < last))
        ends = pd.DataFrame({"rank": dead, "start": ranks["recorded_until"][dead], "end": last})
        names = [
            *(f"lost rows of {what}: {why}" for what, why in zip(losses["what"], losses["cause"])),
            *(f"not recorded: {', '.join(parts)}" for parts in pauses["parts"]),
            *["no record from here on: the rank did not finish"] * len(dead),
        ]
        columns = {
            name: np.concatenate([rows[name].to_numpy(np.int64) for rows in (losses, pauses, ends)])
            for name in ("rank", "start", "end")
        }
        return alike(**columns, name=self._numbers(names), home=Home.RANK, place=-1)
