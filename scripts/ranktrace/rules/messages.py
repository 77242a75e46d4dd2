"""Rules on point-to-point messages."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.analysis.matching import ENVELOPE, envelopes, joinable
from ranktrace.rules.bounds import earliest, latest
from ranktrace.rules.numbering import misnumbered
from ranktrace.rules.rule import REMARK, Cases, Rule, cases
from ranktrace.rules.subject import Subject
from ranktrace.trace import Array

_MESSAGE = "rank {} to rank {}, comm {}, tag {}, seq {}"


def message_order(subject: Subject) -> Cases:
    """Within one envelope and series, seq is unique and increases with the call."""
    for table in ("mpi/sends", "mpi/receives"):
        rows = subject[table]
        yield from misnumbered(table, rows, joinable(rows), ["rank", "comm", "peer", "tag"])


def _may_be_unnumbered(subject: Subject, receives: Array) -> Array:
    """Whether each receive could belong to a send that cannot be joined."""
    sends = subject["mpi/sends"]
    loose = pd.MultiIndex.from_frame(envelopes(sends[~joinable(sends)], sent=True)[ENVELOPE])
    wanted = envelopes(receives, sent=False)[ENVELOPE]
    # A send whose communicator was not seen does not know its peer's world rank either.
    forms = (wanted, wanted.assign(comm=-1), wanted.assign(comm=-1, receiver=-1))
    return np.asarray(np.any([pd.MultiIndex.from_frame(f).isin(loose) for f in forms], axis=0))


def receive_has_send(subject: Subject) -> Cases:
    """A message that arrived was sent, unless its sender's record has a gap that explains it."""
    receives = subject["mpi/receives"]
    sender = receives["peer"]
    orphan = joinable(receives) & (receives["done"] >= 0) & (subject.send_of_receive < 0)
    orphan &= subject.of_rank(sender, "complete") == 1
    orphan &= ~np.isin(sender, subject["losses"]["rank"]) & ~np.isin(sender, subject.paused("mpi"))
    if orphan.any():
        orphan[np.flatnonzero(orphan)] = ~_may_be_unnumbered(subject, receives[orphan])
    envelope = (receives[name] for name in ("peer", "rank", "comm", "tag", "seq"))
    yield from cases("mpi/receives", orphan, f"no send from {_MESSAGE}", *envelope)


def send_has_receive(subject: Subject) -> Cases:
    """A message that was sent has a receive, unless the program or the trace left it out."""
    sends, matched = subject["mpi/sends"], subject.send_of_receive
    unreceived = joinable(sends) & ~np.isin(sends["peer"], subject.paused("mpi"))
    unreceived[matched[matched >= 0]] = False
    envelope = (sends[name] for name in ("rank", "peer", "comm", "tag", "seq"))
    yield from cases("mpi/sends", unreceived, f"no receive from {_MESSAGE}", *envelope)


def message_sizes(subject: Subject) -> Cases:
    """A receive has the size of its send, or less if it failed."""
    receives, send = subject["mpi/receives"], subject.send_of_receive
    arrived, sent = receives["bytes"], subject.follow(send, "mpi/sends", "bytes", absent=-1)
    truncated = (arrived < sent) & ~subject.succeeded(receives["done"], "mpi/calls")
    bad = (sent >= 0) & (arrived >= 0) & (arrived != sent) & ~truncated
    text = "{} bytes arrived, and /mpi/sends row {} has {}"
    yield from cases("mpi/receives", bad, text, arrived, send, sent)


def arrival_after_send(subject: Subject) -> Cases:
    """No message arrives, or is seen by a probe, before its send began."""
    receives, send = subject["mpi/receives"], subject.send_of_receive
    call = subject.follow(send, "mpi/sends", "call", absent=-1)
    began = subject.follow(call, "mpi/calls", "start")
    errors = [subject.of_rank(receives[name], "clock_error_ns") for name in ("peer", "rank")]
    for witness in ("done", "probe"):
        ended = subject.follow(receives[witness], "mpi/calls", "end")
        known = (call >= 0) & (subject.follow(receives[witness], "mpi/calls", "finished") == 1)
        bad = known & (latest(ended, errors[1]) < earliest(began, errors[0]))
        text = (
            f"{witness} ends at {{}}, and rank {{}} began to send at {{}} (errors {{}} + {{}} ns)"
        )
        yield from cases("mpi/receives", bad, text, ended, receives["peer"], began, *errors)


RULES = [
    Rule(message_order),
    Rule(receive_has_send),
    Rule(send_has_receive, REMARK),
    Rule(message_sizes),
    Rule(arrival_after_send),
]
