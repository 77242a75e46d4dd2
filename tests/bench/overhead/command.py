"""Print the time that ranktrace adds to an MPI call and to a kernel launch, beside the least that
any tracer could add (the floor) and beside Nsight Systems, from one interleaved run. The exit
status is 1 if a run broke or missed events; no timing changes it."""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path

from .job import RunError, find_launcher
from .report import comparison, machine
from .rounds import measure
from .workloads import WORKLOADS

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
    parser.add_argument("--only", choices=WORKLOADS, help="one workload (default: all)")
    arguments = parser.parse_args()
    build = arguments.build = arguments.build.resolve()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not all((build / part).exists() for part in ("CMakeCache.txt", "tests/bench/bench_mpi")):
        parser.error(f"{build} holds no benchmarks: build there with -DRANKTRACE_TESTS=ON")
    if not shutil.which(find_launcher(build)):
        parser.error(f"the MPI launcher {find_launcher(build)} is missing")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    lines = ["", *machine(find_launcher(arguments.build))]
    failed = False
    for name in [arguments.only] if arguments.only else WORKLOADS:
        results = measure(WORKLOADS[name], arguments.build, arguments.rounds)
        lines += ["", *comparison(WORKLOADS[name], results)]
        failed |= any(isinstance(series.trouble, RunError) for series in results.values())
    print("\n".join(lines), flush=True)
    return int(failed)
