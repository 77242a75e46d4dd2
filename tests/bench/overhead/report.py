"""Turns the measurements into text."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path
from statistics import median

from .contenders import Contender, WithStacks
from .job import RunError, UnavailableError
from .rounds import Series
from .workloads import Workload


def version_of(program: str) -> str:
    answer = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    numbered = [line for line in answer.stdout.splitlines() if re.search(r"\d\.\d", line)]
    return f"{Path(program).name}: {' '.join(numbered[0].split()) if numbered else 'unknown'}"


def machine(launcher: str) -> list[str]:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model.group(1) if model else platform.machine()
    cores = len(os.sched_getaffinity(0))
    lines = [f"CPU: {processor}, {cores} cores, load {os.getloadavg()[0]:.1f}"]
    return lines + [version_of(tool) for tool in (launcher, "nsys") if shutil.which(tool)]


def spread(values: list[float], sign: str = "") -> str:
    return f"{median(values):{sign}.1f} ({min(values):{sign}.1f} to {max(values):{sign}.1f})"


def describe(trouble: UnavailableError | RunError) -> str:
    return f"{trouble.outcome}: {trouble}"


def row(name: str, time: str, added: str, job: str, runs: str) -> str:
    return f"  {name:<16}{time:<29} {added:<32} {job:<14}{runs}"


def verdict(workload: Workload, added: dict[str, list[float]]) -> str:
    label = f"  {workload.contender} / {workload.yardstick}"
    target = f"target: at most {workload.target:g}"
    missing = [name for name in (workload.contender, workload.yardstick) if name not in added]
    if missing:
        return f"{label}: unknown without {' and '.join(missing)} ({target})"
    ours, theirs = median(added[workload.contender]), median(added[workload.yardstick])
    if ours <= 0 or theirs <= 0:
        return f"{label}: unknown, the noise is larger than the time added ({target})"
    ratio = ours / theirs
    outcome = "met" if ratio <= workload.target else "missed"
    if min(added[workload.contender] + added[workload.yardstick]) <= 0:
        outcome += ", but in some rounds the noise was larger than the time added"
    return f"{label}: {ratio:.2f} ({target}, {outcome})"


def stack_verdict(workload: Workload, added: dict[str, list[float]]) -> str:
    target = f"target: at most {workload.target:g}"
    if WithStacks.name not in added or workload.yardstick not in added:
        return f"  ns that the stack adds: unknown ({target})"
    extra = median(a - b for a, b in zip(added[WithStacks.name], added[workload.yardstick]))
    outcome = "met" if extra <= workload.target else "missed"
    return f"  ns that the stack adds: {extra:.0f} ({target}, {outcome})"


def detached_verdict(workload: Workload, added: list[float], untraced: list[float]) -> str:
    target = f"target: at most {workload.target:g}"
    if not added:
        return f"  % added after the detach: unknown ({target})"
    shares = [100 * extra / time for extra, time in zip(added, untraced)]
    outcome = "met" if median(shares) <= workload.target else "missed"
    return f"  % added after the detach: {spread(shares, '+')} ({target}, {outcome})"


def comparison(workload: Workload, results: dict[str, Series]) -> list[str]:
    """Medians over the rounds. Time added is taken against the untraced run of the same round."""
    untraced = results[Contender.name]
    if untraced.trouble:
        return [workload.title, f"  {describe(untraced.trouble)}"]
    device = untraced.jobs[0].find("device")
    lines = [
        f"{workload.title}{f' on {device}' if device else ''}: "
        f"{untraced.jobs[0].number('events'):,.0f} a run, "
        "median (least to most)",
        row("", "ns each", "ns added", "whole job, s", "runs"),
    ]
    added, base = {}, untraced.ns_per_event()
    for name, series in results.items():
        if series.trouble:
            lines.append(f"  {name:<16}{describe(series.trouble)}")
            continue
        times = series.ns_per_event()
        added[name] = [time - base[number] for number, time in times.items()]
        extra = "" if series is untraced else spread(added[name], "+")
        seconds = median(job.seconds for job in series.jobs.values())
        each = spread(list(times.values()))
        lines.append(row(name, each, extra, f"{seconds:.1f}", str(len(times))))
    if workload.detaches:
        ours = added.get(workload.contender, [])
        return [*lines, detached_verdict(workload, ours, list(base.values()))]
    return [*lines, (stack_verdict if workload.stack_depth else verdict)(workload, added)]
