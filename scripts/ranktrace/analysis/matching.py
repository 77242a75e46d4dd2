"""Joining the two ends of a message, and the parts of a collective, from stored rows."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.trace import Array

ENVELOPE = ["comm", "sender", "receiver", "tag"]


def joinable(messages: Array) -> Array:
    """Whether each send or receive has all that a join needs."""
    return np.asarray((messages["seq"] >= 0) & (messages["comm"] >= 0) & (messages["peer"] >= 0))


def envelopes(messages: Array, *, sent: bool) -> pd.DataFrame:
    """The envelope and seq of each send or receive, named alike for both."""
    sender, receiver = ("rank", "peer") if sent else ("peer", "rank")
    stored = ["comm", sender, receiver, "tag", "seq"]
    return pd.DataFrame({new: messages[old] for new, old in zip([*ENVELOPE, "seq"], stored)})


def send_of_receive(sends: Array, receives: Array) -> Array:
    """For each receive, the row of its send, or -1."""
    key = [*ENVELOPE, "seq"]
    sent = envelopes(sends, sent=True).assign(send=np.arange(len(sends)))
    received = envelopes(receives, sent=False).assign(receive=np.arange(len(receives)))
    pairs = received[joinable(receives)].merge(sent[joinable(sends)].drop_duplicates(key), on=key)
    rows = np.full(len(receives), -1, dtype=np.int64)
    rows[pairs["receive"].to_numpy()] = pairs["send"].to_numpy()
    return rows


def collective_parts(collectives: Array) -> pd.DataFrame:
    """The rows that can be joined, by row number. Parts of one `operation` share its number."""
    parts = pd.DataFrame({name: collectives[name] for name in collectives.dtype.names or ()})
    parts = parts[(parts["seq"] >= 0) & (parts["comm"] >= 0)]
    return parts.assign(operation=parts.groupby(["comm", "seq"]).ngroup())
