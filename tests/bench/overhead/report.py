"""Turns the measurements into text."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from .benchmarks import Benchmark
from .contenders import Contender
from .figures import Figure, Target
from .job import RunError, UnavailableError
from .rounds import Series


def version_of(program: str) -> str:
    answer = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    numbered = [line for line in answer.stdout.splitlines() if re.search(r"\d\.\d", line)]
    return f"{Path(program).name}: {' '.join(numbered[0].split()) if numbered else 'unknown'}"


def machine(launcher: str) -> list[str]:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model.group(1) if model else platform.machine()
    cores = len(os.sched_getaffinity(0))
    lines = [f"CPU: {processor}, {cores} cores, load {os.getloadavg()[0]:.1f}"]
    folder = tempfile.gettempdir()
    kind = subprocess.run(["stat", "-fc", "%T", folder], capture_output=True, check=False).stdout
    lines.append(f"spools and traces: in {folder}, on {kind.decode().strip()}")
    return lines + [version_of(tool) for tool in (launcher, "nsys") if shutil.which(tool)]


def digits(value: float, sign: str = "") -> str:
    """At least three that count."""
    return f"{value:{sign},.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def spread(values: list[float], sign: str = "") -> str:
    middle, least, most = (digits(of(values), sign) for of in (median, min, max))
    return f"{middle} ({least} to {most})" if len(values) > 1 else middle


def describe(trouble: UnavailableError | RunError) -> str:
    return f"{trouble.outcome}: {trouble}"


def values(figure: Figure, results: dict[str, Series], name: str, over: str = "") -> list[float]:
    """One for each round, less that of the contender `over` in the same round."""
    if name not in results:
        return []
    own = results[name].values(figure)
    if not over and figure.added and name != Contender.name:
        over = Contender.name
    if not over:
        return list(own.values())
    base = results[over].values(figure) if over in results else {}
    return [value - base[number] for number, value in own.items() if number in base]


def cell(figure: Figure, results: dict[str, Series], name: str) -> str:
    found = values(figure, results, name)
    if not found:
        return ""
    if figure.added and name == Contender.name:
        return f"({digits(median(found))} in all)"
    return spread(found, "+" if figure.added else "")


def table(benchmark: Benchmark, results: dict[str, Series]) -> list[str]:
    """Medians over the rounds, with the least and most."""
    untraced = results[Contender.name]
    if untraced.trouble:
        return [benchmark.title, f"  {describe(untraced.trouble)}"]
    device, events = untraced.jobs[0].find("device"), untraced.jobs[0].find("events")
    title = benchmark.title + (f", on {device}" if device else "")
    title += f": {float(events):,.0f} a run" if events else ""
    rows = [["", "runs", *(figure.title for figure in benchmark.figures)]]
    for name, series in results.items():
        if series.jobs:
            cells = (cell(figure, results, name) for figure in benchmark.figures)
            rows.append([name, str(len(series.jobs)), *cells])
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    troubles = [f"  {name} {describe(s.trouble)}" for name, s in results.items() if s.trouble]
    return [title, *lines, *troubles]


def verdict(target: Target, results: dict[str, Series]) -> str:
    figure, over = target.figure, target.over.name if target.over else ""
    label = f"{figure.title}: {target.contender.name}" + (f" - {over}" if over else "")
    bound = f"target: at most {target.at_most:g}"
    ours = values(figure, results, target.contender.name, over)
    others = {kind.name: values(figure, results, kind.name) for kind in target.times}
    ran = {name: found for name, found in others.items() if found}
    if not ours or (others and not ran):
        missing = " or ".join(others) if ours else "a run"
        return f"{label}: unknown without {missing} ({bound})"
    value, doubt = median(ours), ""
    if ran:
        best = min(ran, key=lambda name: median(ran[name]))
        label += f" / {best}"
        if median(ran[best]) <= 0 or (value <= 0 and best != Contender.name):
            return f"{label}: unknown, the noise is larger than what is added ({bound})"
        value /= median(ran[best])
        if min(ours + ran[best]) <= 0:
            doubt = ", but in some rounds the noise was larger than what is added"
    outcome = "met" if value <= target.at_most else "missed"
    shown = digits(value) if abs(value) >= 1 else round(value, 3)
    return f"{label}: {shown} ({bound}, {outcome}{doubt})"
