"""The rows of a viewer: a thread, a stream or something else of a rank, in lanes."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from ranktrace.trace import Trace


class Place(IntEnum):
    """What a track belongs to. The first four are of a thread, and bear its number."""

    THREAD = 0
    STARTED_RANGES = 1
    POLLS = 2
    SAMPLES = 3
    STREAM = 4
    UNIFIED_MEMORY = 5
    OVERHEAD = 6
    GAPS = 7
    COUNTER = 8


_TITLES = {
    Place.THREAD: "{}",
    Place.STARTED_RANGES: "{}: started ranges",
    Place.POLLS: "{}: runs of polls",
    Place.SAMPLES: "{}: CPU samples",
    Place.UNIFIED_MEMORY: "unified memory",
    Place.OVERHEAD: "driver and profiler",
    Place.GAPS: "not recorded",
}


class Track(NamedTuple):
    """`number` is a thread's, or a row of /gpu/streams; `device` a row of /gpu/devices, or -1."""

    rank: int
    place: Place
    number: int
    lane: int
    name: str
    device: int

    @property
    def order(self) -> int:
        """Where it stands in its rank: the tracks of each thread together, then all others."""
        if self.place < Place.STREAM:
            return min(self.number * Place.STREAM + self.place, (1 << 24) - 1)
        return (self.place << 24) + max(self.number, 0)


def _gpu(device: int) -> str:
    return f"GPU {device}" if device >= 0 else "GPU"


class Tracks(list[Track]):
    """The tracks that have been met, by number."""

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self._numbers: dict[tuple[int, Place, int, int], int] = {}
        self._strings, self._ranks = trace.strings, trace.columns("ranks")
        programs = filter(None, trace.strings[self._ranks.get("program", [])])
        self.program: str = next(programs, "job").rpartition("/")[2]
        self._streams = trace.columns("gpu/streams", ["device", "id", "name"])
        self._threads: dict[tuple[int, int], str] = {}
        if "threads" in trace:
            rows = trace.table("threads", ["rank", "thread", "name"])
            self._threads = dict(zip(zip(rows["rank"], rows["thread"]), rows["name"]))

    def host(self, rank: int) -> str:
        """The name of the rank's host."""
        return str(self._strings[self._ranks["host"][rank]])

    def title(self, rank: int) -> str:
        """For example "rank 3 (node7)"."""
        state = "" if self._ranks["complete"][rank] else ", incomplete"
        return f"rank {rank} ({self.host(rank)}{state})"

    def number(self, rank: int, place: Place, number: int, lane: int = 0) -> int:
        """The number of a track of events, which is added if it is new."""
        key = (rank, place, number, lane)
        if key not in self._numbers:
            on_gpu = place == Place.STREAM and number >= 0
            device = int(self._streams["device"][number]) if on_gpu else -1
            name = self._name(rank, place, number) + (f", lane {lane + 1}" if lane else "")
            self._numbers[key] = len(self)
            self.append(Track(*key, name, device))
        return self._numbers[key]

    def counter(self, rank: int, device: int, name: str) -> int:
        """The number of a new track of values."""
        self.append(Track(rank, Place.COUNTER, device, 0, f"{_gpu(device)}: {name}", device))
        return len(self) - 1

    def _name(self, rank: int, place: Place, number: int) -> str:
        if place != Place.STREAM:
            given = self._threads.get((rank, number))
            return _TITLES[place].format(f"thread {number}" + (f" ({given})" if given else ""))
        if number < 0:
            return "unknown stream"
        device, stream, name = (self._streams[c][number] for c in ("device", "id", "name"))
        given = self._strings[name]
        return f"{_gpu(device)}: stream {stream}" + (f" ({given})" if given else "")
