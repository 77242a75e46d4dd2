"""Time by NVTX range, on the host and on the GPU."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.analysis import times
from ranktrace.trace import Trace

_ADDED: dict[str, str | int] = {"domain": "", "gpu_start": -1, "gpu_end": -1, "gpu_count": 0}


def range_time(trace: Trace) -> pd.DataFrame:
    """Host time by range, as `times` describes it, with gpu_seconds and gpu_count.

    A range of a named domain is called "domain:name". `gpu_seconds` sums each range's span of GPU
    work, idle time within it included. Both times include those of the ranges nested in it.
    """
    present = [name for name in _ADDED if name in trace.column_types("ranges")]
    rows = trace.table("ranges", ["rank", "name", "start", "end", *present])
    rows = rows.assign(**{name: value for name, value in _ADDED.items() if name not in present})
    rows = rows.assign(
        count=1,
        ns=(rows["end"] - rows["start"]).astype("float64"),
        gpu_seconds=(rows["gpu_end"] - rows["gpu_start"]) / 1e9,
    )
    amounts = ["count", "ns", "gpu_seconds", "gpu_count"]
    groups = rows.groupby(["domain", "name", "rank"], observed=True)
    sums = groups[amounts].sum().reset_index().astype({"domain": str, "name": str})
    sums["name"] = np.where(sums["domain"] == "", sums["name"], sums["domain"] + ":" + sums["name"])
    on_gpu = sums.groupby("name")[["gpu_seconds", "gpu_count"]].sum()
    totals = times.across_ranks(trace, [sums])
    return totals.assign(
        **{name: on_gpu[name].reindex(totals["name"]).to_numpy() for name in on_gpu.columns}
    )
