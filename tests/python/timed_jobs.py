"""Small generated jobs whose waits are known beforehand. Their times are given in ms."""

from generated_trace import GeneratedTrace

MS = 10**6


class Job(GeneratedTrace):
    def __init__(self, ranks, until=1000):
        super().__init__(ranks)
        self.site = self.add("stacks", function="solve", file="/src/solver.c", line=88)
        for rank in range(ranks):
            self.mpi(rank, "MPI_Init", 0, 0)
            self.mpi(rank, "MPI_Finalize", until - (rank > 0) / MS, until)

    def add(self, table, **values):
        times = {name: round(values[name] * MS) for name in ("start", "end") if name in values}
        if table == "mpi/calls":
            values.setdefault("stack", self.site)
        return super().add(table, **{**values, **times})

    def kernel(self, rank, launched, start, end, name="k", thread=0, **more):
        call = self.cuda(rank, "cudaLaunchKernel", launched, launched + 1, thread=thread)
        return self.work("gpu/kernels", rank, start, end, name=name, call=call, **more)

    def sync(self, rank, start, end, **more):
        call = self.cuda(rank, "cudaStreamSynchronize", start, end)
        self.asked("cuda/waits", call, kind="stream", **more)

    def all_reduce(self, entries, end, seq=0):
        self.collective("MPI_Allreduce", {r: (e, end) for r, e in enumerate(entries)}, seq=seq)


def slow_kernel():
    """Each of four ranks has a GPU, and rank 2's kernel is slow."""
    job, ends = Job(4), [302, 302, 932, 302]
    for rank, end in enumerate(ends):
        device = job.add("gpu/devices", host="generated")
        stream = job.add("gpu/streams", rank=rank, device=device, context=1)
        job.kernel(rank, 0, 2, end, "jacobi(double*)", stream=stream, device=device)
        job.sync(rank, 1, end)
    job.all_reduce(ends, 940)
    return job


def in_ms(frame, *columns):
    keys = frame[list(columns)].itertuples(index=False, name=None)
    found = {key: round(seconds * 1000) for key, seconds in zip(keys, frame.seconds)}
    return {key: ms for key, ms in found.items() if ms}
