"""`ranktrace counters`: the GPU counters of a trace, per kernel or over time."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator

import pandas as pd

from ranktrace import output
from ranktrace.analysis import gaps
from ranktrace.analysis.counters import counter_samples, kernel_counters
from ranktrace.commands import tabular
from ranktrace.errors import UsageError
from ranktrace.output import Layout, number
from ranktrace.terminal import duration, rank_list, size
from ranktrace.trace import Trace

_KERNELS, _SAMPLES = "gpu/kernel_counters", "gpu/counter_samples"
_AS_IS = "{}".format
_AMOUNTS = ("mean", "min", "max", "total", "per_second")
_SPREAD: Layout = [("metric", "metric", str), *((name, name, _AS_IS) for name in _AMOUNTS[:3])]
_RATE = ("per_second", "per second", _AS_IS)
_PER_KERNEL: Layout = [
    ("name", "kernel", str),
    ("launches", "launches", number),
    ("seconds", "duration", duration),
    *_SPREAD,
    _RATE,
]
_OVER_TIME: Layout = [
    ("rank", "rank", number),
    ("device", "GPU", number),
    ("start", "from", "{:.4f} s".format),
    ("samples", "samples", number),
    *_SPREAD,
    ("total", "total", _AS_IS),
    _RATE,
]


def run(arguments: argparse.Namespace) -> None:
    """Print the counters that the trace has."""
    with Trace(arguments.trace) as trace:
        held = [table for table in (_KERNELS, _SAMPLES) if table in trace and trace.length(table)]
        per_kernel = held[:1] != [_SAMPLES] and not arguments.step
        if held and not per_kernel and (arguments.kernels or _SAMPLES not in held):
            raise UsageError("--kernels is for counters per kernel, and --step for those over time")
        chosen = tabular.chosen(arguments)
        if per_kernel:
            frame = kernel_counters(trace, kernels=arguments.kernels, **chosen)
        else:
            frame = counter_samples(trace, step=arguments.step, **chosen)
        remarks = list(_remarks(trace, held, shown=len(frame) > 0, per_kernel=per_kernel))
    if arguments.form == "table":
        frame = _for_reading(frame)
    layout = _PER_KERNEL if per_kernel else _OVER_TIME
    output.show(frame, arguments.form, layout, top=arguments.top, remarks=remarks)


def _remarks(trace: Trace, held: list[str], *, shown: bool, per_kernel: bool) -> Iterator[str]:
    if not held:
        yield "The trace has no counters: see `ranktrace run --counters` and `--kernel-counters`."
    elif not shown:
        yield "No counters in what was chosen."
    if per_kernel and _SAMPLES in held:
        yield "Other ranks sampled counters over time: --step shows those."
    for loss in gaps.losses(trace).to_dict("records"):
        if loss["what"] in (_KERNELS, _SAMPLES):
            who = rank_list(loss["ranks"])
            yield f"Lost: {loss['count']:,} rows of {loss['what']} on {who}: {loss['cause']}"
    for note in gaps.notes(trace).to_dict("records"):
        if "counter" in note["text"].lower() or "counted" in note["text"].lower():
            yield f"On {rank_list(note['ranks'])}: {note['text']}"


def _amount(value: float, unit: str) -> str:
    if not math.isfinite(value):
        return ""
    if unit in ("byte", "byte/second"):
        return size(value) + ("/s" if unit == "byte/second" else "")
    if unit == "percent":
        return f"{value:.1f}%"
    if unit == "nanosecond":
        return duration(value / 1e9)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _for_reading(frame: pd.DataFrame) -> pd.DataFrame:
    """With each amount written in its unit."""
    written = {
        name: list(map(_amount, frame[name], frame["unit"])) for name in _AMOUNTS if name in frame
    }
    return frame.assign(**written)
