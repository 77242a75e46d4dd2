"""Runs one job, the same way for every contender."""

from __future__ import annotations

import os
import re
import select
import subprocess
import time
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

TIME_LIMIT_S = 300
GRACE_S = 5
POLL_S = 0.002

# Whatever the caller's shell holds, the untraced run is untraced and ranktrace has its defaults.
TRACER_VARIABLES = ("RANKTRACE_", "LD_PRELOAD", "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH")


class UnavailableError(Exception):
    """This machine or build lacks something."""

    outcome = "skipped"


class RunError(Exception):
    """A run broke or missed events, so its time means nothing."""

    outcome = "failed"


@dataclass(frozen=True)
class Job:
    output: str
    seconds: float
    began: float = 0  # by the wall clock
    # What was found out afterwards. It counts as if the program had printed it.
    found: dict[str, float] = field(default_factory=dict)

    def find(self, key: str) -> str | None:
        """The value of the line `key: value`, which may follow a progress bar."""
        if key in self.found:
            return str(self.found[key])
        match = re.search(rf"{re.escape(key)}: (.+)", self.output)
        return match.group(1).strip() if match else None

    def number(self, key: str) -> float:
        value = self.find(key)
        if value is None:
            raise self.failure(f"it did not print '{key}'")
        return float(value)

    def failure(self, what: str) -> RunError:
        last_lines = self.output.strip().splitlines()[-15:]
        return RunError("\n    | ".join([what, *last_lines]))


def find_launcher(build: Path) -> str:
    """The launcher of the MPI that the build was made with."""
    cache = (build / "CMakeCache.txt").read_text(errors="replace")
    match = re.search(r"^MPIEXEC_EXECUTABLE:\w+=(.+)$", cache, re.MULTILINE)
    return match.group(1) if match and not match.group(1).endswith("NOTFOUND") else "mpirun"


def launch_words(build: Path, ranks: int) -> list[str]:
    # timer.c picks a lone rank's core itself, and leaves the others to a tracer's threads.
    binds = 1 < ranks <= len(os.sched_getaffinity(0))
    return [find_launcher(build), "-np", str(ranks), "--bind-to", "core" if binds else "none"]


def run_job(command: list[str], folder: Path, starts_early: bool) -> Generator[None, None, Job]:
    """Yields whenever the program stands still and waits for its next turn. Those pauses are not
    part of the job's time. A program that never asks for a turn runs to its end at once. One that
    `starts_early` does so beside the other contenders, which spoils its whole job's time."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(TRACER_VARIABLES)}
    environment.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    environment.update(OMPI_MCA_rmaps_base_oversubscribe="1")
    environment.update(PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe")
    log = folder / "output.txt"
    seconds, launched = 0.0, time.time()
    with ExitStack() as stack:
        asks, turns = (open_pipe(folder / name, stack) for name in ("asks", "turns"))
        began = time.monotonic()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            # A file and not a pipe, which a profiler's daemon could hold open after the job.
            stdout=stack.enter_context(log.open("wb")),
            stderr=subprocess.STDOUT,
        )
        stack.callback(stop, process)
        if starts_early:
            yield
        while process.poll() is None and time.monotonic() - began < TIME_LIMIT_S:
            if select.select([asks], [], [], POLL_S)[0]:
                seconds += time.monotonic() - began
                yield
                began = time.monotonic()
                os.write(turns, os.read(asks, 1))
        seconds += time.monotonic() - began
        status = process.poll()
    job = Job(log.read_text(errors="replace"), seconds, launched)
    obstacle = job.find("cannot run")
    if obstacle:
        raise UnavailableError(obstacle)
    if status is None:
        raise job.failure(f"it was stopped after {TIME_LIMIT_S} s")
    if status != 0:
        raise job.failure(f"it exited with status {status}")
    return job


def open_pipe(path: Path, stack: ExitStack) -> int:
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR)
    stack.callback(os.close, descriptor)
    return descriptor


def stop(process: subprocess.Popen[bytes]) -> None:
    # Asked politely, a launcher takes its ranks with it.
    process.terminate()
    try:
        process.wait(GRACE_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
