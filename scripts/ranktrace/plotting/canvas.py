"""What all pictures share: the figure with its heading, the axes of time and ranks, and saving."""

from __future__ import annotations

import io
import os
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ranktrace import colours, drafts
from ranktrace.analysis.caveats import lacks
from ranktrace.terminal import printable, shorten
from ranktrace.trace import Array, Trace

WIDTH, DPI = 12.0, 150
# So many rows still get a pixel each in the tallest picture.
MOST_ROWS, TALLEST = 1024, 9.0

_MOST_CAVEATS, _LINE_INCHES = 3, 0.17


class Picture(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=DPI)
        return image.getvalue()


def plain(text: str) -> str:
    """Text that matplotlib draws as it is. Two bare dollar signs would start a formula."""
    return printable(text).replace("$", r"\$")


def picture(
    trace: Trace, title: str, size: tuple[float, float], notes: Sequence[str], foot: float = 0
) -> Figure:
    """An empty figure, in inches. Under its title stand the notes, and what the trace lacks."""
    gaps = [shorten(text, 200) for text in lacks(trace)]
    if len(gaps) > _MOST_CAVEATS:
        gaps[_MOST_CAVEATS:] = ["`ranktrace summary` lists more that the trace lacks."]
    lines = [line for note in (*notes, *gaps) for line in textwrap.wrap(note, int(size[0] * 14))]
    heading = 0.4 + _LINE_INCHES * len(lines)
    height = foot + size[1] + heading
    layout = ConstrainedLayoutEngine(rect=(0, foot / height, 1, size[1] / height))
    figure = Picture(figsize=(size[0], height), dpi=DPI, layout=layout)
    corner: dict[str, Any] = {"va": "top", "usetex": False}
    name = shorten(trace.path.name, 60)
    figure.text(0.01, 1 - 0.1 / height, plain(f"{title}: {name}"), size=12, **corner)
    said = "\n".join(map(plain, lines))
    figure.text(0.01, 1 - 0.36 / height, said, size=9, color=colours.DARK_GREY, **corner)
    return figure


def scale(missing: str, *, darkening: bool = False) -> Colormap:
    """From little to much, with a colour for cells that have no value."""
    steps = colours.SCALE[:: -1 if darkening else 1]
    return LinearSegmentedColormap.from_list("scale", steps).with_extremes(bad=missing)


def time_axis(axes: Axes, first: int, last: int) -> float:
    """Label the x axis for these nanoseconds. Gives the nanoseconds of its unit."""
    size, unit = next(
        (n, u) for n, u in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")) if last >= n or n == 1e3
    )
    axes.set_xlim(first / size, last / size)
    axes.set_xlabel(f"time ({unit})")
    axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    return size


def rank_axis(axis: Axis, ranks: Array, label: str = "rank") -> None:
    """Label an axis whose coordinate is a place in `ranks`."""
    axis.set_major_locator(MaxNLocator(16, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(
        FuncFormatter(lambda at, _: str(ranks[round(at)]) if 0 <= round(at) < len(ranks) else "")
    )
    axis.set_label_text(label)


def by_rank_and_time(
    axes: Axes, cells: Array, ranks: Array, group: int, edges: Array, **style: Any
) -> Any:
    """Draw rows of `group` ranks each over bins of time, and give the image."""
    unit = time_axis(axes, edges[0], edges[-1])
    extent = (edges[0] / unit, edges[-1] / unit, -(-len(ranks) // group) * group - 0.5, -0.5)
    image = axes.imshow(cells, aspect="auto", interpolation="none", extent=extent, **style)
    axes.set_ylim(len(ranks) - 0.5, -0.5)
    rank_axis(axes.yaxis, ranks)
    unframe(axes)
    return image


def unframe(axes: Axes) -> None:
    """A frame would hide the first and the last of a thousand rows."""
    axes.spines[:].set_position(("outward", 2))
    axes.spines[["top", "right"]].set_visible(False)


def height_for(ranks: int, inches_each: float) -> float:
    """The height of a picture with a row for each rank."""
    return float(np.clip(1.2 + inches_each * ranks, 2, TALLEST))


def save(figure: Figure, path: str | os.PathLike[str], form: str, trace: Trace) -> None:
    """Write the picture, whole or not at all."""
    with drafts.whole(path, trace.path) as draft, warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box, which says as much.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(draft, format=form, dpi=DPI)
