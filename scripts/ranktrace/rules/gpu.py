"""Rules that tie a GPU's work to the calls that launched it and waited for it."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.rules.bounds import LAST, earliest, latest
from ranktrace.rules.rule import Cases, Rule, cases
from ranktrace.rules.subject import Subject
from ranktrace.trace import Array

_CALLS = "cuda/calls"


def _error(subject: Subject, work: Array) -> Array:
    return subject.of_rank(work["rank"], "gpu_clock_error_ns")


def work_after_launch(subject: Subject) -> Cases:
    """No GPU work starts before the call that launched it began."""
    for table in subject.gpu_work:
        work = subject[table]
        began, error = subject.follow(work["call"], _CALLS, "start"), _error(subject, work)
        bad = (work["call"] >= 0) & (latest(work["start"], error) < began)
        text = "starts at {}, and its call at {} (error {} ns)"
        yield from cases(table, bad, text, work["start"], began, error)


def _covering_syncs(subject: Subject) -> pd.DataFrame:
    """The synchronisations that waited for all earlier work of their rank: rank, start, deadline.

    A call waits for its thread's current context, which the trace does not name. That is the
    context of the work only if the rank has no other and the thread has itself launched work.
    """
    calls, streams = subject[_CALLS], subject["gpu/streams"]
    contexts = pd.Series(streams["context"].copy()).groupby(streams["rank"].copy()).nunique()
    launches = np.concatenate([subject[table]["call"] for table in subject.gpu_work])
    thread = (calls["rank"].astype(np.int64) << 32) + calls["thread"]
    rows = np.flatnonzero(subject.matches(calls["name"], "cudaDeviceSynchronize|cuCtxSynchronize"))
    rows = rows[
        subject.succeeded(rows, _CALLS)
        & np.isin(calls["rank"][rows], contexts.index[contexts == 1])
        & np.isin(thread[rows], thread[launches[launches >= 0]])
    ]
    syncs = pd.DataFrame({name: calls[name][rows].astype(np.int64) for name in ("rank", "start")})
    syncs = syncs.assign(deadline=calls["end"][rows]).sort_values("start", ignore_index=True)
    # Another thread's synchronisation may begin later and still end sooner.
    syncs["deadline"] = syncs[::-1].groupby("rank")["deadline"].cummin()
    return syncs


def work_before_sync(subject: Subject) -> Cases:
    """No GPU work ends after a device synchronisation that began after its launch returned."""
    syncs = _covering_syncs(subject)
    if syncs.empty:
        return
    # The merge makes floats of a column with gaps, which a time would not survive.
    positions = syncs[["rank", "start"]].assign(sync=np.arange(len(syncs)))
    deadlines = np.append(syncs["deadline"].to_numpy(), LAST)
    for table in subject.gpu_work:
        work = subject[table]
        returned = subject.follow(work["call"], _CALLS, "end")
        order = np.argsort(returned, kind="stable")
        launches = pd.DataFrame({"rank": work["rank"][order], "start": returned[order]})
        following = pd.merge_asof(
            launches.astype("int64"), positions, on="start", by="rank", direction="forward"
        )
        deadline = np.empty(len(work), dtype=np.int64)
        deadline[order] = deadlines[following["sync"].fillna(-1).to_numpy(dtype=np.int64)]
        error = _error(subject, work)
        launched = subject.follow(work["call"], _CALLS, "finished") == 1
        bad = launched & (earliest(work["end"], error) > deadline)
        text = "ends at {}, and a synchronisation that waited for it at {} (error {} ns)"
        yield from cases(table, bad, text, work["end"], deadline, error)


def copy_before_return(subject: Subject) -> Cases:
    """No copy to the host ends after the blocking call that made it."""
    copies = subject["gpu/copies"]
    call, error = copies["call"], _error(subject, copies)
    returned = subject.follow(call, _CALLS, "end")
    bad = (
        subject.matches(copies["kind"], "device_to_host")
        & subject.matches(subject.follow(call, _CALLS, "name"), "cudaMemcpy|cuMemcpyDtoH")
        & subject.succeeded(call, _CALLS)
        & (earliest(copies["end"], error) > returned)
    )
    text = "ends at {}, and its call at {} (error {} ns)"
    yield from cases("gpu/copies", bad, text, copies["end"], returned, error)


RULES = [
    Rule(work_after_launch),
    Rule(work_before_sync),
    Rule(copy_before_return),
]
