"""The blocks of the views beside the timeline, each of which is an analysis cut to size."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ranktrace.analysis import diff, heat_map, hotspots, messages
from ranktrace.analysis.frames import bare_name
from ranktrace.analysis.paths import call_paths
from ranktrace.reporting.packing import Block, fitted
from ranktrace.selection import Window
from ranktrace.trace import Array, Trace

Blocks = Iterator[tuple[str, bytes]]

_HEAT_ROWS, _HEAT_CELLS, _HEAT_BINS = 1024, 250_000, 600
_ACTIVITIES = ("mpi", "kernel", "nccl", "copy", "cuda")
_MATRIX_SIDE = 256
_TABLE_ROWS, _TABLE_BYTES = 2000, 150_000
_FRAMES, _FRAME_DEPTH, _FLAME_BYTES, _LEAST_SHARE = 20_000, 200, 250_000, 0.0002
# For each metric of call paths, the tables that give it.
_METRICS = {
    "gpu": ("gpu/kernels", "gpu/copies", "gpu/memsets"),
    "mpi": ("mpi/calls",),
    "cpu": ("cpu/samples",),
    "pc": ("gpu/pc_samples",),
}


def _has_rows(trace: Trace, *tables: str) -> bool:
    return any(table in trace and trace.length(table) for table in tables)


def _rows_of_ranks(ranks: Array, group: int) -> dict[str, Array]:
    lasts = np.minimum(np.arange(group, len(ranks) + group, group), len(ranks)) - 1
    return {"first": ranks[::group], "last": ranks[lasts]}


def _heat_map(trace: Trace, ranks: Array, time: Window | None) -> Blocks:
    wanted = [name for name in _ACTIVITIES if _has_rows(trace, *heat_map.ACTIVITIES[name].tables)]
    bins = min(_HEAT_BINS, _HEAT_CELLS // min(len(ranks), _HEAT_ROWS))
    found = heat_map.heat_map(trace, bins, wanted, rows=_HEAT_ROWS, ranks=ranks, time=time)
    shown = {name: shares for name, shares in found.shares.items() if (shares > 0).any()}
    if shown:
        block = Block(titles={name: heat_map.ACTIVITIES[name].title for name in shown})
        # Rounded up, so that 0 means none at all; and -1 for unknown.
        percents = {
            name: np.ceil(np.nan_to_num(100 * s, nan=-1) - 1e-4) for name, s in shown.items()
        }
        block.add(
            "cells", {name: cells.ravel().astype(np.int8) for name, cells in percents.items()}
        )
        block.add("rows", _rows_of_ranks(found.ranks, found.group))
        yield "heat-map", block.add("edges", {"time": found.edges}).packed()


def _matrix(trace: Trace, ranks: Array, time: Window | None) -> Blocks:
    grid = messages.message_grid(trace, _MATRIX_SIDE, ranks=ranks, time=time)
    if grid.messages.any() or grid.left_out:
        block = Block(leftOut=grid.left_out).add("rows", _rows_of_ranks(grid.ranks, grid.group))
        cells = {"messages": grid.messages.ravel(), "bytes": grid.bytes.ravel()}
        yield "matrix", block.add("cells", cells).packed()


def _first_rows(rows: pd.DataFrame, about: dict[str, object], most: int) -> Block:
    return Block(rows=len(rows), **about).add("rows", rows.iloc[:most])


def _tables(trace: Trace, ranks: Array, time: Window | None) -> Blocks:
    for kind, analysis in diff.KINDS.items():
        if len(rows := analysis(trace, ranks=ranks, time=time)):
            yield f"table-{kind}", fitted(partial(_first_rows, rows, {}), _TABLE_ROWS, _TABLE_BYTES)


def _hot_lines(trace: Trace, ranks: Array, time: Window | None) -> Blocks:
    if _has_rows(trace, "gpu/pc_samples") and len(rows := hotspots.hotspots(trace, ranks=ranks)):
        about = {"meanings": hotspots.MEANINGS, "wholeRun": time is not None}
        # The hardware has about 20 reasons.
        rare = rows.filter(regex="^samples_").sum().sort_values(ascending=False).index[40:]
        make = partial(_first_rows, rows.drop(columns=rare), about)
        yield "hot-lines", fitted(make, _TABLE_ROWS, _TABLE_BYTES)


def _largest_frames(tree: pd.DataFrame, most: int) -> Block:
    """A frame is no larger than its parent and comes after it, so the largest form a tree."""
    shallow = tree[tree["depth"] < _FRAME_DEPTH]
    rows = shallow.sort_values("share", ascending=False, kind="stable").iloc[:most].sort_index()
    amount = "seconds" if "seconds" in rows else "samples"
    columns = rows[["depth", "function", "file", "line", "kind", "share"]].assign(
        amount=rows[amount].astype(float),
        short=[bare_name(name) or name for name in rows["function"]],
    )
    return Block(
        unit=amount,
        callSitesOnly=tree.attrs["call_sites_only"],
        estimate=bool("estimate" in rows and rows["estimate"].any()),
        leftOut=len(tree) - len(rows),
    ).add("frames", columns)


def _flames(trace: Trace, ranks: Array, time: Window | None) -> Blocks:
    for metric, tables in _METRICS.items():
        if _has_rows(trace, *tables):
            tree = call_paths(
                trace, metric, ranks=ranks.tolist(), time=time, min_share=_LEAST_SHARE
            )
            if tree["share"].sum() > 0:
                yield (
                    f"flame-{metric}",
                    fitted(partial(_largest_frames, tree), _FRAMES, _FLAME_BYTES),
                )


def views(trace: Trace, ranks: Array, time: Window | None) -> Blocks:
    """The name and the bytes of each block. A view with nothing to show has none."""
    for view in (_heat_map, _matrix, _tables, _hot_lines, _flames):
        yield from view(trace, ranks, time)
