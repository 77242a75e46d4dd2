"""Print what ranktrace adds to MPI calls, launches and whole programs, beside the least that any
tracer could add (the floor) and beside the peers that are installed, with each target. Figures are
medians of interleaved rounds, with the least and most. The exit status is 1 if a run broke or
missed events; no timing changes it."""

from __future__ import annotations

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

from .benchmarks import BENCHMARKS
from .job import RunError, find_launcher
from .report import machine, table, verdict
from .rounds import measure

REPOSITORY = Path(__file__).resolve().parents[3]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--build",
        type=Path,
        default=REPOSITORY / "build",
        metavar="DIR",
        help="a build made with -DRANKTRACE_TESTS=ON (default: %(default)s)",
    )
    parser.add_argument(
        "--rounds",
        type=int,
        default=5,
        metavar="N",
        help="runs of each (default: %(default)s)",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=BENCHMARKS,
        default=list(BENCHMARKS),
        metavar="NAME",
        help="some of: %(choices)s (default: all)",
    )
    parser.add_argument(
        "--without",
        nargs="+",
        choices=sorted({c.name for one in BENCHMARKS.values() for c in one.contenders}),
        default=[],
        metavar="CONTENDER",
        help="leave out some of: %(choices)s",
    )
    parser.add_argument(
        "--scale",
        type=float,
        default=1,
        metavar="F",
        help="make each run F times as long; the targets are for 1",
    )
    arguments = parser.parse_args()
    build = arguments.build = arguments.build.resolve()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not 0 < arguments.scale <= 1000:
        parser.error("--scale must be above 0 and at most 1000")
    if not all((build / part).exists() for part in ("CMakeCache.txt", "tests/bench/bench_mpi")):
        parser.error(f"{build} holds no benchmarks: build there with -DRANKTRACE_TESTS=ON")
    if not shutil.which(find_launcher(build)):
        parser.error(f"the MPI launcher {find_launcher(build)} is missing")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    print(*machine(find_launcher(arguments.build)), sep="\n", flush=True)
    verdicts, failed = [], False
    for name in arguments.only:
        whole = BENCHMARKS[name]
        benchmark = replace(
            whole,
            workload=whole.workload.scaled(arguments.scale),
            contenders=tuple(c for c in whole.contenders if c.name not in arguments.without),
        )
        rounds = min(arguments.rounds, benchmark.most_rounds or arguments.rounds)
        print()
        results = measure(benchmark, arguments.build, rounds)
        own = [verdict(target, results) for target in benchmark.targets]
        print("", *table(benchmark, results), *(f"  {line}" for line in own), sep="\n", flush=True)
        verdicts += [f"  {name:<18}{line}" for line in own]
        failed |= any(isinstance(series.trouble, RunError) for series in results.values())
    if len(arguments.only) > 1:
        print("\nAll targets", *verdicts, sep="\n", flush=True)
    return int(failed)
