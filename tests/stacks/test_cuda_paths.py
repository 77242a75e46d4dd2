"""The stacks of CUDA calls in nvcc's code, over a stand-in runtime and generated GPU work."""

import shutil
import subprocess

import pytest

from known_stacks import assert_two_paths, frames, needs_libdw, path, stacks_of
from traced_jobs import program, traced


def run(folder, built, *flags):
    return traced(folder, 1, built, flags=flags, gpu=True).trace


@needs_libdw
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_launches_allocations_and_waits_end_at_the_programs_line(tmp_path, runtime):
    trace = run(tmp_path, program(f"tests/stacks/two_paths_mock_{runtime}"), "--stacks")
    assert_two_paths(trace)
    kernels = trace.with_calls("gpu/kernels")
    assert [path(trace, row) for row in kernels.call_stack[2:4]] == [
        "first heavy launch",
        "second light launch",
    ]


def test_a_runtime_without_symbols_is_left_out_too(tmp_path):
    built = program("tests/stacks/two_paths_mock_static")
    shutil.copy(built, tmp_path / "bare")
    subprocess.run(["strip", tmp_path / "bare"], check=True)
    trace = run(tmp_path, "./bare", "--stacks")
    (wait,), (init,) = stacks_of(trace, "cudaDeviceSynchronize"), stacks_of(trace, "MPI_Init")
    assert list(frames(trace, wait).index[:-1]) == list(frames(trace, init).index[:-1])


def test_no_stack_is_taken_by_default(tmp_path):
    trace = run(tmp_path, program("tests/stacks/two_paths_mock_shared"))
    assert list(trace["cuda/calls"]["stack"]) == [-1] * 44


def test_an_excluded_function_stays_excluded(tmp_path):
    built = program("tests/stacks/two_paths_mock_shared")
    trace = run(tmp_path, built, "--stacks", "--cuda-exclude", "cudaLaunch*")
    assert list(trace["cuda/calls"].name) == ["cudaMalloc", "cudaDeviceSynchronize"]
