"""PC samples by where in the source they fell, and what the warps were waiting for there."""

from __future__ import annotations

import pandas as pd

from ranktrace import schema
from ranktrace.analysis import pieces
from ranktrace.errors import require_choice
from ranktrace.trace import Ranks, Trace

_SAMPLES = "gpu/pc_samples"
_LINE = ["file", "line", "source"]
_OUTER = [f"outer_{name}" for name in _LINE]

GROUPINGS = {
    "line": ["function", "file", "line"],
    "outer-line": ["function", "file", "line"],
    "function": ["function"],
    "instruction": ["function", "cubin", "pc_offset", "file", "line", "outer_file", "outer_line"],
}

MEANINGS = {
    "barrier": "waits at __syncthreads for the block's other warps",
    "branch_resolving": "waits for a branch's target: many jumps",
    "dispatch_stall": "was ready, but the dispatcher had a conflict",
    "drain": "has exited, and waits for its stores to finish",
    "gmma": "waits for a warp group's matrix multiplication",
    "imc_miss": "waits for a constant that is not cached, such as a kernel argument",
    "lg_throttle": "the queue of global and local accesses is full: make fewer, wider ones",
    "long_scoreboard": "waits for a load from global or local memory, made here or earlier",
    "math_pipe_throttle": "the arithmetic unit that it needs is busy: bound by compute",
    "membar": "waits at a memory fence",
    "mio_throttle": "the queue for shared memory and special functions is full",
    "misc": "waits for some other reason of the hardware's",
    "no_instructions": "waits for its next instruction: large code, or very short kernels",
    "not_selected": "was ready, but another warp ran: the multiprocessor is kept busy",
    "selected": "was not stalled: it issued an instruction",
    "short_scoreboard": "waits for shared memory, or for a special function such as sin or sqrt",
    "sleeping": "sleeps or has yielded, as in __nanosleep",
    "tex_throttle": "the queue of texture accesses is full",
    "wait": "waits a fixed time for an earlier result: a chain of dependent instructions",
}


def _samples(trace: Trace, ranks: Ranks) -> pd.DataFrame:
    """With stand-ins for the columns that the format does not promise."""
    types = trace.column_types(_SAMPLES)
    keys = [n for n in ("function", "pc_offset", "stall", "cubin", *_LINE, *_OUTER) if n in types]
    rows = pieces.totals(trace.blocks(_SAMPLES, [*keys, "count"], ranks=ranks), keys, count="sum")
    rows = rows.assign(
        **{n: trace.text(rows[n].to_numpy()) for n in keys if types[n] == schema.TEXT}
    )
    defaults: dict[str, str | int] = {"source": "", "cubin": -1}
    rows = rows.assign(**{name: value for name, value in defaults.items() if name not in rows})
    return rows.assign(**{far: rows[near] for near, far in zip(_LINE, _OUTER) if far not in rows})


def hotspots(
    trace: Trace, by: str = "line", function: str = "", *, ranks: Ranks = None
) -> pd.DataFrame:
    """PC samples of the ranks, most first, by "line", "outer-line", "function" or "instruction".

    An outer line also has the samples of the code that was inlined there. Only functions whose
    names contain `function` count. The columns say where, and are then: samples, share, stall (the
    commonest reason), stall_share, meaning, and samples_REASON for each reason that occurs.
    """
    require_choice("by", by, GROUPINGS)
    rows = _samples(trace, ranks)
    names = rows["function"].cat.categories
    rows = rows[rows["function"].isin([name for name in names if function in name])]
    if by == "outer-line":
        rows = rows.assign(**{near: rows[far] for near, far in zip(_LINE, _OUTER)})
    keys = GROUPINGS[by]
    places = rows.groupby([*keys, "stall", "source"], observed=True)["count"].sum().reset_index()
    places = places[places["count"] > 0]
    texts = {"function", "file", "outer_file", "stall", "source"} & set(places.columns)
    places = places.astype(dict.fromkeys(texts, object))

    stalls = places.pivot_table(
        "count", index=keys, columns="stall", aggfunc="sum", fill_value=0
    ).astype("int64")
    # One rank may have had the source at hand where another had not.
    spots = places.sort_values("source").groupby(keys).agg(source=("source", "last"))
    spots["samples"] = stalls.sum(axis=1).astype("int64")
    spots["share"] = spots["samples"] / spots["samples"].sum()
    spots["stall"] = stalls.idxmax(axis=1) if len(stalls) else ""
    spots["stall_share"] = stalls.max(axis=1) / spots["samples"]
    spots["meaning"] = spots["stall"].map(MEANINGS).fillna("")
    spots[[f"samples_{stall}" for stall in stalls.columns]] = stalls
    spots = spots.reset_index().drop(columns=["source"] if by == "function" else [])
    return spots.sort_values("samples", ascending=False, kind="stable", ignore_index=True)
