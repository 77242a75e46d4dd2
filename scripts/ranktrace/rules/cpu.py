"""Rules on CPU samples, and on how they were taken."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.rules.rule import Cases, Rule, cases
from ranktrace.rules.spans import overlaps
from ranktrace.rules.subject import Subject
from ranktrace.trace import Array

_SAMPLES, _SAMPLING = "cpu/samples", "cpu/sampling"
_THREAD = ["rank", "thread"]
# A rate is stored with single precision.
_RATE_TOLERANCE = 1e-5


def _totals(rows: Array, samples: Array) -> pd.DataFrame:
    """For each thread: its samples, its time, and the first of its rows."""
    frame = pd.DataFrame({name: rows[name] for name in _THREAD})
    frame = frame.assign(samples=samples, ns=rows["end"] - rows["start"], row=frame.index)
    return frame.groupby(_THREAD).agg({"samples": "sum", "ns": "sum", "row": "min"})


def cpu_states(subject: Subject) -> Cases:
    """A thread is on a CPU in the states sampled and unsampled, and else blocked or off."""
    if _SAMPLES in subject.trace:
        on_cpu, state = subject[_SAMPLES]["on_cpu"], subject[_SAMPLES]["state"]
        running, waiting = (
            subject.matches(state, text) for text in ("(un)?sampled", "blocked|off")
        )
        bad = ~np.where(on_cpu == 1, running, waiting)
        yield from cases(_SAMPLES, bad, "on_cpu is {}, and state is string {}", on_cpu, state)


def cpu_no_overlap(subject: Subject) -> Cases:
    """A thread's rows of /cpu/samples do not overlap, nor do those of /cpu/sampling."""
    for table in (_SAMPLES, _SAMPLING):
        if table in subject.trace:
            yield from overlaps(subject, table, "thread")


def cpu_totals(subject: Subject) -> Cases:
    """A thread's rows of /cpu/samples add up to the samples and the time in /cpu/sampling."""
    if not (
        subject.has(_SAMPLES) and subject.has(_SAMPLING) and subject.has_rows(_SAMPLES, _SAMPLING)
    ):
        return
    samples, sampling = subject[_SAMPLES], subject[_SAMPLING]
    found = _totals(samples, subject.matches(samples["state"], "sampled"))
    stated = _totals(sampling, sampling["samples"])
    text = "its thread has {} samples in {} ns here, and {} in {} ns in the other table"
    for table, own, other in (
        (_SAMPLING, stated, found),
        (_SAMPLES, found.drop(stated.index, errors="ignore"), stated),
    ):
        same = other.reindex(own.index, fill_value=0)
        seen = [totals[name].to_numpy() for totals in (own, same) for name in ("samples", "ns")]
        bad = (seen[0] != seen[2]) | (seen[1] != seen[3])
        yield from cases(table, bad, text, *seen, rows=own["row"].to_numpy())


def cpu_rate(subject: Subject) -> Cases:
    """The rate reached is the samples over the CPU time."""
    if subject.has(_SAMPLING, "rate_reached"):
        rate, samples, ns = (subject[_SAMPLING][n] for n in ("rate_reached", "samples", "cpu_ns"))
        expected = np.where(ns > 0, samples * 1e9 / ns.clip(min=1), 0)
        bad = (ns < 0) | ~np.isclose(rate, expected, rtol=_RATE_TOLERANCE)
        yield from cases(_SAMPLING, bad, "{} Hz, with {} samples in {} ns", rate, samples, ns)


RULES = [Rule(cpu_states), Rule(cpu_no_overlap), Rule(cpu_totals), Rule(cpu_rate)]
