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
    """The synchronisations that waited for all earlier work of their rank, which is their queue.

    A call waits for its thread's current context, which is certainly that of the work
    if the rank has no other and the thread has itself launched work.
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
    names = {"queue": "rank", "start": "start", "deadline": "end"}
    return pd.DataFrame({ours: calls[theirs][rows] for ours, theirs in names.items()})


def _ends_after(subject: Subject, table: str, queue: Array, syncs: pd.DataFrame) -> Cases:
    """The work that outlasts a synchronisation of its queue: syncs has queue, start, deadline."""
    syncs = syncs.astype("int64").sort_values("start", ignore_index=True)
    # Another thread's synchronisation may begin later and still end sooner.
    deadlines = np.append(syncs[::-1].groupby("queue")["deadline"].cummin()[::-1].to_numpy(), LAST)
    # The merge makes floats of a column with gaps, which a time would not survive.
    positions = syncs[["queue", "start"]].assign(sync=np.arange(len(syncs)))
    work = subject[table]
    returned = subject.follow(work["call"], _CALLS, "end")
    order = np.argsort(returned, kind="stable")
    launches = pd.DataFrame({"queue": queue[order], "start": returned[order]})
    following = pd.merge_asof(
        launches.astype("int64"), positions, on="start", by="queue", direction="forward"
    )
    deadline = np.empty(len(work), dtype=np.int64)
    deadline[order] = deadlines[following["sync"].fillna(-1).to_numpy(dtype=np.int64)]
    error = _error(subject, work)
    launched = subject.follow(work["call"], _CALLS, "finished") == 1
    bad = launched & (earliest(work["end"], error) > deadline)
    text = "ends at {}, and a synchronisation that waited for it at {} (error {} ns)"
    yield from cases(table, bad, text, work["end"], deadline, error)


def work_before_sync(subject: Subject) -> Cases:
    """No GPU work ends after a device synchronisation that began after its launch returned."""
    syncs = _covering_syncs(subject)
    for table in subject.gpu_work if len(syncs) else []:
        yield from _ends_after(subject, table, subject[table]["rank"], syncs)


def work_before_stream_sync(subject: Subject) -> Cases:
    """No GPU work ends after a synchronisation of its stream that began after its launch."""
    if "cuda/waits" not in subject.trace:
        return
    waits = subject["cuda/waits"]
    waits = waits[subject.matches(waits["kind"], "stream") & (waits["stream"] >= 0)]
    calls = subject[_CALLS][waits["call"]]
    syncs = pd.DataFrame({"queue": waits["stream"], "start": calls["start"]})
    syncs["deadline"] = calls["end"]
    for table in subject.gpu_work if len(syncs) else []:
        # A graph's nodes are given streams of CUDA's choosing.
        stream = np.where(subject[table]["node"] == 0, subject[table]["stream"], -1)
        yield from _ends_after(subject, table, stream, syncs)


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
    Rule(work_before_stream_sync),
    Rule(copy_before_return),
]
