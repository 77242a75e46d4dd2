"""The chain of work that decided how long the run took."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from ranktrace.analysis import waits
from ranktrace.analysis.causes.host import Doing
from ranktrace.analysis.causes.model import SITE, Model, most_first, words
from ranktrace.analysis.rows import totals
from ranktrace.errors import require_choice
from ranktrace.selection import Window
from ranktrace.trace import Columns, Trace

# For each view the columns that make a row.
VIEWS = {
    "name": ["rank", "kind", "name"],
    "site": ["rank", "kind", "name", "site"],
    "activity": ["kind", "name"],
    "kind": ["kind"],
    "range": ["range"],
    "rank": ["rank"],
}


def _frame(model: Model, rows: Columns, columns: Sequence[str]) -> pd.DataFrame:
    frame = pd.DataFrame(
        {
            "rank": rows["rank"].astype("int64"),
            "kind": words(Doing, rows["kind"]),
            "name": model.texts(rows["name"]),
            "range": model.texts(rows["range"]),
            **model.places(rows["site"]),
        }
    )
    shown = [name for column in columns for name in (SITE if column == "site" else [column])]
    return frame[shown].assign(seconds=rows["ns"] / 1e9)


def path_totals(
    model: Model, by: str, ranks: Sequence[int] | None = None, time: Window | None = None
) -> pd.DataFrame:
    """As `critical_path`, of a model that is at hand."""
    rows = model.with_sites(model.chosen(model.path, ranks, time))
    rows["kind"] = rows.pop("doing")
    if by == "segment":
        frame = _frame(model, rows, [*VIEWS["site"], "range"])
        frame = frame.assign(start=rows["start"], end=rows["end"])
        return frame.sort_values("start", ignore_index=True)
    rows = totals(rows, VIEWS[by])
    return most_first(_frame(model, rows, VIEWS[by]).assign(share=rows["ns"] / model.length(time)))


def critical_path(
    trace: Trace,
    by: str = "name",
    *,
    ranks: Sequence[int] | None = None,
    time: Window | None = None,
) -> pd.DataFrame:
    """Time on the critical path, most first: rank, kind, name, seconds, share.

    `by` may also be "site", which adds function, file and line; "activity" (kind and name, over all
    ranks), "kind", "range" or "rank"; or "segment", for the path itself with `start` and `end`.
    `ranks` and `time` choose a part of the whole run's path.
    """
    require_choice("by", by, [*VIEWS, "segment"])
    return path_totals(Model(trace), by, ranks, time)


def analyze(trace: Trace) -> dict[str, pd.DataFrame]:
    """Both analyses in one reading of the trace.

    "waits" is `wait_states` by pair, without those that are "unblamed". "critical_path" is by name.
    """
    model = Model(trace)
    pairs = waits.wait_totals(model, "pair")
    blamed = pairs["cause"] >= 0
    return {
        "waits": pairs[blamed].reset_index(drop=True),
        "critical_path": path_totals(model, "name"),
        "unblamed": pairs[~blamed].reset_index(drop=True),
    }
