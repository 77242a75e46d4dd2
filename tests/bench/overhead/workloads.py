"""What is measured, and what ranktrace is held to."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Workload:
    title: str
    program: str
    repeats: int  # in one batch; the time that Nsight Systems takes to write its report limits it
    calls: tuple[str, ...]  # those of one repeat, each an event
    call_table: str
    repeat_tables: tuple[str, ...]  # each gets one row for a repeat
    floor: str
    floor_variables: tuple[str, ...]  # each is set to the floor's path
    floor_counts: tuple[str, ...]  # each must equal the number of events
    nsys_trace: str
    yardstick: str  # the contender that the target is a multiple of
    target: float
    # If not 0: calls are this deep, and the target is the nanoseconds that stacks add to the
    # yardstick.
    stack_depth: int = 0
    # The program detaches before it is timed, and the target is a percentage of the untraced time.
    detaches: bool = False
    contender: str = "ranktrace"  # the one that the target is for


WORKLOADS = {
    "mpi": Workload(
        title="An MPI call (Irecv, Isend and Waitall to self)",
        program="bench_mpi",
        repeats=40_000,
        calls=("MPI_Irecv", "MPI_Isend", "MPI_Waitall"),
        call_table="mpi/calls",
        repeat_tables=("mpi/sends", "mpi/receives"),
        floor="libmpi_floor.so",
        floor_variables=("LD_PRELOAD",),
        floor_counts=("floor calls",),
        nsys_trace="mpi",
        yardstick="floor",
        target=5,
    ),
    "launch": Workload(
        title="An empty kernel launch by <<<>>>",
        program="bench_launch",
        repeats=20_000,
        calls=("cudaLaunchKernel",),
        call_table="cuda/calls",
        repeat_tables=("cuda/launches", "gpu/kernels"),
        floor="liblaunch_floor.so",
        floor_variables=("LD_PRELOAD", "CUDA_INJECTION64_PATH"),
        floor_counts=("floor launches", "floor kernels"),
        nsys_trace="cuda",
        yardstick="Nsight Systems",
        target=1,
    ),
}
WORKLOADS["paused"] = replace(
    WORKLOADS["mpi"],
    title="An MPI call while recording is paused",
    contender="paused",
    yardstick="ranktrace",
    target=0.5,
)
WORKLOADS["launch-call"] = replace(
    WORKLOADS["launch"], title="The same by cudaLaunchKernel", program="bench_launch_call"
)
WORKLOADS["detached"] = replace(
    WORKLOADS["launch"],
    title="An empty kernel launch after a detach",
    program="bench_detached",
    yardstick="untraced",
    target=2,
    detaches=True,
)
WORKLOADS["stack"] = replace(
    WORKLOADS["mpi"],
    title="An MPI call under 20 functions (Barrier on MPI_COMM_SELF)",
    program="bench_stack",
    repeats=100_000,
    calls=("MPI_Barrier",),
    repeat_tables=(),
    yardstick="ranktrace",
    target=1000,
    stack_depth=20,
)
WORKLOADS["pytorch"] = replace(
    WORKLOADS["launch"],
    title="A training step of a small transformer",
    program="pytorch_workload.py",
    repeats=3,
    yardstick="torch.profiler",
    target=0.5,
)
