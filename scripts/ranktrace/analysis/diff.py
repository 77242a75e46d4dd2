"""Two traces side by side, by kernel, call and range."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from ranktrace.analysis import nccl, pieces, ranges, recorded, times
from ranktrace.errors import require_choice
from ranktrace.trace import Trace

KINDS: dict[str, Callable[..., pd.DataFrame]] = {
    "kernel": times.kernel_time,
    "mpi": times.mpi_time,
    "cuda": times.cuda_time,
    "nccl": nccl.nccl_time,
    "range": ranges.range_time,
}
# Their time is the launcher's and the tracer's more than the program's.
_NOT_JUDGED = ["MPI_Init", "MPI_Init_thread", "MPI_Finalize"]
_COLUMNS = {
    **dict.fromkeys(("kind", "name"), "str"),
    **dict.fromkeys(("calls_before", "calls_after"), "int64"),
    **dict.fromkeys(("before", "after", "change", "relative"), "float64"),
    "regressed": "bool",
}


def _side(trace: Trace, kinds: Sequence[str], side: str) -> pd.DataFrame:
    rows = pd.concat(
        [KINDS[kind](trace)[["name", "calls", "seconds"]].assign(kind=kind) for kind in kinds]
    )
    rows["seconds"] /= max(len(recorded.present_ranks(trace)), 1)
    return rows.rename(columns={"calls": f"calls_{side}", "seconds": side})


def diff(
    before: Trace,
    after: Trace,
    *,
    kinds: Sequence[str] | None = None,
    names: str = "",
    threshold: float | None = None,
    min_time: float = 0.001,
) -> pd.DataFrame:
    """The mean seconds of a rank in each kernel, call and range; the largest change first.

    Columns: kind, name, calls_before, calls_after, before, after, change, relative (the change over
    `before`, NaN for what is new) and regressed: it grew by more than `threshold`, a fraction, and
    by more than `min_time` seconds. MPI_Init and MPI_Finalize never count as regressed. `names` is
    a part of the name.
    """
    kinds = [require_choice("kind", kind, KINDS) for kind in dict.fromkeys(kinds or KINDS)]
    sides = _side(before, kinds, "before"), _side(after, kinds, "after")
    rows = sides[0].merge(sides[1], how="outer", on=["kind", "name"], sort=True).fillna(0)
    rows = rows.loc[np.array([names in name for name in rows["name"]], dtype=bool)]
    change = rows["after"] - rows["before"]
    # Whole nanoseconds keep a change of exactly the threshold from passing it by rounding.
    limit = np.maximum(min_time, rows["before"] * (threshold or 0))
    regressed = ((change - limit).round(9) > 0) & ~rows["name"].isin(_NOT_JUDGED)
    rows = rows.assign(
        change=change,
        relative=change / rows["before"].where(rows["before"] > 0),
        regressed=regressed & (threshold is not None),
    )
    order = np.lexsort([-change.abs(), ~rows["regressed"]])
    return pieces.typed(rows.iloc[order], _COLUMNS)
