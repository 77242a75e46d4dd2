"""Runs programs under the CPU sampler, and reads its tables."""

import subprocess
from functools import cache

import pytest

from traced_jobs import program, traced

METHODS = ["perf", "timer"]
# So that the collector and the program's threads really run at once.
UNBOUND = {
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}


@cache
def has_perf():
    return subprocess.run([program("tests/cpu/cpu_work"), "has_perf"], check=False).returncode == 0


def sampled(folder, method, *command, rate="1kHz", ranks=1, flags=(), **env):
    """`method` is perf, timer, or any for the best that this machine has."""
    if method == "perf" and not has_perf():
        pytest.skip("perf_event_open is not permitted here")
    flags = ["--cpu-sampling", rate, *flags, *["--cpu-method=timer"] * (method == "timer")]
    return traced(folder, ranks, *command, flags=flags, **UNBOUND, **env)


def samples_of(trace):
    """/cpu/samples, with `ms`, the thread's `name`, and `path`: ";main;f;g;"."""
    paths = {-1: ";"}
    for row, (parent, function) in enumerate(trace.rows("stacks", "parent", "function")):
        paths[row] = f"{paths[parent]}{function};"
    rows = trace["cpu/samples"].merge(trace["threads"][["rank", "thread", "name"]])
    return rows.assign(ms=(rows.end - rows.start) / 1e6, path=rows["stack"].map(paths))


def under(rows, *functions):
    """The rows on whose path these functions call one another."""
    return rows[rows.path.str.contains(";".join(["", *functions, ""]), regex=False)]


def lost(trace, cause=""):
    losses = trace["losses"]
    return losses[(losses.what == "cpu/samples") & losses.cause.str.contains(cause)]["count"].sum()
