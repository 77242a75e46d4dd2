"""Rules on what CUDA calls were asked to do."""

from __future__ import annotations

import numpy as np

from ranktrace.rules.rule import Cases, Rule, cases
from ranktrace.rules.subject import Subject

_CALLS, _ALLOCATIONS = "cuda/calls", "cuda/allocations"


def captured_does_not_run(subject: Subject) -> Cases:
    """No GPU work belongs to a call that was captured into a graph."""
    tables = subject.tables_with("call", "captured")
    if not tables:
        return
    captured = np.concatenate([subject[t]["call"][subject[t]["captured"] == 1] for t in tables])
    for table in subject.gpu_work:
        call = subject[table]["call"]
        yield from cases(table, np.isin(call, captured), "its call {} was captured", call)


def freed_after_allocated(subject: Subject) -> Cases:
    """Memory is freed no earlier than it was allocated, and what was freed is not still held."""
    if _ALLOCATIONS not in subject.trace:
        return
    rows = subject[_ALLOCATIONS]
    began = subject.follow(rows["call"], _CALLS, "start")
    ended = subject.follow(rows["freed"], _CALLS, "end")
    freed = rows["freed"] >= 0
    text = "allocated at {}, and freed by {}"
    yield from cases(_ALLOCATIONS, freed & (ended < began), text, began, ended)
    held = freed & subject.matches(rows["state"], "still held")
    yield from cases(_ALLOCATIONS, held, "still held, and freed by call {}", rows["freed"])


def free_names_its_allocation(subject: Subject) -> Cases:
    """A free and its allocation point to each other, and agree in address."""
    if "cuda/frees" not in subject.trace:
        return
    frees = subject["cuda/frees"]
    freed, address = (
        subject.follow(frees["allocation"], _ALLOCATIONS, name) for name in ("freed", "address")
    )
    bad = (frees["allocation"] >= 0) & ((freed != frees["call"]) | (address != frees["address"]))
    text = "call {} frees {}, but its allocation has freed {} and address {}"
    yield from cases("cuda/frees", bad, text, frees["call"], frees["address"], freed, address)


RULES = [
    Rule(captured_does_not_run),
    Rule(freed_after_allocated),
    Rule(free_names_its_allocation),
]
