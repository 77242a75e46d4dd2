"""Pictures of a trace, as matplotlib figures. Without matplotlib each function says so."""

from __future__ import annotations

from typing import NoReturn

from ranktrace.errors import TraceError

__all__ = ["plot_heat_map", "plot_matrix", "plot_timeline", "save"]


def _unavailable(*arguments: object, **options: object) -> NoReturn:
    raise TraceError("plots need matplotlib 3.6 or later: pip install --upgrade matplotlib")


try:
    from ranktrace.plotting.canvas import save
    from ranktrace.plotting.heat_map import plot_heat_map
    from ranktrace.plotting.matrix import plot_matrix
    from ranktrace.plotting.timeline import plot_timeline
except ImportError as error:
    if not str(error.name).startswith("matplotlib"):
        raise
    plot_heat_map = plot_matrix = plot_timeline = save = _unavailable
