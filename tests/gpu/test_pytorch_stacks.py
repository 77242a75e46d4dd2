"""Kernels that PyTorch launches have the Python lines that the interpreter itself names."""

import sys
from importlib.util import find_spec

import pytest

from python_stacks import paths, python_part, witnessed
from traced_jobs import ROOT, has_gpu, traced

pytestmark = [
    pytest.mark.skipif(not has_gpu(), reason="needs a GPU"),
    pytest.mark.skipif(
        not (find_spec("torch") and find_spec("mpi4py")), reason="needs PyTorch and mpi4py"
    ),
]

PROGRAM = ROOT / "tests/gpu/two_torch_paths.py"
STEPS = 10


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pytorch-stacks")
    command = sys.executable, PROGRAM
    return traced(
        folder, 1, *command, flags=["--stacks"], gpu=True, PYTHONPATH=ROOT / "tests/frames"
    )


def kernels_named(run, part):
    kernels = run.trace.with_calls("gpu/kernels")
    kernels = kernels[kernels.name.str.contains(part)]
    return kernels.assign(path=kernels.call_stack.map(paths(run.trace)))


def under(run, kernels, label, borrowed):
    """Those whose Python frames begin as the witness says. PyTorch's own may follow."""
    frames = dict(witnessed(run))[label]
    return kernels[[python_part(path, borrowed)[: len(frames)] == frames for path in kernels.path]]


@pytest.mark.parametrize(("way", "kernel"), [("forward", "sin_kernel"), ("backward", "cos_kernel")])
def test_one_kernel_is_split_three_to_one_over_its_call_paths(run, way, kernel):
    kernels = kernels_named(run, kernel)
    heavy = under(run, kernels, f"heavy {way}", way == "backward")
    light = under(run, kernels, f"light {way}", way == "backward")
    assert kernels.name.nunique() == 1
    assert (len(kernels), len(heavy), len(light)) == (2 * STEPS, STEPS, STEPS)
    assert heavy.grid_x.sum() == 3 * light.grid_x.sum()
    ratio = (heavy.end - heavy.start).median() / (light.end - light.start).median()
    print(f"{way}: GPU time is split {ratio:.2f} : 1")
    assert ratio == pytest.approx(3, rel=0.1)


def test_the_operator_follows_the_line_that_called_it(run):
    for kernel, operator in ("sin_kernel", "at::_ops::sin::call"), ("cos_kernel", "SinBackward"):
        path = kernels_named(run, kernel).path.iloc[0]
        last_line = max(i for i, frame in enumerate(path) if frame.kind == "python")
        assert any(operator in frame.function for frame in path[last_line:]), path


def test_python_code_in_a_backward_pass_has_its_own_lines_under_the_borrowed_ones(run):
    (path,) = under(run, kernels_named(run, "erfinv"), "around custom", True).path
    assert python_part(path) == dict(witnessed(run))["in custom"]


def test_the_lines_are_those_of_the_thread_that_called_backward(run):
    assert len(under(run, kernels_named(run, "sigmoid_backward"), "in a thread", True)) == 1
    beside = under(run, kernels_named(run, "tanh_backward"), "beside a busy thread", True)
    assert len(beside) == STEPS


def test_an_mpi4py_call_ends_at_its_line(run):
    calls, known = run.trace["mpi/calls"], paths(run.trace)
    (leaf,) = set(calls["stack"][calls.name == "MPI_Barrier"])
    assert python_part(known[leaf]) == dict(witnessed(run))["barrier"]
    assert known[leaf][-1].kind == "python"
    assert run.trace["notes"].empty
    assert run.trace["losses"].empty
