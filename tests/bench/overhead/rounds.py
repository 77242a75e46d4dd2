"""Runs the contenders in turn, round after round, so that a machine's drift reaches all alike."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from .contenders import CONTENDERS, Contender, built
from .job import Job, RunError, UnavailableError, find_launcher, run_job
from .workloads import Workload


@dataclass
class Series:
    """One contender's runs by round, until trouble ended them."""

    jobs: dict[int, Job] = field(default_factory=dict)
    trouble: UnavailableError | RunError | None = None

    def ns_per_event(self) -> dict[int, float]:
        return {number: job.number("ns per event") for number, job in self.jobs.items()}


def run_once(workload: Workload, contender: Contender, build: Path) -> Job:
    program = [built(build / "tests/bench" / workload.program), str(workload.repeats)]
    command = contender.prefix(workload, build) + program
    with tempfile.TemporaryDirectory(prefix="ranktrace-bench-") as folder:
        job = run_job(find_launcher(build), command, Path(folder))
        faults = contender.faults(workload, job, Path(folder))
    if faults:
        raise job.failure("; ".join(faults))
    return job


def measure(workload: Workload, build: Path, rounds: int) -> dict[str, Series]:
    """The series of each contender, by name."""
    results = {contender.name: Series() for contender in CONTENDERS}
    for number in range(rounds):
        # Each round starts one further on, so that no contender always runs first.
        first = number % len(CONTENDERS)
        for contender in CONTENDERS[first:] + CONTENDERS[:first]:
            series = results[contender.name]
            if number % contender.every or series.trouble or results[Contender.name].trouble:
                continue
            try:
                job = run_once(workload, contender, build)
                progress = f"{job.number('ns per event'):.1f} ns, job {job.seconds:.1f} s"
                series.jobs[number] = job
            except (UnavailableError, RunError) as trouble:
                series.trouble = trouble
                progress = trouble.outcome
            turn = f"{workload.program} {number + 1}/{rounds} {contender.name}"
            print(f"{turn}: {progress}", flush=True)
    return results
