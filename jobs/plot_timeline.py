#!/usr/bin/env python3
"""Plot every rank's kernels on one time axis, with its MPI calls below, using plain h5py."""

from __future__ import annotations

import argparse
import sys
import textwrap

import h5py
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"]


def middle(rows: np.ndarray, count: int) -> tuple[int, int]:
    """The span of `count` rows in the middle of the first rank's run."""
    own = rows[rows["rank"] == rows["rank"][0]]
    shown = own[max(0, (len(own) - count) // 2) :][:count]
    return int(shown["start"].min()), int(shown["end"].max())


def within(rows: np.ndarray, begin: float, end: float) -> np.ndarray:
    return rows[(rows["end"] >= begin) & (rows["start"] <= end)]


def draw(axes: Axes, rows: np.ndarray, y: float, height: float, colour: str, label: str) -> None:
    if len(rows):
        left, width = rows["start"] / 1e6, (rows["end"] - rows["start"]) / 1e6
        # A bare dollar sign would start mathtext.
        label = textwrap.fill(label, 30, max_lines=3, placeholder="…").replace("$", r"\$")
        # The outline keeps an event visible that is shorter than a pixel.
        axes.barh(rows["rank"] + y, width, height, left, fc=colour, ec=colour, label=label)


def draw_by_name(axes: Axes, rows: np.ndarray, names: np.ndarray) -> None:
    """Give a colour to each of the names that took the most time, and one to the rest."""
    ids, which = np.unique(rows["name"], return_inverse=True)
    longest = ids[np.argsort(-np.bincount(which, rows["end"] - rows["start"]))][: len(COLOURS)]
    for name, colour in zip(longest, COLOURS):
        draw(axes, rows[rows["name"] == name], -0.08, 0.5, colour, names[name])
    draw(axes, rows[~np.isin(rows["name"], longest)], -0.08, 0.5, "black", "others")


def plot(path: str, window_ms: list[float] | None = None) -> Figure:
    with h5py.File(path, "r") as trace:
        names, ranks = trace["strings"].asstr()[:], len(trace["ranks"])
        kernels, calls = trace["gpu/kernels"][:], trace["mpi/calls"][:]
    if not len(kernels) and not len(calls):
        raise ValueError("it holds neither kernels nor MPI calls")
    rows, count = (kernels, 10) if len(kernels) else (calls, 20)
    begin, end = [1e6 * ms for ms in window_ms] if window_ms else middle(rows, count)
    if not len(within(rows, begin, end)) or begin >= end:
        raise ValueError(f"nothing to plot from {begin / 1e6:g} to {end / 1e6:g} ms")

    figure = Figure(figsize=(11, min(1.8 + 0.5 * ranks, 20)), constrained_layout=True)
    axes = figure.subplots()
    draw_by_name(axes, within(rows, begin, end), names)
    if len(kernels):
        draw(axes, within(calls, begin, end), 0.3, 0.1, "#999999", "MPI calls")
    axes.set_title("Kernels" if len(kernels) else "MPI calls (the trace holds no kernels)")
    axes.set(xlim=(begin / 1e6, end / 1e6), xlabel="time on the cluster clock (ms)")
    axes.set(ylim=(ranks - 0.5, -0.5), yticks=range(0, ranks, 1 + ranks // 33), ylabel="rank")
    axes.ticklabel_format(axis="x", useOffset=False)
    # Labels are set afterwards, because a legend leaves out those that begin with an underscore.
    bars = axes.containers
    legend = axes.legend(bars, ["x"] * len(bars), loc="upper left", bbox_to_anchor=(1, 1))
    for text, bar in zip(legend.get_texts(), bars):
        text.set(text=bar.get_label(), fontsize="small")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace")
    parser.add_argument("-o", "--output", default="timeline.png", metavar="PNG")
    parser.add_argument(
        "--window", nargs=2, type=float, metavar=("FROM", "TO"), help="in ms (default: mid-run)"
    )
    arguments = parser.parse_args()
    try:
        plot(arguments.trace, arguments.window).savefig(arguments.output, dpi=130)
    except (OSError, KeyError, ValueError) as error:
        sys.exit(f"plot_timeline: cannot plot {arguments.trace}: {error}")


if __name__ == "__main__":
    main()
