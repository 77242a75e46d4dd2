"""Rules on the windows in which each part of the recording was on."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.rules.rule import Cases, Rule, cases
from ranktrace.rules.spans import overlaps
from ranktrace.rules.subject import Subject

_WINDOWS = "windows"


def window_edges(subject: Subject) -> Cases:
    """A window lies in its rank's recording, and at its very start or end if it says so."""
    if _WINDOWS not in subject.trace:
        return
    rows = subject[_WINDOWS]
    start, end = rows["start"], rows["end"]
    began, ended = (subject.of_rank(rows["rank"], n) for n in ("recorded_from", "recorded_until"))
    bad = (start < began) | (end > ended)
    bad |= subject.matches(rows["opened_by"], "start") & (start != began)
    bad |= subject.matches(rows["closed_by"], "end") & (end != ended)
    bad |= subject.matches(rows["closed_by"], "paused") & (end != began)
    text = "{} to {}, in a recording from {} to {}"
    yield from cases(_WINDOWS, bad, text, start, end, began, ended)


def window_no_overlap(subject: Subject) -> Cases:
    """The windows of one rank and part do not overlap."""
    if _WINDOWS in subject.trace:
        yield from overlaps(subject, _WINDOWS, "part")


def cpu_in_windows(subject: Subject) -> Cases:
    """On a complete rank, each row of /cpu/samples lies in one window of the part cpu."""
    if _WINDOWS not in subject.trace or not subject.has_rows("cpu/samples"):
        return
    samples, windows = subject["cpu/samples"], subject[_WINDOWS]
    windows = windows[subject.matches(windows["part"], "cpu")]
    rows, spans = (
        pd.DataFrame({name: table[name] for name in ("rank", "start", "end")})
        for table in (samples, windows)
    )
    found = pd.merge_asof(
        rows.reset_index().sort_values("start"),
        spans.astype({"end": "Int64"}).sort_values(["start", "end"]),
        on="start",
        by="rank",
        suffixes=("", "_of_window"),
    ).sort_values("index")
    inside = (found["end"] <= found["end_of_window"]).to_numpy(dtype=bool, na_value=False)
    lacking = subject["losses"]["rank"][subject.matches(subject["losses"]["what"], _WINDOWS)]
    known = (subject.of_rank(samples["rank"], "complete") == 1) & ~np.isin(samples["rank"], lacking)
    text = "{} to {} is in no window"
    yield from cases("cpu/samples", known & ~inside, text, samples["start"], samples["end"])


RULES = [Rule(window_edges), Rule(window_no_overlap), Rule(cpu_in_windows)]
