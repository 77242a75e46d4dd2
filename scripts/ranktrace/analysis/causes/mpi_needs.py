"""Which MPI call could not end before which other one began."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.analysis import matching
from ranktrace.analysis.causes.job import Job
from ranktrace.analysis.causes.kinds import COLLECTIVES, Wait, awaited_parts
from ranktrace.analysis.causes.lanes import Moments, Scale
from ranktrace.analysis.rows import NEVER, alike, joined, pick, take
from ranktrace.trace import Array, Columns

_OPERATION = "rank call done comm seq"
_SETUP = (
    "MPI_(Comm_(dup(_with_info)?|split(_type)?|create(_group)?)|Cart_(create|sub)|Graph_create"
    "|Dist_graph_create(_adjacent)?|Intercomm_(create|merge)|File_(open|close|set_view)"
    "|Win_(create(_dynamic)?|allocate(_shared)?|free))(_c)?"
)


def _needs(kind: Array | int, waiter: Array, awaited: Array) -> Columns:
    rows = alike(kind=np.asarray(kind, np.int8), waiter=waiter, awaited=awaited)
    return take(rows, (waiter >= 0) & (awaited >= 0))


def of_messages(job: Job) -> tuple[Columns, Columns]:
    """What receives need and what sends may need: the kind, and the `waiter` and `awaited` call."""
    sends = job.read("mpi/sends", f"{_OPERATION} peer tag")
    receives = job.read("mpi/receives", f"{_OPERATION} peer tag probe")
    send = matching.send_of_receive(sends, receives)
    matched = job.matches(pick(job.mpi["name"], receives["call"], 0), "MPI_Improbe")
    receiver = np.where(matched, receives["call"], receives["done"])
    receiver = np.where(receives["probe"] >= 0, receives["probe"], receiver)
    return (
        _needs(Wait.LATE_SENDER, receiver, pick(sends["call"], send)),
        _needs(Wait.LATE_RECEIVER, pick(sends["done"], send), receives["call"]),
    )


def of_collectives(job: Job) -> Columns:
    """The same for collectives, fences, and calls that make communicators, windows and files."""
    parts = job.read("mpi/collectives", f"{_OPERATION} root bytes_sent bytes_received")
    parts = take(parts, (parts["seq"] >= 0) & (parts["comm"] >= 0))
    parts["operation"], count = matching.operations(parts["seq"], parts["comm"])
    parts["kind"] = _kinds(job, parts, count)
    parts["entered"] = pick(job.mpi["start"], parts["call"], -job.scale.stride)
    if (parts["kind"] == Wait.EARLY_SCAN).any():
        parts["place"] = _places(job, parts)
    awaited = pick(parts["call"], awaited_parts(parts, count))
    local = np.flatnonzero(parts["kind"] == Wait.WAIT_AT_NEIGHBORS)
    awaited[local] = _last_in_time(job, take(parts, local))
    return joined([_needs(parts["kind"], parts["done"], awaited), _of_fences(job), _of_setup(job)])


def _last_in_time(job: Job, parts: Columns) -> Array:
    """Where no trace says whom a part needs: the last call of its operation before it ended."""
    times = np.append(parts["entered"], pick(job.mpi["end"], parts["done"]))
    order = np.unique(times, return_inverse=True)[1].reshape(2, -1)
    scale = Scale(int(parts["operation"].max(initial=0)) + 1)
    last = Moments(scale, parts["operation"], order[0]).before(parts["operation"], order[1])
    return pick(parts["call"], last)


def _of_setup(job: Job) -> Columns:
    """These calls have no communicator in a trace. The nth of a name is taken to meet the nth."""
    call = np.flatnonzero(job.matches(job.mpi["name"], _SETUP))
    rank, name = job.mpi["rank"][call], job.mpi["name"][call]
    seq = pd.Series(call).groupby([rank, name]).cumcount().to_numpy()
    parts = {"call": call, "done": call, "entered": job.mpi["start"][call]}
    parts["operation"] = matching.operations(seq, name)[0]
    return _needs(Wait.WAIT_AT_SETUP, call, _last_in_time(job, parts))


def _kinds(job: Job, parts: Columns, count: int) -> Array:
    name, operation = pick(job.mpi["name"], parts["call"], 0), parts["operation"]
    of_text, texts = np.full(len(job.trace.strings), -1, np.int8), pd.unique(name)
    for kind, functions in COLLECTIVES.items():
        of_text[texts[job.matches(texts, f"(?i)MPI_I?({functions})(_c)?")]] = kind
    of_operation = np.full(count, -1, np.int8)

    # A persistent collective bears the name of what started it. Its root and its data tell more.
    started = take(parts, job.matches(name, "MPI_Start(all)?"))
    rooted, receives = started["root"] >= 0, started["bytes_received"] > 0
    for kind, shown_by in (
        (Wait.WAIT_AT_BARRIER, started["root"] >= -1),
        (Wait.WAIT_AT_NXN, receives | (started["bytes_sent"] > 0)),
        (Wait.EARLY_REDUCE, rooted),
        (Wait.LATE_BROADCAST, rooted & receives & (started["rank"] != started["root"])),
    ):
        of_operation[started["operation"][shown_by]] = kind

    # A part whose call is not in the trace has no name of its own.
    named = of_text[name]
    of_operation[operation[named >= 0]] = named[named >= 0]
    return np.asarray(of_operation[operation])


def _places(job: Job, parts: Columns) -> Array:
    """Each scanning part's rank in its communicator."""
    comms = job.read("mpi/comms", "size members")
    members = job.read("mpi/members", "world_rank")["world_rank"]
    scans = np.flatnonzero(parts["kind"] == Wait.EARLY_SCAN)
    places = np.zeros(len(parts["rank"]), np.int64)
    for _, rows in pd.Series(scans).groupby(parts["comm"][scans]):
        comm = parts["comm"][rows.iloc[0]]
        group = members[comms["members"][comm] :][: comms["size"][comm]]
        place_of_rank = np.zeros(job.size + 1, np.int64)
        place_of_rank[group] = np.arange(len(group))
        places[rows] = place_of_rank[parts["rank"][rows]]
    return places


def _of_fences(job: Job) -> Columns:
    """Fences have no seq. They are counted, on each rank until it first failed to record."""
    parts = job.read("mpi/window_syncs", "rank call window")
    fences = job.matches(pick(job.mpi["name"], parts["call"], 0), "MPI_Win_fence")
    parts = take(parts, fences & (parts["window"] >= 0))
    parts["entered"] = job.mpi["start"][parts["call"]]
    parts = take(parts, parts["entered"] < _whole_until(job)[parts["rank"]])
    seq = pd.Series(parts["call"]).groupby([parts["rank"], parts["window"]]).cumcount().to_numpy()
    operation, count = matching.operations(seq, parts["window"])
    parts = alike(**parts, operation=operation, kind=Wait.WAIT_AT_FENCE, root=-1)
    awaited = pick(parts["call"], awaited_parts(parts, count))
    return _needs(Wait.WAIT_AT_FENCE, parts["call"], awaited)


def _whole_until(job: Job) -> Array:
    """For each rank the time before which none of its MPI calls can be missing."""
    until = job.ranks["recorded_until"].copy() if job.part is None else np.full(job.size, NEVER)
    losses = job.read("losses", "rank start what")
    losses = take(losses, job.matches(losses["what"], "mpi/.*"))
    np.minimum.at(until, losses["rank"], losses["start"])
    windows = job.read("windows", "rank start end part opened_by")
    windows = take(windows, job.matches(windows["part"], "mpi"))
    first = job.matches(windows["opened_by"], "start")
    np.minimum.at(until, windows["rank"], np.where(first, windows["end"], windows["start"]))
    return np.asarray(until)
