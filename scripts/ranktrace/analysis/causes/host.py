"""What the threads of a job were doing at any time."""

from __future__ import annotations

from enum import IntEnum
from functools import cached_property

import numpy as np

from ranktrace.analysis.causes.job import Job
from ranktrace.analysis.causes.lanes import KeyedSpans, Moments
from ranktrace.analysis.matching import numbered
from ranktrace.analysis.rows import alike, greatest, joined, pick, take
from ranktrace.trace import Array, Columns


class Doing(IntEnum):
    """What time went into. The names, in lower case, are what users see."""

    HOST = 0
    MPI = 1
    CUDA = 2
    KERNEL = 3
    COPY = 4
    MEMSET = 5
    QUEUED = 6
    STREAM = 7
    UNRECORDED = 8


class Host:
    """A call counts with all that is nested in it, and a run of polls for its time in MPI."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def _keys(self, rows: Columns, lane: str = "lane") -> tuple[Array, Array]:
        key = self.job.scale.key
        return key(rows[lane], rows["start"]), key(rows[lane], rows["end"])

    @cached_property
    def _calls(self) -> KeyedSpans:
        (start, end), (cuda_start, cuda_end) = self._keys(self.job.mpi), self._keys(self.job.cuda)
        start += self.job.mpi["between"]
        return KeyedSpans(np.append(start, cuda_start), np.append(end, cuda_end))

    @cached_property
    def _communication(self) -> KeyedSpans:
        calls = self.job.mpi
        pair, count = numbered(calls["rank"], calls["name"])
        own, every = np.bincount(pair, minlength=count)[pair], np.bincount(calls["name"])
        usual = own * (len(self.job.recorded) - 1) <= 4 * (every[calls["name"]] - own)
        usual &= ~self.job.matches(calls["name"], "MPI_File_.*")
        start, end = self._keys(calls)
        return KeyedSpans((start + calls["between"])[usual], end[usual])

    def communicating(self, pieces: Columns) -> Array:
        """Each piece's time in MPI, but for I/O and for functions that are its rank's own task.

        Those are the ones that it calls four times as often as the other ranks.
        """
        return self._communication.cover(*self._keys(pieces))

    @cached_property
    def _ranges(self) -> KeyedSpans:
        return KeyedSpans.innermost(*self._keys(self.job.ranges))

    @cached_property
    def range_names(self) -> Array:
        """A range of a named domain is called "domain:name"."""
        job, names, domains = self.job, self.job.ranges["name"], self.job.ranges["domain"]
        pair, count = numbered(domains, names)
        rows = greatest(pair, np.zeros_like(pair), count)
        texts = [
            job.text(f"{job.texts[domain]}:{job.texts[name]}") if domain else name
            for domain, name in zip(domains[rows], names[rows])
        ]
        return np.array(texts, np.int32)[pair]

    @cached_property
    def range_work(self) -> Array:
        """Each range's time without that of `communicating`."""
        ranges = self.job.ranges
        return np.asarray(ranges["end"] - ranges["start"] - self.communicating(ranges))

    def unrecorded(self, parts: str, tables: str) -> KeyedSpans:
        """The times, by rank, in which none of the parts was on, or the tables lost rows."""
        job, ranks = self.job, np.arange(self.job.size)
        windows = job.read("windows", "rank start end part")
        windows = take(windows, job.matches(windows["part"], parts))
        whole = alike(rank=ranks, start=job.ranks["recorded_from"], end=job.ranks["recorded_until"])
        on = joined([take(whole, ~np.isin(ranks, windows["rank"])), windows])
        run = alike(rank=ranks, start=job.run[0], end=job.run[1])
        off = self.split(run, KeyedSpans(*self._keys(on, "rank")), "window", lane="rank")
        losses = job.read("losses", "rank start end what")
        losses = take(losses, job.matches(losses.pop("what"), tables))
        return KeyedSpans(*self._keys(joined([losses, take(off, off["window"] < 0)]), "rank"))

    def range_at(self, lane: Array, time: Array) -> Array:
        """The name of the innermost range; 0, which is the empty text, outside all."""
        return pick(self.range_names, self._ranges.at(self.job.scale.key(lane, time)), 0)

    def split(self, pieces: Columns, spans: KeyedSpans, column: str, lane: str = "lane") -> Columns:
        """As `KeyedSpans.split`, for pieces that have a lane and times."""
        start, end = self._keys(pieces, lane)
        parts = spans.split({**pieces, "start": start, "end": end}, column)
        base = self.job.scale.key(parts[lane], np.asarray(0))
        return {**parts, "start": parts["start"] - base, "end": parts["end"] - base}

    def in_calls(self, pieces: Columns) -> Columns:
        """The pieces, cut by `call`: a row of the MPI calls followed by the CUDA calls, or -1."""
        return self.split(pieces, self._calls, "call")

    def explain(self, pieces: Columns) -> Columns:
        """What `in_calls` gave, cut further, with `rank`, `doing`, `name`, `stack` and `range`."""
        job, calls = self.job, len(self.job.mpi["name"])
        pieces = self.split(
            {**pieces, "rank": job.lane_rank[pieces["lane"]]}, self._ranges, "range"
        )
        pieces["range"] = pick(self.range_names, pieces["range"], 0)
        call = pieces.pop("call")

        parts = []
        for doing, rows, first in ((Doing.MPI, job.mpi, 0), (Doing.CUDA, job.cuda, calls)):
            inside = np.flatnonzero((call >= first) & (call < first + len(rows["name"])))
            called = {name: rows[name][call[inside] - first] for name in ("name", "stack")}
            doings = np.full(len(inside), doing, np.int8)
            parts.append({**take(pieces, inside), **called, "doing": doings})

        own = self.split(take(pieces, call < 0), KeyedSpans(*self._keys(job.samples)), "sample")
        own = self.split(own, self.unrecorded("mpi|cuda", "mpi/calls"), "pause", lane="rank")
        paused = own["pause"] >= 0
        name = np.where(own["range"] > 0, own["range"], job.text("host"))
        own["name"] = np.where(paused, job.text("not recorded"), name)
        own["doing"] = np.where(paused, Doing.UNRECORDED, Doing.HOST).astype(np.int8)
        own["stack"] = pick(job.samples["stack"], own["sample"])
        return joined([*parts, own])

    def handovers(self) -> Columns:
        """Where a thread is taken to have waited for another of its rank: lane, time, to_lane.

        No trace shows locks and joins. But if the last call of a rank before a thread's next was
        another thread's, and lay wholly between two of its own, the other probably woke it. So
        that a busy helper cannot keep the path, any call of the main thread that ends between two
        of the helper's leads back.
        """
        job, names = self.job, ("rank", "lane", "start", "end")
        threaded = np.bincount(job.lane_rank, minlength=job.size) > 1
        calls = joined(
            [
                take({name: rows[name] for name in names}, threaded[rows["rank"]])
                for rows in (job.mpi, job.cuda)
            ]
        )
        calls = take(calls, np.argsort(job.scale.key(calls["rank"], calls["start"]), kind="stable"))
        rank, lane, start, end = (calls[name] for name in names)
        order = np.argsort(lane, kind="stable")
        free = np.empty_like(end)
        busy = np.maximum.accumulate(job.scale.key(lane[order], end[order]))
        free[order] = np.append(-job.scale.stride, busy)[:-1]
        woken = 1 + np.flatnonzero(
            (rank[1:] == rank[:-1])
            & (lane[1:] != lane[:-1])
            & (end[:-1] < start[1:])
            & (free[1:] <= job.scale.key(lane[1:], start[:-1]))
        )
        main = job.finishes["lane"][rank]
        own, helpers = np.flatnonzero(lane == main), np.flatnonzero(lane != main)
        ends = Moments(job.scale, lane[own], end[own])
        last = pick(own, ends.before(main[helpers], start[helpers]))
        back = (last >= 0) & (job.scale.key(lane[helpers], end[last]) >= free[helpers])
        waker, woken = np.append(woken - 1, last[back]), np.append(woken, helpers[back])
        return {"lane": lane[woken], "time": end[waker], "to_lane": lane[waker]}
