"""What each piece of GPU work, each event and each synchronisation had to wait for."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ranktrace.analysis.causes.host import Doing
from ranktrace.analysis.causes.job import Job
from ranktrace.analysis.causes.lanes import Moments
from ranktrace.analysis.rows import NEVER, alike, greatest_so_far, joined, pick, take
from ranktrace.trace import Array, Columns

_WORK = "rank device stream call start end"
_WHOLE_DEVICE = "cuda(DeviceSynchronize|DeviceReset|Free|FreeHost)|cu(CtxSynchronize|MemFree)"
# How many streams may hand an event on with no work of their own in between.
_RELAYS = 32


class _Frontier:
    """Of the work that lanes were given at moments, that which ends last."""

    def __init__(self, gpu: GpuOrder, lane: Array, time: Array, work: Array) -> None:
        scale = gpu.job.scale
        self._moments = Moments(scale, lane, time)
        lane, work = lane[self._moments.order], work[self._moments.order]
        ends = scale.key(lane, pick(gpu.work["end"], work, -scale.stride // 2))
        self._work = work[greatest_so_far(ends)]

    def before(self, lane: Array, time: Array) -> Array:
        return pick(self._work, self._moments.place_before(lane, time))


class GpuOrder:
    """`work` has kernels, copies and memsets, by `queue` and start.

    The queue is the stream that the program named: CUDA gives a graph's nodes streams of its own.
    """

    def __init__(self, job: Job) -> None:
        self.job = job
        self.streams = job.read("gpu/streams", "rank device", role=0)
        kernels = job.read("gpu/kernels", f"{_WORK} name", node=0)
        copies = job.read("gpu/copies", f"{_WORK} kind", node=0)
        memsets = job.read("gpu/memsets", _WORK, node=0)
        copies["name"] = copies.pop("kind")
        work = joined(
            [
                alike(**kernels, doing=np.int8(Doing.KERNEL)),
                alike(**copies, doing=np.int8(Doing.COPY)),
                alike(**memsets, doing=np.int8(Doing.MEMSET), name=np.int32(job.text("memset"))),
            ]
        )
        del kernels, copies, memsets
        work["node"] = work["node"] != 0
        work["queue"] = self._queues(work, work.pop("stream"))
        self._starts = Moments(job.scale, work["queue"], work["start"])
        self.work = {name: work.pop(name)[self._starts.order] for name in list(work)}

    def _queues(self, work: Columns, stream: Array) -> Array:
        if work["node"].any():
            launches = self.job.read("cuda/launches", "call stream")
            of_call = np.full(len(self.job.cuda["start"]) + 1, -1, stream.dtype)
            of_call[launches["call"]], of_call[-1] = launches["stream"], -1
            named = of_call[work["call"]]
            stream = np.where(work["node"] & (named >= 0), named, stream)
        return np.where(stream >= 0, stream, len(self.streams["rank"]) + work["rank"])

    def of_kernels(self, rows: Array) -> Array:
        """The place in `work` of rows of /gpu/kernels."""
        places = np.empty_like(self._starts.order)
        places[self._starts.order] = np.arange(len(places))
        return pick(places, rows)

    def end(self, work: Array) -> Array:
        """When the work ended; long ago for -1."""
        return pick(self.work["end"], work, NEVER)

    def later(self, one: Array, other: Array) -> Array:
        """The work that ends later; `one` if they end together."""
        return np.where(self.end(other) > self.end(one), other, one)

    def error(self, rank: Array, work: Array) -> Array:
        """How far a rank's stamps and those of the work can be apart."""
        error, other = self.job.ranks["gpu_clock_error_ns"], pick(self.work["rank"], work, 0)
        return np.asarray(error[other] + np.where(rank == other, 0, error[rank]))

    def begun_before(self, work: Array, time: Array) -> Array:
        """The work, or if the clocks have it begin too late, the last of its queue that did not."""
        late = np.flatnonzero((work >= 0) & (pick(self.work["start"], work) >= time))
        work = work.copy()
        work[late] = self._starts.place_before(self.work["queue"][work[late]], time[late])
        return work

    @cached_property
    def enqueued(self) -> Array:
        """When the work's launch began; without one, when it ran."""
        call = self.work["call"]
        return np.where(call >= 0, pick(self.job.cuda["start"], call), self.work["start"])

    @cached_property
    def _queued(self) -> _Frontier:
        return _Frontier(self, self.work["queue"], self.enqueued, np.arange(len(self.enqueued)))

    @cached_property
    def _events(self) -> tuple[Columns, _Frontier]:
        job = self.job
        records = job.read("cuda/event_records", "rank call stream")
        waits = job.read("cuda/waits", "rank call stream captured kind record", context=-1)
        waits = take(waits, (waits["captured"] == 0) & (waits["call"] >= 0))
        waits["time"] = job.cuda["start"][waits["call"]]
        waits["recorded_by"] = pick(records["rank"], waits["record"])
        waits["in_stream"] = job.matches(waits["kind"], "stream_for_event") & (waits["stream"] >= 0)
        waits["work"] = np.full(len(waits["call"]), -1)

        of_event = np.flatnonzero(pick(records["call"], waits["record"]) >= 0)
        records = take(records, waits["record"][of_event])
        recorded = records["stream"], job.cuda["start"][records["call"]]
        own = work = self._queued.before(*recorded) if len(of_event) else of_event
        held = np.flatnonzero(waits["in_stream"])
        for _ in range(_RELAYS):
            waits["work"][of_event] = work
            awaited = _Frontier(self, *(waits[name][held] for name in ("stream", "time", "work")))
            work = self.later(own, awaited.before(*recorded))
            if (work == waits["work"][of_event]).all():
                break
        return waits, awaited

    @property
    def waits(self) -> Columns:
        """/cuda/waits, with the `work` that an event stood for and whether it held a stream."""
        return self._events[0]

    def pending(self, queue: Array, time: Array) -> Array:
        """The last to end of the work that a queue had been given, or told to wait for."""
        return self.later(self._queued.before(queue, time), self._events[1].before(queue, time))

    @cached_property
    def previous(self) -> Array:
        """For each work, that which it followed in its queue or its graph; or -1."""
        queue, start, end = (self.work[name] for name in ("queue", "start", "end"))
        previous = np.roll(greatest_so_far(self.job.scale.key(queue, end)), 1)
        previous[np.diff(queue, prepend=-1) != 0] = -1
        nodes = np.flatnonzero(self.work["node"])
        if len(nodes):
            # A graph's branches run side by side, and its edges are not recorded.
            ends = Moments(self.job.scale, queue, end)
            previous[nodes] = ends.before(queue[nodes], start[nodes] + 1)
        return previous

    @cached_property
    def awaited(self) -> Array:
        """For each work, that of another stream which an event held it back for; or -1."""
        if not self.waits["in_stream"].any():
            return np.full(len(self.enqueued), -1)
        other = self._events[1].before(self.work["queue"], self.enqueued)
        in_time = self.end(other) <= self.work["start"] + self.error(self.work["rank"], other)
        return np.where(in_time & (self.end(other) > self.end(self.previous)), other, -1)

    def synchronisations(self) -> Columns:
        """The CUDA calls that ended only after some `work` did, or had begun, at `time`."""
        job, waits = self.job, self.waits
        streams = take(waits, job.matches(waits["kind"], "stream") & (waits["stream"] >= 0))
        events = take(waits, job.matches(waits["kind"], "event"))
        rows = joined(
            [
                {"call": streams["call"], "work": self.pending(streams["stream"], streams["time"])},
                events,
                self._device_wide(streams),
            ]
        )
        rank, left = job.cuda["rank"][rows["call"]], job.cuda["end"][rows["call"]]
        rows = take(rows, self.end(rows["work"]) <= left + self.error(rank, rows["work"]))
        rows = joined([rows, self._blocking_launches()])
        time = np.minimum(self.end(rows["work"]), job.cuda["end"][rows["call"]])
        rows = {"call": rows["call"], "work": self.begun_before(rows["work"], time), "time": time}
        return take(rows, (time > job.cuda["start"][rows["call"]]) & (rows["work"] >= 0))

    def _device_wide(self, streams: Columns) -> Columns:
        """Calls that wait for a whole context, as those on the legacy default stream can."""
        job, waits = self.job, self.waits
        legacy = take(streams, job.matches(self.streams["role"][streams["stream"]], "legacy"))
        device = np.full(len(job.cuda["name"]), -1, np.int32)
        device[job.matches(job.cuda["name"], _WHOLE_DEVICE)] = 0
        device[legacy["call"]] = self.streams["device"][legacy["stream"]]
        named = take(waits, job.matches(waits["kind"], "context") & (waits["context"] >= 0))
        device[named["call"]] = job.read("gpu/contexts", "device")["device"][named["context"]]
        call = np.flatnonzero(device >= 0)
        if not len(call):
            return {"call": call, "work": call}

        # A lane is a rank's use of a GPU. A call that names none is taken to mean the rank's first.
        def pair(rank: Array, device: Array) -> Array:
            return np.asarray((rank.astype(np.int64) << 32) + np.maximum(device, 0))

        held = take(waits, waits["in_stream"])
        of_stream = pair(self.streams["rank"], self.streams["device"])
        given = np.append(pair(self.work["rank"], self.work["device"]), of_stream[held["stream"]])
        pairs = np.unique(of_stream)
        frontier = _Frontier(
            self,
            pairs.searchsorted(given),
            np.append(self.enqueued, held["time"]),
            np.append(np.arange(len(self.enqueued)), held["work"]),
        )
        rank = job.cuda["rank"][call]
        lane = pairs.searchsorted(pair(rank, device[call]))
        own = np.append(pairs, -1)[lane] >> 32 == rank
        return take({"call": call, "work": frontier.before(lane, job.cuda["start"][call])}, own)

    def _blocking_launches(self) -> Columns:
        """Calls that outlasted their work, and copies that block until theirs has begun."""
        job, call = self.job, self.work["call"]
        left = pick(job.cuda["end"], call, NEVER)
        work = np.flatnonzero(self.work["start"] < left + self.error_of_work)
        call, left = call[work], left[work]
        blocks = job.matches(job.cuda["name"][call], "cu(da)?Memcpy(?!.*Async).*")
        return take({"call": call, "work": work}, blocks | (self.work["end"][work] <= left))

    @property
    def error_of_work(self) -> Array:
        """How far the stamps of each work can be from the cluster clock."""
        return np.asarray(self.job.ranks["gpu_clock_error_ns"][self.work["rank"]])
