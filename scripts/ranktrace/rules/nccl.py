"""Rules on NCCL operations. A trace need not have their tables."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np
import pandas as pd

from ranktrace import schema
from ranktrace.analysis import nccl
from ranktrace.analysis.nccl import OPERATIONS
from ranktrace.rules.bounds import FIRST, earliest, latest
from ranktrace.rules.rule import REMARK, Cases, Rule, cases
from ranktrace.rules.subject import Subject
from ranktrace.trace import Array

_COMMS, _MEMBERS = "nccl/comms", "nccl/members"


def _if_present(find: Callable[[Subject], Cases]) -> Callable[[Subject], Cases]:
    @functools.wraps(find)
    def guarded(subject: Subject) -> Cases:
        tables = (_COMMS, _MEMBERS, OPERATIONS)
        whole = all(subject.has(table, *schema.known_columns(table)) for table in tables)
        if whole and subject.has_rows(*tables):
            yield from find(subject)

    return guarded


def _parts(subject: Subject) -> dict[str, Array]:
    """The columns of the joinable rows, and their `row`."""
    frame = nccl.parts(subject[OPERATIONS], subject.trace.strings)
    return {"row": frame.index.to_numpy(), **{str(name): frame[name].to_numpy() for name in frame}}


def _greatest(operation: Array, values: Array) -> Array:
    """For each part, the position of the part of its operation that has the greatest value."""
    order = np.lexsort([values, operation])
    return np.asarray(order[np.searchsorted(operation[order], operation, side="right") - 1])


def _place(comm: Array, comm_rank: Array) -> Array:
    return np.asarray((comm.astype(np.int64) << 32) + comm_rank)


@_if_present
def nccl_members(subject: Subject) -> Cases:
    """A place in a NCCL communicator has one member, which is the rank that operations name."""
    members, rows = subject[_MEMBERS], subject[OPERATIONS]
    place, size = members["comm_rank"], subject.follow(members["comm"], _COMMS, "size")
    holders = pd.Series(members["world_rank"].copy(), _place(members["comm"], place))
    repeated = holders.index.duplicated()
    bad = repeated | (place < 0) | ((size >= 0) & (place >= size))
    yield from cases(_MEMBERS, bad, "comm_rank {} is repeated, or outside size {}", place, size)

    listed = np.isin(rows["comm"], members["comm"])
    other = np.maximum(rows["peer"], rows["root"])
    for column, rank in (("comm_rank", rows["rank"]), ("comm_peer", other)):
        places = _place(rows["comm"], rows[column])
        holder = holders[~repeated].reindex(places, fill_value=-1).to_numpy()
        text = f"{column} {{}} is rank {{}} here, and rank {{}} among the members"
        yield from cases(OPERATIONS, listed & (holder != rank), text, rows[column], rank, holder)


@_if_present
def nccl_kernel(subject: Subject) -> Cases:
    """A NCCL operation has the rank, call and times of its kernel, and without one no times."""
    rows = subject[OPERATIONS]
    tied = rows["kernel"] >= 0
    for own, theirs, applies in (
        ("rank", "rank", tied),
        ("call", "call", tied),
        ("gpu_start", "start", True),
        ("gpu_end", "end", True),
    ):
        true = subject.follow(rows["kernel"], "gpu/kernels", theirs, absent=-1)
        bad = (rows[own] != true) & applies
        yield from cases(OPERATIONS, bad, f"{own} is {{}}, and its kernel's {{}}", rows[own], true)


@_if_present
def nccl_order(subject: Subject) -> Cases:
    """A member's collectives, and its sends to or receives from one peer, rise in seq as issued."""
    parts = _parts(subject)
    seq, rows = parts["seq"], parts["row"]
    receives = (subject.trace.strings == "Recv")[parts["name"]]
    series = [receives, *(parts[name] for name in ("sender", "receiver", "comm_rank", "comm"))]
    order = np.lexsort([seq, parts["issued"], *series])
    this, previous = order[1:], order[:-1]
    bad = seq[this] <= seq[previous]
    for key in series:
        bad &= key[this] == key[previous]
    text = "seq {} follows seq {} of row {}"
    return cases(OPERATIONS, bad, text, seq[this], seq[previous], rows[previous], rows=rows[this])


@_if_present
def nccl_parts(subject: Subject) -> Cases:
    """The parts of a NCCL collective agree in name, size and root; a message's ends in size."""
    parts = _parts(subject)
    rows, collective = parts["row"], parts["sender"] < 0
    name = pd.factorize(subject.trace.strings)[0][parts["name"]]
    for what, values, shown in (
        ("name", np.where(collective, name, -1), subject.trace.strings[parts["name"]]),
        ("size", parts["bytes"], parts["bytes"]),
        ("root", np.where(collective, parts["comm_peer"], -1), parts["comm_peer"]),
    ):
        other = _greatest(parts["operation"], values)
        bad = (values >= 0) & (values != values[other])
        text = f"the {what} is {{}} here and {{}} in row {{}}"
        yield from cases(OPERATIONS, bad, text, shown, shown[other], rows[other], rows=rows)


@_if_present
def nccl_waits(subject: Subject) -> Cases:
    """No NCCL kernel ends before a kernel whose data it needs began."""
    parts = _parts(subject)
    rank, start, end = parts["rank"], parts["gpu_start"], parts["gpu_end"]
    everyone, broadcast, reduce, send, receive = (
        subject.matches(parts["name"], pattern)
        for pattern in ("AllReduce|AllGather|ReduceScatter", "Broadcast", "Reduce", "Send", "Recv")
    )
    is_root = parts["comm_rank"] == parts["comm_peer"]
    has_data = (parts["kernel"] >= 0) & (parts["bytes"] > 0)
    gives = has_data & (everyone | reduce | send | (broadcast & is_root))
    needs = has_data & (everyone | broadcast | receive | (reduce & is_root))
    error = subject.of_rank(rank, "gpu_clock_error_ns")
    began = np.where(gives, earliest(start, error), FIRST)
    last = _greatest(parts["operation"], began)
    return cases(
        OPERATIONS,
        needs & (latest(end, error) < began[last]),
        "rank {} ends at {}, and rank {} begins at {} (errors {} + {} ns)",
        *(rank, end, rank[last], start[last], error, error[last]),
        rows=parts["row"],
    )


@_if_present
def nccl_matched(subject: Subject) -> Cases:
    """A NCCL collective has a part on each member that is in the job, and a message both ends."""
    parts = _parts(subject)
    members = np.bincount(subject[_MEMBERS]["comm"] + 1, minlength=len(subject[_COMMS]) + 1)[1:]
    ends = np.where(parts["peer"] >= 0, 2, 1)
    expected = np.where(parts["sender"] < 0, members[parts["comm"]], ends)
    found = np.bincount(parts["operation"])[parts["operation"]]
    text = "its operation has {} of {} parts"
    return cases(OPERATIONS, found < expected, text, found, expected, rows=parts["row"])


RULES = [
    Rule(nccl_members),
    Rule(nccl_kernel),
    Rule(nccl_order),
    Rule(nccl_parts),
    Rule(nccl_waits),
    Rule(nccl_matched, REMARK),
]
