"""How each rank's time on the GPU divides, and how much communication its kernels hide."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.analysis import nccl, pieces, recorded
from ranktrace.analysis.occupancy import span, time_in_calls, union
from ranktrace.selection import Window
from ranktrace.trace import Ranks, Trace

_TIMES = ["start", "end"]
_TABLES = {
    "gpu/kernels": [*_TIMES, "name"],
    "gpu/copies": _TIMES,
    "gpu/memsets": _TIMES,
    "mpi/calls": [*_TIMES, "between"],
}
_SHARES = ("compute", "communication", "memory", "idle")
_HIDDEN = ("nccl", "copies", "mpi")
_COLUMNS = {
    "rank": "int64",
    "seconds": "float64",
    **{f"{name}_share": "float64" for name in _SHARES},
    **{f"{name}_{what}": "float64" for name in _HIDDEN for what in ("seconds", "overlap")},
}


def overlap(trace: Trace, *, ranks: Ranks = None, time: Window | None = None) -> pd.DataFrame:
    """For each rank with GPU work, the recorded `seconds` from its first to its last.

    Four shares of that add up to 1: compute_share (a kernel ran that is not NCCL's), else
    communication_share (one of NCCL's ran), else memory_share (a copy or memset), else idle_share.
    nccl_seconds, copies_seconds and mpi_seconds are how long NCCL kernels, copies and the host's
    MPI calls ran in it, and NAME_overlap is the part of each during which the GPU computed.
    """
    is_nccl, windows, found = trace.matching(nccl.KERNELS), recorded.Recorded(trace, time), []
    users = np.intersect1d(
        recorded.present_ranks(trace, ranks), trace.columns("gpu/streams", ["rank"])["rank"]
    )
    for rank, tables in pieces.by_rank(trace, _TABLES, users, time):
        kernels, copies, memsets, calls = tables.values()
        theirs, on = is_nccl[kernels["name"]], windows.on(rank, "gpu")
        compute, communication = (
            union(kernels["start"][own], kernels["end"][own]) & on for own in (~theirs, theirs)
        )
        copying, filling = (union(rows["start"], rows["end"]) & on for rows in (copies, memsets))
        any_kernel = compute | communication
        busy = any_kernel | copying | filling
        if not busy.length:
            continue
        on &= span(busy.start[0], busy.end[-1])
        levels = [0, compute.length, any_kernel.length, busy.length, on.length]
        in_mpi = (
            time_in_calls(calls["start"], calls["end"], calls["between"], during).sum()
            for during in (on, compute)
        )
        row = [rank, on.length / 1e9, *(np.diff(levels) / on.length)]
        for whole, hidden in (
            (communication.length, (communication & compute).length),
            (copying.length, (copying & compute).length),
            in_mpi,
        ):
            row += [whole / 1e9, hidden / whole if whole else np.nan]
        found.append(row)
    return pieces.typed(pd.DataFrame(found, columns=list(_COLUMNS)), _COLUMNS)
