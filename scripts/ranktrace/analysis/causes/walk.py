"""The walk back from the last rank to finish, as a chain of the moments at which it turns.

A node is such a moment: a thread's wait that ends, a piece of GPU work that starts, or the end of
a wait inside a NCCL kernel. Each leads to one earlier node, so the path is a chain of them.
"""

from __future__ import annotations

import numpy as np

from ranktrace.analysis.causes import chain
from ranktrace.analysis.causes.gpu_order import GpuOrder
from ranktrace.analysis.causes.host import Doing, Host
from ranktrace.analysis.causes.lanes import Moments
from ranktrace.analysis.rows import NEVER, alike, joined, pick, take
from ranktrace.trace import Array, Columns

# Work that starts so much later than it could have was not merely being launched.
CONTENDED_NS = 20_000


def _of_threads(host: Host, gpu: GpuOrder, waits: Columns) -> Columns:
    followed = take({n: waits[n] for n in ("lane", "end", "to_lane")}, waits["to_lane"] >= 0)
    syncs = gpu.synchronisations()
    lane, none = host.job.cuda["lane"][syncs["call"]], np.int32(-1)
    nodes = joined(
        [
            alike(**host.handovers(), to_work=-1),
            alike(lane=lane, time=syncs["time"], to_lane=none, to_work=syncs["work"]),
            alike(**followed, time=followed["end"], to_work=-1),
        ]
    )
    return {**nodes, "to_time": nodes["time"]}


def _of_work(gpu: GpuOrder) -> Columns:
    """Work waits for the latest of its launch, its queue, an event, and a GPU that is taken."""
    job, start, call = gpu.job, gpu.work["start"], gpu.work["call"]
    before = np.where(gpu.awaited >= 0, gpu.awaited, gpu.previous)
    returned = np.where(call >= 0, pick(job.cuda["end"], call), start)
    # A call that blocks has handed its work over long before it returns.
    launched = np.where(returned <= start, returned, gpu.enqueued)
    before[(call >= 0) & (launched > gpu.end(before))] = -1

    ready = np.where(before >= 0, gpu.end(before), launched)
    late = np.flatnonzero(start - ready > CONTENDED_NS)
    if len(late):
        device = np.maximum(gpu.work["device"], 0)
        other = Moments(job.scale, device, gpu.work["end"]).before(device[late], start[late] + 1)
        before[late] = np.where(gpu.end(other) > ready[late] + CONTENDED_NS, other, before[late])

    before = gpu.begun_before(before, start)
    lane = np.where(call >= 0, pick(job.cuda["lane"], call), job.first_lane[gpu.work["rank"]])
    return {
        "time": start,
        "to_time": np.minimum(np.where(before >= 0, gpu.end(before), returned), start),
        "to_lane": np.where(before >= 0, -1, lane),
        "to_work": before,
    }


def _turns(host: Host, gpu: GpuOrder, waits: Columns, nccl: Columns) -> Columns:
    """The nodes of the path, latest first; `work` is what a node is the start of, or -1."""
    job, works = host.job, len(gpu.work["start"])
    threads = _of_threads(host, gpu, waits)
    nccl = take(nccl, nccl["to_work"] >= 0)
    # The kernel that was waited for is met at its start, where the wait ends.
    kernels = alike(time=nccl["end"], to_time=nccl["end"], to_lane=-1, to_work=nccl["to_work"])
    end, lane = np.array([job.run[1]]), job.finishes["lane"][job.last_rank]
    last = alike(time=end, to_time=end, to_lane=lane, to_work=-1)
    nodes = joined([_of_work(gpu), kernels, threads, last])

    following = nodes["to_work"].copy()
    if len(nccl["work"]):
        wait = np.full(works + 1, -1)
        wait[nccl["work"]] = np.arange(len(nccl["work"]))
        wait = wait[following]
        inside = (wait >= 0) & (nccl["end"][wait] < nodes["to_time"])
        following[inside] = works + wait[inside]
    to_thread = np.flatnonzero(following < 0)
    ends = Moments(job.scale, threads["lane"], threads["time"])
    first = works + len(nccl["work"])
    lane, time = nodes["to_lane"][to_thread], nodes["to_time"][to_thread]
    turn = ends.before(lane, time + 1)
    following[to_thread] = np.where(turn >= 0, first + turn, -1)
    # Waits that end in the same nanosecond can lead to each other. Those look further back.
    tied = np.flatnonzero(pick(threads["time"], turn, NEVER) == time)
    tied = tied[chain.endless(following, to_thread[tied])]
    turn = ends.before(lane[tied], time[tied])
    following[to_thread[tied]] = np.where(turn >= 0, first + turn, -1)

    path = chain.follow(following, len(following) - 1)
    return {**take(nodes, path), "work": np.where(path < works, path, -1)}


def _on_gpu(host: Host, gpu: GpuOrder, work: Array, start: Array, end: Array) -> Columns:
    """Pieces of work, whose place in the program is that of their launch."""
    some = (work >= 0) & (end > start)
    rows, cuda = take(gpu.work, work[some]), host.job.cuda
    call = rows["call"]
    inside = host.range_at(pick(cuda["lane"], call, 0), pick(cuda["start"], call, 0))
    place = {"stack": pick(cuda["stack"], call), "range": np.where(call >= 0, inside, 0)}
    return {**rows, **place, "start": start[some], "end": end[some]}


def segments(host: Host, gpu: GpuOrder, waits: Columns, nccl: Columns) -> Columns:
    """The path in no order: start, end, rank, doing, name, stack and range."""
    turns, first = _turns(host, gpu, waits, nccl), host.job.run[0]
    time, reached = np.maximum(turns["time"], first), np.maximum(turns["to_time"], first)
    until = np.maximum(np.append(turns["time"][1:], NEVER), first)

    queued = _on_gpu(host, gpu, turns["work"], reached, time)
    queued["doing"][:], queued["name"][:] = Doing.QUEUED, host.job.text("queued")
    pieces = {"lane": turns["to_lane"], "start": until, "end": reached}
    rows = np.flatnonzero((turns["to_lane"] >= 0) & (reached > until))[::-1]
    # Keys are found much sooner in order.
    pieces = take(pieces, rows[np.argsort(turns["to_lane"][rows], kind="stable")])
    on_host = host.explain(host.in_calls(pieces))
    del on_host["lane"]
    return joined([on_host, _on_gpu(host, gpu, turns["to_work"], until, reached), queued])
