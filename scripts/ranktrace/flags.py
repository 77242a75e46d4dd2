"""The commands that read a trace, and their flags. Nothing here needs more than Python itself."""

from __future__ import annotations

import argparse
import difflib
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from ranktrace.selection import parse_numbers, parse_window
from ranktrace.terminal import complain


def _nearest(typed: str, names: Iterable[str]) -> str:
    found = difflib.get_close_matches(typed.lower(), list(names), n=1, cutoff=0.75)
    return f"; the nearest is {found[0]}" if found else ""


class _Parser(argparse.ArgumentParser):
    def add_argument(self, *names: Any, **settings: Any) -> argparse.Action:
        if "choices" in settings:
            settings.setdefault("type", lambda text: text.strip().lower())
        return super().add_argument(*names, **settings)

    def parse_known_args(self, *arguments: Any, **settings: Any) -> Any:
        known, unknown = super().parse_known_args(*arguments, **settings)
        if unknown and unknown[0].startswith("--"):
            flag = unknown[0].partition("=")[0]
            self.error(f"there is no option {flag}{_nearest(flag, self._option_string_actions)}")
        return known, unknown

    def error(self, message: str) -> NoReturn:
        complain(f"{message} (see `{self.prog} --help`)")
        sys.exit(2)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def _percentage(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)%?", text) or float(text.rstrip("%")) > 100:
        raise argparse.ArgumentTypeError(f"'{text}' is not a percentage from 0 to 100")
    return float(text.rstrip("%")) / 100


def _add_output(command: argparse.ArgumentParser) -> argparse.ArgumentParser:
    """Add the flags that `output.show` takes as `form` and `top`."""
    command.add_argument("--top", type=_positive, metavar="N", help="show the first N rows")
    forms = command.add_mutually_exclusive_group()
    for form in ("json", "csv"):
        purpose = f"print {form.upper()}, with every column and exact values"
        forms.add_argument(f"--{form}", dest="form", action="store_const", const=form, help=purpose)
    command.set_defaults(form="table")
    return command


def _add_choice(command: argparse.ArgumentParser, *, time: bool = True) -> argparse.ArgumentParser:
    flag = command.add_argument
    flag("--ranks", type=parse_numbers, metavar="LIST", help="only these ranks, such as 0-3,7")
    if time:
        flag("--time", type=parse_window, metavar="FROM:TO", help="only this span, such as 2s:3s")
    return command


def _add_paths(command: argparse.ArgumentParser) -> None:
    flag = command.add_argument
    flag(
        "--metric",
        type=str.lower,
        choices=("gpu", "mpi", "pc", "cpu"),
        help="GPU time, MPI time, PC samples or CPU samples (default: gpu, or mpi without a GPU)",
    )
    flag("--bottom-up", action="store_true", help="begin with kernels and calls, then who called")
    _add_choice(command)
    flag("--threads", type=parse_numbers, metavar="LIST", help="only these threads of each rank")
    flag("--kernels", metavar="TEXT", help="only kernels whose name contains TEXT")
    flag("--all-frames", action="store_true", help="fold no interpreter or dispatch frame away")
    flag(
        "--min-share",
        type=_percentage,
        metavar="PERCENT",
        help="gather smaller rows into one (default: 1 in a table, else 0)",
    )


def _step(text: str) -> float:
    try:
        if step := parse_window(f":{text}")[1]:
            return step
    except argparse.ArgumentTypeError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 100ms or 2s")


def _add_counters(command: argparse.ArgumentParser) -> None:
    flag = command.add_argument
    _add_choice(command)
    flag("--kernels", metavar="TEXT", help="per kernel: only those whose name contains TEXT")
    flag("--step", type=_step, metavar="TIME", help="over time: rows for every TIME, such as 100ms")


def _add_view(
    command: argparse.ArgumentParser, *views: str, flag: str = "--by"
) -> argparse.ArgumentParser:
    """Add the flags of a table of chosen ranks and times. The first view is the default."""
    if views:
        purpose = f"what a row is (default: {views[0]})"
        command.add_argument(flag, choices=views, default=views[0], help=purpose)
    return _add_choice(_add_output(command))


def _add_answers(add: Callable[[str, str], argparse.ArgumentParser]) -> None:
    _add_output(add("summary", "say what held the run up, and where the time went"))
    _add_output(add("findings", "say in plain words what held the run up"))
    _add_output(add("analyze", "total the wait states and the critical path"))
    waits = add("waits", "list who waited for whom, and where in the code")
    _add_view(waits, "site", "pair", "cause", "rank", "kind", "wait")
    path = add("critical-path", "list the work that decided how long the run took")
    _add_view(path, "name", "site", "activity", "kind", "range", "rank", "segment")
    _add_view(add("idle", "list why each GPU ran nothing"), "device", "stream", "reason")


def _growth(text: str) -> float:
    if not re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+)%?", text.strip()):
        raise argparse.ArgumentTypeError(f"'{text}' is not a percentage such as 10%")
    return float(text.strip().rstrip("%")) / 100


def _least_time(text: str) -> float:
    return 0 if re.fullmatch(r"0+\.?0*\s*([num]?s)?", text.strip().lower()) else _step(text)


def _add_diff(command: argparse.ArgumentParser) -> None:
    command.epilog = "example: ranktrace diff before.h5 after.h5 --threshold 10%"
    flag, kinds = command.add_argument, ("kernel", "mpi", "cuda", "nccl", "range")
    flag("after", metavar="AFTER", help="the trace to compare it with")
    flag("--threshold", type=_growth, metavar="PERCENT", help="exit with 1 if a time grew by more")
    flag(
        "--min-time",
        type=_least_time,
        default=0.001,
        metavar="TIME",
        help="ignore growth up to this, for each rank (default: 1ms)",
    )
    flag("--of", choices=kinds, action="append", help="only this kind; may be given again")
    flag("--names", default="", metavar="TEXT", help="only names that contain TEXT")


def _add_tables(add: Callable[[str, str], argparse.ArgumentParser]) -> None:
    _add_view(add("kernels", "show GPU time by kernel"))
    calls = add("calls", "show time by call, NCCL operation or range")
    _add_view(calls, "mpi", "cuda", "nccl", "range", flag="--of")
    _add_view(add("launches", "show launch latency, or queue depth"), "kernel", "stream")
    _add_view(add("overlap", "show shares of GPU time, and the communication that kernels hide"))
    _add_view(add("copies", "show copies and their bandwidth"), "kind", "memory", "size", "rank")
    _add_view(add("messages", "show the communication matrix, or message sizes"), "pair", "size")
    _add_view(add("efficiency", "show load balance and communication efficiency"), "side", "rank")
    flag = _add_view(add("memory", "show GPU memory: peaks, over time, or still held")).add_argument
    flag("--by", choices=("rank", "kind", "time", "held"), help="what a row is (default: rank)")
    flag("--step", type=_step, metavar="TIME", help="over time: rows for every TIME, such as 100ms")
    skew = add("skew", "line up each kernel's launches over the ranks")
    flag = _add_view(skew, "kernel", "launch", "rank").add_argument
    flag("--kernels", default="", metavar="TEXT", help="only kernels whose name contains TEXT")
    stragglers = add("stragglers", "find the slow ranks of each iteration")
    flag = _add_view(stragglers, "rank", "iteration", "both").add_argument
    flag("--iteration", metavar="NAME", help="its range, or the MPI call or kernel that ends it")
    cut = _add_choice(add("cut", "write a smaller trace of some ranks and times"))
    cut.add_argument("-o", "--output", required=True, metavar="SMALLER", help="the file to write")
    cut.epilog = "example: ranktrace cut trace.h5 --ranks 0-3 --time 2s:3s -o smaller.h5"
    _add_diff(_add_output(add("diff", "compare two traces by kernel, call and range")))


def _add_report(command: argparse.ArgumentParser) -> None:
    command.epilog = "example: ranktrace report trace.h5 -o report.html"
    flag = _add_choice(command).add_argument
    flag("-o", "--output", metavar="PAGE", help="the file to write (default: TRACE with .html)")
    flag("--title", default="", metavar="TEXT", help="the page's heading (default: TRACE's name)")


def _add_export(command: argparse.ArgumentParser) -> None:
    command.epilog = "example: ranktrace export trace.h5 --to perfetto -o trace.pftrace"
    flag, formats = command.add_argument, ("perfetto", "chrome", "otf2", "otlp", "folded")
    flag("--to", required=True, choices=formats, help="the format")
    flag(
        "-o",
        "--output",
        required=True,
        metavar="PATH",
        help="the file to write; a folder for chrome and otf2, unless it ends with .json or .otf2",
    )
    _add_choice(command)
    flag(
        "--metric",
        choices=("gpu", "mpi", "pc", "cpu"),
        help="folded: GPU time, MPI time, PC samples or CPU time (default: gpu, or else mpi)",
    )
    flag("--iteration", metavar="NAME", help="chrome: make these ranges HTA's profiler steps")


def _add_plot(command: argparse.ArgumentParser) -> None:
    command.epilog = "example: ranktrace plot trace.h5 --kind heat-map -o heat.png"
    flag = command.add_argument
    flag("--kind", choices=("timeline", "heat-map", "matrix"), help="default: timeline")
    flag("-o", "--output", required=True, metavar="PICTURE", help="a .png, .svg or .pdf to write")
    _add_choice(command)
    flag(
        "--of",
        choices=("mpi", "cuda", "gpu", "kernel", "nccl", "copy", "memset", "bytes", "messages"),
        action="append",
        help="a heat map's panel, which may be given again; or the matrix of bytes or messages",
    )


def parser() -> argparse.ArgumentParser:
    """A wrong call ends the process with one line, and status 2."""
    whole = _Parser(
        prog="ranktrace",
        description="Read a trace that ranktrace recorded.",
        epilog="example: ranktrace summary trace.h5",
    )
    commands = whole.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def add(name: str, purpose: str) -> argparse.ArgumentParser:
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            epilog=f"example: ranktrace {name} trace.h5",
        )
        command.add_argument("trace", metavar="TRACE", help="the trace's HDF5 file")
        return command

    add("check", "verify the trace's format, and that causes precede effects")
    _add_output(add("cubins", "list or extract the GPU binaries with PC samples")).add_argument(
        "-o", "--output", metavar="FOLDER", help="write them into this folder"
    )
    hotspots = _add_output(add("hotspots", "show the GPU's hottest lines, and why they stall"))
    _add_choice(hotspots, time=False).add_argument(
        "--by",
        choices=("line", "outer-line", "function", "instruction"),
        default="line",
        help="what a row is; an outer line includes the code that was inlined there",
    )
    hotspots.add_argument(
        "--function", default="", metavar="TEXT", help="only functions with TEXT in their name"
    )
    _add_answers(add)
    _add_report(add("report", "write one HTML page with the findings and a timeline of all ranks"))
    _add_paths(_add_output(add("paths", "list time or samples by call path")))
    _add_counters(_add_output(add("counters", "show the GPU counters, per kernel or over time")))
    _add_tables(add)
    _add_plot(add("plot", "draw a timeline, a heat map or the communication matrix"))
    _add_export(add("export", "write a trace for Perfetto, HTA, Vampir, Jaeger or a flame graph"))
    return whole
