"""Time by NVTX range, on the host and on the GPU."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ranktrace.analysis import pieces, times
from ranktrace.selection import Window
from ranktrace.trace import Columns, Ranks, Trace

_ADDED = ("domain", "gpu_start", "gpu_end", "gpu_count")


def range_time(trace: Trace, *, ranks: Ranks = None, time: Window | None = None) -> pd.DataFrame:
    """Host time by range, as `times` describes it, with gpu_seconds and gpu_count.

    A range of a named domain is called "domain:name". `gpu_seconds` sums each range's span of GPU
    work, idle time within it included. Both times include those of the ranges nested in it.
    """
    present = [name for name in _ADDED if name in trace.column_types("ranges")]

    def blocks() -> Iterator[Columns]:
        for block in times.spans(trace, "ranges", ranks, time, *present):
            rows = {**dict.fromkeys(_ADDED, np.zeros_like(block["count"])), **block}
            on_gpu = {"start": rows["gpu_start"], "end": rows["gpu_end"]}
            seconds = (on_gpu["end"] - on_gpu["start"]) / 1e9 * pieces.inside(on_gpu, time)
            yield {**rows, "gpu_seconds": seconds}

    amounts = dict.fromkeys(("count", "ns", "gpu_seconds", "gpu_count"), "sum")
    sums = pieces.totals(blocks(), ["domain", "name", "rank"], **amounts)
    sums = pieces.with_text(trace, sums, "domain", "name").astype({"domain": str, "name": str})
    sums["name"] = np.where(sums["domain"] == "", sums["name"], sums["domain"] + ":" + sums["name"])
    on_gpu = sums.groupby("name")[["gpu_seconds", "gpu_count"]].sum()
    totals = times.across_ranks(trace, [sums], ranks)
    return totals.assign(
        **{name: on_gpu[name].reindex(totals["name"]).to_numpy() for name in on_gpu.columns}
    )
