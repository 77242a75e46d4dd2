"""The rules of `ranktrace check`."""

from __future__ import annotations

import pandas as pd

from ranktrace.rules import (
    arguments,
    collectives,
    communicators,
    counters,
    cpu,
    gpu,
    ipc,
    layout,
    messages,
    nccl,
    order,
    ranges,
    records,
    samples,
    spans,
    values,
    windows,
)
from ranktrace.rules.rule import BROKEN, SKIPPED, Rule
from ranktrace.rules.subject import Subject
from ranktrace.trace import Trace

# A stage relies on those before it: columns exist before their values are looked at, and
# references are in range before they are followed.
STAGES: list[list[Rule]] = [
    layout.RULES,
    values.RULES,
    [
        *order.RULES,
        *records.RULES,
        *spans.RULES,
        *communicators.RULES,
        *messages.RULES,
        *collectives.RULES,
        *gpu.RULES,
        *samples.RULES,
        *arguments.RULES,
        *ranges.RULES,
        *cpu.RULES,
        *windows.RULES,
        *counters.RULES,
        *nccl.RULES,
        *ipc.RULES,
    ],
]


def check(trace: Trace) -> pd.DataFrame:
    """Apply every rule. One row for each: rule, status, count, statement, example.

    `status` is "held", "broken", "remark" (it does not hold, which is legal), or "skipped" (it
    relies on a broken rule). `count` is the number of cases, and `example` the first.
    """
    return apply_all(Subject(trace))


def apply_all(subject: Subject) -> pd.DataFrame:
    """As `check`, for a caller that goes on to use the subject."""
    results: list[tuple[str, str, int, str, str]] = []
    for stage in STAGES:
        sound = all(result[1] != BROKEN for result in results)
        for rule in stage:
            status, count, example = rule.apply(subject) if sound else (SKIPPED, 0, "")
            results.append((rule.name, status, count, rule.statement, example))
    return pd.DataFrame(results, columns=["rule", "status", "count", "statement", "example"])
