"""One HTML page that shows a whole job, and needs neither a network nor a server."""

from __future__ import annotations

import os

import numpy as np
import pandas as pd

from ranktrace import drafts
from ranktrace.analysis import recorded
from ranktrace.analysis.causes.model import Model
from ranktrace.analysis.findings import affordable
from ranktrace.reporting import counters, document, overview, views
from ranktrace.reporting.limits import Limits
from ranktrace.reporting.sources import Sources
from ranktrace.reporting.timeline import Timeline
from ranktrace.selection import Window
from ranktrace.terminal import rank_list, shorten
from ranktrace.trace import Array, Ranks, Trace

_EXCERPTS = 6


def _shown_ranks(ranks: Array, found: pd.DataFrame, most: int) -> Array:
    """Those that the findings name, and others at even steps."""
    named = np.intersect1d(found[["rank", "waiter"]][~found["caveat"]], ranks)[:most]
    others = np.setdiff1d(ranks, named)
    count = min(len(others), most - len(named))
    return np.union1d(named, others[np.arange(count) * len(others) // max(count, 1)])


def _moments(found: pd.DataFrame, first: int, last: int) -> list[int]:
    """The ends of the findings' worst moments, where the late rank arrives; else the middle."""
    ends = found["end"][~found["caveat"] & found["end"].between(first, last)]
    return ends.iloc[:_EXCERPTS].tolist() or [(first + last) // 2]


def _blocks(
    trace: Trace, ranks: Ranks, time: Window | None, title: str, limits: Limits
) -> dict[str, bytes]:
    chosen, present = trace.chosen_ranks(ranks), recorded.present_ranks(trace, ranks)
    # A job of which no rank left a record still has a page, which says that.
    empty = ranks is None and time is None and not len(present)
    first, last = (0, 1) if empty else recorded.extent(trace, ranks, time)
    blocks = {} if empty else dict(views.views(trace, chosen, time))

    model = Model(trace, affordable(trace, limits.analysed_events, time))
    found = overview.places(model)
    shown = _shown_ranks(chosen, found, limits.ranks)
    blocks["overview"] = overview.overview(
        trace,
        found,
        shown,
        title=shorten(title or trace.path.name, 300),
        extent=[first, last],
        run=model.job.run,
        analysedInPart=model.job.part is not None,
        chosenRanks=rank_list(chosen) if len(chosen) < trace.length("ranks") else "",
        chosenTime=time is not None,
        ranksLeftOut=len(chosen) - len(shown),
    )
    if not empty:
        blocks["curves"] = counters.curves(trace, shown, time, last - first)
        timeline = Timeline(Sources(model), shown, time, _moments(found, first, last), limits)
        blocks.update(timeline.blocks((first, last), document.room(blocks, limits.page_bytes)))
    return blocks


def report(
    trace: Trace,
    path: str | os.PathLike[str],
    *,
    ranks: Ranks = None,
    time: Window | None = None,
    title: str = "",
    limits: Limits | None = None,
) -> bool:
    """Write the page of these ranks and this time, and say whether its timeline is a summary.

    The file appears at `path` only once it is complete, and is under 25 MB whatever the trace.
    """
    with drafts.whole(path, trace.path) as draft:
        blocks = _blocks(trace, ranks, time, title, limits or Limits())
        draft.write_bytes(document.document(blocks))
    return any(name.startswith("summary") for name in blocks)
