"""Reads functions.txt, whose own header describes its form."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

STEPS: tuple[str, ...] = ("always", "before", "awaits", "fruitless", "leave", "after", "paused")
STEPS += ("frequent", "query", "skip")


@dataclass
class Meaning:
    """One entry: which functions, what their parameters are called, and the text of each step."""

    patterns: list[str]
    parameters: list[str]
    steps: dict[str, list[str]] = field(default_factory=lambda: {step: [] for step in STEPS})


def read_meanings(text: str) -> list[Meaning]:
    """The entries in order. Raises ValueError, naming the line, for one that cannot be read."""
    meanings: list[Meaning] = []
    names: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        head = re.fullmatch(r"(\S[^():]*)(\(([\w ]*)\))?\s*", line)
        step = re.fullmatch(rf"\s+({'|'.join(STEPS)}):\s*(\S.*)", line)
        if head:
            names += head[1].split()
            if head[2]:
                meanings.append(Meaning(names, head[3].split()))
                names = []
        elif step and meanings and not names:
            meanings[-1].steps[step[1]].append(step[2].rstrip())
        else:
            raise ValueError(f"line {number} is neither 'Names (parameters)' nor '    step: text'")
    return meanings


def base_name(name: str) -> str:
    """The name without the suffix of the large-count form."""
    return name.removesuffix("_c")


def meaning_of(name: str, meanings: list[Meaning]) -> Meaning | None:
    """The first entry that names the function."""
    for meaning in meanings:
        if any(fnmatchcase(base_name(name), pattern) for pattern in meaning.patterns):
            return meaning
    return None
