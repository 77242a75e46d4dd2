"""The ways to run a workload, each with the proof that it saw every event."""

from __future__ import annotations

import shutil
from pathlib import Path

import h5py
import numpy as np

from .job import Job, UnavailableError
from .workloads import Workload


def built(path: Path) -> str:
    if not path.exists():
        raise UnavailableError(f"{path} was not built")
    return str(path)


class Contender:
    """Runs the workload as it is. Each run has an empty working folder of its own."""

    name = "untraced"

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        """What goes between the launcher and the program. May raise UnavailableError."""
        return []

    def faults(self, workload: Workload, job: Job, folder: Path) -> list[str]:
        """What the run should have recorded and did not."""
        return []


class Floor(Contender):
    name = "floor"

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        library = built(build / "tests/bench" / workload.floor)
        return ["env", *(f"{variable}={library}" for variable in workload.floor_variables)]

    def faults(self, workload: Workload, job: Job, folder: Path) -> list[str]:
        counts = {key: int(job.number(key)) for key in workload.floor_counts}
        return miscounts(counts, int(job.number("events")))


class Ranktrace(Contender):
    name = "ranktrace"
    TRACE = "trace.h5"

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        return [built(build / "bin/ranktrace"), "run", "--output", self.TRACE, "--"]

    def faults(self, workload: Workload, job: Job, folder: Path) -> list[str]:
        recorded = job.number("recorded" if workload.detaches else "events")
        repeats = int(recorded) // len(workload.calls)
        try:
            with h5py.File(folder / self.TRACE, "r") as trace:
                return trace_faults(trace, workload, repeats)
        except (OSError, KeyError) as error:
            return [f"its trace cannot be read: {error}"]


class WithStacks(Ranktrace):
    name = "with stacks"

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        return [*super().prefix(workload, build)[:-1], "--stacks", "--"]

    def faults(self, workload: Workload, job: Job, folder: Path) -> list[str]:
        faults = super().faults(workload, job, folder)
        if faults:
            return faults
        with h5py.File(folder / self.TRACE, "r") as trace:
            depth = least_depth(trace, workload)
        return [f"a stack is only {depth} deep"] if depth < workload.stack_depth else []


class Paused(Ranktrace):
    name = "paused"

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        return [*super().prefix(workload, build)[:-1], "--start=paused", "--"]

    def faults(self, workload: Workload, job: Job, folder: Path) -> list[str]:
        return super().faults(workload, Job("events: 0", job.seconds), folder)


class NsightSystems(Contender):
    name = "Nsight Systems"
    REPORT = "report.nsys-rep"
    # It writes a report even if it traced nothing. One with events takes over 10 bytes for each.
    LEAST_BYTES_PER_EVENT = 4

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        if not shutil.which("nsys"):
            raise UnavailableError("nsys is not on the PATH")
        cheapest = ["--sample=none", "--cpuctxsw=none"]
        return ["nsys", "profile", "-t", workload.nsys_trace, *cheapest, "-o", self.REPORT]

    def faults(self, workload: Workload, job: Job, folder: Path) -> list[str]:
        report, events = folder / self.REPORT, int(job.number("events"))
        if not report.exists():
            return ["it wrote no report"]
        size = report.stat().st_size
        if size < self.LEAST_BYTES_PER_EVENT * events:
            return [f"its report of {size} bytes is too small to hold {events} events"]
        return []


class WithPythonFrames(WithStacks):
    """Every kernel must lead back to a line of the workload, those of the backward pass too."""

    name = Ranktrace.name

    def faults(self, workload: Workload, job: Job, folder: Path) -> list[str]:
        with h5py.File(folder / self.TRACE, "r") as trace:
            strings, reaches = trace["strings"].asstr()[:], {-1: False}
            for row, frame in enumerate(trace["stacks"][:]):
                is_ours = strings[frame["file"]].endswith(workload.program)
                reaches[row] = is_ours or reaches[frame["parent"]]
            leaves = np.append(trace["cuda/calls"]["stack"], -1)[trace["gpu/kernels"]["call"]]
            found = {"kernels with their line": sum(reaches[leaf] for leaf in leaves)}
            return miscounts(found, max(len(leaves), 1)) + gaps(trace)


class TorchProfiler(Contender):
    name = "torch.profiler"

    def prefix(self, workload: Workload, build: Path) -> list[str]:
        return ["env", "BENCH_TORCH_PROFILER=1"]


def contenders_of(workload: Workload) -> tuple[Contender, ...]:
    if workload.contender == Paused.name:
        return Contender(), Ranktrace(), Paused()
    if workload.yardstick == TorchProfiler.name:
        return Contender(), WithPythonFrames(), TorchProfiler()
    if workload.detaches:
        return Contender(), Ranktrace()
    if workload.stack_depth:
        return Contender(), Ranktrace(), WithStacks()
    return Contender(), Floor(), Ranktrace(), NsightSystems()


def least_depth(trace: h5py.File, workload: Workload) -> int:
    """The number of frames, not counting inlined ones, in the shortest stack of the workload."""
    strings, calls = trace["strings"].asstr()[:], trace[workload.call_table][:]
    depths = {-1: 0}
    for row, frame in enumerate(trace["stacks"][:]):
        depths[row] = depths[frame["parent"]] + int(strings[frame["kind"]] == "native")
    ours = np.isin(calls["name"], np.flatnonzero(np.isin(strings, workload.calls)))
    return min(depths[row] for row in np.unique(calls["stack"][ours]))


def miscounts(counts: dict[str, int], expected: int) -> list[str]:
    return [
        f"{count} {what}, not {expected}" for what, count in counts.items() if count != expected
    ]


def trace_faults(trace: h5py.File, workload: Workload, repeats: int) -> list[str]:
    strings = trace["strings"].asstr()[:]
    names = trace[workload.call_table]["name"]
    counts = {
        f"rows of {call}": int(np.isin(names, np.flatnonzero(strings == call)).sum())
        for call in workload.calls
    }
    for table in workload.repeat_tables:
        counts[f"rows in {table} with their call"] = int((trace[table]["call"] >= 0).sum())
    return miscounts(counts, repeats) + gaps(trace)


def gaps(trace: h5py.File) -> list[str]:
    strings, faults = trace["strings"].asstr()[:], []
    for loss in trace["losses"][:]:
        faults.append(f"lost {loss['count']} of {strings[loss['what']]}: {strings[loss['cause']]}")
    if trace.attrs["complete"] != 1:
        faults.append("the trace is not complete")
    return faults
