"""The GPU binaries that a trace keeps for its PC samples."""

from __future__ import annotations

import pandas as pd

from ranktrace.errors import TraceError
from ranktrace.trace import Trace

_CUBINS, _WORDS = "gpu/cubins", "gpu/cubin_words"


def cubins(trace: Trace) -> pd.DataFrame:
    """Cubins, most samples first: cubin, name, bytes, samples, function.

    `cubin` is the row of /gpu/cubins, `name` a file name made of the CRC, and `function` the one
    with most samples.
    """
    if _CUBINS not in trace:
        return pd.DataFrame(columns=["cubin", "name", "bytes", "samples", "function"])
    rows = trace.table(_CUBINS, ["crc", "bytes"])
    twins = rows.groupby("crc").cumcount()
    names = [f"{crc % 2**64:08x}{f'-{n}' if n else ''}.cubin" for crc, n in zip(rows["crc"], twins)]
    samples = trace.table("gpu/pc_samples", ["cubin", "function", "count"])
    functions = samples.groupby(["cubin", "function"], observed=True)["count"].sum().reset_index()
    by_cubin = functions.astype({"function": object}).sort_values("count").groupby("cubin")
    found = pd.DataFrame({"cubin": rows.index, "name": names, "bytes": rows["bytes"]})
    found["samples"] = by_cubin["count"].sum().reindex(rows.index, fill_value=0)
    found["function"] = by_cubin["function"].last().reindex(rows.index, fill_value="")
    return found.sort_values("samples", ascending=False, kind="stable", ignore_index=True)


def cubin_bytes(trace: Trace, cubin: int) -> bytes:
    """The contents of the cubin in that row of /gpu/cubins."""
    if not 0 <= cubin < trace.length(_CUBINS):
        raise TraceError(f"{trace.path}: /{_CUBINS} has no row {cubin}")
    row = trace.dataset(_CUBINS)[cubin]
    first, size = int(row["first"]), int(row["bytes"])
    end = first + (size + 7) // 8
    if not 0 <= first < end <= trace.length(_WORDS):
        raise trace.damaged(f"cubin {cubin} does not lie in /{_WORDS}")
    try:
        words = trace.dataset(_WORDS)[first:end]["word"]
    except OSError as error:
        raise TraceError(f"{trace.path}: /{_WORDS} is damaged: {error}") from error
    return bytes(words.astype("<i8").tobytes()[:size])
