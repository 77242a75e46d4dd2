"""What a reader must know about a trace before believing anything else, in sentences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ranktrace.analysis import drift, gaps, recorded
from ranktrace.selection import Window
from ranktrace.terminal import counted, duration, rank_list
from ranktrace.trace import Trace

Finding = dict[str, Any]

KINDS = ("missing", "incomplete", "clock", "lost", "window", "overhead", "part")

# The kinds of /gpu/overhead that hold a launch up, and how much of a rank's time is worth a word.
_STARTS = {"pc_sampling": "starting PC sampling", "counter_setup": "setting counters up"}
_OWN_WORK = {**_STARTS, "kernel_counters": "counting kernels"}
_LEAST_OVERHEAD = 0.02


def _about(kind: str, ranks: pd.Series[int], text: str, **more: object) -> Finding:
    return {"kind": kind, "rank": int(ranks.min()), "text": text, **more}


def _of_ranks(trace: Trace) -> Iterator[Finding]:
    ranks = trace["ranks"]
    absent = ranks["host"] == ""
    if len(who := ranks["rank"][absent]):
        yield _about("missing", who, f"Missing: {rank_list(who)} left no record.")
    unfinished = ranks[(ranks["complete"] == 0) & ~absent].sort_values("recorded_until")
    if len(who := unfinished["rank"]):
        text, last = f"Incomplete: {rank_list(who)} did not reach MPI_Finalize.", unfinished.iloc[0]
        yield _about(
            "incomplete", who.iloc[:1], text, start=last.recorded_until, end=last.recorded_until
        )


def _of_clocks(trace: Trace) -> Iterator[Finding]:
    ns = pd.Series(drift.allowance(trace))
    if len(who := ns.index[ns > 0].to_series()):
        text = (
            f"Clock: for want of measurements, {rank_list(who)} may be off by up to "
            f"{duration(ns.max() / 1e9)}. Blame allows for as much of that as messages show."
        )
        yield _about("clock", who, text)


def _of_losses(trace: Trace) -> Iterator[Finding]:
    if not trace.length("losses"):
        return
    losses = trace["losses"].astype({"what": str, "cause": str}).groupby(["what", "cause"])
    for loss in gaps.losses(trace).to_dict("records"):
        rows = counted(loss["count"], "row")
        if loss["uncounted"]:
            rows = f"at least {rows}" if loss["count"] else "an unknown number of rows"
        text = f"Lost: {rows} of {loss['what']} on {rank_list(loss['ranks'])}: {loss['cause']}"
        own = losses.get_group((loss["what"], loss["cause"]))
        yield _about("lost", own["rank"], text, start=own["start"].min(), end=own["end"].max())


def _of_windows(trace: Trace) -> Iterator[Finding]:
    if "windows" not in trace or not trace.length("windows"):
        return
    windows = trace["windows"].astype({"part": str})
    if len(gone := pd.Series(recorded.cut_away(trace)).astype(int)):
        yield _about("window", gone, f"Cut: this trace leaves out {rank_list(gone)}.")
        windows = windows[~windows["rank"].isin(gone)]
    windows = windows[(windows["opened_by"] != "start") | (windows["closed_by"] != "end")]
    if windows.empty:
        return
    ns, each = windows["end"] - windows["start"], [windows["rank"], windows["part"]]
    count, length = (ns > 0).groupby(each).sum().max(), ns.groupby(each).sum().max() / 1e9
    parts, who = ", ".join(windows["part"].unique()), rank_list(windows["rank"])
    text = f"Windows: {who} stayed paused, and recorded no {parts}."
    if count:
        when = f"{counted(count, 'window')}, {duration(length)} in all"
        text = f"Windows: {who} recorded {parts} only in {when}."
    opened = windows[ns > 0] if count else windows
    span = {"start": opened["start"].min(), "end": opened["end"].max()}
    yield _about("window", windows["rank"], text, **span)


def _delays(trace: Trace, kind: str) -> pd.DataFrame:
    """The rows of /gpu/overhead of a kind, on the ranks where they are worth a word."""
    if "gpu/overhead" not in trace or kind not in set(trace.strings):
        return pd.DataFrame({"rank": [], "start": [], "end": []}, dtype=int)
    rows, ranks = trace["gpu/overhead"], trace["ranks"]
    own = rows[rows["kind"] == kind]
    ns = (own["end"] - own["start"]).groupby(own["rank"]).sum()
    recorded_ns = (ranks["recorded_until"] - ranks["recorded_from"])[ns.index]
    return own[own["rank"].isin(ns.index[ns > _LEAST_OVERHEAD * recorded_ns])]


def undisturbed(trace: Trace) -> Window | None:
    """The time after a long start of PC sampling or counters, if most kernels ran then, or None.

    All ranks wait for the one that samples, which would be blamed for it.
    """
    starts = [own for kind in _STARTS if len(own := _delays(trace, kind))]
    if not starts:
        return None
    ready = int(pd.concat(starts).groupby("rank")["end"].min().max())
    earlier = trace.blocks("gpu/kernels", ["start"], time=(None, ready / 1e9))
    is_early = 2 * sum(len(block["start"]) for block in earlier) < trace.length("gpu/kernels")
    return (ready / 1e9, None) if is_early else None


def _of_overhead(trace: Trace) -> Iterator[Finding]:
    for kind, work in _OWN_WORK.items():
        if len(own := _delays(trace, kind)):
            ns = (own["end"] - own["start"]).groupby(own["rank"]).sum()
            who = ns.index.to_series()
            after = undisturbed(trace) if kind in _STARTS else None
            text = (
                f"Overhead: {work} held up launches on {rank_list(who)} for "
                f"{duration(ns.max() / 1e9)}, which the "
            ) + (
                f"tables include. Findings are of the run after {after[0]:.3f} s."
                if after
                else "times below include."
            )
            yield _about("overhead", who, text, start=own["start"].min(), end=own["end"].max())


def caveats(trace: Trace) -> list[Finding]:
    """Missing and incomplete ranks, drift, losses, windows and our delays; each with a rank."""
    parts = (_of_ranks, _of_clocks, _of_losses, _of_windows, _of_overhead)
    return [caveat for part in parts for caveat in part(trace)]


def lacks(trace: Trace) -> list[str]:
    """The sentences of `caveats`."""
    return [caveat["text"] for caveat in caveats(trace)]
