"""Print what the merge and the file cost, and how that grows with the ranks. It measures the build
in $RANKTRACE_BUILD, or else in build/. The exit status is 1 if a run broke or its trace is wrong;
no timing changes it."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path += [str(Path(__file__).resolve().parents[3] / part) for part in ("tests", "scripts")]

import pytest

from overhead.job import RunError
from overhead.report import machine
from traced_jobs import BUILD, cached

from . import many, one_rank, ranks, writer

REPORTS = {
    "merge": one_rank.report_time,
    "memory": one_rank.report_memory,
    "writer": writer.report,
    "ranks": ranks.report,
    "generated": many.report,
}


def parse_arguments(argv):
    parser = argparse.ArgumentParser(prog="run scale", description=__doc__)

    def flag(name, default, metavar, meaning, **more):
        shown = "all" if "choices" in more else "%(default)s"
        parser.add_argument(
            name, default=default, metavar=metavar, help=f"{meaning} (default: {shown})", **more
        )

    flag("--only", list(REPORTS), "NAME", "some of: %(choices)s", nargs="+", choices=REPORTS)
    flag("--ranks", [16, 64, 128], "N", "the jobs of real ranks", nargs="*", type=int)
    flag("--nodes", 8, "N", "fake nodes, or 0", type=int)
    flag("--per-node", 2, "N", "ranks on each of those", type=int)
    flag("--limit", 60, "S", "seconds after which such a job is taken to hang", type=int)
    flag("--generated", 10_000, "N", "generated ranks, set beside a tenth of them", type=int)
    commands = list(many.COMMANDS)
    flag("--commands", commands, "NAME", "some of: %(choices)s", nargs="*", choices=commands)
    flag("--rounds", 7, "N", "of `merge` and `writer`", type=int)
    flag("--size", 1, "F", "F times the calls and chunks; the targets are for 1", type=float)
    flag("--folder", Path(tempfile.gettempdir()), "DIR", "on the disk to measure", type=Path)
    arguments = parser.parse_args(argv)
    counts = [*arguments.ranks, arguments.per_node, arguments.limit, arguments.rounds]
    if min(counts) < 1 or arguments.nodes < 0 or arguments.generated < 10:
        parser.error("--nodes must be at least 0, --generated 10, and every other count 1")
    if not 0 < arguments.size <= 100:
        parser.error("--size must be above 0 and at most 100")
    if not (BUILD / "CMakeCache.txt").exists():
        parser.error(f"{BUILD} is no build: build there with -DRANKTRACE_TESTS=ON")
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is no folder")
    arguments.core = max(os.sched_getaffinity(0))
    return arguments


def main(argv=None):
    arguments = parse_arguments(argv)
    print(*machine(cached("MPIEXEC_EXECUTABLE")), sep="\n")
    failed = False
    for name in arguments.only:
        print()
        with tempfile.TemporaryDirectory(dir=arguments.folder.resolve()) as folder:
            try:
                for line in REPORTS[name](Path(folder), arguments):
                    print(line, flush=True)
            except (RunError, AssertionError, pytest.skip.Exception) as trouble:
                print(f"  {name} failed: {trouble}", flush=True)
                failed = True
    return int(failed)
