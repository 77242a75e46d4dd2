"""Folded stacks, from which flame graphs are drawn: a line for each call path and its weight."""

from __future__ import annotations

import numpy as np

from ranktrace.analysis.paths import call_paths, default_metric
from ranktrace.exporting.request import Request
from ranktrace.terminal import frame_label, printable

_WEIGHTS = {
    "gpu": "nanoseconds of GPU time",
    "mpi": "nanoseconds in MPI",
    "pc": "PC samples",
    "cpu": "nanoseconds on a CPU",
}


def write(request: Request) -> int:
    """Write the file, and give the number of lines."""
    metric = request.metric or default_metric(request.trace)
    ranks = request.ranks.tolist()
    tree = call_paths(request.trace, metric, ranks=ranks, time=request.time)
    amounts = tree["self_samples"] if metric == "pc" else tree["self_seconds"] * 1e9
    # Rounding the running sum keeps the total, however small the estimated parts of it are.
    weights = np.diff(np.rint(amounts.to_numpy(np.float64).cumsum()), prepend=0).astype(np.int64)
    labels = map(frame_label, tree["function"], tree["file"], tree["line"])
    path: list[str] = []
    with request.file() as file:
        for depth, label, weight in zip(tree["depth"], labels, weights):
            path[depth:] = [printable(label).replace(";", ":").strip() or "(no name)"]
            if weight > 0:
                file.write(f"{';'.join(path)} {weight}\n".encode())
    lines = int((weights > 0).sum())
    what = _WEIGHTS[metric]
    request.remarks.append(
        f"The weights are {what}." if lines else f"It is empty: there are no {what}."
    )
    if lines and tree.attrs["call_sites_only"]:
        request.remarks.append("These events have no full stacks: record with --stacks.")
    return lines
