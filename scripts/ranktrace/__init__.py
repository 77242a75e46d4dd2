"""Read and analyse the traces that ranktrace records.

Example:
    with ranktrace.open("trace.h5") as trace:
        kernels = trace["gpu/kernels"]
        print(ranktrace.mpi_time(trace))
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from ranktrace.errors import TraceError

if TYPE_CHECKING:
    from ranktrace.analysis.counters import counter_samples, kernel_counters
    from ranktrace.analysis.critical_path import analyze, critical_path
    from ranktrace.analysis.cubins import cubin_bytes, cubins
    from ranktrace.analysis.diff import diff
    from ranktrace.analysis.efficiency import efficiency, useful_time
    from ranktrace.analysis.findings import findings
    from ranktrace.analysis.gaps import losses, notes
    from ranktrace.analysis.gpu import copies, ipc_calls, stall_reasons
    from ranktrace.analysis.heat_map import heat_map
    from ranktrace.analysis.hotspots import hotspots
    from ranktrace.analysis.idle import gpu_idle
    from ranktrace.analysis.ipc import ipc_links
    from ranktrace.analysis.launches import launch_latency, queue_depth
    from ranktrace.analysis.memory import memory, memory_held, memory_over_time, memory_peaks
    from ranktrace.analysis.messages import message_grid, message_matrix, message_sizes
    from ranktrace.analysis.nccl import nccl_matches, nccl_time
    from ranktrace.analysis.overlap import overlap
    from ranktrace.analysis.paths import call_paths
    from ranktrace.analysis.ranges import range_time
    from ranktrace.analysis.skew import kernel_skew, kernel_timeline
    from ranktrace.analysis.stragglers import iteration_times, stragglers
    from ranktrace.analysis.times import cuda_time, kernel_time, mpi_time
    from ranktrace.analysis.waits import wait_states
    from ranktrace.cutting import cut
    from ranktrace.exporting import export
    from ranktrace.plotting import plot_heat_map, plot_matrix, plot_timeline
    from ranktrace.reporting import report
    from ranktrace.rules import check
    from ranktrace.trace import Trace, open  # noqa: A004 (as gzip.open)

__version__ = "0.1.0"

__all__ = [
    "Trace",
    "TraceError",
    "analyze",
    "call_paths",
    "check",
    "copies",
    "counter_samples",
    "critical_path",
    "cubin_bytes",
    "cubins",
    "cuda_time",
    "cut",
    "diff",
    "efficiency",
    "export",
    "findings",
    "gpu_idle",
    "heat_map",
    "hotspots",
    "ipc_calls",
    "ipc_links",
    "iteration_times",
    "kernel_counters",
    "kernel_skew",
    "kernel_time",
    "kernel_timeline",
    "launch_latency",
    "losses",
    "memory",
    "memory_held",
    "memory_over_time",
    "memory_peaks",
    "message_grid",
    "message_matrix",
    "message_sizes",
    "mpi_time",
    "nccl_matches",
    "nccl_time",
    "notes",
    "open",
    "overlap",
    "plot_heat_map",
    "plot_matrix",
    "plot_timeline",
    "queue_depth",
    "range_time",
    "report",
    "stall_reasons",
    "stragglers",
    "useful_time",
    "wait_states",
]

# `python3 -m ranktrace` runs this file before the command can catch anything. Importing on first
# use lets it answer --help, and name a missing pandas in one line.
_HOMES = {
    "Trace": "trace",
    "analyze": "analysis.critical_path",
    "call_paths": "analysis.paths",
    "check": "rules",
    "copies": "analysis.gpu",
    "counter_samples": "analysis.counters",
    "critical_path": "analysis.critical_path",
    "cubin_bytes": "analysis.cubins",
    "cubins": "analysis.cubins",
    "cuda_time": "analysis.times",
    "cut": "cutting",
    "diff": "analysis.diff",
    "efficiency": "analysis.efficiency",
    "export": "exporting",
    "findings": "analysis.findings",
    "gpu_idle": "analysis.idle",
    "heat_map": "analysis.heat_map",
    "hotspots": "analysis.hotspots",
    "ipc_calls": "analysis.gpu",
    "ipc_links": "analysis.ipc",
    "iteration_times": "analysis.stragglers",
    "kernel_counters": "analysis.counters",
    "kernel_skew": "analysis.skew",
    "kernel_time": "analysis.times",
    "kernel_timeline": "analysis.skew",
    "launch_latency": "analysis.launches",
    "losses": "analysis.gaps",
    "memory": "analysis.memory",
    "memory_held": "analysis.memory",
    "memory_over_time": "analysis.memory",
    "memory_peaks": "analysis.memory",
    "message_grid": "analysis.messages",
    "message_matrix": "analysis.messages",
    "message_sizes": "analysis.messages",
    "mpi_time": "analysis.times",
    "nccl_matches": "analysis.nccl",
    "nccl_time": "analysis.nccl",
    "notes": "analysis.gaps",
    "open": "trace",
    "overlap": "analysis.overlap",
    "plot_heat_map": "plotting",
    "plot_matrix": "plotting",
    "plot_timeline": "plotting",
    "queue_depth": "analysis.launches",
    "range_time": "analysis.ranges",
    "report": "reporting",
    "stall_reasons": "analysis.gpu",
    "stragglers": "analysis.stragglers",
    "useful_time": "analysis.efficiency",
    "wait_states": "analysis.waits",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'ranktrace' has no attribute {name!r}")
    return getattr(importlib.import_module(f"ranktrace.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
