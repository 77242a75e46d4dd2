"""Reads /stacks against the programs of tests/stacks, whose lines are marked "at: NAME"."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from traced_jobs import ROOT, cached

SOURCES = ROOT / "tests/stacks"

needs_libdw = pytest.mark.skipif(
    cached("LIBDW_INCLUDE_DIR").endswith("NOTFOUND"), reason="built without libdw"
)


@cache
def marks(source):
    lines = enumerate((SOURCES / source).read_text().splitlines(), 1)
    return {number: found[1] for number, line in lines if (found := re.search(r"at: (\w+)", line))}


def frames(trace, row):
    """The rows of a stack, outermost first."""
    stacks, rows = trace["stacks"], []
    parents = stacks.parent.to_numpy()
    while row >= 0:
        rows.append(row)
        row = parents[row]
    return stacks.iloc[rows[::-1]]


def path(trace, row):
    """A stack by the marks of its lines. Frames outside of the first mark are skipped, as are those
    of scenario.h; any other shows as its function."""
    words = []
    for frame in frames(trace, row).itertuples():
        source = Path(frame.file).name
        mark = marks(source).get(frame.line) if (SOURCES / source).is_file() else None
        if mark or (words and source != "scenario.h"):
            words.append(mark or f"<{frame.function}>")
    return " ".join(words)


def stacks_of(trace, name):
    calls = trace["mpi/calls" if name.startswith("MPI_") else "cuda/calls"]
    return calls["stack"][calls.name == name]


def paths(trace, name):
    """How often the function was called on each path."""
    counts = Counter()
    for row, count in stacks_of(trace, name).value_counts().items():
        counts[path(trace, row)] += count
    return counts


def assert_two_paths(trace):
    """The stacks of two_paths.cu, with nothing of CUDA, CUPTI or ranktrace in them."""
    assert paths(trace, "cudaLaunchKernel") == {
        "template": 1,
        "function": 1,
        "first heavy launch": 20,
        "second light launch": 20,
    }
    assert paths(trace, "cudaMalloc") == {"allocate": 1}
    assert paths(trace, "cudaDeviceSynchronize") == {"wait": 1}
    assert "cut" not in set(trace["stacks"].kind)
