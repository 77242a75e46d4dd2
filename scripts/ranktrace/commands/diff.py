"""`ranktrace diff`: what changed between two traces, and whether that is too much."""

from __future__ import annotations

import argparse

from ranktrace.analysis.caveats import lacks
from ranktrace.analysis.diff import diff
from ranktrace.analysis.recorded import present_ranks
from ranktrace.commands import tabular
from ranktrace.errors import TraceError
from ranktrace.output import Layout, number
from ranktrace.terminal import counted, duration, shorten
from ranktrace.trace import Trace

_LAYOUT: Layout = [
    ("kind", "kind", str),
    ("name", "name", str),
    ("calls_before", "calls", number),
    ("calls_after", "after", number),
    ("before", "time of a rank", duration),
    ("after", "after", duration),
    ("change", "change", lambda seconds: "+" * (seconds > 0) + duration(seconds)),
    ("relative", "by", "{:+.1%}".format),
    ("regressed", "", lambda regressed: "regressed" if regressed else ""),
]


def run(arguments: argparse.Namespace) -> None:
    """Print the changes, and fail if any is past the threshold."""
    with Trace(arguments.trace) as before, Trace(arguments.after) as after:
        limits = {"threshold": arguments.threshold, "min_time": arguments.min_time}
        frame = diff(before, after, kinds=arguments.of, names=arguments.names, **limits)
        traces = (before, after)
        remarks = [f"{one.path}: {text}" for one in traces for text in lacks(one)]
        sizes = [len(present_ranks(one)) for one in traces]
    if sizes[0] != sizes[1]:
        remarks.append(f"The traces have {sizes[0]:,} and {counted(sizes[1], 'rank')}.")
    tabular.show(arguments, frame, _LAYOUT, remarks, "kernels, calls or ranges to compare")
    if arguments.threshold is not None and frame.empty and (arguments.names or arguments.of):
        raise TraceError("neither trace has what --of and --names choose, so nothing was judged")
    if count := int(frame["regressed"].sum()):
        worst = frame.iloc[0]
        times = f"from {duration(worst['before'])} to {duration(worst['after'])}"
        raise TraceError(
            f"{counted(count, 'regression')} past {arguments.threshold * 100:g}%; the largest is "
            f"{shorten(worst['name'], 60)}, {times}"
        )
