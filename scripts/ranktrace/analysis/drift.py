"""Clocks that were not measured at both ends: those of killed jobs, and of jobs without MPI.

Their stored bound allows for the worst, and can exceed every wait. A clock that was really off
would make messages arrive before they were sent, so blame allows for as much as shows in that way.
"""

from __future__ import annotations

import numpy as np

from ranktrace.analysis.rows import take
from ranktrace.trace import Array, Trace

# A bound is rounded up by a few nanoseconds, and so is above its measurement's even without drift.
_LEAST_NS = 1000
_COLUMNS = ["rank", "exchanges", "error_ns"]


def allowance(trace: Trace) -> Array:
    """For each rank, the nanoseconds of its bounds that are assumed and not measured."""
    bound = trace.columns("ranks", ["clock_error_ns"])["clock_error_ns"]
    ns = np.zeros(len(bound), np.int64)
    if "clock" in trace and set(_COLUMNS) <= trace.column_types("clock").keys():
        clock = trace.columns("clock", _COLUMNS)
        clock = take(clock, (clock["rank"] >= 0) & (clock["rank"] < len(bound)))
        ranks, first, count = np.unique(clock["rank"], return_index=True, return_counts=True)
        measured = clock["exchanges"][first] > 0
        assumed = bound[ranks] - np.where(measured, clock["error_ns"][first], 0)
        ns[ranks] = np.where(measured & (count > 1), 0, assumed)
    return np.where(ns >= _LEAST_NS, ns, 0)


def shown(allowed: Array, leads: Array) -> Array:
    """As much of these allowances as the trace bears out; all of them if it cannot tell.

    Each lead is the time by which an effect ended before its cause began, and is negative if the
    clocks have them in order.
    """
    return np.minimum(allowed, max(int(leads.max()), 0)) if len(leads) else allowed
