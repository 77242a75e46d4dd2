"""Generated GPU work, from the mock of CUPTI, inside known ranges and under known ids."""

import pandas as pd
import pytest

from traced_jobs import LIBRARY, program, traced

NESTED = ["inner", "copy", "module"]
INSIDE = {
    "main": ["outer", *NESTED, "both", "crossing", *["node"] * 6, "before", "after"],
    "outer": ["outer", *NESTED, "both"],
    "inner": NESTED,
    "crossing": ["both", "crossing"],
    "capture": [],
    "replay": ["node"] * 6,
    "own thread": ["before", "after"],
    "handed over": ["before", "other"],
}
# Each kernel's innermost range and id.
LABELS = {
    "outer": ("outer", 100),
    "inner": ("inner", 1 << 40),
    "module": ("inner", 0),
    "both": ("crossing", 100),
    "crossing": ("crossing", -1),
    "node": ("replay", -1),
    "before": ("main", 5),
    "other": ("", -1),
    "after": ("main", -1),
}


def run(folder, ranks, *flags):
    command = program("tests/nvtx/annotated_mock")
    env = {"NVTX_INJECTION64_PATH": LIBRARY, "MODULE": command.with_name("libannotated_module.so")}
    return traced(folder, ranks, command, flags=flags, gpu=True, **env).trace


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return run(tmp_path_factory.mktemp("ranges"), 2)


def labels(trace):
    kernels = trace.with_calls("gpu/kernels")
    ranges = trace["ranges"].name.reindex(kernels.call_range).fillna("")
    return set(zip(kernels.name, zip(ranges, kernels.call_external_id)))


@pytest.mark.parametrize("rank", [0, 1])
def test_a_range_spans_the_work_that_was_launched_inside_it(trace, rank):
    columns = ["rank", "name", "start", "end"]
    tables = [trace["gpu/kernels"], trace["gpu/copies"].assign(name="copy")]
    work = pd.concat([table[columns] for table in tables]).query("rank == @rank")
    ranges = trace["ranges"].query("rank == @rank").set_index("name")
    assert list(ranges.index) == list(INSIDE)
    for name, names in INSIDE.items():
        inside = work[work.name.isin(names)]
        span = [inside.start.min(), inside.end.max()] if names else [-1, -1]
        assert list(ranges.loc[name, ["gpu_start", "gpu_end", "gpu_count"]]) == [*span, len(names)]


def test_calls_know_their_threads_innermost_range_and_id(trace):
    assert labels(trace) == set(LABELS.items())
    assert trace["losses"].empty
    assert trace["notes"].empty


def test_streams_get_their_names(trace):
    streams = trace["gpu/streams"].query("rank == 1").sort_values("id")
    names = ["", "runtime", "runtime, wide", "driver", "driver, wide", "resource", "resource"]
    assert list(zip(streams.id, streams.name)) == list(enumerate(names, 20))


def test_ids_do_not_depend_on_nvtx(tmp_path):
    trace = run(tmp_path, 1, "--nvtx", "off")
    assert labels(trace) == {(kernel, ("", label[1])) for kernel, label in LABELS.items()}
    assert set(trace["gpu/streams"].name) == {""}
