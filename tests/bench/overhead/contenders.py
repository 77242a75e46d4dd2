"""The ways to run a workload, each with the proof that it saw every event."""

from __future__ import annotations

from pathlib import Path

import h5py
import numpy as np

from . import traces
from .job import Job
from .workloads import Workload, built, installed


class Contender:
    """Runs the workload as it is. Each run has an empty working folder of its own."""

    name = "untraced"
    files = ""  # a pattern for what it writes

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        """What goes between the launcher and the program. May raise UnavailableError."""
        return []

    def faults(self, workload: Workload, job: Job, folder: Path) -> list[str]:
        """What the run should have recorded and did not."""
        return []

    def results(self, workload: Workload, folder: Path) -> dict[str, float]:
        """What its files tell."""
        return {"file bytes": self.file_bytes(folder)} if self.files else {}

    def file_bytes(self, folder: Path) -> int:
        return sum(path.stat().st_size for path in folder.glob(self.files) if path.is_file())


class Floor(Contender):
    name = "floor"

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        if not workload.on_gpu:
            return ["env", "LD_PRELOAD=" + built(build / "tests/bench/libmpi_floor.so")]
        library = built(build / "tests/bench/liblaunch_floor.so")
        return ["env", f"LD_PRELOAD={library}", f"CUDA_INJECTION64_PATH={library}"]

    def faults(self, workload: Workload, job: Job, folder: Path) -> list[str]:
        keys = ("floor launches", "floor kernels") if workload.on_gpu else ("floor calls",)
        counts, events = {key: int(job.number(key)) for key in keys}, int(job.number("events"))
        # Where the calls are not known, an event has at least one launch.
        return traces.miscounts(counts, events if workload.calls else max(events, *counts.values()))


class FloorWithCopies(Floor):
    name = "floor with copies"

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        return [*super().prefix(workload, build), "FLOOR_COPIES=1"]


class Ranktrace(Contender):
    name = "ranktrace"
    files = "trace.h5"
    flags: tuple[str, ...] = ()

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        return [built(build / "bin/ranktrace"), "run", "--output", self.files, *self.flags, "--"]

    def faults(self, workload: Workload, job: Job, folder: Path) -> list[str]:
        try:
            with h5py.File(folder / self.files, "r") as trace:
                return self.trace_faults(workload, job, trace) + traces.gaps(trace)
        except (OSError, KeyError) as error:
            return [f"its trace cannot be read: {error}"]

    def trace_faults(self, workload: Workload, job: Job, trace: h5py.File) -> list[str]:
        if workload.calls:
            events = job.find("before the detach") or job.number("events")
            return traces.known_calls(trace, workload, int(events))
        if workload.on_gpu:
            return traces.stray_kernels(trace, int(job.number("events")))
        return traces.unpaired_messages(trace)

    def results(self, workload: Workload, folder: Path) -> dict[str, float]:
        results = super().results(workload, folder)
        if workload.takes_turns:
            return results
        with h5py.File(folder / self.files, "r") as trace:
            if workload.on_gpu:
                kernels = trace["gpu/kernels"][:]
                times = np.sort(kernels["end"] - kernels["start"])
                return {**results, "ns of a kernel": float(times[-workload.repeats // 2])}
            counts = trace["mpi/calls"]["count"]
            return {**results, "events": int(counts.sum()), "rows": len(counts)}


class Paused(Ranktrace):
    name = "paused"
    flags = ("--start=paused",)

    def trace_faults(self, workload: Workload, job: Job, trace: h5py.File) -> list[str]:
        return traces.known_calls(trace, workload, 0)


class WithStacks(Ranktrace):
    name = "with stacks"
    flags = ("--stacks",)
    DEPTH = 20

    def trace_faults(self, workload: Workload, job: Job, trace: h5py.File) -> list[str]:
        return super().trace_faults(workload, job, trace) or (
            traces.shallow_stacks(trace, workload, self.DEPTH)
            if workload.calls
            else traces.kernels_without_line(trace, workload)
        )


class Peer(Contender):
    """It writes its files even if it traced nothing. With events they take over 10 bytes each."""

    LEAST_BYTES_PER_EVENT = 4

    def faults(self, workload: Workload, job: Job, folder: Path) -> list[str]:
        size, events = self.file_bytes(folder), int(float(job.find("events") or workload.repeats))
        if not any(folder.glob(self.files)):
            return ["it wrote no file"]
        if size < self.LEAST_BYTES_PER_EVENT * events:
            return [f"its files of {size} bytes are too small to hold {events} events"]
        return []


class NsightSystems(Peer):
    name = "Nsight Systems"
    files = "report-*.nsys-rep"

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        # Only the solver has both, and ranges, all of which ranktrace records.
        parts = ("cuda" if workload.takes_turns else "cuda,mpi,nvtx") if workload.on_gpu else "mpi"
        cheapest = ["--sample=none", "--cpuctxsw=none"]
        return [installed("nsys"), "profile", "-t", parts, *cheapest, "-o", "report-%p"]


class EzTrace(Peer):
    name = "EZTrace"
    files = "eztrace/**/*"

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        return [installed("eztrace"), "-t", "openmpi", "-o", "eztrace"]


class Kineto(Contender):
    name = "Kineto"
    files = "profile.json"

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        return ["env", "BENCH_TORCH_PROFILER=plain"]

    def faults(self, workload: Workload, job: Job, folder: Path) -> list[str]:
        text, events = (folder / self.files).read_bytes(), int(job.number("events"))
        kernels = text.count(b'"cat": "kernel"') + text.count(b'"cat":"kernel"')
        return traces.miscounts({"kernels": min(kernels, events)}, events)


class KinetoWithStacks(Contender):
    name = "Kineto with stacks"

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        return ["env", "BENCH_TORCH_PROFILER=stacks"]
