"""Known GPU work inside known NVTX ranges, on a real GPU. A kernel's grid_x tells its launch."""

import pandas as pd
import pytest

from traced_jobs import LIBRARY, Trace, has_gpu, program, traced

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")

# The grids of each range's kernels, and whether it holds the memset and the copy.
INSIDE = {
    "main": ([1, 2, 3, 4, *[5] * 6, 6, 8, 9, 10, 11], True),
    "outer": ([1, 2, 3], True),
    "inner": ([2], True),
    "crossing": ([3, 4], False),
    "idle": ([], False),
    "capture": ([], False),
    "replay": ([5] * 6, False),
    "own thread": ([6, 8], False),
    "handed over": ([6, 7], False),
}


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvtx")
    command = program("tests/nvtx/annotated_gpu")
    run = traced(folder, 1, command, gpu=True, NVTX_INJECTION64_PATH=LIBRARY)
    assert run.result.returncode == 0, run.result.stdout + run.result.stderr
    return Trace(folder / "trace.h5")


def test_the_trace_is_whole_and_keeps_the_rules(trace):
    trace.check()
    assert trace["losses"].empty, trace["losses"].to_string()
    assert trace["notes"].empty, list(trace["notes"].text)


@pytest.mark.parametrize("name", INSIDE)
def test_a_range_spans_the_work_that_was_launched_inside_it(trace, name):
    grids, moves_memory = INSIDE[name]
    ranges, kernels = trace["ranges"], trace["gpu/kernels"]
    kernels = kernels[kernels.grid_x.isin(grids)]
    assert sorted(kernels.grid_x) == grids, trace["gpu/kernels"].to_string()
    tables = [kernels, *([trace["gpu/copies"], trace["gpu/memsets"]] if moves_memory else [])]
    work = pd.concat([table[["call", "start", "end"]] for table in tables])
    span = (work.start.min(), work.end.max()) if grids else (-1, -1)
    found = ranges[ranges.name == name][["gpu_start", "gpu_end", "gpu_count", "finished"]]
    expected = [[*span, len(grids) + 2 * moves_memory, 1]]
    assert found.to_numpy().tolist() == expected, f"{ranges.to_string()}\n{work.to_string()}"


def test_launches_know_their_innermost_range_and_id(trace):
    kernels = trace.with_calls("gpu/kernels").drop_duplicates("grid_x").set_index("grid_x")
    names = trace["ranges"].name.reindex(kernels.call_range).fillna("")
    found = dict(zip(kernels.index, zip(names, kernels.call_external_id)))
    assert {grid: found.get(grid) for grid in range(1, 8)} == {
        1: ("outer", 100),
        2: ("inner", 1 << 40),
        3: ("crossing", 100),
        4: ("crossing", -1),
        5: ("replay", -1),
        6: ("main", -1),
        7: ("", -1),
    }


def test_streams_have_their_names(trace):
    kernels = trace["gpu/kernels"].query("grid_x >= 8").sort_values("grid_x")
    names = list(trace["gpu/streams"].name[kernels.stream])
    expected = ["", "by the runtime", "by the driver", "as a resource"]
    assert names == expected, trace["gpu/streams"].to_string()
