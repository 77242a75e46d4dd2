"""What a rule is, and how it reports the cases that break it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ranktrace.rules.subject import Subject
from ranktrace.trace import Array

HELD, BROKEN, REMARK, SKIPPED = "held", "broken", "remark", "skipped"

# Each item is a number of cases and a description of the first of them.
Cases = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Rule:
    """A function that finds cases. Its name is the rule's, and its docstring the statement."""

    find: Callable[[Subject], Cases]
    otherwise: str = BROKEN

    @property
    def name(self) -> str:
        """As the output and the manual spell it."""
        return self.find.__name__.replace("_", "-")

    @property
    def statement(self) -> str:
        """What holds in a good trace."""
        return inspect.getdoc(self.find) or ""

    def apply(self, subject: Subject) -> tuple[str, int, str]:
        """The status, the number of cases and the first example."""
        found = list(self.find(subject))
        if not found:
            return HELD, 0, ""
        return self.otherwise, sum(count for count, _ in found), found[0][1]


def cases(table: str, bad: Array, text: str, *columns: Array, rows: Array | None = None) -> Cases:
    """Report the rows where `bad` is true.

    The first one's values in `columns` fill the braces of `text`. If `bad` is not about the whole
    table in its own order, `rows` gives the row number of each entry.
    """
    count = int(np.count_nonzero(bad))
    if count:
        first = int(np.argmax(bad))
        row = first if rows is None else rows[first]
        yield count, f"/{table} row {row}: " + text.format(*(column[first] for column in columns))


def literal(text: str) -> str:
    """Make a name from the file safe to put into the `text` of `cases`."""
    return text.replace("{", "{{").replace("}", "}}")
