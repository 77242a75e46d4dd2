"""What a trace lacks, gathered over the ranks."""

from __future__ import annotations

import pandas as pd

from ranktrace.trace import Trace


def _distinct(ranks: pd.Series[int]) -> tuple[int, ...]:
    return tuple(sorted(ranks.unique().tolist()))


def losses(trace: Trace) -> pd.DataFrame:
    """Lost rows by table and cause, most first: what, cause, count, uncounted, ranks.

    `count` sums the losses whose size is known; `uncounted` says that there are others.
    """
    rows = trace["losses"].astype({"what": str, "cause": str})
    rows = rows.assign(uncounted=rows["count"] < 0, count=rows["count"].clip(lower=0))
    totals = rows.groupby(["what", "cause"]).agg(
        count=("count", "sum"), uncounted=("uncounted", "any"), ranks=("rank", _distinct)
    )
    return totals.sort_values("count", ascending=False, kind="stable").reset_index()


def notes(trace: Trace) -> pd.DataFrame:
    """Each distinct note with the ranks that made it: text, ranks."""
    rows = trace["notes"].astype({"text": str})
    return rows.groupby("text", sort=False).agg(ranks=("rank", _distinct)).reset_index()


def pauses(trace: Trace) -> pd.DataFrame:
    """When parts that a rank was asked to record were off: rank, start, end, parts.

    The parts that a rank paused and resumed together share a row. Empty if nothing was paused.
    """
    keys = ["rank", "start", "end"]
    if "windows" not in trace or trace["windows"].empty:
        return pd.DataFrame({name: [] for name in [*keys, "parts"]}, dtype="int64")
    rows = trace["windows"].astype({"part": str}).sort_values(keys, kind="stable")
    until = rows["rank"].map(trace["ranks"].set_index("rank")["recorded_until"])
    following = rows.groupby(["rank", "part"])["start"].shift(-1, fill_value=-1)
    off = rows.assign(start=rows["end"], end=following.where(following >= 0, until))
    grouped = off[off["start"] < off["end"]].groupby(keys)
    return grouped.agg(parts=("part", tuple)).reset_index()
