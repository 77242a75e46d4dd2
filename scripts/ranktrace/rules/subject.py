"""The trace under check: each table read once, and the joins that several rules share."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from ranktrace import schema
from ranktrace.analysis import matching
from ranktrace.trace import Array, Trace


class Subject:
    """Gives tables as stored. Methods that read rows rely on the layout rules."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._tables: dict[str, Array] = {}

    def __getitem__(self, table: str) -> Array:
        if table not in self._tables:
            # Most tables of a trace are empty, and HDF5 takes as long to read those as small ones.
            dataset = self.trace.dataset(table)
            self._tables[table] = (
                self.trace.read(table) if len(dataset) else np.empty(0, dataset.dtype)
            )
        return self._tables[table]

    @cached_property
    def _types(self) -> dict[str, dict[str, str]]:
        return {table: self.trace.column_types(table) for table in self.trace.tables}

    def has(self, table: str, *columns: str) -> bool:
        """Whether the table exists and has these columns."""
        return table in self._types and set(columns) <= self._types[table].keys()

    def has_rows(self, *tables: str) -> bool:
        """Whether any of these tables exists and has a row."""
        return any(table in self.trace and len(self[table]) for table in tables)

    def tables_with(self, *columns: str) -> list[str]:
        """The tables that have all of these columns."""
        return [table for table in self.trace.tables if self.has(table, *columns)]

    def columns(self) -> Iterator[tuple[str, str, str]]:
        """Table, name and type of every column."""
        for table, types in self._types.items():
            for name, column_type in types.items():
                yield table, name, column_type

    def follow(self, references: Array, table: str, column: str, absent: int = 0) -> Array:
        """A column of the rows that references point to, with `absent` where they are -1."""
        values = self[table][column]
        found = np.full(len(references), absent, dtype=values.dtype)
        present = references >= 0
        found[present] = values[references[present]]
        return found

    def matches(self, text: Array, pattern: str) -> Array:
        """Whether each value of a text column matches a regular expression as a whole."""
        expression = re.compile(pattern, re.DOTALL)
        verdicts = [expression.fullmatch(string) is not None for string in self.trace.strings]
        return np.asarray(np.array(verdicts, dtype=bool)[text])

    def succeeded(self, references: Array, table: str) -> Array:
        """Whether each reference is to a call that returned without an error."""
        result = self.follow(references, table, "result")
        return self.matches(result, "|".join(schema.SUCCESSES))

    def of_rank(self, ranks: Array, column: str) -> Array:
        """A column of /ranks, for each of these ranks."""
        return self.follow(ranks, "ranks", column)

    def paused(self, part: str) -> Array:
        """The ranks on which that part of the recording was ever switched off."""
        if not self.has("windows"):
            return np.zeros(0, dtype=np.int32)
        rows = self["windows"]
        cut_short = self.matches(rows["part"], part) & ~self.matches(rows["closed_by"], "end")
        return np.unique(rows["rank"][cut_short])

    @property
    def gpu_work(self) -> list[str]:
        """The tables of what GPUs did."""
        return [table for table in schema.GPU_WORK if table in self.trace]

    @cached_property
    def send_of_receive(self) -> Array:
        """For each receive, the row of its send, or -1."""
        return matching.send_of_receive(self["mpi/sends"], self["mpi/receives"])

    @cached_property
    def collectives(self) -> pd.DataFrame:
        """The parts of collectives that can be joined, each with the number of its operation."""
        return matching.collective_parts(self["mpi/collectives"])
