"""GPU time, MPI time, PC samples and CPU samples by call path."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ranktrace.analysis import call_tree, path_costs
from ranktrace.analysis.folding import FRAME, NOWHERE, FoldedStacks, fold, number_rows
from ranktrace.analysis.frames import PHASES
from ranktrace.errors import UsageError, require_choice
from ranktrace.schema import GPU_WORK
from ranktrace.selection import Window
from ranktrace.trace import Array, Trace

# How each metric's costs are found, and those amounts of it that can make a row worth showing.
_METRICS = {
    "gpu": (path_costs.gpu_costs, ["ns"]),
    "mpi": (path_costs.mpi_costs, ["ns"]),
    "pc": (path_costs.pc_costs, ["samples"]),
    "cpu": (path_costs.cpu_costs, ["ns", "off_cpu_ns"]),
}
_NOTES = ["(no stack)", "(no launch of this function)", "(graph node made at)"]


def default_metric(trace: Trace) -> str:
    """GPU time, or MPI time for a trace without GPU work."""
    return "gpu" if any(name in trace and trace.length(name) for name in GPU_WORK) else "mpi"


def call_paths(
    trace: Trace,
    metric: str = "gpu",
    *,
    bottom_up: bool = False,
    ranks: Sequence[int] | None = None,
    threads: Sequence[int] | None = None,
    time: Window | None = None,
    kernels: str | None = None,
    all_frames: bool = False,
    min_share: float = 0.0,
) -> pd.DataFrame:
    """A tree of call paths: one row for each frame, followed by its children, largest first.

    `metric` is "gpu", "mpi", "pc" or "cpu". The roots are the outermost frames, or with `bottom_up`
    the kernels, MPI functions or sampled code. `time` is (start, end) in seconds, either of which
    may be None; `kernels` is a part of their names. Siblings below `min_share` of the total are
    gathered into one row. docs/paths.md describes the columns.

    `attrs["call_sites_only"]` says that the chosen events have no full stacks, and
    `attrs["phases"]` holds the share of each phase.
    """
    require_choice("metric", metric, _METRICS)
    if kernels is not None and metric not in ("gpu", "pc"):
        raise UsageError(f"the metric {metric} has no kernels to choose from")
    trace.chosen_ranks(ranks)

    find, weighty = _METRICS[metric]
    costs = find(trace, path_costs.Choice(ranks, threads, time, kernels))
    stacks = fold(trace, all_frames=all_frames)
    used = costs[["stack", "origin"]].to_numpy()
    if (
        (used < (path_costs.NO_LAUNCH if metric == "pc" else -1)) | (used >= len(stacks.frame) - 1)
    ).any():
        raise trace.damaged("a reference is not a row of /stacks")
    used = used.clip(min=-1)

    paths, frames = _paths(costs, stacks)
    amounts, phases = costs.drop(columns=list(path_costs.KEY)), stacks.phase[used].max(axis=1)
    floors = {name: min_share * amounts[name].sum() for name in weighty if amounts[name].any()}
    floors = floors or {weighty[0]: 0.0}
    tree = call_tree.gather(paths, amounts, phases, bottom_up=bottom_up, floors=floors)
    result = _described(tree, frames, list(amounts.columns))
    if metric == "pc" and bottom_up and time is None and threads is None:
        # Only the callers are in doubt.
        result["estimate"] &= ~result["kind"].isin(["kernel", "source"])

    by_phase = np.bincount(phases, amounts[weighty[0]], len(PHASES))
    result.attrs["phases"] = {
        name: float(amount / by_phase.sum())
        for name, amount in zip(PHASES, by_phase)
        if name and amount
    }
    result.attrs["call_sites_only"] = bool(len(costs) and not stacks.full[used].any())
    return result


def _paths(costs: pd.DataFrame, stacks: FoldedStacks) -> tuple[call_tree.Paths, pd.DataFrame]:
    """The path of each cost, and the frames that its numbers stand for."""
    notes = pd.DataFrame({"function": _NOTES, **NOWHERE, "kind": "note"})
    end, ends = number_rows(costs[["name", "kind"]].rename(columns={"name": "function"}))
    line, lines = number_rows(
        costs[["source", "file", "line"]].rename(columns={"source": "function"})
    )
    parts = [stacks.frames, notes, ends.assign(**NOWHERE), lines.assign(module="", kind="source")]
    first_note, first_end, first_line, _ = np.cumsum([len(part) for part in parts])
    frames = pd.concat([part[FRAME] for part in parts if len(part)], ignore_index=True)

    paths = call_tree.Paths(len(costs))
    stack, origin = costs["stack"].to_numpy(), costs["origin"].to_numpy()
    named = (costs["name"] != "").to_numpy() | (costs["kind"] != "state").to_numpy()

    def add(chosen: Array, frame: Array) -> None:
        paths.extend(np.flatnonzero(chosen), frame[chosen])

    add((costs["line"] > 0).to_numpy(), first_line + line)
    add(named, first_end + end)
    _add_stacks(paths, stacks, origin, np.zeros_like(named))
    paths.extend(np.flatnonzero(origin >= 0), first_note + 2)
    _add_stacks(paths, stacks, stack, ~named)
    add(stack < 0, first_note + (stack == path_costs.NO_LAUNCH))
    return paths, frames


def _add_stacks(
    paths: call_tree.Paths, stacks: FoldedStacks, leaves: Array, sampled: Array
) -> None:
    live = np.flatnonzero(leaves >= 0)
    leaf = leaves[live]
    # A stack of nothing but machinery still shows its innermost frame.
    itself = (stacks.shown[leaf] < 0) | (sampled[live] & stacks.executing[leaf])
    rows = np.where(itself, leaf, stacks.shown[leaf])
    while len(live):
        paths.extend(live, stacks.frame[rows], stacks.borrowed[rows])
        rows = stacks.caller[rows]
        live, rows = live[rows >= 0], rows[rows >= 0]


def _described(tree: pd.DataFrame, frames: pd.DataFrame, amounts: list[str]) -> pd.DataFrame:
    others = (tree["gathered"] > 0).to_numpy()
    columns = {name: frames[name].to_numpy()[tree["frame"]] for name in FRAME}
    columns["function"][others] = [
        f"({count:,} more: {largest}{', ...' if count > 1 else ''})"
        for count, largest in zip(tree["gathered"][others], columns["function"][others])
    ]
    for name, value in {**NOWHERE, "kind": "others"}.items():
        columns[name][others] = value

    total = tree[amounts[0]]
    if "samples" in amounts:
        sums = {"samples": total, "self_samples": tree["self"], "estimate": tree["estimated"] > 0}
    else:
        sums = {"seconds": total / 1e9, "self_seconds": tree["self"] / 1e9}
        if "off_cpu_ns" in amounts:
            sums["off_cpu_seconds"] = tree["off_cpu_ns"] / 1e9
        sums["count"] = tree["count"].astype(np.int64)
    return pd.DataFrame(
        {
            "id": np.arange(len(tree)),
            "parent": tree["parent"],
            "depth": tree["depth"],
            **columns,
            "phase": np.array(PHASES, dtype=object)[tree["phase"]],
            "borrowed": tree["borrowed"],
            "share": total / (total[tree["depth"] == 0].sum() or 1),
            **sums,
        }
    )
