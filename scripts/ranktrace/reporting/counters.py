"""The timeline's curves: the GPUs' counters, and the GPU memory that each rank held."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from ranktrace.analysis.counters import counter_samples
from ranktrace.analysis.memory import ALLOCATIONS, memory_over_time
from ranktrace.reporting.packing import Block, Rising, fitted
from ranktrace.selection import Window
from ranktrace.trace import Array, Trace

_POINTS, _BYTES = 150_000, 1_200_000
_CURVE = ["rank", "device", "name", "unit", "how"]


def _sampled(trace: Trace, ranks: Array, time: Window | None, step: int) -> pd.DataFrame:
    rows = counter_samples(trace, ranks=ranks.tolist(), time=time, step=step / 1e9)
    # What adds up is shown as a rate, which does not depend on the length of a sample.
    adds_up = rows["per_second"].notna()
    return rows.assign(
        name=rows["metric"],
        unit=rows["unit"].where(~adds_up, rows["unit"] + "/s"),
        value=rows["per_second"].where(adds_up, rows["mean"]),
        how="mean",
        end=rows["start"] + np.maximum(rows["seconds"], step / 1e9),
    )


def _memory(trace: Trace, ranks: Array, time: Window | None, step: int) -> pd.DataFrame:
    rows = memory_over_time(trace, ranks=ranks, time=time, step=step / 1e9)
    rows = rows.assign(name="GPU memory", unit="byte", how="peak", start=rows["time"])
    # After a step's peak, what is then held lasts until the next change or the rank's end.
    until = trace.columns("ranks", ["recorded_until"])["recorded_until"][rows["rank"]] / 1e9
    following = rows.groupby(["rank", "device"])["start"].shift(-1).fillna(pd.Series(until))
    after = rows["start"] + step / 1e9
    held = rows.assign(start=after, end=following, value=rows["held"])[following > after]
    return pd.concat([rows.assign(end=after, value=rows["peak"]), held]) if step > 1 else held


def _block(trace: Trace, ranks: Array, time: Window | None, length: int, most: int) -> Block:
    parts, left_out = [], 0
    for table, read in (("gpu/counter_samples", _sampled), (ALLOCATIONS, _memory)):
        if table not in trace or not trace.length(table):
            continue
        step, rows = 1, None
        if np.diff(trace.rank_offsets(table))[ranks].sum() <= most // 2 or time is not None:
            rows = read(trace, ranks, time, step)
        while rows is None or (len(rows) > most // 2 and step < length):
            step = max(length * len(ranks) // (most + 1), 2) if step == 1 else step * 2
            rows = read(trace, ranks, time, step)
        left_out += max(len(rows) - most // 2, 0)
        rows = rows.sort_values([*_CURVE, "start"]).iloc[: most // 2]
        parts.append(rows[[*_CURVE, "start", "end", "value"]].assign(step=step))
    block = Block(leftOut=left_out)
    if parts := [rows for rows in parts if len(rows)]:
        rows = pd.concat(parts)
        block.add(
            "curves", rows.groupby([*_CURVE, "step"], sort=False).size().reset_index(name="points")
        )
        start, end = (
            np.rint(rows[name].to_numpy(float) * 1e9).astype(np.int64) for name in ("start", "end")
        )
        value = rows["value"].to_numpy(np.float32)
        block.add("points", {"start": Rising(start), "length": end - start, "value": value})
    return block


def curves(trace: Trace, ranks: Array, time: Window | None, length: int) -> bytes:
    """The block of curves, over a time of that length. Their points follow one another."""
    return fitted(partial(_block, trace, ranks, time, length), _POINTS, _BYTES)
