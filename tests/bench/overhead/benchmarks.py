"""Each benchmark: a workload, who runs it, what is shown, and what ranktrace must reach."""

from __future__ import annotations

from dataclasses import dataclass, replace

from . import figures as f
from .contenders import (
    Contender,
    EzTrace,
    Floor,
    FloorWithCopies,
    Kineto,
    KinetoWithStacks,
    NsightSystems,
    Paused,
    Ranktrace,
    WithStacks,
)
from .figures import Figure, Target
from .workloads import Hpcc, Meep, NetPipe, PyTorch, Solver, Workload, launches, messages


@dataclass(frozen=True)
class Benchmark:
    title: str
    workload: Workload
    contenders: tuple[type[Contender], ...]  # beside the untraced run
    figures: tuple[Figure, ...]
    targets: tuple[Target, ...] = ()
    most_rounds: int | None = None  # for a long job whose figure does not scatter


MPI_PEERS = (EzTrace, NsightSystems)
TORCH_PEERS = (NsightSystems, Kineto)
TAIL = (f.ONE_IN_1000, f.ONE_IN_10000, f.SLOWEST)
NEAR_THE_FLOOR = Target(f.NS, 3, (Floor,))

MPI = {
    "mpi": Benchmark(
        "An MPI call (Irecv, Isend and Waitall to self)",
        messages(1e6),
        (Floor, Ranktrace, *MPI_PEERS),
        (f.NS, f.BYTES, f.WHOLE_JOB),
        (NEAR_THE_FLOOR, Target(f.BYTES, 4), Target(f.WHOLE_JOB, 0.05, (NsightSystems,))),
    ),
    "threads": Benchmark(
        "An MPI call in each of 8 threads, over a stand-in MPI that shares nothing; CPU time",
        messages(4e6, "threads", program="bench_idle_mpi"),
        (Floor, Ranktrace),
        (f.NS,),
        (NEAR_THE_FLOOR,),
    ),
    "threads-real": Benchmark(
        "The same over the real MPI, in which the threads contend",
        messages(1e6, "threads"),
        (Floor, Ranktrace, *MPI_PEERS),
        (f.NS,),
    ),
    "slowest": Benchmark(
        "The slowest exchanges (Irecv, Isend and Waitall together)",
        messages(3e6, "each"),
        (Floor, Ranktrace, *MPI_PEERS),
        TAIL,
        (Target(f.ONE_IN_10000, 10, over=Contender),),
    ),
    "paused": Benchmark(
        "An MPI call while recording is paused",
        messages(1e6),
        (Ranktrace, Paused),
        (f.NS,),
        (Target(f.NS, 0.5, (Ranktrace,), Paused),),
    ),
    "stack": Benchmark(
        "An MPI call under 20 functions (Barrier on MPI_COMM_SELF)",
        Workload("bench_stack", 100_000, calls=("MPI_Barrier",)),
        (Ranktrace, WithStacks),
        (f.NS,),
        (Target(f.NS, 1000, contender=WithStacks, over=Ranktrace),),
    ),
}

LAUNCH = Benchmark(
    "An empty kernel launch by <<<>>>",
    launches("bench_launch"),
    (Floor, Ranktrace, NsightSystems),
    (f.NS, f.BYTES, f.WHOLE_JOB, *TAIL),
    (
        Target(f.NS, 0.9, (NsightSystems,)),
        Target(f.BYTES, 10),
        Target(f.WHOLE_JOB, 0.15, (NsightSystems,)),
        Target(f.ONE_IN_10000, 1, (NsightSystems,)),
    ),
)
TRAINING = PyTorch("pytorch_workload.py", 3, ("train",), on_gpu=True)

GPU = {
    "launch": LAUNCH,
    "launch-call": replace(
        LAUNCH, title="The same by cudaLaunchKernel", workload=launches("bench_launch_call")
    ),
    "detached": Benchmark(
        "An empty kernel launch after a detach",
        launches("bench_detached"),
        (Ranktrace,),
        (f.NS,),
        (Target(f.NS, 0.02, (Contender,)),),
    ),
    "operation": Benchmark(
        "A PyTorch operation (add_ on a small tensor)",
        PyTorch("pytorch_workload.py", 1500, ("add",), on_gpu=True),
        (Floor, Ranktrace, *TORCH_PEERS),
        (f.NS, f.BYTES),
        (Target(f.NS, 0.65, TORCH_PEERS),),
    ),
    "pytorch": Benchmark(
        "A training step of a small transformer, with stacks",
        TRAINING,
        (WithStacks, KinetoWithStacks),
        (f.MS,),
        (Target(f.MS, 0.5, (KinetoWithStacks,), WithStacks),),
    ),
}


def of_others(title: str, workload: Workload, time: Figure) -> Benchmark:
    shown = (time, f.WHOLE_JOB, f.FILE, f.BYTES_A_CALL, f.BYTES_A_ROW)
    return Benchmark(title, workload, (Ranktrace, *MPI_PEERS), shown, (Target(time, 1, MPI_PEERS),))


PROGRAMS = {
    "netpipe": of_others(
        "NetPIPE's latency for 8 bytes, 2 ranks", NetPipe("NPopenmpi", 30_000, ranks=2), f.NS
    ),
    "hpcc": of_others("hpcc with its example input, 2 ranks", Hpcc("hpcc", ranks=2), f.MS),
    "meep": of_others("Meep, a waveguide, 2 ranks", Meep("meep", 200, ranks=2), f.MS),
    "solver": Benchmark(
        "An iteration of the example solver",
        # A sweep of that size takes about 100 µs on an H200.
        Solver("jacobi", 8000, ("--size=4050",), on_gpu=True),
        (Floor, FloorWithCopies, Ranktrace, NsightSystems),
        (f.US, f.KERNEL),
        (Target(f.US, 1, (NsightSystems,)), Target(f.US, 0.01, (Contender,))),
    ),
    "training": Benchmark(
        "A training step of a small transformer",
        TRAINING,
        (Ranktrace, *TORCH_PEERS),
        (f.MS, f.FILE),
        (Target(f.MS, 1, TORCH_PEERS),),
    ),
}


def of_memory(title: str, workload: Workload, *contenders: type[Contender]) -> Benchmark:
    targets = tuple(Target(f.MEMORY, 32, contender=contender) for contender in contenders)
    title = f"Peak memory of a rank while recording, {title}"
    return Benchmark(title, workload, contenders, (f.MEMORY,), targets, most_rounds=1)


HARD = ("threads", "new-tags", "open-request")
HARD_TITLE = "with 8 threads, ever-new tags and a request that stays open"
MEMORY = {
    "memory": of_memory("a plain loop", messages(3e6), Ranktrace),
    "memory-long": of_memory("ten times as long", messages(30e6), Ranktrace),
    "memory-hard": of_memory(HARD_TITLE, messages(3e6, *HARD), Ranktrace, Paused),
    "memory-hard-long": of_memory(
        f"{HARD_TITLE}, ten times as long", messages(30e6, *HARD), Ranktrace, Paused
    ),
}

BENCHMARKS = {**MPI, **GPU, **PROGRAMS, **MEMORY}
