"""Ranks by time, coloured by the share of MPI, of GPU work or of something else."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ranktrace import colours
from ranktrace.analysis.heat_map import ACTIVITIES, HeatMap, heat_map, present_activities
from ranktrace.plotting import canvas
from ranktrace.selection import Window
from ranktrace.terminal import duration, rank_list
from ranktrace.trace import Array, Ranks, Trace

_MOST_STACKED = 32


def _draw_means(axes: Axes, found: HeatMap, shares: Array) -> str:
    """Each row's mean, in which one odd rank of a thousand stands out. Gives its extremes."""
    known = (~np.isnan(shares)).sum(axis=1)
    means = np.nansum(shares, axis=1) / known.clip(min=1)
    edges = np.arange(len(means) + 1) * found.group - 0.5
    axes.stairs(
        means, edges, orientation="horizontal", fill=True, fc=colours.SKY, ec=colours.BLUE, lw=0.6
    )
    top = max(np.ceil(means.max() * 20), 1) / 20
    axes.set(xlim=(0, top), xticks=[0, top], xlabel="mean")
    canvas.unframe(axes)
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.tick_params(labelleft=False, left=False)
    rows = np.flatnonzero(known)
    if len(rows) < 2:
        return ""
    least, most = (
        f"{means[row]:.0%} on {rank_list(found.ranks[row * found.group :][: found.group], 2)}"
        for row in (rows[means[rows].argmin()], rows[means[rows].argmax()])
    )
    return f": from {least} to {most}"


def plot_heat_map(
    trace: Trace,
    of: Sequence[str] | None = None,
    *,
    bins: int = 200,
    ranks: Ranks = None,
    time: Window | None = None,
) -> Figure:
    """A panel for each activity of `heat_map`; by default MPI and the GPU, if they are there."""
    of = of or present_activities(trace, ("mpi", "gpu")) or ["mpi"]
    found = heat_map(trace, bins, of, rows=canvas.MOST_ROWS, ranks=ranks, time=time)
    notes = [f"A cell is {duration(np.diff(found.edges).mean() / 1e9)}"]
    notes[0] += f", and the mean of {found.group} neighbouring ranks." if found.group > 1 else "."
    if any(np.isnan(shares).any() for shares in found.shares.values()):
        notes[0] += " Grey was not recorded."
    count, stacked = len(found.shares), len(found.ranks) <= _MOST_STACKED
    height = canvas.height_for(len(found.ranks), 0.12) * (count if stacked else 1)
    width = canvas.WIDTH if stacked else max(canvas.WIDTH, 6.0 * count)
    figure = canvas.picture(trace, "Share of time", (width, height), notes)
    shape, widths = ((count, 2), [12, 1]) if stacked else ((1, 2 * count), [7, 1] * count)
    panels = figure.subplots(*shape, sharey=True, squeeze=False, width_ratios=widths).reshape(-1, 2)
    style = {"cmap": canvas.scale(colours.KINDS["unrecorded"]), "vmin": 0, "vmax": 1}
    for (cells, means), (name, shares) in zip(panels, found.shares.items()):
        extremes = _draw_means(means, found, shares)
        image = canvas.by_rank_and_time(
            cells, shares, found.ranks, found.group, found.edges, **style
        )
        cells.set_title(ACTIVITIES[name].title + extremes, loc="left", size=10)
    figure.colorbar(image, ax=panels, format=PercentFormatter(1), aspect=6 * height, pad=0.01)
    return figure
