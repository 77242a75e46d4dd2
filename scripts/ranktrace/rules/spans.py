"""Rules on times within one rank."""

from __future__ import annotations

import numpy as np

from ranktrace.rules.bounds import earliest, latest
from ranktrace.rules.rule import Cases, Rule, cases
from ranktrace.rules.subject import Subject

# A poll row's time is converted to nanoseconds apart from its run's start, end and between.
ROUNDING_NS = 4


def overlaps(subject: Subject, table: str, within: str) -> Cases:
    """The rows that begin before the end of another with their rank and value of `within`."""
    rows = subject[table]
    order = np.lexsort([rows[name] for name in ("end", "start", within, "rank")])
    before, row = rows[order[:-1]], rows[order[1:]]
    bad = (row["rank"] == before["rank"]) & (row[within] == before[within])
    bad &= row["start"] < before["end"]
    text = "start is {}, and the row before it ends at {}"
    yield from cases(table, bad, text, row["start"], before["end"], rows=order[1:])


def start_before_end(subject: Subject) -> Cases:
    """Nothing ends before it starts."""
    pairs = [(table, "start", "end") for table in subject.tables_with("start", "end")]
    for table, first, last in [("ranks", "recorded_from", "recorded_until"), *pairs]:
        start, end = subject[table][first], subject[table][last]
        yield from cases(table, start > end, f"{first} is {{}} and {last} {{}}", start, end)


def within_recording(subject: Subject) -> Cases:
    """Calls, ranges and GPU work lie in the time that their rank recorded."""
    for table in ("mpi/calls", "cuda/calls", "ranges", *subject.gpu_work):
        rank, start, end = (subject[table][name] for name in ("rank", "start", "end"))
        error = subject.of_rank(rank, "gpu_clock_error_ns") * (table in subject.gpu_work)
        began, ended = (
            subject.of_rank(rank, "recorded_from"),
            subject.of_rank(rank, "recorded_until"),
        )
        bad = (latest(start, error) < began) | (earliest(end, error) > ended)
        text = "{} to {} is outside {} to {} by more than {} ns"
        yield from cases(table, bad, text, start, end, began, ended, error)


def unfinished_ends_last(subject: Subject) -> Cases:
    """A call or range that never ended ends at its rank's last known time."""
    for table in subject.tables_with("rank", "end", "finished"):
        rows = subject[table]
        last = subject.of_rank(rows["rank"], "recorded_until")
        bad = (rows["finished"] == 0) & (rows["end"] != last)
        yield from cases(table, bad, "end is {}, not {}", rows["end"], last)


def done_after_call(subject: Subject) -> Cases:
    """The call that completes an operation does not end before the one that starts it began."""
    for table in ("mpi/sends", "mpi/receives", "mpi/collectives", "mpi/one_sided", "mpi/io"):
        if table not in subject.trace:
            continue
        call, done = subject[table]["call"], subject[table]["done"]
        began = subject.follow(call, "mpi/calls", "start")
        ended = subject.follow(done, "mpi/calls", "end")
        bad = (call >= 0) & (done >= 0) & (ended < began)
        yield from cases(table, bad, "done ends at {}, and call begins at {}", ended, began)


def poll_runs(subject: Subject) -> Cases:
    """An MPI call has count 1 and between 0, or is a run of polls no shorter than its between."""
    calls = subject["mpi/calls"]
    count, between = calls["count"], calls["between"]
    too_long = (between > 0) & (earliest(calls["end"], between.clip(min=0)) < calls["start"])
    bad = (count < 1) | (between < 0) | ((count == 1) & (between != 0)) | too_long
    text = "count is {} and between {}, from {} to {}"
    yield from cases("mpi/calls", bad, text, count, between, calls["start"], calls["end"])


def poll_sums(subject: Subject) -> Cases:
    """The rows of /mpi/polls for a run add up to its count and to its time inside MPI."""
    if "mpi/polls" not in subject.trace:
        return
    polls = subject["mpi/polls"]
    polls = polls[polls["call"] >= 0]
    polls = polls[np.argsort(polls["call"], kind="stable")]
    rows, firsts, parts = np.unique(polls["call"], return_index=True, return_counts=True)
    runs = subject["mpi/calls"][rows]
    count, inside = (np.add.reduceat(polls[name], firsts) for name in ("count", "inside_ns"))
    expected = runs["end"] - runs["start"] - runs["between"]
    bad = (count != runs["count"]) | (np.abs(inside - expected) > ROUNDING_NS * parts)
    text = "{} polls and {} ns, but its parts have {} polls and {} ns"
    yield from cases("mpi/calls", bad, text, runs["count"], expected, count, inside, rows=rows)


RULES = [
    Rule(start_before_end),
    Rule(within_recording),
    Rule(unfinished_ends_last),
    Rule(done_after_call),
    Rule(poll_runs),
    Rule(poll_sums),
]
