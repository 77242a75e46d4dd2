"""Who sent how much to whom, and in messages of what size."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ranktrace.analysis import nccl, pieces
from ranktrace.selection import Window
from ranktrace.trace import Array, Columns, Ranks, Trace

_WAYS = ["mpi", "mpi_one_sided", "nccl", "mpi_collective", "nccl_collective"]
_MPI, _ONE_SIDED, _NCCL, _MPI_COLLECTIVE, _NCCL_COLLECTIVE = range(len(_WAYS))
_AMOUNTS = dict.fromkeys(("messages", "bytes"), "int64")
_MATRIX = {"via": "str", "sender": "int64", "receiver": "int64", **_AMOUNTS}
_SIZES = {"via": "str", "up_to": "int64", **_AMOUNTS}


def _block(via: int, sender: Array, receiver: Array, size: Array, chosen: Array | slice) -> Columns:
    size = size[chosen]
    return {
        "via": np.full(len(size), via),
        "sender": sender[chosen],
        "receiver": receiver[chosen],
        "up_to": pieces.size_class(size),
        "messages": np.ones(len(size), np.int64),
        "bytes": size.clip(min=0),
    }


def _messages(
    trace: Trace, ranks: Ranks, time: Window | None, collectives: bool
) -> Iterator[Columns]:
    def blocks(table: str, *columns: str) -> Iterator[Columns]:
        if table in trace:
            yield from trace.blocks(table, ["rank", *columns], ranks=ranks, time=time)

    for rows in blocks("mpi/sends", "peer", "bytes"):
        yield _block(_MPI, rows["rank"], rows["peer"], rows["bytes"], slice(None))
    for rows in blocks("mpi/one_sided", "target", "bytes_sent", "bytes_received"):
        put, got = rows["bytes_sent"], rows["bytes_received"]
        yield _block(_ONE_SIDED, rows["rank"], rows["target"], put, (put != 0) | (got == 0))
        yield _block(_ONE_SIDED, rows["target"], rows["rank"], got, got != 0)
    for rows in blocks(nccl.OPERATIONS, "peer", "name", "bytes"):
        sends, receives = ((trace.strings == word)[rows["name"]] for word in ("Send", "Recv"))
        yield _block(_NCCL, rows["rank"], rows["peer"], rows["bytes"], sends)
        if collectives:
            yield _block(
                _NCCL_COLLECTIVE, rows["rank"], rows["peer"], rows["bytes"], ~sends & ~receives
            )
    for rows in blocks("mpi/collectives", "bytes_sent") if collectives else ():
        yield _block(_MPI_COLLECTIVE, rows["rank"], rows["rank"], rows["bytes_sent"], slice(None))


def _totals(blocks: Iterator[Columns], columns: dict[str, str]) -> pd.DataFrame:
    sums = pieces.totals(blocks, list(columns)[:-2], messages="sum", bytes="sum")
    return pieces.typed(sums.assign(via=np.array(_WAYS)[sums["via"]]), columns)


def message_matrix(
    trace: Trace, *, ranks: Ranks = None, time: Window | None = None
) -> pd.DataFrame:
    """Point-to-point traffic, the most bytes first: via, sender, receiver, messages, bytes.

    `via` is mpi, mpi_one_sided or nccl. A message counts for the rank and at the time of the call
    that sent it, or that fetched it with a get. A rank is -1 where it is not known.
    """
    pairs = _totals(_messages(trace, ranks, time, collectives=False), _MATRIX)
    return pairs.sort_values("bytes", ascending=False, kind="stable", ignore_index=True)


class MessageGrid(NamedTuple):
    """Point-to-point traffic with senders as rows and receivers as columns."""

    ranks: Array
    # Row and column i stand for ranks[i * group : (i + 1) * group].
    group: int
    messages: Array
    bytes: Array
    # Messages with one end that is not among the ranks, or is not known.
    left_out: int


def message_grid(
    trace: Trace, side: int = 256, *, ranks: Ranks = None, time: Window | None = None
) -> MessageGrid:
    """`message_matrix` as a square of at most `side` rows, in which neighbouring ranks are summed.

    Its memory depends on `side` alone, however many pairs of ranks talk.
    """
    chosen = trace.chosen_ranks(ranks)
    group = pieces.neighbours(len(chosen), side)
    side = -(-len(chosen) // group)
    # The last place serves rank -1.
    place = np.full(trace.length("ranks") + 1, -1)
    place[chosen] = np.arange(len(chosen)) // group
    messages, size, left_out = np.zeros(side * side, np.int64), np.zeros(side * side, np.int64), 0
    for block in _messages(trace, ranks, time, collectives=False):
        trace.require_rows("ranks", np.append(block["sender"], block["receiver"]))
        row, column = place[block["sender"]], place[block["receiver"]]
        known = (row >= 0) & (column >= 0)
        cells = (row * side + column)[known]
        np.add.at(messages, cells, 1)
        np.add.at(size, cells, block["bytes"][known])
        left_out += len(known) - len(cells)
    shape = (side, side)
    return MessageGrid(chosen, group, messages.reshape(shape), size.reshape(shape), left_out)


def message_sizes(trace: Trace, *, ranks: Ranks = None, time: Window | None = None) -> pd.DataFrame:
    """Messages by the least power of two that holds them: via, up_to, messages, bytes.

    What each rank put into a collective is here too, via mpi_collective or nccl_collective.
    `up_to` is -1 for an unknown size.
    """
    return _totals(_messages(trace, ranks, time, collectives=True), _SIZES)
