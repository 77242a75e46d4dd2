"""The calls, threads and clocks of a job, read once for all that the analyses ask of them."""

from __future__ import annotations

import re
from functools import cached_property

import numpy as np

from ranktrace import schema
from ranktrace.analysis import drift
from ranktrace.analysis.causes.lanes import Scale
from ranktrace.analysis.recorded import present_ranks
from ranktrace.analysis.rows import greatest, pick, take
from ranktrace.errors import TraceError
from ranktrace.selection import Window, nanoseconds
from ranktrace.trace import Array, Columns, Trace

_SPAN = "rank thread start end"


class Job:
    """Rows of `mpi`, `cuda`, `ranges` and `samples` have the `lane` of their thread.

    With a `part` of the run, only that is read, and references to the rest become -1.
    """

    def __init__(self, trace: Trace, part: Window | None = None) -> None:
        self.trace, self.part, self.texts = trace, part, list(trace.strings)
        self._rows_read: dict[str, Array] = {}
        self._added: dict[str, int] = {}
        self.ranks = self.read(
            "ranks", "complete recorded_from recorded_until clock_error_ns gpu_clock_error_ns"
        )
        self.size = len(self.ranks["complete"])
        # From here on the bounds are those of one host. Between hosts `drift_between` is added.
        self._drift = drift.allowance(trace)
        for name in ("clock_error_ns", "gpu_clock_error_ns"):
            self.ranks[name] = self.ranks[name] - self._drift
        self.mpi = self.read("mpi/calls", f"{_SPAN} name stack finished count between")
        self.cuda = self.read("cuda/calls", f"{_SPAN} name stack")
        ranges = self.read("ranges", f"{_SPAN} name finished", domain=0)
        # A range that was left open would give its name to all the rest of a run.
        ended = ranges.pop("finished") == 1
        self.ranges = take(ranges, ended | (self.ranks["complete"][ranges["rank"]] == 0))
        self.samples = self.read("cpu/samples", f"{_SPAN} stack")

        threads = np.ones(self.size, np.int64)
        tables = (self.mpi, self.cuda, self.ranges, self.samples)
        for rows in tables:
            later = np.flatnonzero(rows["thread"])
            np.maximum.at(threads, rows["rank"][later], rows["thread"][later] + np.int64(1))
        self.lane_rank = np.repeat(np.arange(self.size, dtype=np.int32), threads)
        self.first_lane = (threads.cumsum() - threads).astype(np.int32)
        for rows in tables:
            rows["lane"] = self.first_lane[rows["rank"]] + rows.pop("thread")

        self.scale = Scale(max(len(self.lane_rank), trace.length("gpu/streams") + self.size))
        if self.ranks["recorded_until"].max(initial=0) >= self.scale.stride // 2:
            raise TraceError(
                f"{trace.path}: too long a run for so many threads and streams: analyse a part "
                "of it, which `ranktrace cut` makes"
            )

    def read(self, table: str, columns: str, **optional: int) -> Columns:
        """Stored columns, whose references are checked; no rows of a table that is absent.

        A column that the table lacks has its value in `optional`.
        """
        names = columns.split()
        if table not in self.trace:
            return {name: np.zeros(0, np.int64) for name in (*names, *optional)}
        types = self.trace.column_types(table)
        names += [name for name in optional if name in types]
        rows = self.trace.columns(table, names, time=None if table == "windows" else self.part)
        numbers = rows.pop("row")
        count = len(numbers)
        if count < self.trace.length(table):
            self._rows_read[table] = numbers
        for name, values in rows.items() if count else ():
            kind = types[name]
            target = {schema.RANK: "ranks", schema.TEXT: "strings"}.get(kind) or schema.target(kind)
            if target:
                least = 0 if name == "rank" or kind == schema.TEXT else -1
                length = len(self.trace.file.get(target, ()))
                if not least <= values.min() <= values.max() < length:
                    raise self.trace.damaged(f"a {name} of /{table} is not a row of /{target}")
            if target in self._rows_read:
                places = self._rows_read[target].searchsorted(values, "right") - 1
                rows[name] = np.where(pick(self._rows_read[target], places) == values, places, -1)
        return {**{name: np.full(count, value) for name, value in optional.items()}, **rows}

    def drift_between(self, rank: Array, other: Array, leads: Array) -> Array | int:
        """How far two ranks' clocks may have parted unmeasured. `leads` are as in `drift.shown`."""
        if not self._drift.any():
            return 0
        return drift.shown(self._drift[rank] + self._drift[other], leads)

    def text(self, text: str) -> int:
        """The number in `texts` of a text that need not be the trace's."""
        if text not in self._added:
            self._added[text] = len(self.texts)
            self.texts.append(text)
        return self._added[text]

    def matches(self, numbers: Array, pattern: str) -> Array:
        """Whether each text of the trace is matched, whole, by a regular expression."""
        fits, found = re.compile(pattern).fullmatch, np.zeros(len(self.trace.strings), bool)
        # Names of ranges and files can make the texts many, and those of calls are few.
        found[numbers] = True
        found[np.flatnonzero(found)] = [bool(fits(text)) for text in self.trace.strings[found]]
        return np.asarray(found[numbers])

    @cached_property
    def recorded(self) -> Array:
        """The ranks that left a record, and were not cut away."""
        return present_ranks(self.trace)

    @cached_property
    def _bounds(self) -> tuple[Columns, Columns]:
        rows = np.flatnonzero(self.matches(self.mpi["name"], "MPI_(Init|Init_thread|Finalize)"))
        last = self.matches(self.mpi["name"][rows], "MPI_Finalize")
        ended = self.mpi["finished"][rows] == 1
        return take(self.mpi, rows[~last & ended]), take(self.mpi, rows[last])

    @cached_property
    def finishes(self) -> Columns:
        """The `lane` and `time` of each rank's entry into MPI_Finalize, or of its last moment."""
        finalize = self._bounds[1]
        lane, time = self.first_lane.copy(), self.ranks["recorded_until"].copy()
        lane[finalize["rank"]], time[finalize["rank"]] = finalize["lane"], finalize["start"]
        return {"lane": lane, "time": np.minimum(time, nanoseconds(self.part)[1])}

    @cached_property
    def finishes_are_known(self) -> bool:
        """Without its MPI_Finalize, a rank's last moment includes the recorder's own ending."""
        complete = self.ranks["complete"][self.recorded].all()
        seen = len(self._bounds[1]["rank"]) >= len(self.recorded)
        return bool(complete and (seen or not self.trace.length("mpi/calls")))

    @cached_property
    def last_rank(self) -> int:
        """The rank that finished last; 0 if none left a record."""
        ranks = self.recorded
        last = greatest(np.zeros_like(ranks), self.finishes["time"][ranks], 1)[0]
        return int(ranks[last]) if len(ranks) else 0

    @cached_property
    def run(self) -> tuple[int, int]:
        """From when all ranks had left MPI_Init, or recording began, until the last finished."""
        if not len(self.recorded):
            return 0, 0
        ready, end = self._bounds[0]["end"], int(self.finishes["time"][self.last_rank])
        start = ready.max() if len(ready) else self.ranks["recorded_from"][self.recorded].min()
        return min(max(int(start), nanoseconds(self.part)[0]), end), end
