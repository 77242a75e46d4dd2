"""How long MPI calls waited for what they needed."""

from __future__ import annotations

import numpy as np

from ranktrace.analysis.causes import mpi_needs
from ranktrace.analysis.causes.job import Job
from ranktrace.analysis.causes.kinds import latest_needs
from ranktrace.analysis.rows import NEVER, alike, joined, pick, take
from ranktrace.trace import Array, Columns

_NEED_EVERY_RANK = "(?i)MPI_I?(barrier|allreduce|allgather|alltoall)(_c)?"


class _Polls:
    """A poll that succeeds is the end of the run of fruitless ones before it."""

    def __init__(self, job: Job) -> None:
        self._calls = calls = job.mpi
        self._run = self._probe = np.zeros(0, np.int64)
        if not (calls["count"] > 1).any():
            return
        order = np.argsort(calls["lane"], kind="stable")
        previous = np.full(len(order), -1)
        previous[order[1:]] = np.where(np.diff(calls["lane"][order]) == 0, order[:-1], -1)
        polls = job.matches(calls["name"], "MPI_(Test(all|any|some)?|Im?probe)")
        self._run = np.where(polls & (pick(calls["count"], previous) > 1), previous, -1)
        found = job.matches(calls["name"], "MPI_Iprobe") & (self._run >= 0)
        self._probe = np.where(pick(found, previous, 0), previous, -1)

    def receiver(self, call: Array) -> Array:
        """The MPI_Iprobe that ended a run just before the call, or else the call."""
        probe = pick(self._probe, call)
        return np.where(probe >= 0, probe, call)

    def entry(self, call: Array) -> Array:
        """When the call, or its run, began."""
        run = pick(self._run, call)
        return np.asarray(self._calls["start"][np.where(run >= 0, run, call)])

    def inside(self, call: Array, start: Array, end: Array) -> Array:
        """How much of a span was spent in the call and in its run, whose polls count as even."""
        ns = np.maximum(end - np.maximum(start, self._calls["start"][call]), 0)
        run = pick(self._run, call)
        some = np.flatnonzero(run >= 0)
        began, ended, between = (self._calls[n][run[some]] for n in ("start", "end", "between"))
        overlap = np.minimum(end[some], ended) - np.maximum(start[some], began)
        share = 1 - between / np.maximum(ended - began, 1)
        ns[some] += np.rint(np.maximum(overlap, 0) * share).astype(np.int64)
        return np.asarray(ns)


def _leads(job: Job, senders: Columns, collectives: Columns) -> Array:
    """The greatest lead (`drift.shown`) of messages, and of collectives that need every rank."""
    calls = job.mpi
    of_all = job.matches(calls["name"][collectives["awaited"]], _NEED_EVERY_RANK)
    return np.array(
        [
            (calls["start"][needs["awaited"]] - calls["end"][needs["waiter"]]).max()
            for needs in (senders, take(collectives, of_all))
            if len(needs["waiter"])
        ]
    )


def mpi_waits(job: Job) -> Columns:
    """The waits of MPI calls, with the columns that `Model.waits` describes.

    A call that completes several operations waits once for its senders. What it waits beyond that
    goes to its collectives, and the rest to its receivers.
    """
    calls, polls, error = job.mpi, _Polls(job), job.ranks["clock_error_ns"]
    senders, receivers = mpi_needs.of_messages(job)
    collectives = mpi_needs.of_collectives(job)
    leads = _leads(job, senders, collectives)
    senders["waiter"] = polls.receiver(senders["waiter"])
    covered = np.full(len(calls["start"]), NEVER)
    found = []
    for needs in (senders, collectives, receivers):
        came, waiter = calls["start"][needs["awaited"]], needs["waiter"]
        times = {"start": polls.entry(waiter), "came": came, "left": calls["end"][waiter]}
        found.append(latest_needs({**needs, **times}, covered))

    needs = joined(found)
    waiter, awaited, start, end = (needs[name] for name in ("waiter", "awaited", "start", "end"))
    rank, cause = calls["rank"][waiter], calls["rank"][awaited]
    bound = error[rank] + error[cause] + job.drift_between(rank, cause, leads)
    blamed = end - start >= bound
    # A call that ended before the other began has waited by the definition, but not for that one.
    followed = blamed & (needs["came"] <= needs["left"] + bound)
    return alike(
        kind=needs["kind"],
        rank=rank,
        cause=np.where(blamed, cause, -1),
        start=start,
        end=end,
        ns=polls.inside(waiter, start, end),
        name=calls["name"][waiter],
        stack=calls["stack"][waiter],
        lane=calls["lane"][waiter],
        to_lane=np.where(followed, calls["lane"][awaited], -1),
    )
