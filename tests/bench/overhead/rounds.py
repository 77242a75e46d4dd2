"""Runs the contenders side by side, round after round. Within a round they take short turns, one at
a time, so that a machine's changing speed reaches all alike."""

from __future__ import annotations

import tempfile
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path

from .benchmarks import Benchmark
from .contenders import Contender
from .figures import WHOLE_JOB, Figure
from .job import Job, RunError, UnavailableError, launch_words, run_job


@dataclass
class Series:
    """One contender's runs by round, until trouble ended them."""

    jobs: dict[int, Job] = field(default_factory=dict)
    trouble: UnavailableError | RunError | None = None

    def values(self, figure: Figure) -> dict[int, float]:
        values = {number: figure.of(job) for number, job in self.jobs.items()}
        return {number: value for number, value in values.items() if value is not None}


def run_once(benchmark: Benchmark, contender: Contender, build: Path) -> Generator[None, None, Job]:
    workload = benchmark.workload
    starts_early = workload.takes_turns and WHOLE_JOB not in benchmark.figures
    with tempfile.TemporaryDirectory(prefix="ranktrace-bench-") as name:
        folder = Path(name)
        command = [*contender.prefix(workload, build), *workload.command(build, folder)]
        launcher = launch_words(build, workload.ranks)
        job = yield from run_job([*launcher, *command], folder, starts_early)
        try:
            job.found.update(workload.results(job, folder), **{WHOLE_JOB.key: job.seconds})
            faults = contender.faults(workload, job, folder)
            if faults:
                raise job.failure("; ".join(faults))
            job.found.update(contender.results(workload, folder))
        except (OSError, LookupError, ValueError) as error:
            raise job.failure(f"its results cannot be read: {error!r}") from error
    return job


def give_turn(run: Generator[None, None, Job], series: Series, number: int) -> str | None:
    """How the run ended, or None if it wants another turn."""
    try:
        try:
            return next(run)
        except StopIteration as end:
            job: Job = end.value
        outcome = f"{job.number('ns per event'):,.1f} ns"
    except (UnavailableError, RunError) as trouble:
        series.trouble = trouble
        return trouble.outcome
    series.jobs[number] = job
    return outcome


def measure(benchmark: Benchmark, build: Path, rounds: int) -> dict[str, Series]:
    """The series of each contender, by name."""
    contenders = [kind() for kind in (Contender, *benchmark.contenders)]
    results = {contender.name: Series() for contender in contenders}
    for number in range(rounds):
        # Each round starts one further on, so that no contender always runs first.
        first = number % len(contenders)
        runs = {
            contender.name: run_once(benchmark, contender, build)
            for contender in contenders[first:] + contenders[:first]
            if not results[contender.name].trouble
        }
        while runs:
            for name, run in list(runs.items()):
                outcome = give_turn(run, results[name], number)
                if outcome:
                    del runs[name]
                    program = benchmark.workload.program
                    print(f"{program} {number + 1}/{rounds} {name}: {outcome}", flush=True)
                if results[Contender.name].trouble:
                    for other in runs.values():
                        other.close()
                    return results
    return results
