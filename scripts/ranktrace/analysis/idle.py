"""Why GPUs ran nothing."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ranktrace.analysis.causes.host import Doing
from ranktrace.analysis.causes.model import Model, most_first, words
from ranktrace.analysis.rows import totals
from ranktrace.errors import require_choice
from ranktrace.selection import Window
from ranktrace.trace import Trace

VIEWS = ("device", "stream", "reason")


def gpu_idle(
    trace: Trace,
    by: str = "device",
    *,
    ranks: Sequence[int] | None = None,
    time: Window | None = None,
) -> pd.DataFrame:
    """Idle time, most first: device, rank, reason, cause, name, function, file, line and more.

    A GPU is idle while it runs nothing of any rank. `rank` is the one whose work came next, and
    `cause` the one that it waited for, or -1. `seconds` has its `share` of the run. By "stream"
    each is looked at alone, in a further column; by "reason" a row has only device and reason.
    """
    require_choice("by", by, VIEWS)
    model = Model(trace)
    rows = model.chosen(model.idle("queue" if by == "stream" else "device"), ranks, time)
    keys = ["device", "doing"] + ([] if by == "reason" else ["rank", "cause", "name", "site"])
    rows = totals(model.with_sites(rows), keys + (["queue"] if by == "stream" else []))
    frame = pd.DataFrame(
        {
            "device": rows["device"].astype("int64"),
            "stream": np.where(rows["queue"] < trace.length("gpu/streams"), rows["queue"], -1),
            "rank": rows["rank"].astype("int64"),
            "reason": words(Doing, rows["doing"]),
            "cause": rows["cause"].astype("int64"),
            "name": model.texts(rows["name"]),
            **model.places(rows["site"]),
            "seconds": rows["ns"] / 1e9,
            "share": rows["ns"] / model.length(time),
        }
    )
    if by == "reason":
        frame = frame[["device", "reason", "seconds", "share"]]
    return most_first(frame.drop(columns="stream") if by == "device" else frame)
