"""Going through tables a piece at a time, so that memory does not grow with the trace."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from ranktrace import progress
from ranktrace.selection import Window, nanoseconds
from ranktrace.trace import Array, Columns, Trace

_GROUP_ROWS, _GROUP_RANKS = 1 << 19, 256


def no_rows(columns: Mapping[str, str]) -> pd.DataFrame:
    """A frame with columns of these types."""
    return pd.DataFrame(columns=list(columns)).astype(dict(columns))


def typed(frame: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Just these columns with these types, and the rows numbered anew."""
    return frame[list(columns)].astype(dict(columns)).reset_index(drop=True)


def _batches(blocks: Iterable[Columns], column: str) -> Iterator[list[Columns]]:
    """Small blocks together, since pandas takes milliseconds for any."""
    batch, rows = [], 0
    for block in blocks:
        batch.append(block)
        rows += len(block[column])
        if 8 * rows >= _GROUP_ROWS:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


def totals(blocks: Iterable[Columns], keys: Sequence[str], **how: str) -> pd.DataFrame:
    """One row for each value of the keys, in order, with the "sum", "min" or "max" of columns."""

    def reduced(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.groupby(list(keys), as_index=False).agg(how)

    parts: list[pd.DataFrame] = []
    for batch in _batches(blocks, keys[0]):
        columns = {name: np.concatenate([b[name] for b in batch]) for name in (*keys, *how)}
        parts.append(reduced(pd.DataFrame(columns, copy=False)))
        if sum(map(len, parts[1:])) > max(len(parts[0]), _GROUP_ROWS):
            parts = [reduced(pd.concat(parts))]
    return reduced(pd.concat(parts)) if parts else no_rows(dict.fromkeys((*keys, *how), "int64"))


def with_text(trace: Trace, frame: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """The frame with these columns of text resolved."""
    return frame.assign(
        **{name: np.asarray(trace.text(frame[name].to_numpy()), object) for name in columns}
    )


def inside(spans: Mapping[str, Array], time: Window | None) -> Array:
    """The part of each span that lies in the time, from 0 to 1. One without length counts whole."""
    start, end = spans["start"], spans["end"]
    if time is None:
        return np.ones(len(start))
    first, last = nanoseconds(time)
    end = np.maximum(end, start + 1)
    return np.asarray((end.clip(first, last) - start.clip(first, last)) / (end - start))


def rank_groups(trace: Trace, tables: Iterable[str], ranks: Array) -> Iterator[list[int]]:
    """The ranks, a few at a time: small ones share chunks, and are best read together."""
    tables, rows = [table for table in tables if table in trace], np.zeros(len(ranks), np.int64)
    for table in tables:
        rows += np.diff(trace.rank_offsets(table))[ranks]
    group = (rows.cumsum() - rows) // _GROUP_ROWS
    with progress.step(f"reading /{', /'.join(tables)}", len(ranks)) as advance:
        for some in np.split(ranks, np.flatnonzero(np.diff(group)) + 1) if len(ranks) else ():
            yield some.tolist()
            advance(len(some))


def slices(
    trace: Trace, tables: Iterable[str], ranks: Array, time: Window | None, rows: int | None = None
) -> Iterator[tuple[Array, Window]]:
    """Ranks and a part of the time in which about so many rows begin, by rank and then by time.

    Small ranks come together, with the whole time. A large one comes alone, a part at a time.
    """
    offsets = {table: trace.rank_offsets(table) for table in tables if table in trace}
    counts = sum((np.diff(edges)[ranks] for edges in offsets.values()), np.zeros_like(ranks))
    starts = {table: trace.time_index(table) for table in offsets}
    (first, last), most = nanoseconds(time), rows or _GROUP_ROWS

    def cuts(rank: int) -> list[float]:
        # A block that lies within one rank begins with its least start.
        parts = [
            (extents["start"][-(-edges[rank] // size) : edges[rank + 1] // size], size)
            for (extents, size), edges in zip(starts.values(), offsets.values())
        ]
        times = np.concatenate([times for times, _ in parts])
        order = np.argsort(times)
        sizes = np.concatenate([np.full(len(times), size) for times, size in parts])[order]
        times = np.unique(times[order][1:][np.diff(sizes.cumsum() // most) > 0])
        return [at / 1e9 for at in times[(times > first) & (times < last)].tolist()]

    large, group = counts > most, (counts.cumsum() - counts) // most
    apart = (np.diff(group) > 0) | large[1:] | (np.arange(1, len(ranks)) % _GROUP_RANKS == 0)
    begin, end = time or (None, None)
    with progress.step("reading the events", int(counts.sum())) as advance:
        for some in (
            np.split(np.arange(len(ranks)), np.flatnonzero(apart) + 1) if len(ranks) else ()
        ):
            points = [begin, *(cuts(ranks[some[0]]) if large[some[0]] else ()), end]
            for window in zip(points, points[1:]):
                yield ranks[some], window
                advance(int(counts[some].sum()) // (len(points) - 1))


def neighbours(count: int, most: int | None) -> int:
    """How many of `count` things share a row, so that there are at most `most` rows."""
    return max(1, -(-count // most)) if most else 1


def of_rank(rows: Columns, rank: int) -> Columns:
    """One rank's part of columns that include `rank`."""
    first, last = rows["rank"].searchsorted(np.array([rank, rank + 1], rows["rank"].dtype))
    return {name: values[first:last] for name, values in rows.items()}


def by_rank(
    trace: Trace, wanted: Mapping[str, Sequence[str]], ranks: Array, time: Window | None = None
) -> Iterator[tuple[int, dict[str, Columns]]]:
    """Each rank with its rows of some columns of some tables. An absent table has no rows."""
    for group in rank_groups(trace, wanted, ranks):
        read = {
            table: trace.columns(table, ["rank", *names], ranks=group, time=time)
            if table in trace
            else dict.fromkeys(("rank", "row", *names), np.zeros(0, np.int64))
            for table, names in wanted.items()
        }
        for rank in group:
            yield rank, {table: of_rank(rows, rank) for table, rows in read.items()}


def size_class(sizes: Array) -> Array:
    """The least power of two that holds each number of bytes; 0 and -1 (unknown) stay."""
    exponent = np.frexp((sizes - 1).clip(0, 2**61))[1].astype(np.int64)
    return np.asarray(np.where(sizes > 0, 1 << exponent, sizes))
