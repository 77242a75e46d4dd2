"""What held a run up, in plain words."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ranktrace import schema
from ranktrace.analysis import frames, nccl
from ranktrace.analysis.causes import blame
from ranktrace.analysis.causes.host import Doing
from ranktrace.analysis.causes.kinds import IN_NCCL, Wait
from ranktrace.analysis.causes.lanes import KeyedSpans
from ranktrace.analysis.causes.model import Model
from ranktrace.analysis.caveats import Finding, caveats, undisturbed
from ranktrace.analysis.rows import alike, take, totals
from ranktrace.selection import Window, nanoseconds
from ranktrace.terminal import counted, duration, place, rank_list, shorten
from ranktrace.trace import Array, Columns, Trace

# Less is not worth a sentence, and is what a scheduler's noise gives a balanced run.
LEAST_SHARE, LEAST_NS = 0.05, 10_000_000
# A rank is to blame only if it makes others wait so many times as long as it waits itself.
ONE_SIDED = 2
SLOWER, MORE_WORK, IDLE_SHARE = 1.2, 1.5, 0.5
# Each takes a pass over the trace to explain.
MOST = 20

_COLUMNS = {
    "kind": "",
    "rank": -1,
    "seconds": np.nan,
    "share": np.nan,
    "start": -1,
    "end": -1,
    "name": "",
    "function": "",
    "file": "",
    "line": 0,
    "text": "",
}
_ON_GPUS_OF_OTHERS = [*IN_NCCL.values(), Wait.IPC_EVENT]
_ON_GPU = {Doing.KERNEL: "kernel", Doing.COPY: "copy", Doing.MEMSET: "fill"}


def _longest(rows: Columns) -> Columns:
    return take(rows, np.array([rows["ns"].argmax()]))


def _place(model: Model, row: Columns) -> Finding:
    return {name: values[0] for name, values in model.places(row["site"]).items()}


def _at(where: Finding) -> str:
    return f", {place(**where)}" if where["function"] else ""


def _amount(model: Model, ns: float, of: int) -> str:
    # A job without MPI has ranks that begin to record a little after the first.
    whole = "the run" if of > 0.99 * model.length() else "the recorded time"
    return f"{duration(ns / 1e9)} ({ns / of:.0%} of {'that stretch' if model.job.part else whole})"


def _least(model: Model) -> float:
    return max(LEAST_NS, LEAST_SHARE * model.recorded)


def _work(doing: int, name: str) -> str:
    return f"{_ON_GPU[Doing(doing)]} {shorten(frames.bare_name(name) or name, 60)}"


def _why(model: Model, rank: int, ns: float, spans: Columns) -> str:
    """A sentence on what made a rank late: a kernel or range that explains half, else the path."""
    lead_up = KeyedSpans(spans["since"], spans["end"])
    work = {**model.gpu.work, "ns": model.gpu.work["end"] - model.gpu.work["start"]}
    # NCCL's kernels take long because they wait.
    kernels = np.flatnonzero(work["doing"] == Doing.KERNEL)
    work["ns"][kernels[model.job.matches(work["name"][kernels], f"{nccl.KERNELS}.*")]] = 0
    ranges = {**model.job.ranges, "name": model.host.range_names, "ns": model.host.range_work}
    for rows in (work, ranges):
        name, more, ratio = blame.excess(rows, rank, lead_up)
        if 2 * more >= ns and ratio >= SLOWER:
            text = model.job.texts[name]
            doing = work["doing"][np.argmax(work["name"] == name)] if rows is work else None
            what = f"range {text}" if doing is None else _work(doing, text)
            return f" Its {what} takes {ratio:.1f} times the median."
        if rows is work and (on_gpu := _on_the_path(model, rank, spans, tuple(_ON_GPU))):
            return on_gpu
    return _on_the_path(model, rank, spans, (Doing.HOST, Doing.MPI, Doing.CUDA))


def _on_the_path(model: Model, rank: int, spans: Columns, of: tuple[Doing, ...]) -> str:
    """A sentence on what the rank does during the spans, if that is most of the critical path."""
    during = KeyedSpans(spans["start"], spans["end"]).split(model.path, "span")
    during = take({**during, "ns": during["end"] - during["start"]}, during["span"] >= 0)
    own = take(during, (during["rank"] == rank) & np.isin(during["doing"], of))
    sums = totals(own, ["doing", "name"])
    if 2 * sums["ns"].max(initial=0) <= during["ns"].sum():
        return ""
    top = _longest(sums)
    doing, what = top["doing"][0], model.texts(top["name"])[0]
    if doing in _ON_GPU:
        what = f"its {_work(doing, what)}"
    elif doing == Doing.HOST:
        own = model.with_sites(take(own, own["name"] == top["name"][0]))
        sampled = _place(model, _longest(totals(own, ["site"])))
        what = "its own code" + (f", range {what}" if top["range"][0] else "")
        what += f", at {place(**sampled)}" if sampled["function"] else ""
    return f" It spends that time in {what}."


def _overloaded(model: Model, work: Array, rank: int) -> bool:
    more = blame.beyond_the_median(model, work, rank)
    return bool(more >= _least(model) and work[rank] >= MORE_WORK * (work[rank] - more))


def _imbalance(model: Model, named: set[int]) -> Iterator[Finding]:
    """The busiest rank, if its work stands out though no one line shows the waits for it."""
    job, (start, end) = model.job, model.job.run
    whole = alike(lane=job.recorded, start=start, end=end)
    keys = (job.scale.key(whole["lane"], whole[name]) for name in ("start", "end"))
    unknown = model.host.unrecorded("mpi", "mpi/calls").cover(*keys)
    if not len(unknown) or unknown.max() >= _least(model):
        return
    work = blame.own_work(model, start, end)[0]
    rank = int(job.recorded[work[job.recorded].argmax()])
    # A rank that waits for NCCL or for an IPC event is outside MPI too.
    own = (model.waits["rank"] == rank) & np.isin(model.waits["kind"], _ON_GPUS_OF_OTHERS)
    work[rank] -= model.waits["ns"][own].sum()
    if rank not in named and _overloaded(model, work, rank):
        ns = blame.beyond_the_median(model, work, rank)
        amount = _amount(model, ns, model.recorded)
        text = f"Rank {rank} works {amount} longer outside MPI than the median of the others."
        text += _why(model, rank, ns, alike(since=start, start=[start], end=end))
        yield {"kind": "imbalance", "rank": rank, "ns": ns, "text": text}


def _late_ranks(model: Model) -> Iterator[Finding]:
    """For each rank and call site, the wait that it causes beyond the wait that it suffers."""
    waits = blame.traced_back(model)
    caused = blame.by_place(model, waits).sort_values("ns", ascending=False, kind="stable")
    one_sided = caused["ns"] >= ONE_SIDED * caused["own"]
    caused = caused[one_sided & (caused["ns"] - caused["own"] >= _least(model))].iloc[:MOST]
    for origin, name, site, ns, _ in caused.itertuples(index=False):
        these = take(waits, waits["origin"] == origin)
        these = take(these, (these["name"] == name) & (these["site"] == site))
        work, stuck = blame.own_work(model, these["since"].min(), these["end"].max())
        # Where MPI is slow even with nobody late, only more work shows that a rank is to blame.
        in_mpi = (these["to_lane"] >= 0).any()
        if in_mpi and 4 * stuck[origin] > ns and not _overloaded(model, work, origin):
            continue
        longest, ranks = _longest(these), blame.main_ranks(these, "rank")
        who = rank_list(ranks) if len(ranks) == 1 else counted(len(ranks), "rank")
        kind, where = Wait(longest["kind"][0]).name.lower(), _place(model, longest)
        call = model.job.texts[name]
        text = f"Rank {origin} keeps {who} waiting {_amount(model, ns, model.recorded)} at "
        text += f"NCCL's {call}" if kind.startswith("nccl") else call
        text += _at(where)
        through = blame.main_ranks(these, "cause")
        text += "." if origin in through else f", through {rank_list(through)}."
        text += _why(model, origin, ns, these)
        times = {"start": longest["start"][0], "end": longest["end"][0], "ns": ns}
        yield {"kind": kind, "rank": origin, "name": call, "text": text, **times, **where}


def _never_returned(model: Model) -> Iterator[Finding]:
    """Where the ranks of a job that hung were. The record of such a call names no partner."""
    job = model.job
    calls = take(job.mpi, job.mpi["finished"] == 0)
    calls = model.with_sites({**calls, "ns": calls["end"] - calls["start"]})
    dead = job.ranks["complete"][calls["rank"]] == 0
    calls = take(calls, dead & (calls["ns"] >= _least(model)))
    sums = totals(calls, ["name", "site"])
    for name, site in zip(sums["name"], sums["site"]):
        these = take(calls, (calls["name"] == name) & (calls["site"] == site))
        longest, call = _longest(these), job.texts[name]
        where, ns = _place(model, longest), longest["ns"][0]
        text = f"{rank_list(these['rank']).capitalize()} never returned from {call}{_at(where)}"
        text += f", in {'up to ' * (len(these['ns']) > 1)}{duration(ns / 1e9)}."
        times = {"start": longest["start"][0], "end": longest["end"][0], "ns": ns}
        about = {"kind": "never_returned", "rank": longest["rank"][0], "name": call, "text": text}
        yield {**about, **times, **where}


def _late_finish(model: Model) -> Iterator[Finding]:
    job = model.job
    others = np.setdiff1d(job.recorded, [job.last_rank])
    if not len(others) or not job.finishes_are_known:
        return
    start, end = max(int(np.median(job.finishes["time"][others])), job.run[0]), job.run[1]
    if end - start >= max(LEAST_NS, LEAST_SHARE * model.length()):
        rank, span = job.last_rank, alike(since=job.run[0], start=[start], end=end)
        amount = _amount(model, end - start, model.length())
        text = f"Rank {rank} finishes {amount} after the median of the others."
        times = {"start": start, "end": end, "ns": end - start, "of": model.length()}
        text += _why(model, rank, end - start, span)
        yield {"kind": "late_finish", "rank": rank, "text": text, **times}


def _idle_gpus(model: Model) -> Iterator[Finding]:
    """Before a GPU's first work and after its last, a program sets up and tears down."""
    work = model.gpu.work
    if not len(work["start"]):
        return
    first, last = max(work["start"].min(), model.job.run[0]), work["end"].max()
    idle = model.chosen(model.idle("device"), None, (first / 1e9, last / 1e9))
    unknown = idle["doing"] == Doing.UNRECORDED
    devices = len(pd.unique(work["device"]))
    known = last - first - idle["ns"][unknown].sum() / devices
    idle = take(idle, ~unknown)
    ns = idle["ns"].sum() / devices
    if ns < max(IDLE_SHARE * known, _least(model)):
        return
    top = _longest(model.with_sites(totals(idle, ["doing", "name"])))
    name, doing = model.texts(top["name"])[0], Doing(top["doing"][0])
    why = {
        Doing.HOST: "the host runs its own code" + (f", range {name}" if name != "host" else ""),
        Doing.QUEUED: "work that was launched has yet to start",
        Doing.STREAM: "a stream waits for another",
    }.get(doing, f"the host is in {name}")
    subject = "The GPU is" if devices == 1 else "On average a GPU is"
    text = (
        f"{subject} idle for {duration(ns / 1e9)}, {ns / known:.0%} of the time from the first "
        f"work to the last. For {top['ns'][0] / devices / ns:.0%} of that, {why}."
    )
    times = {"start": top["start"][0], "end": top["end"][0], "ns": ns}
    about = {"kind": "gpu_idle", "rank": top["rank"][0], "name": name, "text": text}
    yield {**about, **times, **_place(model, top)}


def affordable(trace: Trace, most_events: int, within: Window | None = None) -> Window | None:
    """The stretch about the middle event that has so many events; None if all have no more.

    With `within`, the stretch lies in that time, and is all of it if that has no more.
    """
    tables = [name for name in (*schema.EVENT_TABLES, "cpu/samples") if name in trace]
    events = sum(map(trace.length, tables))
    if events <= most_events:
        return None
    times, step, events = [], max(1, events // 1_000_000), 0
    for table in tables:
        for block in trace.blocks(table, ["start"], time=within):
            times.append(block["start"][::step].copy())
            events += len(block["start"])
    if events <= most_events:
        return within
    half = most_events / events / 2
    first, last = np.quantile(np.concatenate(times), [0.5 - half, 0.5 + half]) / 1e9
    return float(first), float(last)


def findings(trace: Trace, *, most_events: int | None = None) -> pd.DataFrame:
    """What the trace lacks, and then what held the run up, by the time at stake.

    The columns are kind, rank, seconds, share, start, end, name, function, file, line and text.
    `rank` is the one to look at, `start` and `end` the worst moment or -1, and the place that of
    the call `name`. Of a trace with more than `most_events`, only a stretch is searched.
    """
    after = undisturbed(trace)
    part = None if most_events is None else affordable(trace, most_events, after)
    return findings_of(Model(trace, part or after))


def findings_of(model: Model) -> pd.DataFrame:
    """As `findings`, of a model that is at hand."""
    trace, part = model.job.trace, model.job.part
    rows, after = caveats(trace), undisturbed(trace)
    since, until = nanoseconds(part)
    if after and since < nanoseconds(after)[0] < until:
        model = Model(trace, (after[0], part[1] if part else None))
    if part and part != after:
        start, end = model.job.run
        text = (
            f"Findings are of the run from {start / 1e9:.3f} s to {end / 1e9:.3f} s, to save "
            "memory: `ranktrace findings` searches all of it."
        )
        rows.append({"kind": "part", "start": start, "end": end, "text": text})
    found = [*_late_ranks(model), *_never_returned(model), *_late_finish(model)]
    found += [*_imbalance(model, {row["rank"] for row in found}), *_idle_gpus(model)]
    for row in sorted(found, key=lambda row: -row["ns"]):
        share = row["ns"] / row.get("of", model.recorded)
        rows.append({**row, "seconds": row["ns"] / 1e9, "share": share})
    columns = {name: [row.get(name, usual) for row in rows] for name, usual in _COLUMNS.items()}
    kinds = {str: "object", int: "int64", float: "float64"}
    return pd.DataFrame(columns).astype({name: kinds[type(v)] for name, v in _COLUMNS.items()})
