"""Generates a valid trace of any size. Every row is made up, and the file says so.

    PYTHONPATH=scripts python3 tests/bench/large_trace.py EVENTS TRACE

In each step a rank launches kernels, copies a result back, waits for its stream, sends to the next
rank and receives from the one before, and joins an all-reduce. All times have seeded noise, and the
first kernel of SLOW_RANK takes three times as long. The tables are those of docs/format.md.
"""

import re
import sys
from pathlib import Path

import h5py
import numpy as np

from ranktrace.writing import TableWriter, write_strings

SLOW_RANK = 2
KERNELS = ["sweep(double*, int)", *(f"stage{number}(double*)" for number in range(1, 8))]
CUDA_CALLS = ["cudaLaunchKernel"] * len(KERNELS) + ["cudaMemcpyAsync", "cudaStreamSynchronize"]
MPI_CALLS = ["MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce"]
# An event is a call, a piece of GPU work or a range. Their arguments have rows besides.
EVENTS_A_STEP = len(CUDA_CALLS) + len(KERNELS) + 1 + len(MPI_CALLS) + 1
INIT_NS, HALO_BYTES = 1_000_000, 65536


def documented_tables():
    """For each table its path, its row's type and its attributes."""
    manual = (Path(__file__).resolve().parents[2] / "docs" / "format.md").read_text()
    for section in manual.split("\n### `/")[1:]:
        columns = re.findall(r"^\| `(\w+)` \| (\S+), (\w+) \| (.*) \|$", section, re.MULTILINE)
        attributes = {name: meaning for name, _, _, meaning in columns}
        attributes["description"] = section.split("\n")[2]
        attributes["column_types"] = [word for _, word, _, _ in columns]
        row = np.dtype([(name, stored) for name, _, stored, _ in columns])
        yield section.split("`")[0], row, attributes


class Tables:
    """Takes columns that broadcast to one shape. References and ranks are -1 unless given."""

    def __init__(self, file):
        self.strings, self.writers, self.defaults, self.lengths = {"": 0}, {}, {}, {}
        for table, row, attributes in documented_tables():
            self.writers[table] = TableWriter(file, table, row, attributes)
            words = zip(row.names, attributes["column_types"])
            self.defaults[table] = {name: -1 for name, word in words if word[:3] in ("row", "ran")}
            self.lengths[table] = 0

    def text(self, texts):
        return np.array([self.strings.setdefault(text, len(self.strings)) for text in texts])

    def add(self, table, **columns):
        """Gives the numbers of the new rows, in the columns' shape."""
        values = [self.text([v])[0] if isinstance(v, str) else v for v in columns.values()]
        spread = np.broadcast_arrays(*values)
        flat = {
            name: v if np.ndim(v) == 0 else s.ravel() for name, v, s in zip(columns, values, spread)
        }
        self.writers[table].append({**self.defaults[table], **flat}, spread[0].size)
        first = self.lengths[table]
        self.lengths[table] += spread[0].size
        return np.arange(first, self.lengths[table]).reshape(spread[0].shape)


def gpu_phase(seed, rank, steps):
    """The starts and ends of CUDA calls and of GPU work, from the beginning of each step."""
    random = np.random.default_rng([seed, rank])
    lasted = random.integers(2500, 4500, (steps, len(CUDA_CALLS)))
    call_end = (lasted + random.integers(300, 900, lasted.shape)).cumsum(axis=1)
    call_start = call_end - lasted
    took = random.integers(9000, 11000, (steps, len(KERNELS) + 1))
    took[:, 0] *= 12 if rank == SLOW_RANK else 4
    work_end = call_end[:, :1] + (took + random.integers(800, 1500, took.shape)).cumsum(axis=1)
    call_end[:, -1] = work_end[:, -1] + random.integers(1000, 3000, steps)
    return call_start, call_end, work_end - took, work_end


def mpi_phase(seed, ranks, steps):
    """The starts and ends of MPI calls, by rank, step and call, from the beginning of each step."""
    random = np.random.default_rng(seed)
    start, end = np.zeros((2, ranks, steps, len(MPI_CALLS)), np.int32)
    now = np.array([gpu_phase(seed, rank, steps)[1][:, -1] for rank in range(ranks)])
    for place, name in enumerate(MPI_CALLS):
        now = start[..., place] = now + random.integers(200, 600, now.shape)
        if name == "MPI_Waitall":
            now = np.maximum(now, np.roll(end[..., place - 1], 1, axis=0))
        elif name == "MPI_Allreduce":
            now = np.broadcast_to(now.max(axis=0), now.shape)
        now = end[..., place] = now + random.integers(800, 2500, now.shape)
    return start, end


def add_gpu_work(tables, rank, origin, phase, step_end):
    call_start, call_end, start, end = (origin + times for times in phase)
    step = tables.add(
        "ranges", rank=rank, start=origin, end=step_end, finished=1, name="step", color=-1,
        gpu_start=start[:, :1], gpu_end=end[:, -1:], gpu_count=start.shape[1],
    )  # fmt: skip
    calls = tables.add(
        "cuda/calls", rank=rank, start=call_start, end=call_end, finished=1, range=step,
        name=tables.text(CUDA_CALLS), result="cudaSuccess", external_id=-1,
    )  # fmt: skip
    own = {"rank": rank, "stream": rank}
    shape = {f"{part}_{axis}": 1 for part in ("grid", "block") for axis in "yz"}
    launch = {**own, **shape, "grid_x": 1024, "block_x": 256, "call": calls[:, :-2]}
    launch["name"] = tables.text(KERNELS)
    tables.add("cuda/launches", kind="kernel", **launch)
    ran = {"start": start[:, :-1], "end": end[:, :-1], "queued": -1, "submitted": -1}
    tables.add("gpu/kernels", device=rank, registers=32, **ran, **launch)
    copy = {**own, "call": calls[:, -2], "kind": "device_to_host", "bytes": HALO_BYTES}
    tables.add("cuda/copies", **copy)
    memory = {"source_memory": "device", "destination_memory": "pinned"}
    tables.add("gpu/copies", device=rank, start=start[:, -1], end=end[:, -1], **memory, **copy)
    tables.add("cuda/waits", call=calls[:, -1], kind="stream", event=-1, **own)


def add_messages(tables, rank, ranks, start, end, until):
    own = {"rank": rank, "finished": 1, "result": "MPI_SUCCESS", "count": 1}
    tables.add("mpi/calls", name="MPI_Init", start=0, end=INIT_NS, stack=0, **own)
    names, sites = tables.text(MPI_CALLS), 1 + np.arange(len(MPI_CALLS))
    calls = tables.add("mpi/calls", name=names, start=start, end=end, stack=sites, **own)
    tables.add("mpi/calls", name="MPI_Finalize", start=until - 1000, end=until, stack=0, **own)
    each = {"rank": rank, "comm": 0, "seq": np.arange(len(calls))}
    for table, place, peer in (("mpi/receives", 0, rank - 1), ("mpi/sends", 1, rank + 1)):
        started = {"call": calls[:, place], "done": calls[:, 2]}
        tables.add(table, peer=peer % ranks, bytes=HALO_BYTES, **started, **each)
    sizes = {"bytes_sent": 8, "bytes_received": 8}
    tables.add("mpi/collectives", call=calls[:, 3], done=calls[:, 3], **sizes, **each)


def add_job(tables, ranks, until):
    everyone = np.arange(ranks)
    tables.add(
        "ranks", rank=everyone, host="generated", complete=1, recorded_until=until,
        clock_error_ns=100, gpu_clock_error_ns=500, program="generated", launcher_rank=-1,
    )  # fmt: skip
    tables.add("threads", rank=everyone)
    parts = tables.text(["mpi", "cuda", "gpu", "ranges"])
    whole = {"end": until, "opened_by": "start", "closed_by": "end"}
    tables.add("windows", rank=everyone[:, None], part=parts, **whole)
    lines = 10 * np.arange(1, len(MPI_CALLS) + 2)
    tables.add("stacks", function="main", file="generated.c", line=lines, offset=-1, kind="native")
    tables.add("mpi/comms", size=ranks, name="MPI_COMM_WORLD", members=0)
    tables.add("mpi/members", world_rank=everyone)
    uuids = tables.text(f"generated-{rank}" for rank in everyone)
    tables.add("gpu/devices", host="generated", uuid=uuids, name="generated GPU")
    tables.add("gpu/contexts", rank=everyone, device=everyone, id=1)
    tables.add("gpu/streams", rank=everyone, device=everyone, context=1, id=7)


def generate(path, events, ranks=16, seed=0):
    """Write a trace with at least so many events, and fewer than one step of all ranks more."""
    steps = max(1, -(-events // (ranks * EVENTS_A_STEP)))
    start, end = mpi_phase(seed, ranks, steps)
    lengths = end[..., -1].max(axis=0).astype(np.int64) + 1000
    origin = (INIT_NS + 1000 + lengths.cumsum() - lengths)[:, None]
    until = int(origin[-1, 0] + lengths[-1]) + 2000
    with h5py.File(path, "w") as file:
        file.attrs.update(format="ranktrace", format_version=1, complete=1, epoch_unix_ns=0)
        file.attrs["producer"] = "generated by tests/bench/large_trace.py"
        tables = Tables(file)
        add_job(tables, ranks, until)
        for rank in range(ranks):
            step_end = origin + end[rank, :, -1:] + 100
            add_gpu_work(tables, rank, origin, gpu_phase(seed, rank, steps), step_end)
            add_messages(tables, rank, ranks, origin + start[rank], origin + end[rank], until)
        for writer in tables.writers.values():
            writer.close(ranks)
        write_strings(file, tables.strings)
    return path


if __name__ == "__main__":
    if len(sys.argv) != 3 or not sys.argv[1].isdecimal():
        sys.exit(__doc__)
    generate(sys.argv[2], int(sys.argv[1]))
