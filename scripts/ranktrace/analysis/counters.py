"""What the GPUs' counters measured, per kernel and over time."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from ranktrace.analysis import pieces
from ranktrace.selection import Window, nanoseconds
from ranktrace.trace import Array, Trace

_SPREAD = dict.fromkeys(("mean", "min", "max"), "float64")
_PER_KERNEL = {
    **dict.fromkeys(("name", "metric", "unit"), "str"),
    "launches": "int64",
    "seconds": "float64",
    **_SPREAD,
    "per_second": "float64",
}
_OVER_TIME = {
    **dict.fromkeys(("rank", "device"), "int64"),
    **dict.fromkeys(("metric", "unit"), "str"),
    "samples": "int64",
    **dict.fromkeys(("start", "seconds"), "float64"),
    **_SPREAD,
    **dict.fromkeys(("total", "per_second"), "float64"),
}


def kernel_counters(
    trace: Trace,
    *,
    ranks: Sequence[int] | None = None,
    time: Window | None = None,
    kernels: str | None = None,
) -> pd.DataFrame:
    """Each metric of each counted kernel, over its launches; the longest kernel first.

    Columns: name, metric, unit, launches, seconds (the mean duration), mean, min, max, and
    per_second for a metric that adds up. `kernels` is a part of the name.
    """
    rows = _chosen(trace, "gpu/kernel_counters", ranks)
    if len(rows) and time:
        launched = trace.follow("cuda/calls", ["start"], rows["call"].to_numpy())["start"]
        rows = rows[_within(launched, time)]
    if len(rows) and kernels:
        rows = rows[rows["name"].astype(str).str.contains(kernels, regex=False)]
    if rows.empty:
        return pieces.no_rows(_PER_KERNEL)
    rows = rows.assign(seconds=rows["duration_ns"] / 1e9)
    totals = _totals(trace, rows, ["name", "metric"]).rename(columns={"samples": "launches"})
    totals["seconds"] /= totals["launches"]
    totals["longest"] = totals.groupby("name")["seconds"].transform("max")
    totals = totals.sort_values(["longest", "name"], ascending=[False, True], kind="stable")
    return pieces.typed(totals, _PER_KERNEL)


def counter_samples(
    trace: Trace,
    *,
    ranks: Sequence[int] | None = None,
    time: Window | None = None,
    step: float | None = None,
) -> pd.DataFrame:
    """Each metric that was sampled on each GPU: in all, or for every `step` seconds.

    Columns: rank, device, metric, unit, samples, start, seconds (what the samples cover), their
    mean, min and max, and total and per_second for a metric that adds up. A sample belongs to the
    moment at which it starts.
    """
    rows = _chosen(trace, "gpu/counter_samples", ranks)
    if len(rows) and time:
        rows = rows[_within(rows["start"].to_numpy(), time)]
    if rows.empty:
        return pieces.no_rows(_OVER_TIME)
    rows = rows.assign(seconds=(rows["end"] - rows["start"]) / 1e9)
    if step:
        step_ns = max(round(step * 1e9), 1)
        rows["start"] = rows["start"] // step_ns * step_ns
    else:
        rows["start"] = rows.groupby(["rank", "device"])["start"].transform("min")
    totals = _totals(trace, rows, ["rank", "device", "start", "metric"])
    totals["start"] /= 1e9
    return pieces.typed(totals, _OVER_TIME)


def _chosen(trace: Trace, table: str, ranks: Sequence[int] | None) -> pd.DataFrame:
    return trace.table(table, ranks=ranks) if table in trace else pd.DataFrame()


def _within(times: Array, window: Window) -> Array:
    first, last = nanoseconds(window)
    return (times >= first) & (times < last)


def _totals(trace: Trace, rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A counter's sum or average over the hardware adds up in time; rates and shares do not."""
    totals = rows.groupby(keys, observed=True, sort=False).agg(
        samples=("value", "size"),
        seconds=("seconds", "sum"),
        total=("value", "sum"),
        **{name: ("value", name) for name in _SPREAD},
    )
    totals = totals.reset_index().astype({key: str for key in keys if key in ("name", "metric")})
    metrics = trace["gpu/metrics"]
    totals["unit"] = totals["metric"].map(dict(zip(metrics["name"], metrics["unit"]))).fillna("")
    totals["total"] = totals["total"].where(totals["metric"].str.endswith((".sum", ".avg")))
    totals["per_second"] = totals["total"] / totals["seconds"].where(totals["seconds"] > 0)
    return totals
