"""Which ranks really held others up, and with what."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.analysis.causes.kinds import Wait
from ranktrace.analysis.causes.lanes import Moments, Spans
from ranktrace.analysis.causes.model import Model
from ranktrace.analysis.causes.rows import pick, take, totals
from ranktrace.trace import Columns

PLACE = ["origin", "name", "site"]

_OF_TWO = [kind for kind in Wait if kind.name.endswith(("SENDER", "RECEIVER", "EVENT"))]
# A rank that is held up now and then must not water down what the others lose.
_MAIN = 0.1


def traced_back(model: Model) -> Columns:
    """The blamed waits, with `site`, `origin`, and `since` when their rank had not waited.

    If for most of a wait its cause was waiting too, the two have one origin; else it is the cause.
    """
    waits = model.with_sites(take(model.waits, model.waits["cause"] >= 0))
    start, end = waits["start"], waits["end"]
    ends = Moments(model.job.scale, waits["rank"], end)
    earlier = ends.before(waits["cause"], end)
    shared = pick(end, earlier) - np.maximum(start, pick(start, earlier))
    first = np.where((earlier >= 0) & (2 * shared > end - start), earlier, np.arange(len(end)))
    while ((further := first[first]) != first).any():
        first = further
    previous = pick(end, ends.before(waits["rank"], start + 1), model.job.run[0])
    waits.update(origin=waits["cause"][first], since=previous)
    return take(waits, waits["origin"] != waits["rank"])


def by_place(waits: Columns) -> pd.DataFrame:
    """For each origin and call site: the mean `ns` of a rank, and the origin's `own` like wait."""
    sums = totals(waits, [*PLACE, "rank"])
    table = pd.DataFrame({name: sums[name] for name in (*PLACE, "rank", "ns")})
    # The ends of messages stand at different lines, and so are set against each other as a whole.
    call = sums["name"].astype(np.int64) << 32 | sums["site"]
    table["like"] = np.where(np.isin(sums["kind"], _OF_TWO), -1, call)
    hit = table[table["ns"] >= table.groupby(PLACE)["ns"].transform("max") * _MAIN]
    caused = hit.groupby(PLACE, as_index=False).agg(ns=("ns", "mean"), like=("like", "first"))
    suffered = table.groupby(["rank", "like"])["ns"].sum()
    own = suffered.reindex(pd.MultiIndex.from_frame(caused[["origin", "like"]]), fill_value=0)
    return caused.assign(own=own.to_numpy()).drop(columns="like")


def main_ranks(waits: Columns, column: str) -> list[int]:
    """The ranks in a column that have a part in the waits worth naming."""
    ns = np.bincount(waits[column], waits["ns"])
    return [int(rank) for rank in np.flatnonzero(ns >= ns.max() * _MAIN)]


def excess(rows: Columns, rank: int, during: Spans) -> tuple[int, float, float]:
    """Of the rows that end in the spans, the name in which a rank most exceeds the others' median.

    Gives the name, the excess, and the ratio; zeros if no name is the rank's and another's too.
    """
    inside = during.at(rows["end"] - 1) >= 0
    rows = take({name: rows[name] for name in ("rank", "name", "start", "end")}, inside)
    sums = totals({**rows, "ns": rows["end"] - rows["start"]}, ["name", "rank"])
    ns, own = pd.Series(sums["ns"], sums["name"]), sums["rank"] == rank
    usual = ns[~own & (sums["ns"] > 0)].groupby(level=0).median()
    more = (ns[own] - usual).dropna()
    if more.empty:
        return 0, 0, 0
    name = int(more.idxmax())
    return name, more[name], 1 + more[name] / usual[name]
