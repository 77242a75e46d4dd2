"""What each stack cost, by metric: the events of a trace, chosen and summed.

A table of costs has the columns of KEY, then the metric's amounts. `name` and `kind` say what was
at the end of the stack, such as a kernel; the name is empty for a CPU sample, whose stack says all.
`origin` is the stack that made a graph's node. `file`, `line` and `source` are a PC sample's.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ranktrace.analysis import pieces, times
from ranktrace.analysis.folding import number_rows
from ranktrace.selection import Window
from ranktrace.trace import Array, Ranks, Trace

KEY: dict[str, Any] = {
    "stack": -1,
    "origin": -1,
    "name": "",
    "kind": "",
    "file": "",
    "line": 0,
    "source": "",
}

# In place of a stack: samples of a function that no recorded launch has the name of.
NO_LAUNCH = -2


@dataclass
class Choice:
    """Which events count. None stands for all."""

    ranks: Sequence[int] | None
    threads: Sequence[int] | None
    time: Window | None
    kernels: str | None

    def holds(self, events: pd.DataFrame) -> Array:
        """Whether each event has a chosen rank, thread and name, as far as it has those."""
        chosen = np.ones(len(events), dtype=bool)
        for column, wanted in (("rank", self.ranks), ("thread", self.threads)):
            if wanted is not None and column in events:
                chosen &= events[column].isin(wanted).to_numpy()
        if self.kernels is not None:
            names = events["name"].cat.categories
            chosen &= events["name"].isin([n for n in names if self.kernels in n]).to_numpy()
        return chosen

    def part(self, events: pd.DataFrame) -> Array:
        """How much of each event counts, from 0 to 1. A time cuts the events that straddle it."""
        chosen = self.holds(events).astype(np.float64)
        spans = {name: events[name].to_numpy() for name in ("start", "end")}
        return np.asarray(chosen * pieces.inside(spans, self.time))


def gpu_costs(trace: Trace, choice: Choice) -> pd.DataFrame:
    """The `ns` and `count` of kernels, copies and memsets, at the stack of their launch."""
    parts = []
    for table, kind in (("kernels", "kernel"), ("copies", "copy"), ("memsets", "memset")):
        if f"gpu/{table}" in trace and (kind == "kernel" or choice.kernels is None):
            for work in _work(trace, f"gpu/{table}", choice.ranks, choice.time):
                part = choice.part(work)
                ns = (work["end"] - work["start"]) * part
                parts.append(_summed(work, part > 0, kind, ns=ns, count=1))
    return _all_of(parts, "ns", "count")


def mpi_costs(trace: Trace, choice: Choice) -> pd.DataFrame:
    """The `ns` and `count` of MPI calls. Each poll is a call, and the time between polls is not."""
    parts = []
    for block in times.mpi_calls(trace, choice.ranks, choice.time, "thread", "stack"):
        calls = pd.DataFrame({name: block[name] for name in ("thread", "stack")})
        calls["name"] = trace.text(block["name"])
        amounts = {name: block[name] for name in ("ns", "count")}
        parts.append(_summed(calls, choice.holds(calls), "mpi", **amounts))
    return _all_of(parts, "ns", "count")


def cpu_costs(trace: Trace, choice: Choice) -> pd.DataFrame:
    """The `ns` that threads ran, the `off_cpu_ns` that they did not, and the `count` of samples."""
    parts, names = [], {"sampled": "", "off": "(off CPU)"}
    columns = ["rank", "thread", "start", "end", "stack", "on_cpu", "state"]
    for rows in _present(trace, "cpu/samples", columns, choice.ranks, choice.time):
        part = choice.part(rows)
        ns, running = (rows["end"] - rows["start"]) * part, rows["on_cpu"] != 0
        rows["name"] = rows["state"].cat.rename_categories(lambda s: names.get(s, f"({s})"))
        amounts = {"ns": ns * running, "off_cpu_ns": ns * ~running, "count": rows["name"] == ""}
        parts.append(_summed(rows, part > 0, "state", **amounts))
    return _all_of(parts, "ns", "off_cpu_ns", "count")


def pc_costs(trace: Trace, choice: Choice) -> pd.DataFrame:
    """PC `samples`, and how many of them are `estimated`, by stack, function and line."""
    wanted = ["rank", "device", "function", "count", "file", "line", "source", "call"]
    present = [name for name in wanted if name in trace.column_types("gpu/pc_samples")]
    samples = trace.table("gpu/pc_samples", present, ranks=choice.ranks).reset_index(drop=True)
    samples = samples.rename(columns={"function": "name"})
    if samples.empty:
        return _all_of([], "samples", "estimated")
    _describe(trace, samples)
    kernels = _launches(trace, choice, samples["call"])

    tied = (samples["call"] >= 0).to_numpy() | _serialized(trace, samples)
    part = choice.holds(samples) * _part_in_time(samples["call"], kernels, choice.time)
    count = samples["count"] * part
    exact = _summed(
        samples, tied & (part > 0), "kernel", samples=count, estimated=count * (part < 1)
    )

    free = samples[~tied & choice.holds(samples[["rank", "name"]])]
    return pd.concat([exact, *_shared_out(free, kernels, choice)], ignore_index=True)


def _launches(trace: Trace, choice: Choice, calls: pd.Series[int]) -> pd.DataFrame:
    """Sums of the kernels' `ns`: all, `inside` the time, and `chosen`. `calls` stay apart."""
    key = ["name", "rank", "device", "stack", "origin", "call"]
    amounts, parts = ["ns", "inside", "chosen"], []
    # The samples are of the whole run, so their shares need the kernels of all times.
    for kernels in _work(trace, "gpu/kernels", choice.ranks, None):
        # A kernel with no duration still gets a share.
        ns = (kernels["end"] - kernels["start"]).clip(lower=1)
        inside = Choice(None, None, choice.time, None).part(kernels)
        call = kernels["call"].where(kernels["call"].isin(calls), -1)
        rows = kernels.assign(
            ns=ns, inside=ns * inside, chosen=ns * choice.part(kernels), call=call
        )
        parts.append(_sums(rows, key, amounts))
    if not parts:
        return pieces.no_rows({**dict.fromkeys([*key, *amounts], "int64"), "name": "object"})
    return pd.concat(parts, ignore_index=True)


def _serialized(trace: Trace, samples: pd.DataFrame) -> Array:
    if "gpu/pc_sampling" not in trace:
        return np.zeros(len(samples), dtype=bool)
    modes = trace.table("gpu/pc_sampling", ["rank", "mode"])
    return samples["rank"].isin(modes["rank"][modes["mode"] == "serialized"]).to_numpy()


def _shared_out(samples: pd.DataFrame, kernels: pd.DataFrame, choice: Choice) -> list[pd.DataFrame]:
    """Divide the samples of a function on a rank's GPU as its launches there divide its time."""
    place = ["name", "rank", "device"]
    lines = [column for column in ("file", "line", "source") if column in samples]
    samples = _sums(samples, [*place, *lines], ["count"])
    launches = _sums(kernels, [*place, "stack", "origin"], ["ns", "chosen"])
    numbers, _ = number_rows(pd.concat([samples[place], launches[place]]))
    samples["place"], launches["place"] = numbers[: len(samples)], numbers[len(samples) :]
    launches["share"] = launches["chosen"] / launches.groupby("place")["ns"].transform("sum")

    # Nothing tells when, or for which thread, the samples of other functions were taken.
    known = samples["place"].isin(launches["place"]).to_numpy()
    unplaced = ~known & (choice.time is None and choice.threads is None)
    rest = samples.assign(stack=NO_LAUNCH)
    parts = [_summed(rest, unplaced, "kernel", samples=rest["count"], estimated=0)]

    # Summing over the places at once keeps the ranks from multiplying the rows.
    by_name = dict(iter(launches[launches["share"] > 0].groupby("name")))
    for name, own in samples[known].groupby("name"):
        if name in by_name:
            theirs = by_name[name]
            places = np.union1d(own["place"], theirs["place"])
            counts, sampled = _matrix(own, lines, "count", places)
            shares, stacks = _matrix(theirs, ["stack", "origin"], "share", places)
            product = counts @ shares.T
            line, stack = np.nonzero(product)
            columns = {c: sampled[c].to_numpy()[line] for c in sampled.columns}
            columns |= {c: stacks[c].to_numpy()[stack] for c in stacks.columns}
            amounts = dict.fromkeys(("samples", "estimated"), product[line, stack])
            parts.append(
                pd.DataFrame({**KEY, **columns, "name": name, "kind": "kernel", **amounts})
            )
    return parts


def _matrix(
    rows: pd.DataFrame, key: list[str], amount: str, places: Array
) -> tuple[Array, pd.DataFrame]:
    numbers, distinct = number_rows(rows[key])
    matrix = np.zeros((len(distinct), len(places)))
    np.add.at(matrix, (numbers, np.searchsorted(places, rows["place"])), rows[amount].to_numpy())
    return matrix, distinct


def _describe(trace: Trace, rows: pd.DataFrame) -> None:
    """Give rows the `stack` and `thread` of their call, and turn `origin` into its stack."""
    for column in ("call", "origin"):
        rows[column] = rows.get(column, -1)
    calls = trace.follow("cuda/calls", ["stack", "thread"], rows["call"].to_numpy())
    rows["stack"], rows["thread"] = calls["stack"], calls["thread"]
    rows["origin"] = trace.follow("cuda/calls", ["stack"], rows["origin"].to_numpy())["stack"]


def _work(trace: Trace, table: str, ranks: Ranks, time: Window | None) -> Iterator[pd.DataFrame]:
    """Blocks of a table of GPU work, named and described."""
    columns = ["rank", "device", "start", "end", "call", "origin", "kind", "name"]
    for work in _present(trace, table, columns, ranks, time):
        if table == "gpu/copies":
            work["name"] = work.pop("kind").cat.rename_categories("copy {}".format)
        elif table == "gpu/memsets":
            work["name"] = pd.Categorical.from_codes(np.zeros(len(work), int), pd.Index(["memset"]))
        _describe(trace, work)
        yield work


def _part_in_time(calls: pd.Series[int], kernels: pd.DataFrame, time: Window | None) -> Array:
    """For each call, the part of its kernels' time that is chosen."""
    if time is None:
        return np.ones(len(calls))
    sums = kernels[kernels["call"] >= 0].groupby("call")[["inside", "ns"]].sum()
    return (sums["inside"] / sums["ns"]).reindex(calls, fill_value=0).to_numpy()


def _present(
    trace: Trace, table: str, columns: list[str], ranks: Ranks, time: Window | None
) -> Iterator[pd.DataFrame]:
    """Blocks of those columns that the table has."""
    if table in trace:
        present = [name for name in columns if name in trace.column_types(table)]
        for block in trace.blocks(table, present, ranks=ranks, time=time):
            yield trace.frame(table, block).reset_index(drop=True)


def _sums(rows: pd.DataFrame, key: list[str], amounts: list[str]) -> pd.DataFrame:
    numbers, distinct = number_rows(rows[key])
    plain = distinct.astype({name: object for name in key if rows[name].dtype == "category"})
    return plain.assign(**{name: np.bincount(numbers, rows[name]) for name in amounts})


def _summed(events: pd.DataFrame, chosen: Array, kind: str, **amounts: Any) -> pd.DataFrame:
    key = [name for name in KEY if name in events]
    sums = _sums(events[key].assign(**amounts)[chosen], key, list(amounts))
    defaults = {name: value for name, value in {**KEY, "kind": kind}.items() if name not in key}
    return sums.assign(**defaults)[[*KEY, *amounts]]


def _all_of(parts: list[pd.DataFrame], *amounts: str) -> pd.DataFrame:
    if parts:
        return pd.concat(parts, ignore_index=True)
    return pd.DataFrame([{**KEY, **dict.fromkeys(amounts, 0.0)}]).head(0)
