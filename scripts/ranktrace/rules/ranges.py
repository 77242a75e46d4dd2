"""Rules on ranges and marks, and on the calls and GPU work inside ranges."""

from __future__ import annotations

import numpy as np

from ranktrace.rules.rule import Cases, Rule, cases
from ranktrace.rules.subject import Subject
from ranktrace.trace import Array

_CALLS = "cuda/calls"
_SPAN = ("gpu_start", "gpu_end", "gpu_count")


def range_ends(subject: Subject) -> Cases:
    """A finished range was ended by a thread, its own if it was pushed; a mark has no length."""
    if subject.has("ranges", "depth", "end_thread"):
        ranges = subject["ranges"]
        thread, ender, finished = ranges["thread"], ranges["end_thread"], ranges["finished"]
        foreign = (ranges["depth"] >= 0) & (ender != thread)
        bad = np.where(finished == 1, (ender < 0) | foreign, ender != -1)
        text = "finished is {}, thread {} and end_thread {}"
        yield from cases("ranges", bad, text, finished, thread, ender)
    if "marks" in subject.trace:
        start, end = subject["marks"]["start"], subject["marks"]["end"]
        yield from cases("marks", start < end, "start is {} and end {}", start, end)


def range_parents(subject: Subject) -> Cases:
    """The range that a row points to was pushed earlier by the row's thread, and was still open."""
    if not subject.has("ranges", "depth"):
        return
    for table, column in (("ranges", "parent"), ("marks", "parent"), (_CALLS, "range")):
        if not subject.has(table, column):
            continue
        rows = subject[table]
        references, time = rows[column], rows["start"]
        rank, thread, depth, start, end = (
            subject.follow(references, "ranges", name)
            for name in ("rank", "thread", "depth", "start", "end")
        )
        bad = (rank != rows["rank"]) | (thread != rows["thread"]) | (depth < 0)
        bad |= (time < start) | (time > end)
        if table == "ranges":
            bad |= references >= np.arange(len(rows))
        text = f"at {{}}, {column} is row {{}}: rank {{}}, thread {{}}, depth {{}}, {{}} to {{}}"
        seen = (time, references, rank, thread, depth, start, end)
        yield from cases(table, bad & (references >= 0), text, *seen)


def range_nesting(subject: Subject) -> Cases:
    """A range that was pushed inside one of its own domain is deeper, and is not popped later."""
    if not subject.has("ranges", "parent", "domain", "depth"):
        return
    ranges = subject["ranges"]
    domain, depth, end = (
        subject.follow(ranges["parent"], "ranges", name) for name in ("domain", "depth", "end")
    )
    inside = (ranges["parent"] >= 0) & (ranges["depth"] >= 0) & (ranges["domain"] == domain)
    bad = (ranges["depth"] <= depth) | ((ranges["finished"] == 1) & (ranges["end"] > end))
    text = "depth is {} and end {}, and its parent's {} and {}"
    yield from cases("ranges", inside & bad, text, ranges["depth"], ranges["end"], depth, end)


def range_gpu_span(subject: Subject) -> Cases:
    """A range's GPU span is -1 without work, and holds the work of the calls that point to it."""
    if not subject.has("ranges", *_SPAN):
        return
    start, end, count = (subject["ranges"][name] for name in _SPAN)
    bad = np.where(count > 0, start > end, (count != 0) | (start != -1) | (end != -1))
    yield from cases("ranges", bad, "{} pieces of GPU work, from {} to {}", count, start, end)
    for table in subject.gpu_work if subject.has(_CALLS, "range") else ():
        work = subject[table]
        inside = subject.follow(work["call"], _CALLS, "range", absent=-1)
        first, last = (subject.follow(inside, "ranges", name) for name in _SPAN[:2])
        bad = (inside >= 0) & ((work["start"] < first) | (work["end"] > last))
        text = "{} to {} is outside the span of range {}, {} to {}"
        yield from cases(table, bad, text, work["start"], work["end"], inside, first, last)


def _owner(rows: Array, by_thread: bool) -> Array:
    return np.asarray((rows["rank"].astype(np.int64) << 32) + rows["thread"] * by_thread)


def _launched(calls: Array, work: Array, ranges: Array, by_thread: bool) -> tuple[Array, Array]:
    """The work of each range's thread or rank, without and with the calls at its very edges."""
    owners = np.concatenate([_owner(calls, by_thread), *[_owner(ranges, by_thread)] * 2])
    times = np.concatenate([calls["start"], ranges["start"], ranges["end"]])
    # One number that sorts by owner and then by time.
    owners, times = (np.unique(values, return_inverse=True)[1] for values in (owners, times))
    keys = owners.astype(np.int64) * len(times) + times
    launches, start, end = np.split(keys, [len(calls), len(calls) + len(ranges)])
    order = np.argsort(launches, kind="stable")
    launches, before = launches[order], np.append(0, work[order].cumsum())
    return (
        before[launches.searchsorted(end, "left")] - before[launches.searchsorted(start, "right")],
        before[launches.searchsorted(end, "right")] - before[launches.searchsorted(start, "left")],
    )


def range_gpu_count(subject: Subject) -> Cases:
    """A range counts the GPU work that its thread launched in it, or its rank if handed over."""
    if not subject.has("ranges", "gpu_count", "end_thread"):
        return
    ranges = subject["ranges"]
    called = np.concatenate([subject[table]["call"] for table in subject.gpu_work])
    launches, work = np.unique(called[called >= 0], return_counts=True)
    calls = subject[_CALLS][["rank", "thread", "start"]][launches]
    handed_over = (ranges["end_thread"] >= 0) & (ranges["end_thread"] != ranges["thread"])
    for by_thread in (True, False):
        rows = np.flatnonzero(handed_over != by_thread)
        if len(rows):
            some = ranges[["rank", "thread", "start", "end"]][rows]
            least, most = _launched(calls, work, some, by_thread)
            count = ranges["gpu_count"][rows]
            bad = ((count < least) | (count > most)) & (some["start"] <= some["end"])
            text = "gpu_count is {}, and {} were launched inside it"
            yield from cases("ranges", bad, text, count, most, rows=rows)


RULES = [
    Rule(range_ends),
    Rule(range_parents),
    Rule(range_nesting),
    Rule(range_gpu_span),
    Rule(range_gpu_count),
]
