"""`ranktrace check`: each broken rule, or one line of what was verified."""

from __future__ import annotations

import argparse

from ranktrace import rules
from ranktrace.errors import TraceError
from ranktrace.rules.rule import BROKEN, HELD, REMARK, SKIPPED
from ranktrace.rules.subject import Subject
from ranktrace.terminal import counted, printable
from ranktrace.trace import Trace


def run(arguments: argparse.Namespace) -> None:
    """Print the verdict."""
    with Trace(arguments.trace) as trace:
        subject = Subject(trace)
        results = rules.apply_all(subject)
        status = results["status"]
        for result in results[status.isin([BROKEN, REMARK])].to_dict("records"):
            cases = counted(result["count"], "case")
            print(f"{result['status']}: {result['rule']} ({cases}): {result['statement']}")
            print(f"  first: {printable(result['example'])}")

        broken, skipped = (status == BROKEN).sum(), (status == SKIPPED).sum()
        if broken:
            rest = f", and {skipped} more could not be checked" if skipped else ""
            raise TraceError(f"{trace.path}: the trace breaks {counted(broken, 'rule')}{rest}")
        held = counted((status == HELD).sum(), "rule")
        print(printable(f"{trace.path}: ok: {held} hold for {_extent(subject)}"))


def _extent(subject: Subject) -> str:
    def rows(tables: list[str]) -> int:
        return sum(len(subject[table]) for table in tables)

    return ", ".join(
        [
            counted(rows(["ranks"]), "rank"),
            counted(rows(["mpi/calls", "cuda/calls"]), "call"),
            counted(int((subject.send_of_receive >= 0).sum()), "matched message"),
            counted(subject.collectives["operation"].nunique(), "collective"),
            counted(rows(subject.gpu_work), "GPU operation"),
        ]
    )
