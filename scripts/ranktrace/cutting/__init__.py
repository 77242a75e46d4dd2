"""Writing a smaller valid trace of some ranks and times."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
import pandas as pd

from ranktrace import drafts, progress, schema
from ranktrace.analysis import recorded
from ranktrace.cutting import choice, restating
from ranktrace.selection import Window
from ranktrace.trace import BLOCK_ROWS, Array, Columns, Ranks, Trace
from ranktrace.writing import Draft, TableWriter, write_strings

# For a trace that has no /windows of its own.
_WINDOW_COLUMNS = {
    "rank": ("i4", schema.RANK, "The rank in MPI_COMM_WORLD."),
    "start": ("i8", schema.TIME, "When the part was switched on."),
    "end": ("i8", schema.TIME, "When it was switched off, or recording ended."),
    "part": ("i4", schema.TEXT, "The part of the recording."),
    "opened_by": ("i4", schema.TEXT, "What switched it on."),
    "closed_by": ("i4", schema.TEXT, "What switched it off."),
}


def cut(
    trace: Trace, path: str | os.PathLike[str], *, ranks: Ranks = None, time: Window | None = None
) -> pd.DataFrame:
    """Write the events of these ranks that overlap the time, whole, and the rows that they need.

    Ranks and times keep their numbers. The file appears at `path` only once it is complete. The
    result has a row for each table of the trace: table, rows, kept.
    """
    chosen = trace.chosen_ranks(ranks)
    recorded.extent(trace, chosen, time)
    with drafts.whole(path, trace.path) as draft, Draft(draft, "w+") as stream:
        marks = choice.choose(trace, chosen, time)
        rows = {table: np.flatnonzero(kept) for table, kept in marks.items()}
        with h5py.File(stream, "w") as file:
            _write(restating.Cut(trace, chosen, time, rows), file, stream)
        stream.require_written()
    sizes = [(table, trace.length(table), len(kept)) for table, kept in rows.items()]
    return pd.DataFrame(sizes, columns=["table", "rows", "kept"])


def _layout(trace: Trace, table: str) -> tuple[np.dtype[Any], dict[str, str], dict[str, Any]]:
    """A table's row, its columns' types and its attributes."""
    if table in trace:
        dataset = trace.dataset(table)
        return dataset.dtype, trace.column_types(table), dict(dataset.attrs)
    types = {name: kind for name, (_, kind, _) in _WINDOW_COLUMNS.items()}
    attributes: dict[str, Any] = {name: said for name, (_, _, said) in _WINDOW_COLUMNS.items()}
    attributes.update(description="When each part was on.", column_types=list(types.values()))
    return np.dtype([(name, kind[0]) for name, kind in _WINDOW_COLUMNS.items()]), types, attributes


def _blocks(cut: restating.Cut, table: str, names: list[str]) -> Iterator[Columns]:
    if table not in cut.trace:
        yield restating.windows(cut, dict.fromkeys(names, np.zeros(0, np.int64)))
    elif table in restating.RESTATED:
        yield restating.RESTATED[table](cut, cut.kept(table, *names))
    else:
        for first in range(0, len(cut.rows[table]), BLOCK_ROWS):
            yield cut.trace.follow(table, names, cut.rows[table][first : first + BLOCK_ROWS])


def _renumbered(references: Array, kept: Array) -> Array:
    if not len(kept):
        return np.full(len(references), -1)
    place = kept.searchsorted(references).clip(max=len(kept) - 1)
    return np.asarray(np.where(kept[place] == references, place, -1))


def _write(cut: restating.Cut, file: h5py.File, stream: Draft) -> None:
    trace = cut.trace
    file.attrs.update(trace.file.attrs)
    # Only the text that is used goes along, in the order in which it is met.
    numbers = {0: 0}
    with progress.step("writing the cut", sum(map(len, cut.rows.values()))) as advance:
        for table in dict.fromkeys((*trace.tables, recorded.WINDOWS)):
            row, types, attributes = _layout(trace, table)
            writer = TableWriter(file, table, row, attributes)
            for block in _blocks(cut, table, list(types)):
                for name, kind in types.items():
                    if target := schema.target(kind):
                        block[name] = _renumbered(block[name], cut.rows[target])
                    elif kind == schema.TEXT:
                        codes, used = pd.factorize(block[name])
                        new = [numbers.setdefault(old, len(numbers)) for old in used.tolist()]
                        block[name] = np.array(new, np.int64)[codes]
                count = len(next(iter(block.values())))
                writer.append(block, count)
                stream.require_written()
                advance(count)
            writer.close(trace.length("ranks"))
    texts = [*trace.strings, *cut.added]
    write_strings(file, (texts[old] for old in numbers))
