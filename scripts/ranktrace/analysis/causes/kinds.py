"""The kinds of wait, and the rules for them that MPI and NCCL share."""

from __future__ import annotations

from enum import IntEnum

import numpy as np
import pandas as pd

from ranktrace.analysis.rows import NEVER, greatest, pick, take
from ranktrace.trace import Array, Columns


class Wait(IntEnum):
    """The names, in lower case, are what users see."""

    LATE_SENDER = 0
    LATE_RECEIVER = 1
    WAIT_AT_BARRIER = 2
    WAIT_AT_NXN = 3
    EARLY_REDUCE = 4
    LATE_BROADCAST = 5
    EARLY_SCAN = 6
    WAIT_AT_FENCE = 7
    NCCL_LATE_SENDER = 8
    NCCL_LATE_RECEIVER = 9
    NCCL_WAIT_AT_NXN = 10
    NCCL_EARLY_REDUCE = 11
    NCCL_LATE_BROADCAST = 12
    IPC_EVENT = 13
    WAIT_AT_NEIGHBORS = 14
    WAIT_AT_SETUP = 15


IN_NCCL = {
    kind: Wait[f"NCCL_{kind.name}"] for kind in Wait if f"NCCL_{kind.name}" in Wait.__members__
}

# With the names of MPI's blocking functions, in any case. NCCL's are among them.
COLLECTIVES = {
    Wait.WAIT_AT_BARRIER: "barrier",
    Wait.WAIT_AT_NXN: "allreduce|allgatherv?|alltoall[vw]?|reduce_?scatter(_block)?",
    Wait.EARLY_REDUCE: "reduce|gatherv?",
    Wait.LATE_BROADCAST: "bcast|broadcast|scatterv?",
    Wait.EARLY_SCAN: "(ex)?scan",
    Wait.WAIT_AT_NEIGHBORS: "neighbor_all(gatherv?|toall[vw]?)",
}


def awaited_parts(parts: Columns, operations: int) -> Array:
    """For each part of a collective, the part whose entry it cannot end without; or -1.

    `parts` has the operation's number, the kind of wait or -1, rank, root, and when it `entered`.
    Scans also need the rank's `place` in the communicator.
    """
    operation, kind, entered = parts["operation"], parts["kind"], parts["entered"]
    is_root = parts["rank"] == parts["root"]
    reduce, broadcast = kind == Wait.EARLY_REDUCE, kind == Wait.LATE_BROADCAST
    # On an intercommunicator, the root's neighbours are told no root and take no part.
    needed = np.flatnonzero(np.where(broadcast, is_root, ~reduce | (parts["root"] >= 0)))
    last = pick(needed, greatest(operation[needed], entered[needed], operations))
    waits = np.where(reduce, is_root, kind >= 0) & ~(broadcast & (parts["root"] < 0))
    awaited = np.where(waits, last[operation], -1)

    scans = np.flatnonzero(kind == Wait.EARLY_SCAN)
    if len(scans):
        scans = scans[np.lexsort([parts["place"][scans], operation[scans]])]
        latest = pd.Series(entered[scans]).groupby(operation[scans]).cummax().to_numpy()
        places = np.where(entered[scans] == latest, np.arange(len(scans)), NEVER)
        awaited[scans] = scans[np.maximum.accumulate(places)]
    return awaited


def latest_needs(needs: Columns, covered: Array) -> Columns:
    """For each `waiter`, the need that it waited longest for, with the wait's `start` and `end`.

    A need has a kind, the `start` of its waiter, when that `left`, and when the other `came`. No
    wait begins before the waiter's time in `covered`, which is then moved to the wait's end.
    """
    came, left = needs["came"], needs["left"]
    start, end = np.maximum(needs["start"], covered[needs["waiter"]]), np.minimum(came, left)
    # A send that ended before its receive was posted did not need it.
    late = np.flatnonzero((end > start) & ((came < left) | (needs["kind"] != Wait.LATE_RECEIVER)))
    latest = greatest(needs["waiter"][late], came[late], len(covered))
    waits = take({**needs, "start": start, "end": end}, late[latest[latest >= 0]])
    covered[waits["waiter"]] = waits["end"]
    return waits
