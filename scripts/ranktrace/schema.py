"""The tables and columns that format version 1 promises, independent of what any file claims.

A column's type is one of the words of a table's `column_types` attribute.
"""

from __future__ import annotations

FORMAT = "ranktrace"
FORMAT_VERSION = 1

FLAG, NUMBER, RANK, TIME, TEXT = "flag", "number", "rank", "time", "text"
PLAIN_TYPES = (FLAG, NUMBER, RANK, TIME, TEXT)
ROW = "row:"

GPU_WORK = ("gpu/kernels", "gpu/copies", "gpu/memsets")
# The results of calls that went well.
SUCCESSES = ("MPI_SUCCESS", "cudaSuccess", "CUDA_SUCCESS")

# References to these tables are int64, as are the columns of these names.
EVENT_TABLES = ("mpi/calls", "cuda/calls", "ranges", *GPU_WORK)
WIDE_COLUMNS = (
    *("seq", "count"),
    *("bytes", "bytes_sent", "bytes_received", "bytes_written", "bytes_read"),
)

# The bits of a seq above these number its series: 0 for ordinary operations, and one for each
# initialisation of a partitioned operation or a persistent collective.
SERIES_SHIFT = 40

_MPI_CALL, _CUDA_CALL, _DEVICE = "row:mpi/calls", "row:cuda/calls", "row:gpu/devices"
_TIMES = {"start": TIME, "end": TIME}
_THREAD_TIMES = {"rank": RANK, "thread": NUMBER, **_TIMES}
_SPAN = {**_THREAD_TIMES, "finished": FLAG, "name": TEXT}
_CALL = {**_SPAN, "stack": "row:stacks", "result": TEXT}
_COMM, _WINDOW = "row:mpi/comms", "row:mpi/windows"
_STARTED = {"rank": RANK, "call": _MPI_CALL, "done": _MPI_CALL}
_OPERATION = {**_STARTED, "comm": _COMM}
_MESSAGE = {**_OPERATION, "peer": RANK, "tag": NUMBER, "bytes": NUMBER, "seq": NUMBER}
_WORK = {"rank": RANK, "device": _DEVICE, "stream": "row:gpu/streams", "call": _CUDA_CALL, **_TIMES}
_ENQUEUED = {"rank": RANK, "call": _CUDA_CALL, "stream": "row:gpu/streams", "captured": FLAG}
_ON_GPU = {"rank": RANK, "device": _DEVICE}
_COUNTER = {**_ON_GPU, "metric": TEXT}
_MEMORY = {"address": NUMBER, "bytes": NUMBER}

# Every trace has these.
REQUIRED: dict[str, dict[str, str]] = {
    "ranks": {
        "rank": RANK,
        "host": TEXT,
        "pid": NUMBER,
        "complete": FLAG,
        "recorded_from": TIME,
        "recorded_until": TIME,
        "clock_error_ns": NUMBER,
        "gpu_clock_error_ns": NUMBER,
    },
    "clock": {},
    "losses": {"rank": RANK, **_TIMES, "what": TEXT, "cause": TEXT, "count": NUMBER},
    "notes": {"rank": RANK, "text": TEXT},
    "stacks": {"parent": "row:stacks", "function": TEXT, "file": TEXT, "line": NUMBER},
    "ranges": _SPAN,
    "mpi/calls": {**_CALL, "count": NUMBER, "between": NUMBER},
    "mpi/sends": _MESSAGE,
    "mpi/receives": {**_MESSAGE, "probe": _MPI_CALL},
    "mpi/collectives": {
        **_OPERATION,
        "seq": NUMBER,
        "root": RANK,
        "bytes_sent": NUMBER,
        "bytes_received": NUMBER,
    },
    "mpi/comms": {"size": NUMBER, "name": TEXT},
    "mpi/members": {},
    "cuda/calls": _CALL,
    "cuda/ipc": {"rank": RANK, "call": _CUDA_CALL, "handle": NUMBER, "bytes": NUMBER},
    "gpu/devices": {"host": TEXT, "uuid": TEXT, "name": TEXT},
    "gpu/streams": {"rank": RANK, "device": _DEVICE, "context": NUMBER, "id": NUMBER, "name": TEXT},
    "gpu/kernels": {
        **_WORK,
        "name": TEXT,
        **{f"{shape}_{axis}": NUMBER for shape in ("grid", "block") for axis in "xyz"},
        "registers": NUMBER,
    },
    "gpu/copies": {**_WORK, "kind": TEXT, "bytes": NUMBER},
    "gpu/pc_samples": {
        "rank": RANK,
        "device": _DEVICE,
        "function": TEXT,
        "pc_offset": NUMBER,
        "stall": TEXT,
        "count": NUMBER,
        "file": TEXT,
        "line": NUMBER,
    },
}

# What this package also makes use of, in a trace that has it.
OPTIONAL: dict[str, dict[str, str]] = {
    "ranges": {
        "domain": TEXT,
        "parent": "row:ranges",
        **dict.fromkeys(("depth", "end_thread", "gpu_count"), NUMBER),
        **dict.fromkeys(("gpu_start", "gpu_end"), TIME),
    },
    "marks": {"rank": RANK, "thread": NUMBER, **_TIMES, "name": TEXT, "parent": "row:ranges"},
    "windows": {"rank": RANK, **_TIMES, **dict.fromkeys(("part", "opened_by", "closed_by"), TEXT)},
    "cpu/samples": {**_THREAD_TIMES, "stack": "row:stacks", "on_cpu": FLAG, "state": TEXT},
    "cpu/sampling": {**_THREAD_TIMES, "method": TEXT, "samples": NUMBER, "cpu_ns": NUMBER},
    "mpi/polls": {
        "rank": RANK,
        "call": _MPI_CALL,
        "name": TEXT,
        "count": NUMBER,
        "inside_ns": NUMBER,
    },
    "mpi/comms": {
        "members": "row:mpi/members",
        "remote_size": NUMBER,
        "remote_members": "row:mpi/members",
    },
    "mpi/members": {"world_rank": RANK},
    "nccl/comms": {"size": NUMBER},
    "nccl/members": {"comm": "row:nccl/comms", "comm_rank": NUMBER, "world_rank": RANK},
    "nccl/operations": {
        **dict.fromkeys(("rank", "peer", "root"), RANK),
        **dict.fromkeys(("seq", "bytes", "comm_rank", "comm_peer"), NUMBER),
        **dict.fromkeys(("issued", "gpu_start", "gpu_end"), TIME),
        "call": _CUDA_CALL,
        "kernel": "row:gpu/kernels",
        "comm": "row:nccl/comms",
        "name": TEXT,
    },
    "mpi/sends": {"device_buffer": FLAG},
    "mpi/receives": {"device_buffer": FLAG},
    "mpi/windows": {"comm": _COMM},
    "mpi/one_sided": {
        **_STARTED,
        "window": _WINDOW,
        "target": RANK,
        "bytes_sent": NUMBER,
        "bytes_received": NUMBER,
    },
    "mpi/window_syncs": {"rank": RANK, "call": _MPI_CALL, "window": _WINDOW, "target": RANK},
    "mpi/files": {"comm": _COMM, "name": TEXT},
    "mpi/io": {**_STARTED, "file": "row:mpi/files", "bytes_written": NUMBER, "bytes_read": NUMBER},
    "cuda/calls": {"mpi_call": _MPI_CALL, "range": "row:ranges"},
    "cuda/ipc": {"action": TEXT},
    "cuda/ipc_links": {
        "rank": RANK,
        "call": _CUDA_CALL,
        "close_call": _CUDA_CALL,
        "kind": TEXT,
        "state": TEXT,
        "handle": NUMBER,
        "exporter": RANK,
        "export": "row:cuda/ipc",
        "bytes": NUMBER,
        **dict.fromkeys(("allocated_at", "opened_at", "closed_at", "freed_at"), TIME),
    },
    "gpu/memsets": _WORK,
    "gpu/pc_samples": {
        **dict.fromkeys(("source", "outer_file", "outer_source"), TEXT),
        "outer_line": NUMBER,
        "cubin": "row:gpu/cubins",
        "call": _CUDA_CALL,
    },
    "gpu/pc_sampling": {
        "rank": RANK,
        "mode": TEXT,
        **dict.fromkeys(("period_cycles", "total", "dropped", "non_user"), NUMBER),
    },
    "gpu/cubins": {"crc": NUMBER, "bytes": NUMBER, "first": "row:gpu/cubin_words"},
    "gpu/cubin_words": {"word": NUMBER},
    "gpu/metrics": {**_ON_GPU, **dict.fromkeys(("name", "unit", "mode"), TEXT)},
    "gpu/counter_samples": {**_COUNTER, **_TIMES},
    "gpu/kernel_counters": {**_COUNTER, "call": _CUDA_CALL, "name": TEXT, "duration_ns": NUMBER},
    "cuda/launches": {**_ENQUEUED, "kind": TEXT, "name": TEXT},
    "cuda/copies": {**_ENQUEUED, "kind": TEXT, "bytes": NUMBER},
    "cuda/memsets": {**_ENQUEUED, "bytes": NUMBER},
    "cuda/allocations": {
        **_ENQUEUED,
        **_MEMORY,
        "kind": TEXT,
        "freed": _CUDA_CALL,
        "state": TEXT,
    },
    "cuda/frees": {**_ENQUEUED, **_MEMORY, "allocation": "row:cuda/allocations"},
    "cuda/event_records": {**_ENQUEUED, "event": NUMBER},
    "cuda/waits": {**_ENQUEUED, "kind": TEXT, "record": "row:cuda/event_records"},
}


def known_columns(table: str) -> dict[str, str]:
    """The types of those columns of a table that this package knows."""
    return {**REQUIRED.get(table, {}), **OPTIONAL.get(table, {})}


def target(column_type: str) -> str | None:
    """The table that a column of this type points to, if it is a reference."""
    return column_type[len(ROW) :] if column_type.startswith(ROW) else None
