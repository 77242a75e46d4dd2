"""The example solver against NumPy."""

from __future__ import annotations

import re
import subprocess

import numpy as np
import pytest

from traced_jobs import BUILD, execute, mpirun

# Neither 3 nor 4 divides the size, and the iterations carry every halo across every band.
SIZE, ITERATIONS = 37, 40
SMALL = f"--size {SIZE} --iterations {ITERATIONS}"


def jacobi(ranks: int, arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    command = mpirun(ranks, BUILD / "jobs/jacobi", *arguments.split())
    # Open MPI otherwise lingers for seconds after a rank exits with an error.
    return execute(command, BUILD, OMPI_MCA_odls_base_sigkill_timeout=0, **variables)


def residual(run: subprocess.CompletedProcess[str]) -> float:
    assert run.returncode == 0, run.stderr
    (value,) = re.findall(r"^jacobi: residual (\S+)$", run.stdout, re.MULTILINE)
    return float(value)


def notices(run: subprocess.CompletedProcess[str]) -> list[str]:
    return [line for line in run.stderr.splitlines() if line.startswith("jacobi: ")]


def reference(size: int = SIZE, iterations: int = ITERATIONS) -> object:
    """The root mean square of x * y + laplace(u) as the last iteration finds it."""
    spacing = 1 / (size + 1)
    axis = spacing * np.arange(1, size + 1)
    u = np.zeros((size + 2, size + 2))
    for _ in range(iterations):
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        remainder = np.outer(axis, axis) + (around - 4 * u[1:-1, 1:-1]) / spacing**2
        u[1:-1, 1:-1] += remainder * spacing**2 / 4
    return pytest.approx(np.sqrt(np.mean(remainder**2)), rel=1e-11)


@pytest.mark.parametrize("ranks", [1, 3, 4])
def test_residual_equals_numpys(ranks: int) -> None:
    run = jacobi(ranks, f"--cpu {SMALL}")
    assert residual(run) == reference()
    assert notices(run) == []


def test_one_row_for_each_rank_is_enough() -> None:
    assert residual(jacobi(4, "--cpu --size 4 --iterations 5")) == reference(4, 5)


@pytest.mark.parametrize("factor", ["", "--slow-factor 2.5"])
def test_slow_rank_leaves_the_residual_alone(factor: str) -> None:
    assert residual(jacobi(3, f"--cpu {SMALL} --slow-rank 1 {factor}")) == reference()


def test_slow_rank_takes_longer() -> None:
    def milliseconds(factor: int) -> float:
        run = jacobi(1, f"--cpu --size 200 --iterations 4 --slow-rank 0 --slow-factor {factor}")
        return float(re.findall(r"(\S+) ms an iteration", run.stdout)[0])

    # A busy machine only adds time, so one quick run that it spares is enough.
    slow = milliseconds(1000)
    assert any(slow > 10 * milliseconds(1) for _ in range(10))


def test_without_a_gpu_it_falls_back_and_says_so_once() -> None:
    run = jacobi(3, f"{SMALL} --halo ipc", CUDA_VISIBLE_DEVICES="-1")
    assert residual(run) == reference()
    assert "3 ranks on the CPU, halos by MPI" in run.stdout
    said = sorted(line.split(": ")[1] for line in notices(run))
    assert said == ["computing on the CPU", "halos go by MPI"]


def test_help_is_printed_once_and_nothing_is_solved() -> None:
    run = jacobi(2, "--help")
    assert run.returncode == 0
    assert run.stdout.count("usage:") == 1
    assert "jacobi: residual" not in run.stdout


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--size 1", "--size takes a whole number from 2 to"),
        ("--size 12x", "not '12x'"),
        ("--size 99999999999999999999", "--size takes a whole number"),
        ("--size", "--size needs a value"),
        ("--iterations 0", "--iterations takes a whole number from 1 to"),
        ("--halo nccl", "--halo takes mpi or ipc, not 'nccl'"),
        ("--slow-rank 2", "--slow-rank takes a whole number from 0 to 1"),
        ("--slow-rank 0 --slow-factor 0.5", "--slow-factor takes a number from 1"),
        ("--slow-rank 0 --slow-factor nan", "--slow-factor takes a number from 1"),
        ("--slow-factor 2", "--slow-factor needs --slow-rank"),
        ("--fast", "unknown argument '--fast'"),
        ("--cpu 100", "unknown argument '100'"),
    ],
)
def test_bad_argument_is_named_once_and_exits_2(arguments: str, complaint: str) -> None:
    run = jacobi(2, arguments)
    assert run.returncode == 2
    (line,) = notices(run)
    assert complaint in line


@pytest.fixture(scope="module")
def gpu() -> None:
    run = jacobi(1, "--size 1 --iterations 1")
    assert run.returncode == 0, run.stderr
    if "on the GPU" not in run.stdout:
        pytest.skip(f"needs a GPU ({notices(run)[0]})")


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(("halo", "route"), [("mpi", "MPI"), ("ipc", "CUDA IPC")])
@pytest.mark.parametrize(
    ("ranks", "arguments"),
    [
        (1, SMALL),
        (3, SMALL),
        # The slow rank's kernel is still running when its neighbours ask for its rows.
        (4, "--size 2501 --iterations 10 --slow-rank 2 --slow-factor 50.5"),
    ],
)
def test_gpu_residual_equals_the_cpus(ranks: int, arguments: str, halo: str, route: str) -> None:
    run = jacobi(ranks, f"{arguments} --halo {halo}")
    on_cpu = jacobi(1, f"--cpu {arguments.partition('--slow-rank')[0]}")
    assert residual(run) == pytest.approx(residual(on_cpu), rel=1e-11)
    assert f"on the GPU, halos by {route}\n" in run.stdout
