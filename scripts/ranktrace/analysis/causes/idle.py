"""The times in which a GPU or a stream ran nothing, and what kept its next work from it."""

from __future__ import annotations

import numpy as np

from ranktrace.analysis.causes.gpu_order import GpuOrder
from ranktrace.analysis.causes.host import Doing, Host
from ranktrace.analysis.causes.lanes import KeyedSpans
from ranktrace.analysis.rows import alike, joined, pick, take
from ranktrace.trace import Array, Columns


def _gaps(gpu: GpuOrder, lane: Array) -> Columns:
    """The gaps within the run: each before some `work`, or after it if it is the lane's `last`."""
    key, (first, last) = gpu.job.scale.key, gpu.job.run
    order = np.argsort(key(lane, gpu.work["start"]), kind="stable")
    lane = lane[order]
    busy = np.maximum.accumulate(key(lane, gpu.work["end"][order])) - key(lane, np.asarray(0))
    begins = np.diff(lane, prepend=-2) != 0
    ends = np.flatnonzero(np.roll(begins, -1))
    free = np.where(begins, first, np.roll(busy, 1))
    gaps = joined(
        [
            alike(work=order, start=free, end=gpu.work["start"][order], last=False),
            alike(work=order[ends], start=busy[ends], end=last, last=True),
        ]
    )
    gaps.update(start=np.maximum(gaps["start"], first), end=np.minimum(gaps["end"], last))
    return take(gaps, gaps["end"] > gaps["start"])


def _on_host(host: Host, pieces: Columns, waits: Columns) -> Columns:
    job = host.job
    pieces = host.in_calls(take(pieces, pieces["end"] > pieces["start"]))
    # While a helper thread is in no call, the rank's main thread may be in one.
    main = job.finishes["lane"][job.lane_rank[pieces["lane"]]]
    unexplained = (pieces["call"] < 0) & (pieces["lane"] != main)
    if unexplained.any():
        helped = host.in_calls(
            take({**pieces, "helper": pieces["lane"], "lane": main}, unexplained)
        )
        helped["lane"] = np.where(helped["call"] >= 0, helped["lane"], helped["helper"])
        pieces = joined([take(pieces, ~unexplained), helped])
    pieces = host.explain(pieces)
    blamed = np.flatnonzero((waits["lane"] >= 0) & (waits["cause"] >= 0))
    start, end = (
        job.scale.key(waits["lane"][blamed], waits[name][blamed]) for name in ("start", "end")
    )
    return host.split(pieces, KeyedSpans(start, end, waits["cause"][blamed]), "cause")


def idle(host: Host, gpu: GpuOrder, waits: Columns, lane: str) -> Columns:
    """The idle time of each "device" or "queue": start, end, rank, doing, cause, name, stack, work.

    A gap is the host's until the work that ends it has been launched.
    """
    job, gaps = host.job, _gaps(gpu, gpu.work[lane])
    if lane == "queue":
        gaps = take(gaps, ~gaps["last"])
    gaps["rank"] = gpu.work["rank"][gaps["work"]]
    unrecorded = host.unrecorded("gpu", "gpu/(kernels|copies|memsets)")
    gaps = host.split(gaps, unrecorded, "pause", lane="rank")
    nothing = {"doing": np.int8(Doing.UNRECORDED), "name": job.text("not recorded")}
    unknown = alike(**take(gaps, gaps["pause"] >= 0), **nothing, cause=-1, stack=-1)
    gaps = take(gaps, gaps["pause"] < 0)

    work, start, end, rank = (gaps[name] for name in ("work", "start", "end", "rank"))
    call = gpu.work["call"][work]
    returned = pick(job.cuda["end"], call)
    launched = np.where(gaps["last"] | (call < 0), end, np.clip(returned, start, end))
    main = job.finishes["lane"][rank]
    thread = np.where(gaps["last"] | (call < 0), main, pick(job.cuda["lane"], call))
    before = _on_host(host, alike(lane=thread, start=start, end=launched, work=work), waits)

    other = gpu.awaited[work]
    held = gpu.end(other) >= returned
    after = {
        "start": launched,
        "end": end,
        "rank": rank,
        "doing": np.where(held, Doing.STREAM, Doing.QUEUED).astype(np.int8),
        "cause": np.where(held, pick(gpu.work["rank"], other), -1),
        "name": np.where(held, pick(gpu.work["name"], other), job.text("queued")),
        "stack": np.where(held, pick(job.cuda["stack"], call), -1),
        "work": work,
    }
    return joined([take(after, end > launched), before, unknown])
