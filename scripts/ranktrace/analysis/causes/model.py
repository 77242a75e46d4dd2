"""The waits, the critical path and the idle times of one trace, and their way into DataFrames."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ranktrace import progress
from ranktrace.analysis import folding
from ranktrace.analysis.causes import gpu_waits, idle, walk
from ranktrace.analysis.causes.gpu_order import GpuOrder
from ranktrace.analysis.causes.host import Host
from ranktrace.analysis.causes.job import Job
from ranktrace.analysis.causes.mpi_waits import mpi_waits
from ranktrace.analysis.rows import joined, take
from ranktrace.selection import Window, nanoseconds
from ranktrace.trace import Array, Columns, Trace

SITE = ["function", "file", "line"]


class Model:
    """Each part is worked out when it is first asked for."""

    def __init__(self, trace: Trace, part: Window | None = None) -> None:
        self.job = Job(trace, part)
        self.host, self.gpu = Host(self.job), GpuOrder(self.job)

    @cached_property
    def _nccl(self) -> Columns:
        return gpu_waits.nccl_waits(self.gpu)

    @cached_property
    def waits(self) -> Columns:
        """kind, rank, cause, start, end, ns, and the name and stack of the call.

        `lane` is the waiting thread, or -1 on a GPU. `to_lane` is the thread that the critical
        path goes on with, or -1.
        """
        with progress.step("finding waits", 2) as advance:
            advance(0)
            on_host = mpi_waits(self.job)
            advance(1)
            return joined([on_host, self._nccl, gpu_waits.ipc_waits(self.gpu)])

    @cached_property
    def path(self) -> Columns:
        """As `walk.segments`, with `ns`."""
        waits = self.waits
        with progress.step("following the critical path", 1) as advance:
            advance(0)
            rows = walk.segments(self.host, self.gpu, waits, self._nccl)
        return {**rows, "ns": rows["end"] - rows["start"]}

    def idle(self, lane: str) -> Columns:
        """As `idle.idle`, with `ns`, `device` and `queue`."""
        rows = idle.idle(self.host, self.gpu, self.waits, lane)
        where = {name: self.gpu.work[name][rows["work"]] for name in ("device", "queue")}
        return {**rows, **where, "ns": rows["end"] - rows["start"]}

    def chosen(self, rows: Columns, ranks: Sequence[int] | None, time: Window | None) -> Columns:
        """The rows of these ranks, cut to the time. `ns` shrinks as its row does."""
        if ranks is not None:
            rows = take(rows, np.isin(rows["rank"], self.job.trace.chosen_ranks(ranks)))
        if time is None:
            return rows
        first, last = nanoseconds(time)
        rows = take(rows, (rows["start"] < last) & (rows["end"] > first))
        start, end = np.maximum(rows["start"], first), np.minimum(rows["end"], last)
        ns = np.rint(rows["ns"] * ((end - start) / (rows["end"] - rows["start"])))
        return {**rows, "start": start, "end": end, "ns": ns.astype(np.int64)}

    def length(self, time: Window | None = None) -> int:
        """The nanoseconds of the run, or of its part in the time; at least 1."""
        (start, end), (first, last) = self.job.run, nanoseconds(time)
        return max(min(end, last) - max(start, first), 1)

    @cached_property
    def recorded(self) -> int:
        """The nanoseconds of the run in which its last rank recorded calls; at least 1."""
        job = self.job
        start, end = (job.scale.key(np.array([job.last_rank]), np.array(time)) for time in job.run)
        parts = self.host.unrecorded("mpi|cuda", "").split({"start": start, "end": end}, "pause")
        return max(int((parts["end"] - parts["start"])[parts["pause"] < 0].sum()), 1)

    @cached_property
    def _sites(self) -> tuple[Array, pd.DataFrame]:
        stacks = folding.fold(self.job.trace, all_frames=False)
        nowhere = pd.DataFrame({"function": [""], "file": [""], "line": [0]})
        places = pd.concat([stacks.frames[SITE].astype(object), nowhere], ignore_index=True)
        number, places = folding.number_rows(places.astype({"line": "int64"}))
        site = number[stacks.frame]
        own = stacks.users & (places["line"].to_numpy()[site] > 0)
        # The user's own line, not that of a framework or of the library that it called.
        row = np.where(stacks.shown >= 0, stacks.shown, np.append(np.arange(len(site) - 1), -1))
        above = row.copy()
        while len(climbing := np.flatnonzero((above >= 0) & ~own[above])):
            above[climbing] = stacks.caller[above[climbing]]
        return site[np.where(own[above], above, row)], places

    def with_sites(self, rows: Columns) -> Columns:
        """The rows with a `site`: a number that is equal for the stacks of one line."""
        return {**rows, "site": self._sites[0][rows["stack"]]}

    def places(self, site: Array) -> dict[str, Any]:
        """The function, file and line of each site."""
        return {name: self._sites[1][name].to_numpy()[site] for name in SITE}

    def texts(self, numbers: Array) -> Array:
        """What rows of `Job.texts` say."""
        return np.asarray(np.array(self.job.texts, object)[numbers])


def words(kinds: type[IntEnum], numbers: Array) -> Array:
    """The names of kinds, as users see them."""
    return np.asarray(np.array([kind.name.lower() for kind in kinds], object)[numbers])


def most_first(frame: pd.DataFrame) -> pd.DataFrame:
    """Sorted by seconds, and equal ones by their other columns."""
    others = [name for name in frame.columns if name != "seconds"]
    ascending = [False, *[True] * len(others)]
    return frame.sort_values(["seconds", *others], ascending=ascending, ignore_index=True)
