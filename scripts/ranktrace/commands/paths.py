"""`ranktrace paths`: time or samples by call path, as an indented tree."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator

import pandas as pd

from ranktrace import output
from ranktrace.analysis import gaps
from ranktrace.analysis.paths import call_paths, default_metric
from ranktrace.output import Layout, number, percent
from ranktrace.terminal import duration, rank_list
from ranktrace.trace import Trace

_TABLE_MIN_SHARE = 0.01
# Deeper paths start again at the margin, and the table gets a column for the depth.
_DEEPEST_INDENT = 24

_TITLES = {"gpu": "GPU time", "mpi": "MPI time", "pc": "PC samples", "cpu": "CPU time"}
_TABLES = {
    "gpu": ("gpu/kernels", "gpu/copies", "gpu/memsets", "cuda/calls"),
    "mpi": ("mpi/calls", "mpi/polls"),
    "pc": ("gpu/pc_samples", "gpu/kernels", "cuda/calls"),
    "cpu": ("cpu/samples",),
}
_RECORDED_BY = {"pc": "--pc-sampling", "cpu": "--cpu-sampling"}
_SHARE = ("share", "share", percent)
_TIME: Layout = [("seconds", "time", duration), _SHARE, ("count", "count", number)]
_AMOUNTS: dict[str, Layout] = {
    "gpu": _TIME,
    "mpi": _TIME,
    "pc": [("rounded", "samples", "{}".format), _SHARE],
    "cpu": [
        ("seconds", "on CPU", duration),
        _SHARE,
        ("self_seconds", "self", duration),
        ("off_cpu_seconds", "off CPU", duration),
    ],
}


def run(arguments: argparse.Namespace) -> None:
    """Print the tree."""
    as_table = arguments.form == "table"
    min_share = arguments.min_share
    if min_share is None:
        min_share = _TABLE_MIN_SHARE if as_table else 0
    with Trace(arguments.trace) as trace:
        metric = arguments.metric or (
            "gpu" if arguments.kernels is not None else default_metric(trace)
        )
        tree = call_paths(
            trace,
            metric,
            bottom_up=arguments.bottom_up,
            ranks=arguments.ranks,
            threads=arguments.threads,
            time=arguments.time,
            kernels=arguments.kernels,
            all_frames=arguments.all_frames,
            min_share=min_share,
        )
        remarks = list(_warnings(trace, tree, metric, arguments))
    layout: Layout = []
    if as_table and len(tree):
        remarks = [_headline(tree, metric, arguments), *remarks, *_legend(tree)]
        tree, layout = _for_reading(tree, metric, arguments)
    output.show(tree, arguments.form, layout, top=arguments.top, remarks=remarks)


def _headline(tree: pd.DataFrame, metric: str, arguments: argparse.Namespace) -> str:
    roots = tree[tree["depth"] == 0]
    total = f"{roots['samples'].sum():,.0f}" if metric == "pc" else duration(roots["seconds"].sum())
    who = rank_list(arguments.ranks) if arguments.ranks else "all ranks"
    limits = [name for name in ("threads", "time", "kernels") if getattr(arguments, name)]
    who += f" (chosen {', '.join(limits)})" if limits else ""
    phases = sorted(tree.attrs["phases"].items(), key=lambda phase: -phase[1])
    shares = ", ".join(f"{name} {percent(share)}" for name, share in phases)
    view = "bottom-up" if arguments.bottom_up else "top-down"
    return f"{_TITLES[metric]} of {who}, {view}: {total}" + (f" ({shares})" if shares else "")


def _warnings(
    trace: Trace, tree: pd.DataFrame, metric: str, arguments: argparse.Namespace
) -> Iterator[str]:
    """What the tree lacks."""
    wanted = set(arguments.ranks or range(trace.length("ranks")))
    ranks = trace["ranks"]
    if absent := wanted.intersection(ranks["rank"][ranks["host"] == ""]):
        yield f"Missing: {rank_list(absent)} left no record."
    for loss in gaps.losses(trace).to_dict("records"):
        if loss["what"] in _TABLES[metric] and (hit := wanted.intersection(loss["ranks"])):
            yield f"Lost: rows of {loss['what']} on {rank_list(hit)}: {loss['cause']}"

    table = _TABLES[metric][0]
    if metric in _RECORDED_BY and not (table in trace and trace.length(table)):
        flag = _RECORDED_BY[metric]
        yield f"The trace has no {metric.upper()} samples: `ranktrace run {flag}` records them."
    elif tree.empty:
        chosen = (arguments.ranks, arguments.threads, arguments.time, arguments.kernels)
        yield f"No {_TITLES[metric]} in {'what was chosen' if any(chosen) else 'this trace'}."
    elif metric == "pc" and (arguments.time or arguments.threads):
        yield "Samples without a recorded launch have no time or thread, and are left out."
    if tree.attrs["call_sites_only"] and metric != "cpu":
        yield "These are call sites at most: `ranktrace run --stacks` records whole call paths."


def _legend(tree: pd.DataFrame) -> Iterator[str]:
    if "estimate" in tree and tree["estimate"].any():
        yield "~ is an estimate: a kernel's samples are shared out by the time of its launches."
    if tree["borrowed"].any():
        yield "* is borrowed: some or all of its work came from a thread that it waited for."


def _for_reading(
    tree: pd.DataFrame, metric: str, arguments: argparse.Namespace
) -> tuple[pd.DataFrame, Layout]:
    """The tree with the columns that only a table has, and its layout."""
    deep = tree["depth"].max() > _DEEPEST_INDENT
    step = " " if tree["depth"].max() > _DEEPEST_INDENT // 2 else "  "
    rows = tree.to_dict("records")
    shown = tree.assign(
        path=[
            step * (row["depth"] % (_DEEPEST_INDENT + 1))
            + ("*" if row["borrowed"] else "")
            + _short_name(row["function"], row["kind"])
            for row in rows
        ],
        where=[_where(row["file"], row["line"], row["module"]) for row in rows],
    )
    if metric == "pc":
        shown["rounded"] = [f"{'~' * row['estimate']}{row['samples']:,.0f}" for row in rows]
    return shown, [
        *_AMOUNTS[metric],
        *([("depth", "depth", number)] if deep else []),
        *([("phase", "phase", str)] if (tree["phase"] != "").any() else []),
        ("where", "where", str),
        ("path", "callee, then its callers" if arguments.bottom_up else "call path", str),
    ]


def _short_name(function: str, kind: str) -> str:
    """Without the words that would push what tells two kernels apart off the line."""
    if kind == "source":
        return function or "(a line of the kernel)"
    return re.sub(r"(?:^|(?<=more: ))void |\(anonymous namespace\)::|\bat::native::", "", function)


def _where(file: str, line: int, module: str) -> str:
    name = "/".join((file or module).split("/")[-2 if file.endswith("/__init__.py") else -1 :])
    return f"{name}:{line}" if line else name
