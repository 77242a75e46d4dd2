"""Rules on what rows say about the job and about each other, times apart."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace import hdf5, schema
from ranktrace.rules.rule import REMARK, Cases, Rule, cases, literal
from ranktrace.rules.subject import Subject


def complete(subject: Subject) -> Cases:
    """The root's `complete` is 1 exactly if every rank is complete."""
    claimed = hdf5.integer_attribute(subject.trace.file, "complete")
    flags = subject["ranks"]["complete"]
    if claimed != int(flags.all()):
        yield 1, f"complete is {claimed}, and {flags.sum()} of {len(flags)} ranks are complete"


def own_references(subject: Subject) -> Cases:
    """The calls and streams that a row points to are its own rank's."""
    for table, name, column_type in subject.columns():
        target = schema.target(column_type)
        if target in ("mpi/calls", "cuda/calls", "gpu/streams") and subject.has(table, "rank"):
            rank, references = subject[table]["rank"], subject[table][name]
            owner = subject.follow(references, target, "rank")
            text = f"on rank {{}}, {literal(name)} points to a row of rank {{}}"
            yield from cases(table, (references >= 0) & (owner != rank), text, rank, owner)


def stack_tree(subject: Subject) -> Cases:
    """/stacks is a tree in which a parent comes before its children."""
    parent = subject["stacks"]["parent"]
    yield from cases("stacks", parent >= np.arange(len(parent)), "parent is {}", parent)


def stacks_once(subject: Subject) -> Cases:
    """No two rows of /stacks are equal, so equal call paths have one row."""
    repeated = pd.DataFrame(subject["stacks"]).duplicated().to_numpy()
    yield from cases("stacks", repeated, "it equals an earlier row")


def losses_name_tables(subject: Subject) -> Cases:
    """A loss names a table of the trace."""
    what = subject.trace.strings[subject["losses"]["what"]]
    yield from cases("losses", ~np.isin(what, subject.trace.tables), "what is '{}'", what)


def _misnamed(subject: Subject, table: str, pattern: str) -> Cases:
    name = subject[table]["name"]
    bad = subject.matches(name, pattern)
    if bad.any():
        yield from cases(table, bad, "name is '{}'", subject.trace.strings[name])


def call_names(subject: Subject) -> Cases:
    """MPI calls are named as in C, and CUDA calls have no version suffix."""
    yield from _misnamed(subject, "mpi/calls", r"(?!MPIX?_[A-Z]\w*$).*")
    yield from _misnamed(subject, "cuda/calls", r"|.*_v\d+(_pt..)?")


def kernel_names(subject: Subject) -> Cases:
    """Kernel names are demangled, unless the C++ library could not do it."""
    yield from _misnamed(subject, "gpu/kernels", r"_Z[\w.$]+")


RULES = [
    Rule(complete),
    Rule(own_references),
    Rule(stack_tree),
    Rule(stacks_once),
    Rule(losses_name_tables),
    Rule(call_names),
    Rule(kernel_names, REMARK),
]
