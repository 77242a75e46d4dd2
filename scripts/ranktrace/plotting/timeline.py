"""What all ranks did over time: event by event if there are few, and otherwise as shares."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ranktrace import colours
from ranktrace.analysis.heat_map import HeatMap, heat_map, present_activities
from ranktrace.plotting import bars, canvas
from ranktrace.selection import Window
from ranktrace.terminal import duration
from ranktrace.trace import Array, Ranks, Trace

_SIDES = {"host": ("mpi", "cuda"), "GPU": ("kernel", "nccl", "copy", "memset")}
_TITLES = {
    "range": "range",
    "mark": "mark",
    "mpi": "MPI call",
    "cuda": "CUDA call",
    "kernel": "kernel",
    "nccl": "NCCL kernel",
    "copy": "copy",
    "memset": "memset",
    "unrecorded": "not recorded",
}
_BINS, _MOST_IN_BANDS, _BAND_STEPS = 700, 32, 20
_WHITE, _LEGEND_INCHES = (1.0, 1.0, 1.0), 0.35


def _legend(figure: Figure, kinds: Iterable[str]) -> None:
    shown = set(kinds)
    patches = [
        Patch(fc=colours.KINDS[k], label=title) for k, title in _TITLES.items() if k in shown
    ]
    if patches:
        figure.legend(handles=patches, loc="lower center", ncols=len(patches), frameon=False)


def _palette(kinds: list[str]) -> Array:
    """The kinds' colours, then that of idle time, then that of unknown time."""
    hues = [to_rgb(colours.KINDS[kind]) for kind in (*kinds, "unrecorded")]
    return np.array([*hues[:-1], _WHITE, hues[-1]], np.float32)


def _draw_bands(axes: Axes, found: HeatMap, sides: dict[str, list[str]]) -> None:
    """A band for each side of each rank, in which the shares are stacked."""
    bands, levels = [], 1 - (np.arange(_BAND_STEPS)[:, None] + 0.5) / _BAND_STEPS
    for kinds in sides.values():
        shares = np.array([found.shares[kind] for kind in kinds])
        which = (np.nan_to_num(shares).cumsum(axis=0)[:, :, None, :] < levels).sum(axis=0)
        unknown = np.isnan(shares).any(axis=0, keepdims=True).swapaxes(0, 1)
        band = _palette(kinds)[which + (unknown & (which == len(kinds)))]
        bands.append(np.pad(band, [(0, 0), (2, 1), (0, 0), (0, 0)], constant_values=1))
    cells = np.concatenate(bands, axis=1).reshape(-1, len(found.edges) - 1, 3)
    canvas.by_rank_and_time(axes, cells, found.ranks, 1, found.edges)
    places = (np.arange(len(found.ranks) * len(sides)) + 0.5) / len(sides) - 0.5
    axes.set_yticks(places, [f"rank {r} {side}" for r in found.ranks for side in sides], size=8)
    axes.set_ylabel("")
    axes.hlines(np.arange(len(found.ranks) - 1) + 0.5, *axes.get_xlim(), colours.GREY, lw=0.5)


def _draw_rows(axes: Axes, found: HeatMap, kinds: list[str]) -> None:
    """A line for each rank, in the colour of what it did most, and paler the more it idled."""
    shares, palette = np.array([found.shares[kind] for kind in kinds]), _palette(kinds)
    known = np.nan_to_num(shares)
    busy = known.sum(axis=0).clip(max=1)[..., None]
    cells = busy * palette[known.argmax(axis=0)] + (1 - busy)
    cells[np.isnan(shares).any(axis=0) & (busy[..., 0] == 0)] = palette[-1]
    canvas.by_rank_and_time(axes, cells.clip(0, 1), found.ranks, found.group, found.edges)


def _summary(trace: Trace, ranks: Ranks, time: Window | None) -> Figure:
    sides = {side: present_activities(trace, kinds) for side, kinds in _SIDES.items()}
    sides = {side: kinds for side, kinds in sides.items() if kinds} or {"host": ["mpi"]}
    every = [kind for kinds in sides.values() for kind in kinds]
    found = heat_map(trace, _BINS, every, rows=canvas.MOST_ROWS, ranks=ranks, time=time)
    count, step = len(found.ranks), duration(np.diff(found.edges).mean() / 1e9)
    in_bands = count <= _MOST_IN_BANDS
    cell = step + (f" of {found.group} neighbouring ranks" if found.group > 1 else "")
    notes = [
        f"A summary: each {cell} is stacked by its shares."
        if in_bands
        else f"A summary: each {cell} has the colour of what took most of it, paler if it idled.",
        "Choose less with --time and --ranks to see single events.",
    ]
    height = canvas.height_for(count * len(sides) if in_bands else count, 0.35)
    figure = canvas.picture(trace, "Timeline", (canvas.WIDTH, height), notes, _LEGEND_INCHES)
    if in_bands:
        _draw_bands(figure.subplots(), found, sides)
    else:
        for axes, side in zip(figure.subplots(1, len(sides), squeeze=False)[0], sides):
            _draw_rows(axes, found, sides[side])
            axes.set_title(side, loc="left", size=10)
    unknown = any(np.isnan(shares).any() for shares in found.shares.values())
    _legend(figure, [*(k for k in every if (found.shares[k] > 0).any()), *["unrecorded"] * unknown])
    return figure


def plot_timeline(trace: Trace, *, ranks: Ranks = None, time: Window | None = None) -> Figure:
    """Threads and streams with their events and messages; a summary if those are too many."""
    layout = bars.lay_out(trace, ranks, time)
    if layout is None:
        return _summary(trace, ranks, time)
    figure = canvas.picture(
        trace, "Timeline", (canvas.WIDTH, layout.inches), layout.notes, _LEGEND_INCHES
    )
    _legend(figure, layout.bars["kind"])
    bars.draw(figure, layout)
    return figure
