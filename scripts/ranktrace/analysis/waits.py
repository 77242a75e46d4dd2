"""Who waited for whom, how long, and where in the code."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from ranktrace.analysis.causes.kinds import Wait
from ranktrace.analysis.causes.model import SITE, Model, most_first, words
from ranktrace.analysis.rows import totals
from ranktrace.errors import require_choice
from ranktrace.selection import Window
from ranktrace.trace import Columns, Trace

# For each view the columns that make a row.
VIEWS = {
    "site": ["kind", "rank", "cause", "name", "site"],
    "pair": ["kind", "rank", "cause"],
    "cause": ["cause"],
    "rank": ["rank"],
    "kind": ["kind"],
}


def _frame(model: Model, rows: Columns, columns: Sequence[str]) -> pd.DataFrame:
    frame = pd.DataFrame(
        {
            "kind": words(Wait, rows["kind"]),
            "rank": rows["rank"].astype("int64"),
            "cause": rows["cause"].astype("int64"),
            "name": model.texts(rows["name"]),
            **model.places(rows["site"]),
        }
    )
    shown = [name for column in columns for name in (SITE if column == "site" else [column])]
    return frame[shown].assign(seconds=rows["ns"] / 1e9)


def wait_totals(
    model: Model, by: str, ranks: Sequence[int] | None = None, time: Window | None = None
) -> pd.DataFrame:
    """As `wait_states`, of a model that is at hand."""
    rows = model.with_sites(model.chosen(model.waits, ranks, time))
    if by == "wait":
        frame = _frame(model, rows, VIEWS["site"]).assign(start=rows["start"], end=rows["end"])
        return frame.sort_values(["start", "rank"], kind="stable", ignore_index=True)
    rows = totals(rows, VIEWS[by])
    more = {"share": rows["ns"] / model.length(time), "waits": rows["count"]}
    longest = {"longest_start": rows["start"], "longest_end": rows["end"]}
    return most_first(_frame(model, rows, VIEWS[by]).assign(**more, **longest))


def wait_states(
    trace: Trace,
    by: str = "site",
    *,
    ranks: Sequence[int] | None = None,
    time: Window | None = None,
) -> pd.DataFrame:
    """Waiting time, most first: kind, rank, cause, name, function, file, line, seconds and more.

    `rank` waited for `cause`, which is -1 for waits shorter than the clock bound. `share` is of the
    run's length, `waits` counts them, and the longest lasted from `longest_start` to `longest_end`.
    `by` may also be "pair" (kind, rank and cause), "cause", "rank" or "kind"; or "wait", for each
    one with its `start` and `end`, in order. `ranks` chooses those that waited.
    """
    require_choice("by", by, [*VIEWS, "wait"])
    return wait_totals(Model(trace), by, ranks, time)
