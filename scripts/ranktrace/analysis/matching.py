"""Joining the two ends of a message, and the parts of a collective, from stored rows."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.schema import SERIES_SHIFT
from ranktrace.trace import Array, Columns

ENVELOPE = ["comm", "sender", "receiver", "tag"]


def joinable(messages: Array | Columns) -> Array:
    """Whether each send or receive has all that a join needs."""
    return np.asarray((messages["seq"] >= 0) & (messages["comm"] >= 0) & (messages["peer"] >= 0))


def envelopes(messages: Array, *, sent: bool) -> pd.DataFrame:
    """The envelope and seq of each send or receive, named alike for both."""
    sender, receiver = ("rank", "peer") if sent else ("peer", "rank")
    stored = ["comm", sender, receiver, "tag", "seq"]
    return pd.DataFrame({new: messages[old] for new, old in zip([*ENVELOPE, "seq"], stored)})


def numbered(*columns: Array) -> tuple[Array, int]:
    """For each row a number from 0, equal where all columns are; and how many numbers there are."""
    numbers, count = np.zeros(len(columns[0]), np.int64), 1
    for column in columns if len(numbers) else ():
        values, least = column, int(column.min())
        width = int(column.max()) - least + 1
        if count * width >= 2**62:
            numbers, values, least = pd.factorize(numbers)[0], pd.factorize(column)[0], 0
            count, width = int(numbers.max()) + 1, int(values.max()) + 1
        if width > 1:
            numbers = numbers * width + np.subtract(values, least, dtype=np.int64)
            count *= width
    # Left to itself, pandas makes room for as many values as there are rows.
    numbers, distinct = pd.factorize(numbers, size_hint=1024)
    return numbers, len(distinct)


def operations(seq: Array, *envelope: Array) -> tuple[Array, int]:
    """As `numbered`, but some numbers may be unused. It is quick since a seq counts upwards."""
    series, count = numbered(*envelope, seq >> SERIES_SHIFT)
    least, most = np.full(count, np.iinfo(np.int64).max), np.full(count, -1)
    np.minimum.at(least, series, seq)
    np.maximum.at(most, series, seq)
    widths = most - least + 1
    if widths.sum(dtype=float) > 4 * len(seq):
        return numbered(series, seq)
    return seq + (widths.cumsum() - widths - least)[series], int(widths.sum())


def send_of_receive(sends: Array | Columns, receives: Array | Columns) -> Array:
    """For each receive, the row of its send, or -1."""
    sent, received = np.flatnonzero(joinable(sends)), np.flatnonzero(joinable(receives))
    same = [(name, name) for name in ("seq", "comm", "tag")]
    message, count = operations(
        *(
            np.concatenate([sends[ours][sent], receives[theirs][received]])
            for ours, theirs in (*same, ("rank", "peer"), ("peer", "rank"))
        )
    )
    send = np.full(count, -1)
    # Of sends that claim to be one message, the first is assigned last.
    send[message[: len(sent)][::-1]] = sent[::-1]
    rows = np.full(len(receives["seq"]), -1)
    rows[received] = send[message[len(sent) :]]
    return rows


def collective_parts(collectives: Array) -> pd.DataFrame:
    """The rows that can be joined, by row number. Parts of one `operation` share its number."""
    parts = pd.DataFrame({name: collectives[name] for name in collectives.dtype.names or ()})
    parts = parts[(parts["seq"] >= 0) & (parts["comm"] >= 0)]
    return parts.assign(operation=parts.groupby(["comm", "seq"]).ngroup())
