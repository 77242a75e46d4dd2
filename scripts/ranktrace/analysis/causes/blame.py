"""Which ranks really held others up, and with what."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.analysis.causes.kinds import Wait
from ranktrace.analysis.causes.lanes import Moments, Spans
from ranktrace.analysis.causes.model import Model
from ranktrace.analysis.causes.rows import pick, take, totals
from ranktrace.analysis.matching import numbered
from ranktrace.trace import Array, Columns

PLACE = ["origin", "name", "site"]

_OF_TWO = [kind for kind in Wait if kind.name.endswith(("SENDER", "RECEIVER", "EVENT"))]
# A rank that is held up now and then must not water down what the others lose.
_MAIN = 0.1
_UNUSUAL = 2


def traced_back(model: Model) -> Columns:
    """The blamed waits, with `site`, `origin`, and `since` when they were building up.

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
    waits.update(origin=waits["cause"][first], since=_since(model, waits, ends))
    return take(waits, waits["origin"] != waits["rank"])


def _since(model: Model, waits: Columns, ends: Moments) -> Array:
    """When the rank last waited at the same call, which is an iteration ago; or else anywhere."""
    previous = ends.before(waits["rank"], waits["start"] + 1)
    call = numbered(waits["rank"], waits["name"], waits["site"])[0]
    order = ends.order[np.argsort(call[ends.order], kind="stable")]
    again = np.flatnonzero(np.diff(call[order]) == 0)
    previous[order[again + 1]] = order[again]
    return pick(waits["end"], previous, model.job.run[0])


def by_place(model: Model, waits: Columns) -> pd.DataFrame:
    """For each origin and call site: the mean `ns` of a rank, and the origin's `own` like wait.

    That is its wait at the same call. The ends of messages stand at different lines, so for those
    it is its wait for any message during the same stretch of the run.
    """
    of_two = np.isin(waits["kind"], _OF_TWO)
    table = pd.DataFrame({name: waits[name] for name in (*PLACE, "rank", "ns", "start", "end")})
    table = (
        table.assign(of_two=of_two)
        .groupby([*PLACE, "rank"], as_index=False)
        .agg({"ns": "sum", "start": "min", "end": "max", "of_two": "any"})
    )
    hit = table[table["ns"] >= table.groupby(PLACE)["ns"].transform("max") * _MAIN]
    caused = hit.groupby(PLACE).agg({"ns": "mean", "start": "min", "end": "max", "of_two": "all"})
    at_call = table.groupby(["rank", *PLACE[1:]])["ns"].sum().reindex(caused.index, fill_value=0)

    ends = Moments(model.job.scale, waits["rank"][of_two], waits["end"][of_two])
    sums = np.append(0, waits["ns"][of_two][ends.order].cumsum())
    origin = caused.index.get_level_values("origin").to_numpy()
    first, last = (ends.count_before(origin, caused[name].to_numpy()) for name in ("start", "end"))
    own = np.where(caused["of_two"], sums[last] - sums[first], at_call)
    return caused[["ns"]].assign(own=own).reset_index()


def main_ranks(waits: Columns, column: str) -> list[int]:
    """The ranks in a column that have a part in the waits worth naming."""
    ns = np.bincount(waits[column], waits["ns"])
    return [int(rank) for rank in np.flatnonzero(ns >= ns.max() * _MAIN)]


def stuck_like_the_others(model: Model, rank: int, waits: Columns) -> bool:
    """Whether a rank spent most of the waits in MPI functions that take the others as long.

    It then was not late from work of its own: that is how ranks look that share too few cores.
    """
    calls = {name: model.job.mpi[name] for name in ("rank", "name", "start", "end", "between")}
    calls["start"] = calls["start"] + calls.pop("between")
    sums = totals({**calls, "ns": calls["end"] - calls["start"]}, ["name", "rank"])
    ns, own = pd.Series(sums["ns"], sums["name"]), sums["rank"] == rank
    ratio = ns[own] / ns[~own].groupby(level=0).median()
    usual = np.isin(calls["name"], ratio.index[ratio < _UNUSUAL]) & (calls["rank"] == rank)
    spans = {name: waits[name] for name in ("start", "end")}
    parts = Spans(calls["start"][usual], calls["end"][usual]).split(spans, "call")
    lengths = parts["end"] - parts["start"]
    return bool(2 * lengths[parts["call"] >= 0].sum() > lengths.sum())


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
