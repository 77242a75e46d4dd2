"""`ranktrace hotspots`: the lines with most PC samples, and why their warps stalled."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from ranktrace import output, terminal
from ranktrace.analysis.gaps import notes
from ranktrace.analysis.hotspots import MEANINGS, hotspots
from ranktrace.trace import Ranks, Trace

_SCREEN = 15
_MOST_REASONS, _LEAST_SHARE = 3, 0.1
_SAMPLING = "gpu/pc_sampling"
_NOTES_ON_SAMPLES = "PC sampl|sampled lines|no GPU work|no kernels|GPU recording"


def _about_sampling(trace: Trace, ranks: Ranks) -> Iterator[str]:
    rows = trace.table(_SAMPLING, ranks=ranks)
    for (mode, period), group in rows.groupby(["mode", "period_cycles"], observed=True):
        total = int(group["total"].sum())
        text = f"{terminal.counted(total, 'sample')} on {terminal.rank_list(group['rank'])}"
        text += f", {mode}, every {period:,} cycles"
        for column, fate in (("dropped", "were dropped"), ("non_user", "were not in the program")):
            if count := int(group[column].sum()):
                text += f"; {count:,} ({count / max(total, 1):.1%}) {fate}"
        yield f"{text}."


def _remarks(trace: Trace, spots: pd.DataFrame, function: str, ranks: Ranks) -> Iterator[str]:
    sampled = _SAMPLING in trace and trace.length(_SAMPLING) > 0
    if sampled:
        yield from _about_sampling(trace, ranks)
    said = notes(trace)
    said = said[said["text"].astype(str).str.contains(_NOTES_ON_SAMPLES)]
    for text, ranks in zip(said["text"], said["ranks"]):
        yield f"Note, {terminal.rank_list(ranks)}: {text}"
    if len(spots):
        unplaced = spots["share"][spots["line"] == 0].sum() if "line" in spots else 0
        # The compiler leaves a few instructions of its own without a line.
        if unplaced >= 0.01:
            yield (
                f"{unplaced:.1%} of the samples have no line. Compile with nvcc -lineinfo, which "
                "does not change the code; for a library, see --by instruction."
            )
    elif trace.length("gpu/pc_samples") and ranks is not None and not function:
        yield f"No PC samples on {terminal.rank_list(ranks)}."
    elif trace.length("gpu/pc_samples"):
        yield f"No sampled function has '{function}' in its name."
    elif sampled:
        yield "No PC samples fell in the program: run it longer, or lower --pc-period."
    elif len(said):
        yield "No PC samples."
    else:
        yield "No PC samples: record kernels with `ranktrace run --pc-sampling continuous`."


def _main_reasons(spots: pd.DataFrame) -> list[pd.Series[float]]:
    counts = spots.filter(regex="^samples_").rename(columns=lambda name: name[len("samples_") :])
    found = []
    for _, shares in counts.div(spots["samples"], axis=0).iterrows():
        most = shares.nlargest(_MOST_REASONS)
        found.append(most[most >= min(_LEAST_SHARE, most.max())])
    return found


def _place(file: str, line: int) -> str:
    return f"{file.rpartition('/')[2]}:{line}" if line else "(no line)"


def _print_table(spots: pd.DataFrame, most: int, remarks: list[str]) -> None:
    reasons = _main_reasons(spots.iloc[:most])
    told = [", ".join(f"{name} {share:.0%}" for name, share in row.items()) for row in reasons]
    shown = spots.assign(reasons=pd.Series(told, dtype=object))
    layout: list[tuple[str, str, Callable[[Any], str]]] = [
        ("share", "share", output.percent),
        ("samples", "samples", output.number),
        ("function", "function", str),
    ]
    if "pc_offset" in shown:
        layout.append(("pc_offset", "offset", "{:#06x}".format))
    if "line" in shown:
        shown["place"] = list(map(_place, shown["file"], shown["line"]))
        layout.append(("place", "line", str))
    layout.append(("reasons", "stall reasons", str))
    if "source" in shown and (shown["source"].iloc[:most] != "").any():
        layout.append(("source", "source", str))
    output.show(shown, "table", layout, top=most, remarks=remarks)

    names = dict.fromkeys(name for row in reasons for name in row.index if name in MEANINGS)
    if names:
        legend = [("stall reason", "the sampled warp"), *((name, MEANINGS[name]) for name in names)]
        output.print_lines(["", *terminal.table(legend, terminal.width(), (0, 1))])


def run(arguments: argparse.Namespace) -> None:
    """Print the hottest places."""
    with Trace(arguments.trace) as trace:
        spots = hotspots(trace, arguments.by, arguments.function, ranks=arguments.ranks)
        remarks = list(_remarks(trace, spots, arguments.function, arguments.ranks))
    if arguments.form == "table":
        _print_table(spots, arguments.top or _SCREEN, remarks)
    else:
        output.show(spots, arguments.form, [], top=arguments.top, remarks=remarks)
