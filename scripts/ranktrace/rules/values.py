"""Rules on the range of each value, taken by itself."""

from __future__ import annotations

import numpy as np

from ranktrace import schema
from ranktrace.rules.bounds import LAST
from ranktrace.rules.rule import Cases, Rule, cases, literal
from ranktrace.rules.subject import Subject


def _outside(subject: Subject, table: str, name: str, low: int, high: int = LAST) -> Cases:
    values = subject[table][name].astype(np.int64)
    allowed = f"below {low}" if high == LAST else f"outside {low} to {high}"
    bad = (values < low) | (values > high)
    return cases(table, bad, f"{literal(name)} is {{}}, {allowed}", values)


def one_row_a_rank(subject: Subject) -> Cases:
    """/ranks has at least one row, and row n is rank n."""
    rank = subject["ranks"]["rank"]
    if len(rank) == 0:
        yield 1, "/ranks is empty"
    yield from cases("ranks", rank != np.arange(len(rank)), "rank is {}", rank)


def ranks_in_range(subject: Subject) -> Cases:
    """Rows belong to a rank of the job; peers, roots and members are ranks of the job or -1."""
    for table, name, column_type in subject.columns():
        if column_type == schema.RANK or name == "rank":
            low = 0 if name == "rank" else -1
            yield from _outside(subject, table, name, low, len(subject["ranks"]) - 1)


def text_in_range(subject: Subject) -> Cases:
    """Text is a row of /strings."""
    for table, name, column_type in subject.columns():
        if column_type == schema.TEXT:
            yield from _outside(subject, table, name, 0, len(subject.trace.strings) - 1)


def references_in_range(subject: Subject) -> Cases:
    """A reference is a row of the table that it points to, or -1."""
    for table, name, column_type in subject.columns():
        if target := schema.target(column_type):
            yield from _outside(subject, table, name, -1, subject.trace.length(target) - 1)


def flags(subject: Subject) -> Cases:
    """A flag is 0 or 1."""
    for table, name, column_type in subject.columns():
        if column_type == schema.FLAG:
            yield from _outside(subject, table, name, 0, 1)


def amounts(subject: Subject) -> Cases:
    """Clock errors are not negative, nor is a seq, size or count, except -1 for unknown."""
    for name in ("clock_error_ns", "gpu_clock_error_ns"):
        yield from _outside(subject, "ranks", name, 0)
    for table, name, _ in subject.columns():
        if name in schema.WIDE_COLUMNS:
            yield from _outside(subject, table, name, -1)


RULES = [
    Rule(one_row_a_rank),
    Rule(ranks_in_range),
    Rule(text_in_range),
    Rule(references_in_range),
    Rule(flags),
    Rule(amounts),
]
