"""Call paths of a PyTorch job that was recorded on a real GPU; see recorded/README.md."""

import pytest

import ranktrace
from recorded_traces import PYTORCH

PROGRAM = PYTORCH.with_suffix(".py").read_text().splitlines()
STEPS = 2 * 5


@pytest.fixture(scope="module")
def trace():
    with ranktrace.open(PYTORCH) as trace:
        yield trace


@pytest.fixture(scope="module")
def tree(trace):
    return ranktrace.call_paths(trace)


def row_of(tree, text):
    """The one row of the program's line with this text."""
    line = [line.strip() for line in PROGRAM].index(text) + 1
    (row,) = tree[(tree["kind"] == "python") & (tree["line"] == line)].itertuples()
    return row


def below(tree, row):
    return set(tree["function"][tree["parent"] == row.id])


def test_only_the_users_lines_operators_and_gpu_work_are_left(tree):
    assert set(tree["kind"]) == {"python", "operator", "kernel", "copy", "memset"}
    assert set(tree["file"]) == {"", "/job/pytorch-stacks.py"}


@pytest.mark.parametrize(
    ("text", "phase", "operators"),
    [
        ("y = torch.relu(self.linear(x))", "forward", {"aten::linear", "aten::relu"}),
        ("return self.norm(x + y)", "forward", {"aten::add", "aten::layer_norm"}),
        ("loss = criterion(output, y)", "loss", {"aten::cross_entropy_loss"}),
        ("return MPI.COMM_WORLD.allreduce(loss.item())", "", {"aten::item"}),
        ("model = Net().cuda()", "", {"aten::to"}),
    ],
)
def test_a_line_has_its_operators_and_its_phase(tree, text, phase, operators):
    row = row_of(tree, text)
    assert (row.phase, row.borrowed, below(tree, row)) == (phase, False, operators)


def test_the_autograd_threads_work_is_under_the_line_that_waited_for_it(trace, tree):
    row = row_of(tree, "loss.backward()")
    assert (row.phase, row.borrowed) == ("backward", True)
    nodes = {"Addmm", "NativeLayerNorm", "Relu", "NllLoss", "LogSoftmax"}
    assert below(tree, row) > {f"{node}Backward0" for node in nodes}
    # The calling thread launches only the gradient of the loss itself.
    theirs = ranktrace.call_paths(trace, threads=[1])
    assert theirs["count"][0] == row.count - STEPS
    assert set(theirs["phase"]) == {"backward"}


def test_the_optimizer_has_its_own_phase(tree):
    row = row_of(tree, "optimizer.step()")
    assert row.phase == "optimizer"
    assert "aten::_foreach_addcdiv_" in below(tree, row)


@pytest.mark.parametrize("all_frames", [False, True])
def test_every_kernel_keeps_its_time(trace, all_frames):
    tree = ranktrace.call_paths(trace, bottom_up=True, all_frames=all_frames)
    kernels = tree[tree["kind"] == "kernel"]
    expected = ranktrace.kernel_time(trace)
    assert dict(zip(kernels["function"], kernels["seconds"])) == pytest.approx(
        dict(zip(expected["name"], expected["seconds"]))
    )


def test_mpi_calls_are_under_the_python_line(trace):
    tree = ranktrace.call_paths(trace, "mpi")
    assert below(tree, row_of(tree, "MPI.COMM_WORLD.Barrier()")) == {"MPI_Barrier"}
