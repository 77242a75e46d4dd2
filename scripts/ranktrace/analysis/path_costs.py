"""What each stack cost, by metric: the events of a trace, chosen and summed.

A table of costs has the columns of KEY, then the metric's amounts. `name` and `kind` say what was
at the end of the stack, such as a kernel; the name is empty for a CPU sample, whose stack says all.
`origin` is the stack that made a graph's node. `file`, `line` and `source` are a PC sample's.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ranktrace.analysis.folding import number_rows
from ranktrace.selection import Window
from ranktrace.trace import Array, Trace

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
        if self.time is None:
            return chosen
        first, last = (
            unbounded if seconds is None else np.rint(seconds * 1e9)
            for seconds, unbounded in zip(self.time, (-np.inf, np.inf))
        )
        start, end = events["start"].to_numpy(), events["end"].to_numpy()
        end = np.maximum(end, start + 1)
        inside = (np.minimum(end, last) - np.maximum(start, first)).clip(min=0)
        return np.asarray(chosen * inside / (end - start))


def gpu_costs(trace: Trace, choice: Choice) -> pd.DataFrame:
    """The `ns` and `count` of kernels, copies and memsets, at the stack of their launch."""
    calls = _Calls(trace)
    parts = []
    for table, kind in (("kernels", "kernel"), ("copies", "copy"), ("memsets", "memset")):
        if f"gpu/{table}" in trace and (kind == "kernel" or choice.kernels is None):
            work = calls.work(f"gpu/{table}")
            if kind == "copy":
                work["name"] = work.pop("kind").cat.rename_categories("copy {}".format)
            elif kind == "memset":
                work["name"] = pd.Categorical.from_codes(np.zeros(len(work), int), pd.Index([kind]))
            part = choice.part(work)
            ns = (work["end"] - work["start"]) * part
            parts.append(_summed(work, part > 0, kind, ns=ns, count=1))
    return pd.concat(parts, ignore_index=True)


def mpi_costs(trace: Trace, choice: Choice) -> pd.DataFrame:
    """The `ns` and `count` of MPI calls. Each poll is a call, and the time between polls is not."""
    columns = ["rank", "thread", "start", "end", "name", "stack", "count", "between"]
    calls = trace.table("mpi/calls", columns)
    part = choice.part(calls)
    whole = part > 0
    parts = []
    if "mpi/polls" in trace:
        # A run that polled from several places bears only the first one's name and stack.
        polls = trace["mpi/polls"]
        run = _checked(trace, polls["call"], "mpi/calls")
        whole[run[run >= 0]] = False
        share = np.append(part, 0)[run]
        ns = polls["inside_ns"] * share
        parts.append(_summed(polls, share > 0, "mpi", ns=ns, count=polls["count"]))
    ns = (calls["end"] - calls["start"] - calls["between"]) * part
    parts.append(_summed(calls, whole, "mpi", ns=ns, count=calls["count"]))
    return pd.concat(parts, ignore_index=True)


def cpu_costs(trace: Trace, choice: Choice) -> pd.DataFrame:
    """The `ns` that threads ran, the `off_cpu_ns` that they did not, and the `count` of samples."""
    if "cpu/samples" not in trace:
        return _nothing("ns", "off_cpu_ns", "count")
    rows = trace["cpu/samples"]
    part = choice.part(rows)
    ns, running = (rows["end"] - rows["start"]) * part, rows["on_cpu"] != 0
    names = {"sampled": "", "off": "(off CPU)"}
    rows["name"] = rows["state"].cat.rename_categories(lambda s: names.get(s, f"({s})"))
    amounts = {"ns": ns * running, "off_cpu_ns": ns * ~running, "count": rows["name"] == ""}
    return _summed(rows, part > 0, "state", **amounts)


def pc_costs(trace: Trace, choice: Choice) -> pd.DataFrame:
    """PC `samples`, and how many of them are `estimated`, by stack, function and line."""
    calls = _Calls(trace)
    wanted = ["rank", "device", "function", "count", "file", "line", "source", "call"]
    samples = _present(trace, "gpu/pc_samples", wanted).rename(columns={"function": "name"})
    if samples.empty:
        return _nothing("samples", "estimated")
    calls.describe(samples)
    kernels = calls.work("gpu/kernels")
    # A kernel with no duration still gets a share.
    kernels["ns"] = (kernels["end"] - kernels["start"]).clip(lower=1)

    tied = (samples["call"] >= 0).to_numpy() | _serialized(trace, samples)
    part = choice.holds(samples) * calls.part_in_time(kernels, choice)[samples["call"]]
    count = samples["count"] * part
    exact = _summed(
        samples, tied & (part > 0), "kernel", samples=count, estimated=count * (part < 1)
    )

    free = samples[~tied & choice.holds(samples[["rank", "name"]])]
    kernels["chosen"] = kernels["ns"] * choice.part(kernels)
    return pd.concat([exact, *_shared_out(free, kernels, choice)], ignore_index=True)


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


class _Calls:
    """The CUDA calls, as far as GPU work takes its stack and thread from them."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        calls = trace.read("cuda/calls", ["stack", "thread"])
        self._stack, self._thread = (np.append(calls[name], -1) for name in ("stack", "thread"))

    def describe(self, rows: pd.DataFrame) -> None:
        """Give rows the `stack` and `thread` of their call, and turn `origin` into its stack."""
        for column in ("call", "origin"):
            rows[column] = (
                _checked(self._trace, rows[column], "cuda/calls") if column in rows else -1
            )
        rows["stack"], rows["thread"] = self._stack[rows["call"]], self._thread[rows["call"]]
        rows["origin"] = self._stack[rows["origin"]]

    def work(self, table: str) -> pd.DataFrame:
        """A table of GPU work, described."""
        columns = ["rank", "device", "start", "end", "call", "origin"]
        work = _present(self._trace, table, [*columns, "kind" if "copies" in table else "name"])
        self.describe(work)
        return work

    def part_in_time(self, kernels: pd.DataFrame, choice: Choice) -> Array:
        """For each call, and then for none, the part of its kernels' time that is chosen."""
        size = len(self._stack)
        if choice.time is None:
            return np.ones(size)
        launched = kernels[kernels["call"] >= 0]
        part = Choice(None, None, choice.time, None).part(launched)
        inside = np.bincount(launched["call"], launched["ns"] * part, size)
        return np.asarray(inside / np.bincount(launched["call"], launched["ns"], size).clip(min=1))


def _present(trace: Trace, table: str, columns: list[str]) -> pd.DataFrame:
    return trace.table(table, [name for name in columns if name in trace.column_types(table)])


def _checked(trace: Trace, references: pd.Series[int], table: str) -> Array:
    rows = references.to_numpy()
    if ((rows < -1) | (rows >= trace.length(table))).any():
        raise trace.damaged(f"a reference is not a row of /{table}")
    return rows


def _sums(rows: pd.DataFrame, key: list[str], amounts: list[str]) -> pd.DataFrame:
    numbers, distinct = number_rows(rows[key])
    plain = distinct.astype({name: object for name in key if rows[name].dtype == "category"})
    return plain.assign(**{name: np.bincount(numbers, rows[name]) for name in amounts})


def _summed(events: pd.DataFrame, chosen: Array, kind: str, **amounts: Any) -> pd.DataFrame:
    key = [name for name in KEY if name in events]
    sums = _sums(events[key].assign(**amounts)[chosen], key, list(amounts))
    defaults = {name: value for name, value in {**KEY, "kind": kind}.items() if name not in key}
    return sums.assign(**defaults)[[*KEY, *amounts]]


def _nothing(*amounts: str) -> pd.DataFrame:
    return pd.DataFrame([{**KEY, **dict.fromkeys(amounts, 0.0)}]).head(0)
