"""What is read off a run, and the targets that ranktrace is held to."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .contenders import Contender, Ranktrace
from .job import Job


@dataclass(frozen=True)
class Figure:
    title: str
    key: str  # of the job's number
    unit: float = 1
    per: str = ""  # the key of a number to divide by
    added: bool = False  # it is shown less that of the untraced run of the same round

    def of(self, job: Job) -> float | None:
        """None if this contender has no such figure."""
        if not all(job.find(key) for key in (self.key, self.per) if key):
            return None
        return job.number(self.key) / (job.number(self.per) if self.per else 1) / self.unit


NS = Figure("ns added", "ns per event", added=True)
US = replace(NS, title="µs added", unit=1e3)
MS = replace(NS, title="ms added", unit=1e6)
WHOLE_JOB = Figure("s added to the whole job", "job seconds", added=True)
MEMORY = Figure("MB added", "peak bytes", 1e6, added=True)
FILE = Figure("MB of file", "file bytes", 1e6)
BYTES = Figure("bytes each", "file bytes", per="events")
BYTES_A_CALL = replace(BYTES, title="bytes a call")
BYTES_A_ROW = Figure("bytes a row of calls", "file bytes", per="rows")
KERNEL = Figure("µs of a sweep kernel", "ns of a kernel", 1e3)
ONE_IN_1000 = Figure("µs, 1 in 1,000", "ns of 1 in 1000", 1e3)
ONE_IN_10000 = Figure("µs, 1 in 10,000", "ns of 1 in 10000", 1e3)
SLOWEST = Figure("µs, the slowest", "ns of the slowest", 1e3)


@dataclass(frozen=True)
class Target:
    """`at_most` is in the figure's unit, or else `times` the least of those contenders that ran.
    The untraced run counts with its own figure, and not with the nothing that it adds."""

    figure: Figure
    at_most: float
    times: tuple[type[Contender], ...] = ()
    contender: type[Contender] = Ranktrace
    over: type[Contender] | None = None  # whose figure of the same round is taken off first
