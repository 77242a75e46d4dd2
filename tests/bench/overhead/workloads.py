"""The programs that are timed, and what a tracer must have seen of each."""

from __future__ import annotations

import re
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from .job import Job, UnavailableError

BENCH = Path(__file__).resolve().parents[1]


def built(path: Path) -> str:
    if not path.exists():
        raise UnavailableError(f"{path} was not built")
    return str(path)


def installed(*names: str) -> str:
    for name in names:
        if shutil.which(name):
            return name
    raise UnavailableError(f"{names[0]} is not on the PATH")


def number_in(text: str, pattern: str, job: Job) -> float:
    match = re.search(pattern, text)
    if not match:
        raise job.failure(f"its results lack '{pattern}'")
    return float(match.group(1))


@dataclass(frozen=True)
class Workload:
    """timer.c with one of its workloads. It takes turns, and prints its own figures."""

    program: str
    repeats: int = 0
    words: tuple[str, ...] = ()
    ranks: int = 1
    on_gpu: bool = False
    calls: tuple[str, ...] = ()  # those of one repeat, each an event; empty if they are not known
    repeat_tables: tuple[str, ...] = ()  # each gets one row for a repeat

    takes_turns = True

    @property
    def call_table(self) -> str:
        return "cuda/calls" if self.on_gpu else "mpi/calls"

    def scaled(self, factor: float) -> Workload:
        return replace(self, repeats=max(1, round(self.repeats * factor)))

    def command(self, build: Path, folder: Path) -> list[str]:
        """Also puts the input into the folder. May raise UnavailableError."""
        return [built(build / "tests/bench" / self.program), str(self.repeats), *self.words]

    def results(self, job: Job, folder: Path) -> dict[str, float]:
        """The figures that the program did not print as timer.c does."""
        return {}


class PyTorch(Workload):
    def command(self, build: Path, folder: Path) -> list[str]:
        return [sys.executable, str(BENCH / self.program), str(self.repeats), *self.words]


class NetPipe(Workload):
    takes_turns = False
    BYTES = 8

    def command(self, build: Path, folder: Path) -> list[str]:
        sizes = ["-l", str(self.BYTES), "-u", str(self.BYTES), "-p", "0"]
        return [installed(self.program), *sizes, "-n", str(self.repeats), "-o", "np.out"]

    def results(self, job: Job, folder: Path) -> dict[str, float]:
        # Its latency is rounded to 10 ns. Its rate, in units of 2^20 bits a second, is not.
        rate = number_in((folder / "np.out").read_text(), r"\d+ +([\d.]+)", job)
        return {"ns per event": 8 * self.BYTES / (rate * 2**20) * 1e9}


class Hpcc(Workload):
    takes_turns = False
    EXAMPLE = "share/doc/hpcc/examples/_hpccinf.txt"

    def command(self, build: Path, folder: Path) -> list[str]:
        example = Path(shutil.which(installed(self.program)) or "").parents[1] / self.EXAMPLE
        if not example.exists():
            raise UnavailableError(f"{example} is missing")
        one_row = re.sub(r"(?m)^\d+(?= +Ps$)", "1", example.read_text())
        (folder / "hpccinf.txt").write_text(re.sub(r"(?m)^\d+(?= +Qs$)", str(self.ranks), one_row))
        return [self.program]

    def results(self, job: Job, folder: Path) -> dict[str, float]:
        """It gives no total, so its time is from the launch until it last wrote a result."""
        results = folder / "hpccoutf.txt"
        if number_in(results.read_text(), r"Success=(\d)", job) != 1:
            raise job.failure("its own checks failed")
        return {"ns per event": (results.stat().st_mtime - job.began) * 1e9}


class Meep(Workload):
    takes_turns = False

    def command(self, build: Path, folder: Path) -> list[str]:
        return [installed(self.program), f"duration={self.repeats}", str(BENCH / "waveguide.ctl")]

    def results(self, job: Job, folder: Path) -> dict[str, float]:
        return {"ns per event": number_in(job.output, r"Elapsed run time = ([\d.]+)", job) * 1e9}


class Solver(Workload):
    takes_turns = False

    def command(self, build: Path, folder: Path) -> list[str]:
        installed("nvidia-smi")
        return [built(build / "jobs" / self.program), f"--iterations={self.repeats}", *self.words]

    def results(self, job: Job, folder: Path) -> dict[str, float]:
        if "on the CPU" in job.output:
            raise UnavailableError("the solver finds no GPU")
        ms = number_in(job.output, r"([\d.]+) ms an iteration", job)
        return {"ns per event": ms * 1e6, "events": self.repeats}


def batch_for(repeats: float) -> int:
    """The repeats in a batch for which timer.c makes that many in all."""
    return round(repeats / 5.1)


def messages(calls: float, *words: str, program: str = "bench_mpi") -> Workload:
    return Workload(
        program,
        batch_for(calls / 3),
        words,
        calls=("MPI_Irecv", "MPI_Isend", "MPI_Waitall"),
        repeat_tables=("mpi/sends", "mpi/receives"),
    )


def launches(program: str) -> Workload:
    return Workload(
        program,
        batch_for(180_000),
        ("each",),
        on_gpu=True,
        calls=("cudaLaunchKernel",),
        repeat_tables=("cuda/launches", "gpu/kernels"),
    )
