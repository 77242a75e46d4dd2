"""What an export was asked for, and what its writer has to say afterwards."""

from __future__ import annotations

import gzip
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast

import numpy as np

from ranktrace import drafts
from ranktrace.selection import Window
from ranktrace.trace import Array, Trace, overlaps


@dataclass
class Request:
    """`ranks` are the chosen ones that left a record."""

    trace: Trace
    ranks: Array
    time: Window | None
    path: Path = field(default_factory=Path)
    metric: str | None = None
    iteration: str | None = None
    remarks: list[str] = field(default_factory=list)
    # How many things the format could not carry, by a plural noun and the reason.
    left_out: Counter[str] = field(default_factory=Counter)

    def holds(self, table: str, rows: Array) -> Array:
        """Whether each row of a chosen rank is exported; never for -1."""
        if self.time is None:
            return np.asarray(rows >= 0)
        spans = self.trace.follow(table, ["start", "end"], rows)
        return np.asarray((rows >= 0) & overlaps(spans["start"], spans["end"], self.time))

    def count(self, table: str) -> int:
        """How many rows of a table are chosen."""
        if table not in self.trace:
            return 0
        blocks = self.trace.blocks(table, [], ranks=self.ranks, time=self.time)
        return sum(len(block["row"]) for block in blocks)

    def moved_by(self, shift: int) -> None:
        """Say so if the times were moved."""
        if shift:
            self.remarks.append(f"Viewers take no negative times, so all are {shift:,} ns later.")

    def ends_with(self, *suffixes: str) -> bool:
        """Whether the path has one of these suffixes, perhaps followed by .gz."""
        return self.path.name.lower().removesuffix(".gz").endswith(suffixes)

    @contextmanager
    def file(self) -> Iterator[IO[bytes]]:
        """The one file to write, which is compressed if its name ends with .gz."""
        with drafts.whole(self.path, self.trace.path) as draft, draft.open("wb") as plain:
            if self.path.suffix.lower() != ".gz":
                yield plain
                return
            with gzip.GzipFile(fileobj=plain, mode="wb", compresslevel=1, mtime=0) as packed:
                yield cast("IO[bytes]", packed)
