"""Rules on collective operations.

MPI promises that a rank waits only for a barrier and for data that it needs, so the rules on time
leave out operations that move no data, and those with a count for each rank, which may be 0.
"""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from ranktrace.rules.bounds import FIRST, earliest, latest
from ranktrace.rules.communicators import is_intercommunicator
from ranktrace.rules.numbering import misnumbered
from ranktrace.rules.rule import Cases, Rule, cases
from ranktrace.rules.subject import Subject
from ranktrace.trace import Array

_TABLE = "mpi/collectives"


def _column(subject: Subject, name: str) -> Array:
    return subject.collectives[name].to_numpy()


def _is(subject: Subject, *functions: str) -> Array:
    """Whether each part is one of these, blocking or not, with large counts or not."""
    names = "|".join(f"{function}|I{function.lower()}" for function in functions)
    name = subject.follow(_column(subject, "call"), "mpi/calls", "name")
    return subject.matches(name, f"MPI_({names})(_c)?")


def _greatest(subject: Subject, values: Array) -> Array:
    """For each part, the position of the part of its operation that has the greatest value."""
    operation = _column(subject, "operation")
    order = np.lexsort([values, operation])
    return np.asarray(order[np.searchsorted(operation[order], operation, side="right") - 1])


def _left_early(subject: Subject, waits: Array, awaited: Array) -> Cases:
    """The parts in `waits` that ended before an `awaited` part of their operation began."""
    rank, call, done, comm = (_column(subject, name) for name in ("rank", "call", "done", "comm"))
    began = subject.follow(call, "mpi/calls", "start")
    ended = subject.follow(done, "mpi/calls", "end")
    error = subject.of_rank(rank, "clock_error_ns")
    entered = np.where(awaited & (call >= 0), earliest(began, error), FIRST)
    last = _greatest(subject, entered)
    bound = waits & subject.succeeded(done, "mpi/calls") & ~is_intercommunicator(subject, comm)
    return cases(
        _TABLE,
        bound & (latest(ended, error) < entered[last]),
        "rank {} leaves at {}, and rank {} enters at {} (errors {} + {} ns)",
        *(rank, ended, rank[last], began[last], error, error[last]),
        rows=subject.collectives.index.to_numpy(),
    )


def collective_order(subject: Subject) -> Cases:
    """On one rank, comm and series, the seq of collectives is unique and rises with the call."""
    rows = subject[_TABLE]
    return misnumbered(_TABLE, rows, (rows["seq"] >= 0) & (rows["comm"] >= 0), ["rank", "comm"])


def collective_parts(subject: Subject) -> Cases:
    """The parts of one collective agree in function and root."""
    rows = subject.collectives.index.to_numpy()
    call, root = _column(subject, "call"), _column(subject, "root")
    name = subject.follow(call, "mpi/calls", "name")
    # MPI_Bcast matches MPI_Bcast_c, and MPI_Start matches MPI_Startall.
    plain = [re.sub(r"_c$|(?<=^MPI_Start)all$", "", text) for text in subject.trace.strings]
    function = np.where(call >= 0, pd.factorize(pd.Series(plain))[0][name], -1)
    for what, values, shown in (
        ("function", function, subject.trace.strings[name]),
        ("root", root, root),
    ):
        other = _greatest(subject, values)
        bad = (values >= 0) & (values != values[other])
        text = f"the {what} is {{}} here and {{}} in row {{}}"
        yield from cases(_TABLE, bad, text, shown, shown[other], rows[other], rows=rows)


def barrier_waits(subject: Subject) -> Cases:
    """No rank leaves a barrier before the last one entered."""
    barrier = _is(subject, "Barrier")
    return _left_early(subject, barrier, barrier)


def all_to_all_waits(subject: Subject) -> Cases:
    """No rank leaves an Allreduce, Allgather or Alltoall with data before the last one entered."""
    parts = _is(subject, "Allreduce", "Allgather", "Alltoall")
    return _left_early(subject, parts & (_column(subject, "bytes_received") > 0), parts)


def broadcast_waits(subject: Subject) -> Cases:
    """No rank leaves a Bcast or Scatter with data before the root entered."""
    parts, is_root = _is(subject, "Bcast", "Scatter"), _is_root(subject)
    waits = parts & ~is_root & (_column(subject, "bytes_received") > 0)
    return _left_early(subject, waits, parts & is_root)


def reduce_waits(subject: Subject) -> Cases:
    """The root does not leave a Reduce or Gather with data before the last rank entered."""
    parts = _is(subject, "Reduce", "Gather")
    waits = parts & _is_root(subject) & (_column(subject, "bytes_received") > 0)
    return _left_early(subject, waits, parts)


def _is_root(subject: Subject) -> Array:
    return np.asarray(_column(subject, "rank") == _column(subject, "root"))


RULES = [
    Rule(collective_order),
    Rule(collective_parts),
    Rule(barrier_waits),
    Rule(all_to_all_waits),
    Rule(broadcast_waits),
    Rule(reduce_waits),
]
