"""The clocks of ranks that were killed before they could measure their drift.

Their stored bound allows for the worst drift, and after a few minutes exceeds every wait. A clock
that had really drifted would make messages arrive before they were sent, so blame allows for as
much drift as shows in that way.
"""

from __future__ import annotations

import numpy as np

from ranktrace.trace import Array, Trace

# A bound is rounded up by a few nanoseconds, and so is above its measurement's even without drift.
_LEAST_NS = 1000


def allowance(trace: Trace) -> Array:
    """For each rank, the nanoseconds of its bounds that stand for a drift never measured."""
    bound = trace.columns("ranks", ["clock_error_ns"])["clock_error_ns"]
    ns = np.zeros(len(bound), np.int64)
    if "clock" in trace and {"rank", "error_ns"} <= trace.column_types("clock").keys():
        clock = trace.columns("clock", ["rank", "error_ns"])
        ranks, first, count = np.unique(clock["rank"], return_index=True, return_counts=True)
        once = (count == 1) & (ranks >= 0) & (ranks < len(bound))
        ns[ranks[once]] = bound[ranks[once]] - clock["error_ns"][first[once]]
    return np.where(ns >= _LEAST_NS, ns, 0)


def shown(allowed: Array, leads: Array) -> Array:
    """As much of these allowances as the trace bears out; all of them if it cannot tell.

    Each lead is the time by which an effect ended before its cause began, and is negative if the
    clocks have them in order.
    """
    return np.minimum(allowed, max(int(leads.max()), 0)) if len(leads) else allowed
