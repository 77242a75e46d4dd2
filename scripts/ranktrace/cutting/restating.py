"""The rows of a cut that sum up others, or say when the ranks recorded, made true again.

Each function takes the kept rows of one table, with the references and text of the whole trace.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ranktrace import schema
from ranktrace.analysis.pieces import of_rank
from ranktrace.analysis.recorded import CUT
from ranktrace.selection import Window, nanoseconds
from ranktrace.terminal import rank_list
from ranktrace.trace import Array, Columns, Trace

_PARTS = ("mpi", "cuda", "gpu", "ranges", "cpu", "counters")


@dataclass
class Cut:
    """What is kept of a trace. `added` is text that the trace lacks, numbered after its own."""

    trace: Trace
    ranks: Array
    time: Window | None
    rows: dict[str, Array]
    added: list[str] = field(default_factory=list)

    def text(self, text: str) -> int:
        """The number of a text."""
        if len(found := np.flatnonzero(self.trace.strings == text)):
            return int(found[0])
        self.added += [text] * (text not in self.added)
        return len(self.trace.strings) + self.added.index(text)

    def kept(self, table: str, *columns: str) -> Columns:
        """Some columns of a table's kept rows."""
        return self.trace.follow(table, columns, self.rows[table])


def _sorted(parts: list[pd.DataFrame], *keys: str) -> Columns:
    rows = pd.concat(parts).sort_values(list(keys), kind="stable")
    return {str(name): rows[name].fillna(0).to_numpy(np.int64) for name in rows}


def windows(cut: Cut, stored: Columns) -> Columns:
    """The windows within the cut. A part that now begins off has an empty one, as in a pause."""
    job = cut.trace.table("ranks", ["rank", "host", "recorded_from", "recorded_until"])
    rows, start, end, by = pd.DataFrame(stored), cut.text("start"), cut.text("end"), cut.text(CUT)
    job = job.rename(columns={"recorded_from": "start", "recorded_until": "end"})
    # A rank without windows recorded all the time.
    bare = job[(job.pop("host") != "") & ~job["rank"].isin(rows["rank"])]
    implied = [bare.assign(part=cut.text(part), opened_by=start, closed_by=end) for part in _PARTS]
    rows = pd.concat([rows, *implied], ignore_index=True).astype({"start": "int64", "end": "int64"})

    # Continuous PC samples have no time, so all of a kept rank's stay.
    timed = rows["part"] != cut.text("pc_sampling")
    timed |= rows["rank"].isin(_samplers(cut, "serialized"))
    first, last = nanoseconds(cut.time)
    early, late = timed & (rows["start"] < first), timed & (rows["end"] > last)
    inside = rows.assign(
        start=rows["start"].mask(early, first),
        end=rows["end"].mask(late, last),
        opened_by=rows["opened_by"].mask(early, by),
        closed_by=rows["closed_by"].mask(late, by),
    )
    stays = rows["rank"].isin(cut.ranks) & ((inside["end"] > inside["start"]) | ~(early | late))
    off = rows[early | ~stays].drop_duplicates(["rank", "part"])
    began = job["start"].to_numpy()[off["rank"]]
    off = off.assign(start=began, end=began, opened_by=start, closed_by=by)
    return _sorted([off, inside[stays]], "rank", "start")


def _samplers(cut: Cut, mode: str) -> Array:
    if "gpu/pc_sampling" not in cut.trace:
        return np.zeros(0, np.int64)
    rows = cut.trace.table("gpu/pc_sampling", ["rank", "mode"])
    return rows["rank"][rows["mode"] == mode].to_numpy()


def notes(cut: Cut, stored: Columns) -> Columns:
    """With a note on each kept rank that says what was cut."""
    said = f"cut from {cut.trace.path.name}: {rank_list(cut.ranks.tolist())}"
    texts = []
    if cut.time is not None:
        first, last = cut.time
        said += f", {first or 0:.9g} s to {'the end' if last is None else f'{last:.9g} s'}"
        whole = "continuous PC samples have no time, so they are those of the whole run"
        texts.append((np.intersect1d(cut.ranks, _samplers(cut, "continuous")), whole))
    added = [
        pd.DataFrame({"rank": on, "text": cut.text(text)})
        for on, text in [(cut.ranks, said), *texts]
    ]
    return _sorted([*added, pd.DataFrame(stored)], "rank")


def ranges(cut: Cut, rows: Columns) -> Columns:
    """Each with the count and the span of its GPU work that was kept."""
    if "gpu_count" not in rows or "end_thread" not in rows or not len(rows["rank"]):
        return rows
    parts = [cut.kept(t, "call", "start", "end") for t in schema.GPU_WORK if t in cut.trace]
    work = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    # Calls are sorted by rank and time.
    order = np.argsort(work["call"], kind="stable")
    work = {name: values[order] for name, values in work.items()}
    calls = cut.trace.follow("cuda/calls", ["rank", "thread", "start"], work["call"])
    work.update(rank=calls["rank"], thread=calls["thread"], launched=calls["start"])
    handed_over = (rows["end_thread"] >= 0) & (rows["end_thread"] != rows["thread"])
    owners = pd.DataFrame(
        {"rank": rows["rank"], "thread": np.where(handed_over, -1, rows["thread"])}
    )
    for _, group in owners[rows["gpu_count"] > 0].groupby(["rank", "thread"]):
        (rank, thread), own = group.iloc[0], group.index.to_numpy()
        theirs = of_rank(work, rank)
        theirs = {n: v[(theirs["thread"] == thread) | (thread < 0)] for n, v in theirs.items()}
        first = theirs["launched"].searchsorted(rows["start"][own], "left")
        last = theirs["launched"].searchsorted(rows["end"][own], "right")
        fewer = last - first < rows["gpu_count"][own]
        own, first, last = own[fewer], first[fewer], last[fewer]
        rows["gpu_count"][own] = last - first
        for name, extreme in (("start", np.minimum), ("end", np.maximum)):
            found = extreme.reduceat(np.append(theirs[name], -1), np.ravel([first, last], "F"))
            rows[f"gpu_{name}"][own] = np.where(last > first, found[::2], -1)
    return rows


def cpu_samples(cut: Cut, rows: Columns) -> Columns:
    """Trimmed to the time, since they stand for time and must lie in their window."""
    trimmed = {name: rows[name].clip(*nanoseconds(cut.time)) for name in ("start", "end")}
    order = np.lexsort([rows["thread"], trimmed["start"], rows["rank"]])
    return {name: values[order] for name, values in {**rows, **trimmed}.items()}


def cpu_sampling(cut: Cut, rows: Columns) -> Columns:
    """Each with the span and the totals of its kept samples. One that has none is left out."""
    if not len(rows["rank"]) or cut.time is None:
        return rows
    methods = pd.DataFrame(rows).reset_index()
    kept = pd.DataFrame(
        cut.kept("cpu/samples", "rank", "thread", "start", "end", "on_cpu", "state")
    )
    keys = methods[["index", "rank", "thread", "start", "end"]].sort_values(["start", "end"])
    kept = pd.merge_asof(
        kept.sort_values("start"), keys.drop(columns="end"), on="start", by=["rank", "thread"]
    )
    kept[["start", "end"]] = kept[["start", "end"]].clip(*nanoseconds(cut.time))
    kept["samples"] = (cut.trace.strings == "sampled")[kept["state"]]
    kept["cpu_ns"] = (kept["end"] - kept["start"]) * kept["on_cpu"]
    how = {"start": "min", "end": "max", "samples": "sum", "cpu_ns": "sum"}
    sums = kept.groupby("index").agg(how)
    methods = methods.loc[sums.index.astype(int)].assign(**{n: sums[n].to_numpy() for n in how})
    rate = methods["samples"] * 1e9 / methods["cpu_ns"].clip(lower=1)
    methods["rate_reached"] = rate.where(methods["cpu_ns"] > 0, 0)
    methods = methods.sort_values(["rank", "start", "thread"])
    return {name: methods[name].to_numpy() for name in rows}


def pc_sampling(cut: Cut, rows: Columns) -> Columns:
    """With totals that lack the samples of the launches that were left out."""
    samples = cut.trace.table("gpu/pc_samples", ["rank", "device", "count"], ranks=cut.ranks)
    gone = samples[~samples.index.isin(cut.rows["gpu/pc_samples"])]
    for rank, device, count in (
        gone.groupby(["rank", "device"])["count"].sum().reset_index().to_numpy()
    ):
        rows["total"][np.flatnonzero((rows["rank"] == rank) & (rows["device"] == device))[:1]] -= (
            count
        )
    return rows


RESTATED: dict[str, Callable[[Cut, Columns], Columns]] = {
    "windows": windows,
    "notes": notes,
    "ranges": ranges,
    "cpu/samples": cpu_samples,
    "cpu/sampling": cpu_sampling,
    "gpu/pc_sampling": pc_sampling,
}
