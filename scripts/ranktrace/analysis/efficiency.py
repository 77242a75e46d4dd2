"""Load balance and communication efficiency, as the POP centre of excellence defines them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ranktrace.analysis import nccl, pieces, recorded
from ranktrace.analysis.occupancy import Spans, span, time_in_calls, union
from ranktrace.selection import Window, nanoseconds
from ranktrace.trace import Array, Ranks, Trace

_USEFUL = {"side": "str", "rank": "int64", **dict.fromkeys(("useful", "runtime"), "float64")}
_RATIOS = ("load_balance", "communication_efficiency", "parallel_efficiency")
_COLUMNS = {
    "side": "str",
    "ranks": "int64",
    **dict.fromkeys(("runtime", "mean_useful", "max_useful"), "float64"),
    "busiest_rank": "int64",
    **dict.fromkeys(_RATIOS, "float64"),
}


def _known_of_all(windows: recorded.Recorded, ranks: Array, part: str) -> tuple[Array, Spans]:
    """The ranks on which a part was ever on, and the time at which it is known of all of them."""
    ranks = ranks[[windows.on(rank, part).length > 0 for rank in ranks]] if len(ranks) else ranks
    known = span(*nanoseconds(None))
    for rank in ranks:
        known &= windows.known(rank, part)
    return ranks, known


def useful_time(trace: Trace, *, ranks: Ranks = None, time: Window | None = None) -> pd.DataFrame:
    """The seconds that `efficiency` rests on: side ("host" or "gpu"), rank, useful, runtime.

    The runtime goes from the first return from MPI_Init to the last entry into MPI_Finalize, less
    the time in which any of the ranks was not recording. A host is useful when it is between those
    two calls and in no other MPI call, and a GPU while it runs a kernel that is not NCCL's.
    """
    windows, present = recorded.Recorded(trace, time), recorded.present_ranks(trace, ranks)
    hosts, known = _known_of_all(windows, present, "mpi")
    is_init, is_finalize = map(trace.matching, (r"^MPI_Init(_thread)?$", "^MPI_Finalize$"))
    began, ended = (windows.ranks[name].copy() for name in ("recorded_from", "recorded_until"))
    useful = []
    columns = {"mpi/calls": ["start", "end", "between", "name"]}
    for rank, tables in pieces.by_rank(trace, columns, hosts, time):
        calls = tables["mpi/calls"]
        began[rank] = calls["end"][is_init[calls["name"]]].max(initial=began[rank])
        ended[rank] = calls["start"][is_finalize[calls["name"]]].min(initial=ended[rank])
        own = known & span(began[rank], ended[rank])
        in_mpi = time_in_calls(calls["start"], calls["end"], calls["between"], own).sum()
        useful.append((rank, own.length - in_mpi))
    bounding = hosts if len(hosts) else present
    run = span(began[bounding].min(), ended[bounding].max()) if len(bounding) else span(0, 0)
    found = [("host", rank, ns / 1e9, (known & run).length / 1e9) for rank, ns in useful]

    users = np.intersect1d(present, trace.columns("gpu/streams", ["rank"])["rank"])
    users, known = _known_of_all(windows, users, "gpu")
    known, is_nccl = known & run, trace.matching(nccl.KERNELS)
    for rank, tables in pieces.by_rank(
        trace, {"gpu/kernels": ["start", "end", "name"]}, users, time
    ):
        kernels = tables["gpu/kernels"]
        ours = ~is_nccl[kernels["name"]]
        computing = union(kernels["start"][ours], kernels["end"][ours]) & known
        found.append(("gpu", rank, computing.length / 1e9, known.length / 1e9))
    frame = pieces.typed(pd.DataFrame(found, columns=list(_USEFUL)), _USEFUL)
    return frame[frame["runtime"] > 0].reset_index(drop=True)


def efficiency(trace: Trace, *, ranks: Ranks = None, time: Window | None = None) -> pd.DataFrame:
    """One row for the hosts and one for the GPUs, from `useful_time`.

    load_balance is mean_useful over max_useful, communication_efficiency is max_useful over the
    runtime, and parallel_efficiency is their product.
    """
    found = []
    for side, rows in useful_time(trace, ranks=ranks, time=time).groupby("side", sort=False):
        runtime, mean, most = rows["runtime"].max(), rows["useful"].mean(), rows["useful"].max()
        busiest = rows["rank"].iloc[int(rows["useful"].argmax())]
        ratios = (mean / most if most else np.nan, most / runtime, mean / runtime)
        found.append((side, len(rows), runtime, mean, most, busiest, *ratios))
    return pieces.typed(pd.DataFrame(found, columns=list(_COLUMNS)), _COLUMNS)
