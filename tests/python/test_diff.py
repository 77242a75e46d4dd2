"""`diff` of two generated traces."""

import pytest

import ranktrace
from generated_trace import GeneratedTrace
from ranktrace import cli
from result_rows import near


def lasting(kernel, init=1, ranks=2):
    job = GeneratedTrace(ranks)
    for rank in range(ranks):
        job.mpi(rank, "MPI_Init", 0, init * 10**6)
        job.work("gpu/kernels", rank, 0, kernel * 10**6, name="sweep")
    return job


@pytest.mark.parametrize(
    ("after", "options", "status"),
    [
        (lasting(150), [], 0),
        (lasting(111), ["--threshold", "10%"], 1),
        (lasting(110), ["--threshold", "10%"], 0),
        (lasting(50), ["--threshold", "0"], 0),
        (lasting(100, init=900), ["--threshold", "10"], 0),
        (lasting(100, ranks=4), ["--threshold", "10"], 0),
        (lasting(111), ["--threshold", "10", "--min-time", "20ms"], 0),
        (lasting(111), ["--threshold", "10", "--of", "mpi"], 0),
        (lasting(100), ["--threshold", "10", "--names", "swep"], 1),
    ],
)
def test_the_threshold_of_diff_sets_the_exit_status(tmp_path, capsys, after, options, status):
    paths = lasting(100).write(tmp_path / "a.h5"), after.write(tmp_path / "b.h5")
    assert cli.main(["diff", *map(str, paths), *options]) == status
    assert capsys.readouterr().err.count("\n") == status


def test_diff_has_what_is_new_and_what_is_gone(opened):
    after = lasting(100)
    after.rows["gpu/kernels"][0]["name"] = "new"
    after.rows["mpi/calls"].clear()
    found = ranktrace.diff(opened(lasting(100)), opened(after), threshold=0.1)
    assert found.to_numpy().tolist() == near(
        [
            ["kernel", "new", 0, 1, 0, 0.05, 0.05, float("nan"), True],
            ["kernel", "sweep", 2, 1, 0.1, 0.05, -0.05, -0.5, False],
            ["mpi", "MPI_Init", 2, 0, 0.001, 0, -0.001, -1, False],
        ]
    )
