"""Checks that a trace of ranktrace holds every event. Each function gives a list of faults."""

from __future__ import annotations

import h5py
import numpy as np

from .workloads import Workload


def miscounts(counts: dict[str, int], expected: int) -> list[str]:
    return [
        f"{count} {what}, not {expected}" for what, count in counts.items() if count != expected
    ]


def gaps(trace: h5py.File) -> list[str]:
    strings, faults = trace["strings"].asstr()[:], []
    for loss in trace["losses"][:]:
        faults.append(f"lost {loss['count']} of {strings[loss['what']]}: {strings[loss['cause']]}")
    if trace.attrs["complete"] != 1:
        faults.append("the trace is not complete")
    return faults


def known_calls(trace: h5py.File, workload: Workload, events: int) -> list[str]:
    strings = trace["strings"].asstr()[:]
    rows = np.bincount(trace[workload.call_table]["name"], minlength=len(strings))
    counts = {f"rows of {call}": int(rows[strings == call].sum()) for call in workload.calls}
    for table in workload.repeat_tables:
        counts[f"rows in {table} with their call"] = int((trace[table]["call"] >= 0).sum())
    return miscounts(counts, events // len(workload.calls))


def unpaired_messages(trace: h5py.File) -> list[str]:
    sends, receives = (int((trace[f"mpi/{t}"]["seq"] >= 0).sum()) for t in ("sends", "receives"))
    return miscounts({"numbered receives": receives}, max(sends, 1))


def stray_kernels(trace: h5py.File, least: int) -> list[str]:
    calls = trace["gpu/kernels"]["call"]
    return miscounts({"kernels with their call": int((calls >= 0).sum())}, max(len(calls), least))


def shallow_stacks(trace: h5py.File, workload: Workload, least: int) -> list[str]:
    """Inlined frames do not count."""
    strings, calls = trace["strings"].asstr()[:], trace[workload.call_table][:]
    depths = {-1: 0}
    for row, frame in enumerate(trace["stacks"][:]):
        depths[row] = depths[frame["parent"]] + int(strings[frame["kind"]] == "native")
    ours = np.isin(calls["name"], np.flatnonzero(np.isin(strings, workload.calls)))
    depth = min(depths[row] for row in np.unique(calls["stack"][ours]))
    return [f"a stack is only {depth} deep"] if depth < least else []


def kernels_without_line(trace: h5py.File, workload: Workload) -> list[str]:
    """Every kernel must lead back to a line of the workload, those of the backward pass too."""
    strings, reaches = trace["strings"].asstr()[:], {-1: False}
    for row, frame in enumerate(trace["stacks"][:]):
        is_ours = strings[frame["file"]].endswith(workload.program)
        reaches[row] = is_ours or reaches[frame["parent"]]
    leaves = np.append(trace["cuda/calls"]["stack"], -1)[trace["gpu/kernels"]["call"]]
    return miscounts({"kernels with their line": sum(reaches[at] for at in leaves)}, len(leaves))
