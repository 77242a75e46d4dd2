"""Builds generated traces: every row is made up by a test, and none was recorded.

The layout is spelt out here and not taken from the package, so that the two can disagree.
"""

from __future__ import annotations

import h5py
import numpy as np

import ranktrace

KINDS = {
    "flag": ("i1", "flag", 1),
    "int": ("i4", "number", 0),
    "long": ("i8", "number", 0),
    "real": ("f4", "number", 0),
    "double": ("f8", "number", float("nan")),
    "rank": ("i4", "rank", -1),
    "time": ("i8", "time", 0),
    "text": ("i4", "text", ""),
}
WIDE_REFERENCES = ("mpi/calls", "cuda/calls", "mpi/members", "gpu/kernels", "ranges")

SPAN = "rank:rank thread:int start:time end:time finished:flag name:text"
CALL = f"{SPAN} stack:stacks result:text"
STARTED = "rank:rank call:mpi/calls done:mpi/calls"
OPERATION = f"{STARTED} comm:mpi/comms"
MESSAGE = f"{OPERATION} peer:rank tag:int bytes:long seq:long"
WORK = "rank:rank device:gpu/devices stream:gpu/streams call:cuda/calls start:time end:time"
WORK += " node:long"
ENQUEUED = "rank:rank call:cuda/calls stream:gpu/streams captured:flag"
LAYOUT = {
    "ranks": "rank:rank host:text pid:int complete:flag recorded_from:time recorded_until:time "
    "clock_error_ns:long gpu_clock_error_ns:long program:text",
    "clock": "rank:rank phase:text peer:rank time:time",
    "losses": "rank:rank start:time end:time what:text cause:text count:long",
    "notes": "rank:rank text:text",
    "windows": "rank:rank start:time end:time part:text opened_by:text closed_by:text",
    "stacks": "parent:stacks function:text file:text line:int",
    "ranges": SPAN,
    "mpi/calls": f"{CALL} count:long between:long",
    "mpi/polls": "rank:rank call:mpi/calls name:text stack:stacks count:long inside_ns:long",
    "mpi/sends": MESSAGE,
    "mpi/receives": f"{MESSAGE} probe:mpi/calls",
    "mpi/collectives": f"{OPERATION} seq:long root:rank bytes_sent:long bytes_received:long",
    "mpi/comms": "size:int name:text parent:mpi/comms members:mpi/members remote_size:int "
    "remote_members:mpi/members",
    "mpi/members": "world_rank:rank",
    "nccl/comms": "size:int",
    "nccl/members": "comm:nccl/comms comm_rank:int world_rank:rank",
    "nccl/operations": "rank:rank call:cuda/calls kernel:gpu/kernels comm:nccl/comms seq:long "
    "name:text bytes:long peer:rank root:rank comm_rank:int comm_peer:int issued:time "
    "gpu_start:time gpu_end:time",
    "mpi/windows": "comm:mpi/comms",
    "mpi/one_sided": f"{STARTED} window:mpi/windows target:rank bytes_sent:long "
    "bytes_received:long",
    "mpi/window_syncs": "rank:rank call:mpi/calls window:mpi/windows target:rank",
    "mpi/files": "comm:mpi/comms name:text",
    "mpi/io": f"{STARTED} file:mpi/files bytes_written:long bytes_read:long",
    "cuda/calls": f"{CALL} mpi_call:mpi/calls",
    "cuda/launches": f"{ENQUEUED} kind:text name:text",
    "cuda/allocations": f"{ENQUEUED} kind:text address:long bytes:long freed:cuda/calls state:text",
    "cuda/frees": f"{ENQUEUED} address:long bytes:long allocation:cuda/allocations",
    "cuda/event_records": f"{ENQUEUED} event:long",
    "cuda/waits": f"{ENQUEUED} kind:text record:cuda/event_records",
    "cuda/ipc": "rank:rank call:cuda/calls handle:long bytes:long kind:text action:text",
    "gpu/devices": "host:text uuid:text name:text",
    "gpu/streams": "rank:rank device:gpu/devices context:long id:long name:text",
    "gpu/kernels": f"{WORK} name:text grid_x:int grid_y:int grid_z:int block_x:int block_y:int "
    "block_z:int registers:int",
    "gpu/copies": f"{WORK} kind:text bytes:long",
    "gpu/memsets": f"{WORK} bytes:long value:long",
    "gpu/overhead": "rank:rank start:time end:time kind:text",
    "gpu/pc_samples": "rank:rank device:gpu/devices function:text pc_offset:long stall:text "
    "count:long file:text line:int",
}

# More tables and columns, for `GeneratedTrace.widen`.
ON_THREAD, ON_GPU = "rank:rank thread:int start:time end:time", "rank:rank device:gpu/devices"
CPU_SAMPLES = {"cpu/samples": f"{ON_THREAD} stack:stacks on_cpu:flag state:text"}
COUNTERS = {
    "gpu/metrics": f"{ON_GPU} name:text unit:text mode:text",
    "gpu/counter_samples": f"{ON_GPU} start:time end:time metric:text value:double",
    "gpu/kernel_counters": f"{ON_GPU} call:cuda/calls name:text duration_ns:long metric:text "
    "value:double",
}
ANNOTATIONS = {
    "ranges": "domain:text parent:ranges depth:int end_thread:int gpu_start:time gpu_end:time "
    "gpu_count:long",
    "marks": f"{ON_THREAD} name:text parent:ranges",
    "cuda/calls": "range:ranges",
}
PAYLOADS = dict.fromkeys(("ranges", "marks"), "payload_type:text payload:long payload_real:double")

UNTIL = 10**10
CLOCK_ERROR, GPU_CLOCK_ERROR = 10, 50
BLOCK_ROWS = 4


def columns_of(layout):
    """Name, NumPy type, word for `column_types` and default of each column."""
    for column in layout.split():
        name, kind = column.split(":")
        reference = ("i8" if kind in WIDE_REFERENCES else "i4", f"row:{kind}", -1)
        yield name, *KINDS.get(kind, reference)


class GeneratedTrace:
    """Rows are dicts that a test may change. Text is a str, and a reference the row itself."""

    def __init__(self, ranks=3):
        self.layout = dict(LAYOUT)
        self.rows = {table: [] for table in LAYOUT}
        self.ranks = [
            self.add(
                "ranks",
                rank=rank,
                host="generated",
                recorded_until=UNTIL,
                clock_error_ns=CLOCK_ERROR,
                gpu_clock_error_ns=GPU_CLOCK_ERROR,
            )
            for rank in range(ranks)
        ]
        self.world = self.comm(range(ranks))

    def widen(self, *layouts):
        """Add these tables and columns, and give the trace."""
        for table, more in (item for layout in layouts for item in layout.items()):
            columns = f"{self.layout.get(table, '')} {more}".split()
            self.layout[table] = " ".join({c.partition(":")[0]: c for c in columns}.values())
            for row in self.rows.setdefault(table, []):
                row.update({**self._defaults(table), **row})
        return self

    def _defaults(self, table):
        return {name: default for name, _, _, default in columns_of(self.layout[table])}

    def add(self, table, **values):
        row = self._defaults(table)
        assert values.keys() <= row.keys()
        self.rows[table].append({**row, **values})
        return self.rows[table][-1]

    def comm(self, ranks, remote=()):
        first, second = (
            next(iter([self.add("mpi/members", world_rank=rank) for rank in group]), -1)
            for group in (ranks, remote)
        )
        sizes = {"size": len(ranks), "remote_size": len(remote)}
        return self.add("mpi/comms", members=first, remote_members=second, **sizes)

    def mpi(self, rank, name, start, end, **more):
        more = {"result": "MPI_SUCCESS", "count": 1, **more}
        return self.add("mpi/calls", rank=rank, name=name, start=start, end=end, **more)

    def cuda(self, rank, name, start, end, **more):
        more = {"result": "cudaSuccess", **more}
        return self.add("cuda/calls", rank=rank, name=name, start=start, end=end, **more)

    def _operation(self, table, rank, name, start, end, **more):
        call = self.mpi(rank, name, start, end)
        more = {"comm": self.world, "call": call, "done": call, **more}
        return self.add(table, rank=rank, **more)

    def send(self, rank, peer, start=100, end=200, **more):
        more = {"peer": peer, "bytes": 8, **more}
        return self._operation("mpi/sends", rank, "MPI_Send", start, end, **more)

    def receive(self, rank, peer, start=100, end=200, **more):
        more = {"peer": peer, "bytes": 8, **more}
        return self._operation("mpi/receives", rank, "MPI_Recv", start, end, **more)

    def collective(self, name, spans, size=8, **more):
        """`spans` maps each rank to its (start, end)."""
        more = {"bytes_sent": size, "bytes_received": size, **more}
        return [
            self._operation("mpi/collectives", rank, name, *span, **more)
            for rank, span in spans.items()
        ]

    def nccl(self, rank, name, start=1000, end=2000, other=-1, **more):
        """An operation and its kernel, on a communicator of all ranks in reverse order."""
        last = len(self.ranks) - 1
        if not self.rows["nccl/comms"]:
            self.add("nccl/comms", size=last + 1)
            for place in range(last + 1):
                self.add("nccl/members", comm=0, comm_rank=place, world_rank=last - place)
        row = {
            "comm": 0,
            "bytes": 8,
            "comm_rank": last - rank,
            "comm_peer": last - other if other >= 0 else -1,
            "peer" if name in ("Send", "Recv") else "root": other,
            "gpu_start": start,
            "gpu_end": end,
            **more,
        }
        if "kernel" not in row:
            row["kernel"] = self.work("gpu/kernels", rank, start, end, name="ncclDevKernel")
        return self.add("nccl/operations", rank=rank, name=name, **row)

    def stream(self, rank, context=1):
        if not self.rows["gpu/devices"]:
            self.add("gpu/devices", host="generated", name="generated GPU")
        for row in self.rows["gpu/streams"]:
            if (row["rank"], row["context"]) == (rank, context):
                return row
        return self.add("gpu/streams", rank=rank, device=0, context=context)

    def work(self, table, rank, start, end, **more):
        more = {"stream": self.stream(rank), "device": 0, **more}
        return self.add(table, rank=rank, start=start, end=end, **more)

    def asked(self, table, call, **more):
        """A row of a call's arguments."""
        more = {"stream": self.stream(call["rank"]), "captured": 0, **more}
        return self.add(table, rank=call["rank"], call=call, **more)

    def open(self, folder):
        """Write it into a folder, and open it."""
        return ranktrace.open(self.write(folder / "t.h5"))

    def broken_rules(self, folder):
        """The rules of `check` that it does not keep, each with its number of cases."""
        with self.open(folder) as trace:
            found = ranktrace.check(trace).query("status != 'held'")
        return dict(zip(found["rule"], found["count"]))

    def write(self, path):
        """Sort the rows, number them, and store them with their indexes."""
        numbers, strings = {}, {"": 0}
        for rows in self.rows.values():
            if rows and "start" in rows[0]:
                rows.sort(key=lambda row: (row["rank"], row["start"], row.get("thread", 0)))
                numbers.update({id(row): number for number, row in enumerate(rows)})

        def stored(value):
            if isinstance(value, str):
                return strings.setdefault(value, len(strings))
            return numbers[id(value)] if isinstance(value, dict) else value

        for rows in self.rows.values():
            if rows and "rank" in rows[0] and "start" not in rows[0]:
                rows.sort(key=lambda row: (row["rank"], stored(row.get("call", 0))))
            numbers.update({id(row): number for number, row in enumerate(rows)})

        with h5py.File(path, "w") as file:
            file.attrs.update(
                format="ranktrace",
                format_version=1,
                producer="generated by a test",
                complete=int(all(rank["complete"] for rank in self.ranks)),
                epoch_unix_ns=1_700_000_000 * 10**9,
            )
            for table, rows in self.rows.items():
                names, types, words, _ = zip(*columns_of(self.layout[table]))
                values = [tuple(stored(row[name]) for name in names) for row in rows]
                data = np.array(values, dtype=list(zip(names, types)))
                store_table(file, table, data, words)
                store_indexes(file, table, data, len(self.ranks))
            file.create_dataset("strings", data=list(strings), dtype=h5py.string_dtype())
        return path


def store_table(file, table, data, words, **storage):
    storage = {"shuffle": True, "compression": "gzip", **storage}
    dataset = file.create_dataset(table, data=data, chunks=(64,), maxshape=(None,), **storage)
    dataset.attrs.update(dict.fromkeys(data.dtype.names, "A generated column."))
    dataset.attrs["description"] = "A generated table."
    dataset.attrs.create("column_types", list(words), dtype=h5py.string_dtype())


def store_indexes(file, table, data, ranks):
    if "rank" in data.dtype.names:
        offsets = [np.count_nonzero(data["rank"] < rank) for rank in range(ranks + 1)]
        file[f"index/{table}"] = np.array(offsets, dtype="i8")
    if "start" in data.dtype.names:
        blocks = [data[first : first + BLOCK_ROWS] for first in range(0, len(data), BLOCK_ROWS)]
        extents = [(block["start"].min(), block["end"].max()) for block in blocks]
        file[f"index_time/{table}"] = np.array(extents, dtype=[("start", "i8"), ("end", "i8")])
        file[f"index_time/{table}"].attrs["block_rows"] = BLOCK_ROWS


def small_job():
    """Three ranks with a valid row or more of every kind but losses, notes, one-sided and I/O."""
    job = GeneratedTrace()
    main = job.add("stacks", function="main", file="solver.c", line=88)
    job.add("stacks", parent=main, function="exchange")
    for rank in range(3):
        job.add("clock", rank=rank, phase="init")
        job.add("ranges", rank=rank, name="step", start=1000, end=9000)
        job.mpi(rank, "MPI_Init", 0, 90, stack=main)
        job.send(rank, (rank + 1) % 3)
        job.receive(rank, (rank - 1) % 3, 200, 300)
        launch = job.cuda(rank, "cudaLaunchKernel", 1000, 1100)
        job.work("gpu/kernels", rank, 1200, 2200 + 1000 * rank, call=launch, name="sweep(int)")
        job.work("gpu/memsets", rank, 1150, 1190, call=-1, bytes=64)
        job.cuda(rank, "cudaDeviceSynchronize", 1100, 5000)
        copy = job.cuda(rank, "cudaMemcpy", 5000, 6000)
        job.work("gpu/copies", rank, 5100, 5900, call=copy, kind="device_to_host", bytes=1024)
        name, action = ("cudaIpcOpenMemHandle", "open") if rank else ("cudaIpcGetMemHandle", "get")
        call = job.cuda(rank, name, 6000, 6100)
        job.add("cuda/ipc", rank=rank, call=call, handle=7, bytes=4096, action=action)
    job.collective("MPI_Allreduce", {0: (7000, 9000), 1: (8000, 9000), 2: (8900, 9000)})
    run = job.mpi(0, "MPI_Test", 9000, 9900, count=5, between=400)
    job.add("mpi/polls", rank=0, call=run, name="MPI_Test", count=3, inside_ns=300)
    job.add("mpi/polls", rank=0, call=run, name="MPI_Iprobe", count=2, inside_ns=200)
    for stall, count in (("long_scoreboard", 50), ("selected", 25), ("long_scoreboard", 25)):
        job.add("gpu/pc_samples", rank=0, function="sweep(int)", stall=stall, count=count)
    return job
