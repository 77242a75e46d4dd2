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
    from ranktrace.analysis.findings import findings
    from ranktrace.analysis.gaps import losses, notes
    from ranktrace.analysis.gpu import copies, ipc_calls, stall_reasons
    from ranktrace.analysis.hotspots import hotspots
    from ranktrace.analysis.idle import gpu_idle
    from ranktrace.analysis.ipc import ipc_links
    from ranktrace.analysis.memory import memory
    from ranktrace.analysis.nccl import nccl_matches, nccl_time
    from ranktrace.analysis.paths import call_paths
    from ranktrace.analysis.ranges import range_time
    from ranktrace.analysis.times import cuda_time, kernel_time, mpi_time
    from ranktrace.analysis.waits import wait_states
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
    "findings",
    "gpu_idle",
    "hotspots",
    "ipc_calls",
    "ipc_links",
    "kernel_counters",
    "kernel_time",
    "losses",
    "memory",
    "mpi_time",
    "nccl_matches",
    "nccl_time",
    "notes",
    "open",
    "range_time",
    "stall_reasons",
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
    "findings": "analysis.findings",
    "gpu_idle": "analysis.idle",
    "hotspots": "analysis.hotspots",
    "ipc_calls": "analysis.gpu",
    "ipc_links": "analysis.ipc",
    "kernel_counters": "analysis.counters",
    "kernel_time": "analysis.times",
    "losses": "analysis.gaps",
    "memory": "analysis.memory",
    "mpi_time": "analysis.times",
    "nccl_matches": "analysis.nccl",
    "nccl_time": "analysis.nccl",
    "notes": "analysis.gaps",
    "open": "trace",
    "range_time": "analysis.ranges",
    "stall_reasons": "analysis.gpu",
    "wait_states": "analysis.waits",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'ranktrace' has no attribute {name!r}")
    return getattr(importlib.import_module(f"ranktrace.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
