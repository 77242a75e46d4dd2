"""Which ranks really held others up, and with what."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.analysis.causes.kinds import Wait
from ranktrace.analysis.causes.lanes import KeyedSpans, Moments
from ranktrace.analysis.causes.model import Model
from ranktrace.analysis.matching import numbered
from ranktrace.analysis.rows import alike, pick, take, totals
from ranktrace.trace import Array, Columns

PLACE = ["origin", "name", "site"]

_OF_TWO = [kind for kind in Wait if kind.name.endswith(("SENDER", "RECEIVER", "EVENT"))]
# A rank that is held up now and then must not water down what the others lose.
_MAIN = 0.1
# A range has the excess of those inside it, and one that comes so close is the more telling.
_NEARLY = 0.8


def traced_back(model: Model) -> Columns:
    """The blamed waits, with `site`, `origin`, and `since` when they were building up.

    If for most of a wait its cause was waiting too, the two have one origin; else it is the cause.
    `ns` leaves out the share in which the origin was itself held in MPI: it was then not late from
    work of its own. That is how ranks look that share too few cores.
    """
    waits = model.chosen(take(model.waits, model.waits["cause"] >= 0), None, model.job.part)
    waits = model.with_sites(waits)
    start, end = waits["start"], waits["end"]
    ends = Moments(model.job.scale, waits["rank"], end)
    earlier = ends.before(waits["cause"], end)
    shared = pick(end, earlier) - np.maximum(start, pick(start, earlier))
    first = np.where((earlier >= 0) & (2 * shared > end - start), earlier, np.arange(len(end)))
    while ((further := first[first]) != first).any():
        first = further
    held = model.host.communicating({"lane": waits["to_lane"], "start": start, "end": end})
    ns = np.rint(waits["ns"] * (1 - held / (end - start))[first]).astype(np.int64)
    waits.update(origin=waits["cause"][first], since=_since(model, waits, ends), ns=ns)
    return take(waits, (waits["origin"] != waits["rank"]) & (ns > 0))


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


def own_work(model: Model, start: int, end: int) -> tuple[Array, Array]:
    """By rank, in a stretch of the run: the time outside MPI, and that in it but in no wait."""
    job, waits = model.job, model.waits
    end_of_rank = np.clip(job.finishes["time"], start, end)
    held = model.host.communicating(alike(lane=job.finishes["lane"], start=start, end=end_of_rank))
    inside = np.clip(waits["end"], start, end) - np.clip(waits["start"], start, end)
    waited = np.bincount(waits["rank"], inside * (waits["to_lane"] >= 0), job.size)
    return end_of_rank - start - held, held - waited


def beyond_the_median(model: Model, values: Array, rank: int) -> float:
    """A rank's value less the median of the other ranks'."""
    others = np.setdiff1d(model.job.recorded, [rank])
    return float(values[rank] - np.median(values[others])) if len(others) else 0


def excess(rows: Columns, rank: int, during: KeyedSpans) -> tuple[int, float, float]:
    """Of the rows that end in the spans, the name in which a rank most exceeds the others' median.

    Gives the name, the excess, and the ratio; zeros if no name is the rank's and another's too.
    """
    inside = during.at(rows["end"] - 1) >= 0
    rows = take({name: rows[name] for name in ("rank", "name", "ns")}, inside)
    sums = totals(rows, ["name", "rank"])
    ns, own = pd.Series(sums["ns"], sums["name"]), sums["rank"] == rank
    usual = ns[~own & (sums["ns"] > 0)].groupby(level=0).median()
    more = (ns[own] - usual).dropna()
    if not (more > 0).any():
        return 0, 0, 0
    name = int((more[more >= _NEARLY * more.max()] / usual).idxmax())
    return name, more[name], 1 + more[name] / usual[name]
