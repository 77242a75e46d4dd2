"""How long NCCL's kernels waited for each other, and ranks for each other's IPC events."""

from __future__ import annotations

import numpy as np

from ranktrace.analysis import matching, nccl
from ranktrace.analysis.causes.gpu_order import GpuOrder
from ranktrace.analysis.causes.kinds import COLLECTIVES, IN_NCCL, Wait, awaited_parts, latest_needs
from ranktrace.analysis.rows import NEVER, alike, joined, pick, take
from ranktrace.trace import Array, Columns


def _blamed(gpu: GpuOrder, rank: Array, cause: Array, ns: Array) -> Array:
    error = gpu.job.ranks["gpu_clock_error_ns"]
    return np.where(ns >= error[rank] + error[cause], cause, -1)


def _nccl_needs(gpu: GpuOrder) -> Columns:
    job = gpu.job
    parts = job.read(nccl.OPERATIONS, "rank kernel comm seq name root comm_rank comm_peer")
    parts = take(parts, (parts["seq"] >= 0) & (parts["comm"] >= 0) & (parts["kernel"] >= 0))
    ends = nccl.ends(parts, job.trace.strings)
    parts["operation"], count = matching.operations(parts["seq"], parts["comm"], *ends)
    parts["work"] = gpu.of_kernels(parts["kernel"]) if len(parts["kernel"]) else parts["kernel"]
    parts["entered"] = gpu.work["start"][parts["work"]]
    parts["kind"] = np.full(len(parts["work"]), -1, np.int8)
    # The two ends of a message are like a collective of two, in which the later is awaited.
    names = {**COLLECTIVES, Wait.LATE_SENDER: "recv", Wait.LATE_RECEIVER: "send"}
    for kind in IN_NCCL:
        parts["kind"][job.matches(parts["name"], f"(?i){names[kind]}")] = kind
    parts["awaited"] = pick(parts["work"], awaited_parts(parts, count))
    return take(parts, parts["awaited"] >= 0)


def nccl_waits(gpu: GpuOrder) -> Columns:
    """As `mpi_waits`, with a kernel in the place of a call: its `work`, and the `to_work` awaited.

    `to_work` is -1 where the critical path does not follow.
    """
    every, work = _nccl_needs(gpu), gpu.work
    every.update(came=work["start"][every["awaited"]], left=work["end"][every["work"]])
    of_senders, of_receivers = (every["kind"] == k for k in (Wait.LATE_SENDER, Wait.LATE_RECEIVER))
    covered = np.full(len(work["start"]) if len(of_senders) else 0, NEVER)
    found = []
    for family in (of_senders, ~of_senders & ~of_receivers, of_receivers):
        needs = take({**every, "waiter": every["work"]}, family)
        needs["start"] = needs["entered"]
        found.append(latest_needs(needs, covered))

    needs = joined(found)
    start, end, waiter = needs["start"], needs["end"], needs["waiter"]
    awaited = work["rank"][needs["awaited"]]
    leads = (every["came"] - every["left"])[of_senders | (every["kind"] == Wait.WAIT_AT_NXN)]
    drift = gpu.job.drift_between(needs["rank"], awaited, leads)
    cause = _blamed(gpu, needs["rank"], awaited, end - start - drift)
    in_nccl = np.array([IN_NCCL.get(kind, kind) for kind in Wait], np.int8)
    return alike(
        kind=in_nccl[needs["kind"]],
        rank=needs["rank"],
        cause=cause,
        start=start,
        end=end,
        ns=end - start,
        name=needs["name"],
        stack=pick(gpu.job.cuda["stack"], work["call"][waiter]),
        lane=-1,
        to_lane=-1,
        work=waiter,
        to_work=np.where((cause >= 0) & (needs["came"] == end), needs["awaited"], -1),
    )


def ipc_waits(gpu: GpuOrder) -> Columns:
    """The waits of threads and streams for the work that another rank's event stood for."""
    job, waits = gpu.job, gpu.waits
    of_event = waits["in_stream"] | job.matches(waits["kind"], "event")
    waits = take(waits, of_event & (waits["work"] >= 0) & (waits["recorded_by"] != waits["rank"]))
    call, held = take(job.cuda, waits["call"]), waits["in_stream"]
    start, end = call["start"], gpu.end(waits["work"])
    if held.any():
        # A stream waits only once it has nothing else to do, and nothing else to wait for.
        busy = gpu.end(gpu.pending(waits["stream"][held], start[held]))
        start[held] = np.maximum(start[held], busy)
    end = np.where(held, end, np.minimum(end, call["end"]))
    rows = alike(
        kind=np.int8(Wait.IPC_EVENT),
        rank=waits["rank"],
        cause=_blamed(gpu, waits["rank"], waits["recorded_by"], end - start),
        start=start,
        end=end,
        ns=end - start,
        name=call["name"],
        stack=call["stack"],
        lane=np.where(held, -1, call["lane"]),
        to_lane=-1,
    )
    return take(rows, end > start)
