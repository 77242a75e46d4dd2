"""A gap on a real GPU shows what the host was doing."""

import pytest

from cpu.sampled_jobs import samples_of, under
from traced_jobs import has_gpu, program, traced

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gaps")
    return traced(
        folder, 1, program("tests/cpu/cpu_gaps"), flags=["--cpu-sampling"], gpu=True
    ).trace


def host_between(trace, start, end):
    """The main thread's rows, cut to that time."""
    rows = samples_of(trace).query("thread == 0")
    rows = rows.assign(ms=(rows.end.clip(start, end) - rows.start.clip(start, end)) / 1e6)
    return rows[rows.ms > 0]


@pytest.mark.parametrize(
    ("before", "function", "state"),
    [(2, "prepare_batch", "sampled"), (3, "wait_for_input", "blocked")],
)
def test_a_gap_shows_what_the_host_did(trace, before, function, state):
    kernels = trace["gpu/kernels"].set_index("grid_x")
    rows = host_between(trace, kernels.end[before], kernels.start[before + 1])
    found = under(rows[rows.state == state], "main", function).ms.sum()
    assert found > 240, rows.groupby(["state", "path"]).ms.sum().to_string()


def test_a_wait_for_the_gpu_has_the_stack_of_its_caller(trace):
    kernel = trace["gpu/kernels"].set_index("grid_x").loc[5]
    rows = host_between(trace, kernel["start"], kernel["end"])
    waited = under(rows[rows.state == "blocked"], "main").ms.sum()
    assert waited > 0.8 * rows.ms.sum() > 0, rows.groupby(["state", "path"]).ms.sum().to_string()
