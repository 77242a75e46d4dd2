"""Who sent how much to whom, as a square of senders by receivers."""

from __future__ import annotations

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ranktrace.analysis.messages import message_grid
from ranktrace.errors import require_choice
from ranktrace.plotting import canvas
from ranktrace.selection import Window
from ranktrace.terminal import counted, size
from ranktrace.trace import Ranks, Trace

_SIDE, _MOST_WITH_NUMBERS = 256, 12


def plot_matrix(
    trace: Trace, of: str = "bytes", *, ranks: Ranks = None, time: Window | None = None
) -> Figure:
    """The "bytes" or "messages" of `message_grid`, on a logarithmic scale."""
    require_choice("of", of, ("bytes", "messages"))
    grid = message_grid(trace, _SIDE, ranks=ranks, time=time)
    amounts, spell = (grid.bytes, size) if of == "bytes" else (grid.messages, "{:,.0f}".format)
    total = f"{counted(int(grid.messages.sum()), 'message')}, {size(grid.bytes.sum())}"
    notes = [f"{total}, without collectives. White is no message."]
    if grid.group > 1:
        notes.append(f"A cell is the sum of {grid.group} senders and {grid.group} receivers.")
    if grid.left_out:
        notes.append(f"Not shown: {counted(grid.left_out, 'message')} with other or unknown ranks.")
    figure = canvas.picture(trace, f"{of.title()} from rank to rank", (8, 6.8), notes)
    axes, used = figure.subplots(), grid.messages > 0
    # Empty messages have no place on the scale, and take its lowest colour.
    cells = np.ma.masked_array(amounts.clip(min=1), ~used)
    least, most = (float(cells.min()), float(cells.max())) if used.any() else (1.0, 1.0)
    norm = LogNorm(max(min(least, most / 4), 1), max(most, 4))
    edge = len(cells) * grid.group - 0.5
    image = axes.imshow(
        cells,
        canvas.scale("white", darkening=True),
        norm,
        interpolation="none",
        extent=(-0.5, edge, edge, -0.5),
    )
    axes.set(xlim=(-0.5, len(grid.ranks) - 0.5), ylim=(len(grid.ranks) - 0.5, -0.5))
    canvas.unframe(axes)
    canvas.rank_axis(axes.xaxis, grid.ranks, "to rank")
    canvas.rank_axis(axes.yaxis, grid.ranks, "from rank")
    if used.any():
        ticks = np.unique(np.rint(norm.inverse(np.linspace(0, 1, 5))))
        bar = figure.colorbar(image, shrink=0.8)
        bar.set_ticks(list(ticks), labels=list(map(spell, ticks)))
        bar.minorticks_off()
    for row, column in np.argwhere(used) if len(cells) <= _MOST_WITH_NUMBERS else ():
        ink = "black" if norm(cells[row, column]) < 0.45 else "white"
        label = spell(amounts[row, column])
        axes.text(
            column, row, label, ha="center", va="center", size=min(10, 78 / len(cells)), color=ink
        )
    return figure
