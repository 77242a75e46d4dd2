"""An archive's definitions: machines, locations, regions, communicators and metrics."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ranktrace.exporting.events import Stream
from ranktrace.exporting.otf2.archive import NONE, otf2
from ranktrace.exporting.otf2.communicators import Communicators
from ranktrace.exporting.otf2.operations import collective_of
from ranktrace.exporting.tracks import Place

# The paradigm and role of each kind of region. Most of a run of polls may lie outside MPI, so
# no reader must count it as MPI's.
_KINDS = {
    "range": ("USER", "CODE"),
    "mark": ("USER", "ARTIFICIAL"),
    "polls": ("USER", "ARTIFICIAL"),
    "mpi": ("MPI", "FUNCTION"),
    "cuda": ("CUDA", "WRAPPER"),
    "kernel": ("CUDA", "FUNCTION"),
    **dict.fromkeys(("copy", "memset", "unified_memory"), ("CUDA", "DATA_TRANSFER")),
    **dict.fromkeys(("overhead", "gap"), ("MEASUREMENT_SYSTEM", "ARTIFICIAL")),
}
_MPI_ROLES = {
    "BARRIER": "BARRIER",
    "BCAST|SCATTERV?": "COLL_ONE2ALL",
    "REDUCE|GATHERV?": "COLL_ALL2ONE",
    "(EX)?SCAN|MPI_I?[Nn]eighbor.*": "COLL_OTHER",
    "ALL.*|REDUCE_SCATTER.*": "COLL_ALL2ALL",
    "MPI_File_.*": "FILE_IO",
    "MPI_(Win_.*|R?([Pp]ut|[Gg]et)|.*ccumulate|Fetch_and_op|Compare_and_swap)": "RMA",
    "MPI_.*([Ss]end|[Rr]ecv|[Pp]robe).*": "POINT2POINT",
}


class Numbering(dict[Any, int]):
    """Gives each key that it is asked for the next number."""

    def __missing__(self, key: Any) -> int:
        self[key] = len(self)
        return self[key]


class Definitions:
    """Events take their numbers from here. OTF2 wants each kind written from 0, without gaps."""

    def __init__(self, stream: Stream, comms: Communicators) -> None:
        self._stream, self._comms = stream, comms
        # By name, and by (name, unit).
        self.attributes, self.metrics = Numbering(), Numbering()
        self._regions, self._strings = Numbering(), Numbering()
        self._waiting: list[tuple[Any, ...]] = []

    def region(self, kind: str, name: str) -> int:
        """The number for events of this kind and name."""
        return self._regions[kind, name]

    def write(
        self, write: Callable[..., None], counts: dict[int, int], span: tuple[int, int]
    ) -> None:
        """`counts` has each location's events, and `span` their first and last time."""
        stream = self._stream
        epoch = int(stream.trace.file.attrs.get("epoch_unix_ns", 0))
        realtime = max(epoch + span[0] - stream.shift, 0)
        write("ClockProperties", 10**9, span[0], span[1] - span[0], realtime)
        self._define("Paradigm", otf2.PARADIGM_MPI, "MPI", otf2.PARADIGM_CLASS_PROCESS)
        self._define("Paradigm", otf2.PARADIGM_CUDA, "CUDA", otf2.PARADIGM_CLASS_ACCELERATOR)
        for name, number in self.attributes.items():
            self._define("Attribute", number, name, "", otf2.TYPE_INT64)
        self._define_locations(counts)
        self._define_regions()
        self._define_communicators()
        self._define_metrics()
        for text, number in self._strings.items():
            write("String", number, text)
        for definition in self._waiting:
            write(*definition)

    def _define(self, kind: str, *fields: object) -> None:
        numbered = (self._strings[field] if isinstance(field, str) else field for field in fields)
        self._waiting.append((kind, *numbered))

    def _define_locations(self, counts: dict[int, int]) -> None:
        tracks, ranks = self._stream.tracks, self._stream.request.ranks.tolist()
        self._define("SystemTreeNode", 0, "job", "machine", NONE)
        nodes = {host: n for n, host in enumerate(dict.fromkeys(map(tracks.host, ranks)), 1)}
        for host, number in nodes.items():
            self._define("SystemTreeNode", number, host, "node", 0)
        # A rank's process has no device, and comes before the GPUs that it made.
        owners = [(t.rank, t.device if t.place == Place.STREAM else -1) for t in tracks]
        groups = {
            key: n for n, key in enumerate(dict.fromkeys([*((r, -1) for r in ranks), *owners]))
        }
        for (rank, device), number in groups.items():
            name, kind, creator = f"rank {rank}", otf2.LOCATION_GROUP_TYPE_PROCESS, NONE
            if device >= 0:
                name, kind = f"{name}: GPU {device}", otf2.LOCATION_GROUP_TYPE_ACCELERATOR
                creator = groups[rank, -1]
            self._define("LocationGroup", number, name, kind, nodes[tracks.host(rank)], creator)
        for number, (track, owner) in enumerate(zip(tracks, owners)):
            kind = (
                otf2.LOCATION_TYPE_CPU_THREAD
                if owner[1] < 0
                else otf2.LOCATION_TYPE_ACCELERATOR_STREAM
            )
            kind = otf2.LOCATION_TYPE_METRIC if track.place == Place.COUNTER else kind
            self._define("Location", number, track.name, kind, counts[number], groups[owner])

    def _define_regions(self) -> None:
        for (kind, name), number in self._regions.items():
            paradigm, role = _KINDS[kind]
            if kind == "mpi":
                word = collective_of(name) or name
                role = next((r for p, r in _MPI_ROLES.items() if re.fullmatch(p, word)), role)
            shown = f"{name} (run of polls)" if kind == "polls" else name
            nature = getattr(otf2, f"REGION_ROLE_{role}"), getattr(otf2, f"PARADIGM_{paradigm}")
            self._define(
                "Region", number, shown, shown, kind, *nature, otf2.REGION_FLAG_NONE, NONE, 0, 0
            )

    def _define_group(self, number: int, kind: object, members: Iterable[int]) -> None:
        nature = (kind, otf2.PARADIGM_MPI, otf2.GROUP_FLAG_NONE)
        self._define("Group", number, "", *nature, list(members))

    def _define_communicators(self) -> None:
        comms, tracks, ranks = self._comms, self._stream.tracks, self._stream.request.ranks.tolist()
        mains = (tracks.number(rank, Place.THREAD, 0) for rank in ranks)
        self._define_group(0, otf2.GROUP_TYPE_COMM_LOCATIONS, mains)
        for number, members in enumerate(comms.groups[1:], 1):
            self._define_group(number, otf2.GROUP_TYPE_COMM_GROUP, members.tolist())
        for row in np.flatnonzero(comms.number >= 0).tolist():
            columns = (comms.number, comms.near, comms.far)
            number, near, far = (int(column[row]) for column in columns)
            parent = int(comms.number[comms.parent[row]])
            made_from = (parent if 0 <= parent < number else NONE, otf2.COMM_FLAG_NONE)
            name = comms.names[row] or f"communicator {row}"
            groups = (near, far) if far else (near,)
            self._define("InterComm" if far else "Comm", number, name, *groups, *made_from)
        for row in np.flatnonzero(comms.window_number >= 0).tolist():
            number, comm = (
                int(comms.window_number[row]),
                int(comms.number[comms.comm_of_window[row]]),
            )
            self._define("RmaWin", number, f"window {row}", comm, otf2.RMA_WIN_FLAG_NONE)

    def _define_metrics(self) -> None:
        nature = (otf2.METRIC_TYPE_OTHER, otf2.METRIC_ABSOLUTE_NEXT, otf2.TYPE_DOUBLE)
        for (name, unit), number in self.metrics.items():
            self._define("MetricMember", number, name, "", *nature, otf2.BASE_DECIMAL, 0, unit)
        for number in self.metrics.values():
            self._define(
                "MetricClass",
                number,
                [number],
                otf2.METRIC_ASYNCHRONOUS,
                otf2.RECORDER_KIND_ABSTRACT,
            )
