"""The timeline of a few events: a bar for each, on a row of its thread or stream."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from ranktrace import colours
from ranktrace.analysis import nccl, recorded
from ranktrace.exporting.events import KINDS, Events, Stream, event_ids
from ranktrace.exporting.flows import Flows
from ranktrace.exporting.request import Request
from ranktrace.plotting import canvas
from ranktrace.selection import Window
from ranktrace.terminal import printable, shorten
from ranktrace.trace import Ranks, Trace

_KINDS = ("range", "mark", "mpi", "cuda", "kernel", "copy", "memset", "gap")
_MOST_EVENTS, _MOST_ROWS, _MOST_ARROWS, _DEEPEST = 5000, 100, 200, 5
_ROW_INCHES, _POINTS, _LEAST_LETTERS = 0.19, 7, 5
_PREFIXES = {"mpi": "MPI_", "cuda": "cuda", "kernel": "void ", "copy": "copy "}
_DARK = ("kernel", "copy", "mark")


class Layout(NamedTuple):
    """Bars have a kind, name, start, end and row. An arrow goes from a time and row to another."""

    span: tuple[int, int]
    bars: pd.DataFrame
    # For each row: the rank, and the track's name if it is the track's first.
    rows: pd.DataFrame
    arrows: pd.DataFrame
    notes: list[str]

    @property
    def inches(self) -> float:
        """The height that it needs."""
        return 0.8 + _ROW_INCHES * len(self.rows)


def _few_enough(request: Request) -> bool:
    trace, count = request.trace, 0
    for table in (KINDS[kind][0] for kind in _KINDS if KINDS[kind][0] in trace):
        for block in trace.blocks(table, [], ranks=request.ranks, time=request.time):
            if (count := count + len(block["row"])) > _MOST_EVENTS:
                return False
    return count > 0 and len(request.ranks) <= _MOST_ROWS


def _bars(trace: Trace, events: Events) -> pd.DataFrame:
    rows, kind = events.rows, np.full(len(events), events.kind, object)
    if events.kind == "kernel":
        kind[trace.matching(nccl.KERNELS)[rows["name"]]] = "nccl"
    elif events.kind == "gap":
        kind[:] = "unrecorded"
    place = {"track": events.track, "position": events.position}
    columns = {"kind": kind, "name": events.name, "start": rows["start"], "end": rows["end"]}
    return pd.DataFrame({**columns, **place}, index=event_ids(events.kind, rows["row"]))


def _depths(bars: pd.DataFrame) -> Iterator[int]:
    """How many bars of its track lie around each. The deepest are drawn over their parents."""
    open_ends: defaultdict[int, list[int]] = defaultdict(list)
    for track, start, end in zip(bars["track"], bars["start"], bars["end"]):
        around = open_ends[track]
        while around and around[-1] <= start:
            around.pop()
        yield min(len(around), _DEEPEST)
        around.append(end)


def lay_out(trace: Trace, ranks: Ranks, time: Window | None) -> Layout | None:
    """None if there are too many events or rows to tell apart, or none at all."""
    span = recorded.extent(trace, ranks, time)
    request = Request(trace, recorded.present_ranks(trace, ranks), time)
    if not _few_enough(request):
        return None
    stream, parts, ends = Stream(request), [], []
    flows = Flows(stream)
    for events in (events for piece in stream for events in piece.events if events.kind in _KINDS):
        parts.append(_bars(trace, events))
        for own in flows.of(events) if events.kind == "mpi" else ():
            ends.append(
                pd.DataFrame({"id": own.id, "sent": own.leaving, "bar": parts[-1].index[own.at]})
            )
    bars, tracks = pd.concat(parts).sort_values("position"), stream.tracks

    bars["depth"] = list(_depths(bars))
    deepest = bars.groupby("track")["depth"].max()
    first: dict[int, int] = {}
    rows: list[tuple[int, str]] = []
    for number in sorted(
        deepest.index, key=lambda n: (tracks[n].rank, tracks[n].order, tracks[n].lane)
    ):
        first[number], track = len(rows), tracks[number]
        rows += [(track.rank, track.name), *[(track.rank, "")] * int(deepest[number])]
    if len(rows) > _MOST_ROWS:
        return None
    bars["row"] = bars["track"].map(first) + bars["depth"]

    arrows, notes = pd.DataFrame(), []
    if ends:
        both = pd.concat(ends).join(bars[["start", "end", "row"]], on="bar")
        arrows = both[both["sent"]].merge(both[~both["sent"]], on="id", suffixes=("", "_to"))
        if len(arrows):
            notes = ["An arrow is a message, from its send's start to its receive's end."]
        if len(arrows) > _MOST_ARROWS:
            arrows, notes = arrows[:0], [f"Its {len(arrows):,} messages are too many to draw."]
    return Layout(span, bars, pd.DataFrame(rows, columns=["rank", "name"]), arrows, notes)


def _name_bars(axes: Axes, layout: Layout, unit: float) -> None:
    """Write into each bar as much of its name as fits."""
    first, last = layout.span
    # A letter is at most about two thirds as wide as the font is high.
    letters = axes.get_position().width * canvas.WIDTH * 72 / (0.66 * _POINTS) / (last - first)
    bars = layout.bars.assign(
        start=layout.bars["start"].clip(first), end=layout.bars["end"].clip(upper=last)
    )
    bars = bars.assign(room=((bars["end"] - bars["start"]) * letters).astype(int))
    for bar in bars[bars["room"] >= _LEAST_LETTERS].to_dict("records"):
        name = printable(bar["name"][:300])
        if len(name) > bar["room"]:
            # The colour says as much as the prefix.
            name = name.removeprefix(_PREFIXES.get(bar["kind"], ""))
        axes.text(
            (bar["start"] + bar["end"]) / 2 / unit,
            bar["row"],
            canvas.plain(shorten(name, bar["room"])),
            color="white" if bar["kind"] in _DARK else "black",
            size=_POINTS,
            ha="center",
            va="center_baseline",
            clip_on=True,
            in_layout=False,
            usetex=False,
        )


def draw(figure: Figure, layout: Layout) -> None:
    """Draw it on a figure of the layout's height."""
    axes, bars, rows = figure.subplots(), layout.bars, layout.rows
    unit = canvas.time_axis(axes, *layout.span)
    left, right = (bars[name].clip(*layout.span).to_numpy() / unit for name in ("start", "end"))
    top, bottom = bars["row"].to_numpy() - 0.42, bars["row"].to_numpy() + 0.42
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]]).transpose(
        2, 0, 1
    )
    hues = bars["kind"].map(colours.KINDS).to_numpy()
    # A white edge parts wide neighbours, and a coloured one keeps a narrow bar in sight.
    wide = (right - left) * unit * 200 > layout.span[1] - layout.span[0]
    edges = np.where(wide, "white", hues).tolist()
    axes.add_collection(
        PolyCollection(list(corners), fc=hues.tolist(), ec=edges, lw=0.4), autolim=False
    )
    for arrow in layout.arrows.to_dict("records"):
        axes.annotate(
            "",
            (arrow["end_to"] / unit, arrow["row_to"]),
            (arrow["start"] / unit, arrow["row"]),
            arrowprops={
                "arrowstyle": "->",
                "lw": 0.5,
                "shrinkA": 0,
                "shrinkB": 0,
                "clip_box": axes.bbox,
                "clip_on": True,
            },
            annotation_clip=False,
            in_layout=False,
        )
    named = rows[rows["name"] != ""]
    labels = (
        f"rank {rank}, {shorten(name, 36)}" for rank, name in zip(named["rank"], named["name"])
    )
    axes.set_yticks(named.index, list(map(canvas.plain, labels)), size=8, usetex=False)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.hlines(
        np.flatnonzero(np.diff(rows["rank"])) + 0.5, *axes.get_xlim(), colours.DARK_GREY, lw=0.5
    )
    figure.draw_without_rendering()
    _name_bars(axes, layout, unit)
