"""What the tests of the exports share: their traces, and the events that each must have."""

from collections import Counter
from typing import NamedTuple

import h5py
import pytest

import ranktrace
from awkward_job import AwkwardJob
from recorded_traces import PYTORCH, SLOW_KERNELS

TABLES = {
    "range": "ranges",
    "mark": "marks",
    "mpi": "mpi/calls",
    "cuda": "cuda/calls",
    "kernel": "gpu/kernels",
    "copy": "gpu/copies",
    "memset": "gpu/memsets",
    "overhead": "gpu/overhead",
    "gap": "losses",
}
# For each case: a seed or a recording, the chosen ranks and nanoseconds, and the rows of a piece.
CASES = {
    "awkward": (0, None, None, 70),
    "awkward part": (2, [0, 3, 4], (400, 1480), None),
    "NCCL and IPC": (SLOW_KERNELS, None, None, None),
    "PyTorch": (PYTORCH, [1], None, None),
}


class Event(NamedTuple):
    rank: int
    kind: str
    name: str
    start: int
    end: int


class Case:
    """A trace and a choice. `shift` is what a format without negative times must add."""

    def __init__(self, name, folder):
        source, self.ranks, self.ns, self.piece = CASES[name]
        self.job, self.folder = AwkwardJob(source) if isinstance(source, int) else None, folder
        self.path = self.job.write(folder / "t.h5") if self.job else source
        self.shift = 5 if self.job else 0

    def export(self, to, name, **options):
        time = self.ns and tuple(ns / 1e9 for ns in self.ns)
        with pytest.MonkeyPatch.context() as patch, ranktrace.open(self.path) as trace:
            if self.piece:
                patch.setattr("ranktrace.exporting.events._PIECE_ROWS", self.piece)
                patch.setattr("ranktrace.exporting.attached._BLOCK_ROWS", 3)
            return ranktrace.export(
                trace, to, self.folder / name, ranks=self.ranks, time=time, **options
            )

    def holds(self, row):
        first, last = self.ns or (-(2**62), 2**62)
        in_time = row["start"] < last and (row["end"] > first or row["start"] >= first)
        return in_time and (self.ranks is None or row["rank"] in self.ranks)

    def rows(self, table):
        """By plain h5py, so that the package does not check itself."""
        with h5py.File(self.path) as file:
            return file[table][:] if table in file else []

    def events(self):
        with h5py.File(self.path) as file:
            text = file["strings"].asstr()[:]

        def name(kind, row):
            if kind == "gap":
                return f"lost: {text[row['what']]} ({text[row['cause']]})"
            if kind in ("copy", "overhead"):
                return "copy " * (kind == "copy") + text[row["kind"]]
            return kind if kind == "memset" else text[row["name"]]

        return Counter(
            Event(int(row["rank"]), kind, name(kind, row), int(row["start"]), int(row["end"]))
            for kind, table in TABLES.items()
            for row in self.rows(table)
            if self.holds(row)
        )

    def launches(self):
        """For each chosen piece of GPU work with a chosen launch: rank, and the start of both."""
        calls = self.rows("cuda/calls")
        return Counter(
            (int(row["rank"]), int(calls[row["call"]]["start"]), int(row["start"]))
            for table in ("gpu/kernels", "gpu/copies", "gpu/memsets")
            for row in self.rows(table)
            if row["call"] >= 0 and self.holds(row) and self.holds(calls[row["call"]])
        )

    def messages(self):
        """Generated messages with both ends: sender, its start, receiver, its end, size."""
        return Counter(
            (
                send["rank"],
                send["call"]["start"],
                receive["rank"],
                receive["done"]["end"],
                send["bytes"],
            )
            for send, receive in self.job.messages
            if self.holds(send["call"]) and self.holds(receive["done"])
        )


def rank_in(title):
    """3 of "rank 3 (host)" or "rank 3: GPU 0"."""
    return int(title.split()[1].rstrip(":"))
