"""Values over time: the GPUs' counters, and the GPU memory that each rank held."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ranktrace.analysis import memory
from ranktrace.exporting.events import Stream
from ranktrace.selection import nanoseconds
from ranktrace.trace import Array

_SAMPLES = "gpu/counter_samples"


class Values(NamedTuple):
    """The next values of a track, in order of time. Each holds until the next."""

    track: int
    unit: str
    time: Array
    value: Array


def _series(stream: Stream, ranks: Array) -> Iterator[tuple[Any, Any, str, str, pd.DataFrame]]:
    trace, time = stream.trace, stream.request.time
    first, last = nanoseconds(time)
    for levels in memory.gpu_levels(trace, ranks):
        for (rank, device), rows in levels.groupby(["rank", "device"]):
            ns = rows["ns"].to_numpy()
            own = rows.iloc[max(ns.searchsorted(first, "right") - 1, 0) : ns.searchsorted(last)]
            values = pd.DataFrame({"start": own["ns"].clip(lower=first), "value": own["held"]})
            yield rank, device, "memory held", "byte", values
    if _SAMPLES in trace and trace.length(_SAMPLES):
        metrics = trace.table("gpu/metrics", ["name", "unit"])
        units = dict(zip(metrics["name"], metrics["unit"]))
        for block in trace.blocks(_SAMPLES, ranks=ranks, time=time):
            each = trace.frame(_SAMPLES, block).groupby(["rank", "device", "metric"], observed=True)
            for (rank, device, name), rows in each:
                yield rank, device, str(name), units.get(name, ""), rows


def counters(stream: Stream, ranks: Array) -> Iterator[Values]:
    """All values of some ranks, on new tracks of the stream."""
    tracks: dict[tuple[int, int, str], int] = {}
    for rank, device, name, unit, rows in _series(stream, ranks):
        time, value = rows["start"].to_numpy(), rows["value"].to_numpy(np.float64)
        known, key = np.isfinite(value), (int(rank), int(device), name)
        stream.request.left_out["values of counters that are undefined"] += int((~known).sum())
        if known.any():
            if key not in tracks:
                tracks[key] = stream.tracks.counter(*key)
            yield Values(tracks[key], unit, time[known], value[known])
