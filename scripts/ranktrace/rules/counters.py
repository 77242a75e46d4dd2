"""Rules on the GPUs' counters."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.rules.bounds import earliest, latest
from ranktrace.rules.rule import Cases, Rule, cases
from ranktrace.rules.subject import Subject
from ranktrace.trace import Array

_METRICS, _SAMPLES, _KERNELS = "gpu/metrics", "gpu/counter_samples", "gpu/kernel_counters"


def _series(rows: Array, metric: str) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([rows[name].copy() for name in ("rank", "device", metric)])


def counters_described(subject: Subject) -> Cases:
    """Each value is of a metric that its rank collected on its GPU, in that mode."""
    for table, mode in ((_SAMPLES, "over_time"), (_KERNELS, "per_kernel")):
        if subject.has(table) and subject.has(_METRICS):
            rows, metrics = subject[table], subject[_METRICS]
            described = _series(metrics[subject.matches(metrics["mode"], mode)], "name")
            bad = ~_series(rows, "metric").isin(described)
            yield from cases(table, bad, f"/{_METRICS} lacks its metric as {mode}")


def counter_samples_apart(subject: Subject) -> Cases:
    """A rank's samples of one metric on one GPU do not overlap."""
    if not subject.has(_SAMPLES):
        return
    rows = subject[_SAMPLES]
    order = np.lexsort([rows[name] for name in ("start", "metric", "device", "rank")])
    before, after = rows[order[:-1]], rows[order[1:]]
    same = np.all([before[name] == after[name] for name in ("rank", "device", "metric")], axis=0)
    error = subject.of_rank(after["rank"], "gpu_clock_error_ns")
    bad = same & (latest(after["start"], error) < earliest(before["end"], error))
    text = "starts at {}, and the one before ends at {}"
    yield from cases(_SAMPLES, bad, text, after["start"], before["end"], rows=order[1:])


def counted_within_launch(subject: Subject) -> Cases:
    """A counted kernel ran within its launch, and has no row among the timed kernels."""
    if not subject.has(_KERNELS):
        return
    rows = subject[_KERNELS]
    call, took = rows["call"], rows["duration_ns"]
    lasted = subject.follow(call, "cuda/calls", "end") - subject.follow(call, "cuda/calls", "start")
    bad = (call >= 0) & ((took < 0) | (took > lasted))
    yield from cases(_KERNELS, bad, "took {} ns, and its launch {} ns", took, lasted)
    timed = (call >= 0) & np.isin(call, subject["gpu/kernels"]["call"])
    yield from cases(_KERNELS, timed, "call {} also has a row in /gpu/kernels", call)


RULES = [Rule(counters_described), Rule(counter_samples_apart), Rule(counted_within_launch)]
