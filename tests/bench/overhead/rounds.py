"""Runs the contenders side by side, round after round. Within a round they take short turns, one at
a time, so that a machine's changing speed reaches all alike."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path

from .contenders import Contender, built, contenders_of
from .job import Job, RunError, UnavailableError, find_launcher, run_job
from .workloads import Workload


@dataclass
class Series:
    """One contender's runs by round, until trouble ended them."""

    jobs: dict[int, Job] = field(default_factory=dict)
    trouble: UnavailableError | RunError | None = None

    def ns_per_event(self) -> dict[int, float]:
        return {number: job.number("ns per event") for number, job in self.jobs.items()}


def run_once(workload: Workload, contender: Contender, build: Path) -> Generator[None, None, Job]:
    if workload.program.endswith(".py"):
        program = [sys.executable, str(Path(__file__).resolve().parents[1] / workload.program)]
    else:
        program = [built(build / "tests/bench" / workload.program)]
    command = [*contender.prefix(workload, build), *program, str(workload.repeats)]
    with tempfile.TemporaryDirectory(prefix="ranktrace-bench-") as folder:
        job = yield from run_job(find_launcher(build), command, Path(folder))
        faults = contender.faults(workload, job, Path(folder))
    if faults:
        raise job.failure("; ".join(faults))
    return job


def give_turn(run: Generator[None, None, Job], series: Series, number: int) -> str | None:
    """How the run ended, or None if it wants another turn."""
    try:
        try:
            return next(run)
        except StopIteration as end:
            job: Job = end.value
        outcome = f"{job.number('ns per event'):.1f} ns, job {job.seconds:.1f} s"
    except (UnavailableError, RunError) as trouble:
        series.trouble = trouble
        return trouble.outcome
    series.jobs[number] = job
    return outcome


def measure(workload: Workload, build: Path, rounds: int) -> dict[str, Series]:
    """The series of each contender, by name."""
    contenders = contenders_of(workload)
    results = {contender.name: Series() for contender in contenders}
    for number in range(rounds):
        # Each round starts one further on, so that no contender always runs first.
        first = number % len(contenders)
        runs = {
            contender.name: run_once(workload, contender, build)
            for contender in contenders[first:] + contenders[:first]
            if not results[contender.name].trouble and not results[Contender.name].trouble
        }
        while runs:
            for name, run in list(runs.items()):
                outcome = give_turn(run, results[name], number)
                if outcome:
                    del runs[name]
                    print(f"{workload.program} {number + 1}/{rounds} {name}: {outcome}", flush=True)
    return results
