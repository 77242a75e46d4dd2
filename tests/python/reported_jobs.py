"""Generated jobs whose reports are known beforehand."""

from generated_trace import COUNTERS, GeneratedTrace

MS = 1_000_000
STEPS, STEP, SLOW_RANK, WORST_STEP = 20, 10 * MS, 2, 13
KERNEL = 'a<b>::c<"é">'
RANGE = "</script><b>"
FUNCTION = "<img src=x onerror=alert(1)>"
FILE = "/src/x = a<!--b && c<td>;.cu"
METRIC = "dram__bytes_read.sum"


def begin(step):
    return MS + step * STEP


def kernel_span(rank, step):
    """The slow rank's kernel takes 6 ms, and 8 in its worst step; rank r's 2 ms and r µs."""
    start = begin(step) + 100_000
    slow = 8 * MS if step == WORST_STEP else 6 * MS
    return start, start + (slow if rank == SLOW_RANK else 2 * MS + 1000 * rank)


def arrival(rank, step):
    return kernel_span(rank, step)[1] + 200_000


def stepping_job():
    """In each step 4 ranks launch a kernel, wait for it and reduce; then rank 0 sends to rank 1.

    Rank 0 reads 1 MiB in its first step, 2 MiB in its second, and so on.
    """
    job = GeneratedTrace(4).widen(COUNTERS)
    job.add("gpu/metrics", rank=0, device=0, name=METRIC, unit="byte")
    main = job.add("stacks", function="main", file="/src/main.c", line=10)
    launch = job.add("stacks", parent=main, function=FUNCTION, file="/src/launch.c", line=20)
    reduce = job.add("stacks", parent=main, function="residual", file="/src/main.c", line=30)
    for rank in range(4):
        job.ranks[rank].update(recorded_until=begin(STEPS) + MS, host=RANGE)
        job.mpi(rank, "MPI_Init", 0, MS - 100_000)
        job.mpi(rank, "MPI_Finalize", begin(STEPS), begin(STEPS) + MS)
    for step in range(STEPS):
        at, left = begin(step), arrival(SLOW_RANK, step) + 100_000
        for rank in range(4):
            job.add("ranges", rank=rank, name=RANGE, start=at, end=at + STEP - 1000)
            call = job.cuda(rank, "cudaLaunchKernel", at + 10_000, at + 50_000, stack=launch)
            start, end = kernel_span(rank, step)
            job.work("gpu/kernels", rank, start, end, call=call, name=KERNEL, registers=step + 1)
            sync = job.cuda(rank, "cudaStreamSynchronize", at + 60_000, end + 10_000)
            job.asked("cuda/waits", sync, kind="stream")
        spans = {rank: (arrival(rank, step), left) for rank in range(4)}
        for part in job.collective("MPI_Allreduce", spans, seq=step):
            part["call"]["stack"] = reduce
        job.send(0, 1, left + 1000, left + 20_000, seq=step, tag=7, bytes=2048)
        job.receive(1, 0, left + 1000, left + 40_000, seq=step, tag=7, bytes=2048)
        read = {"metric": METRIC, "value": (step + 1) << 20}
        job.add("gpu/counter_samples", rank=0, device=0, start=at, end=at + STEP, **read)

    record = job.cuda(0, "cudaEventRecord", MS - 90_000, MS - 80_000)
    wait = job.cuda(3, "cudaStreamWaitEvent", MS - 50_000, MS - 40_000)
    job.asked(
        "cuda/waits", wait, kind="stream_for_event", record=job.asked("cuda/event_records", record)
    )
    job.nccl(0, "Send", begin(STEPS) - 500_000, begin(STEPS) - 400_000, other=3)
    job.nccl(3, "Recv", begin(STEPS) - 500_000, begin(STEPS) - 300_000, other=0)
    job.add("notes", rank=1, text=RANGE)
    for line, stall, count in ((5, "long_scoreboard", 60), (5, "wait", 20), (6, "barrier", 20)):
        place = {"function": KERNEL, "file": FILE, "line": line}
        job.add("gpu/pc_samples", rank=0, stall=stall, count=count, **place)
    return job


def wide_job(ranks, slow_rank):
    """Three barriers without a GPU, at each of which all wait 40 ms for one rank."""
    job = GeneratedTrace(ranks)
    for rank in job.ranks:
        rank["recorded_until"] = 150 * MS
    for step in range(3):
        at, left = (50 * step + 5) * MS, (50 * step + 46) * MS
        spans = {rank: (at + 40 * MS * (rank == slow_rank), left) for rank in range(ranks)}
        job.collective("MPI_Barrier", spans, seq=step)
    return job
