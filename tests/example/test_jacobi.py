"""The example solver against NumPy, and its plot script on generated traces."""

from __future__ import annotations

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RANKTRACE_BUILD", REPOSITORY / "build")).resolve()
PLOT_SCRIPT = REPOSITORY / "jobs/plot_timeline.py"

# Neither 3 nor 4 divides the size, and the iterations carry every halo across every band.
SIZE, ITERATIONS = 37, 40
SMALL = f"--size {SIZE} --iterations {ITERATIONS}"


def launcher() -> str:
    """The launcher of the MPI that the solver was built with."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    match = re.search(r"^MPIEXEC_EXECUTABLE:\w+=(/.+)$", cache, re.MULTILINE)
    return match.group(1) if match else "mpirun"


def jacobi(ranks: int, arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {
        **os.environ,
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        # Open MPI otherwise lingers for seconds after a rank exits with an error.
        "OMPI_MCA_odls_base_sigkill_timeout": "0",
        **variables,
    }
    command = [launcher(), "-np", str(ranks), str(BUILD / "jobs/jacobi"), *arguments.split()]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=120, check=False
    )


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

    # The margin is wide because the machine may be busy.
    assert milliseconds(1000) > 10 * milliseconds(1)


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


# A kernel's name can begin with an underscore, or look like broken mathtext.
STRINGS = ["", "sweep(double*)", "_sum<$\\frac$>", "MPI_Allreduce"]
RANKS, STEPS, STEP_NS = 4, 100, 1_000_000


def generate_trace(path: Path, kernels: bool = True, calls: bool = True) -> Path:
    """A made-up trace: each millisecond, a rank runs two kernels and then waits in MPI."""

    def rows(name: int, start: int, end: int) -> list[tuple[int, int, int, int]]:
        return [
            (rank, step * STEP_NS + start, step * STEP_NS + end, name)
            for rank in range(RANKS)
            for step in range(STEPS)
        ]

    span = [("rank", "i4"), ("start", "i8"), ("end", "i8"), ("name", "i4")]
    kernel_rows = sorted(rows(1, 0, 600_000) + rows(2, 650_000, 700_000)) if kernels else []
    with h5py.File(path, "w") as trace:
        trace.attrs["origin"] = "generated by a test, not recorded"
        trace["strings"] = np.array(STRINGS, h5py.string_dtype())
        trace["ranks"] = np.array([(rank,) for rank in range(RANKS)], [("rank", "i4")])
        trace["gpu/kernels"] = np.array(kernel_rows, span)
        trace["mpi/calls"] = np.array(rows(3, 750_000, 950_000) if calls else [], span)
    return path


def plotted(trace: Path, window_ms: list[float] | None = None):
    """The axes that the script draws."""
    (axes,) = runpy.run_path(str(PLOT_SCRIPT))["plot"](str(trace), window_ms).axes
    return axes


def legend(axes) -> list[str]:
    return [text.get_text().replace(r"\$", "$") for text in axes.get_legend().get_texts()]


def run_plot_script(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, str(PLOT_SCRIPT), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_plot_script_writes_a_png(tmp_path: Path) -> None:
    run = run_plot_script(generate_trace(tmp_path / "generated.h5"), "-o", tmp_path / "out.png")
    assert run.returncode == 0, run.stderr
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_plot_shows_a_few_iterations_from_mid_run(tmp_path: Path) -> None:
    axes = plotted(generate_trace(tmp_path / "generated.h5"))
    assert axes.get_xlim() == pytest.approx((47.65, 52.6))
    assert legend(axes) == [STRINGS[1], STRINGS[2], "MPI calls"]


def test_plot_puts_each_kernel_in_its_ranks_lane(tmp_path: Path) -> None:
    sweeps = plotted(generate_trace(tmp_path / "generated.h5"), [10, 11.9]).containers[0]
    drawn = [(round(bar.get_y() + bar.get_height() / 2), bar.get_x()) for bar in sweeps]
    assert drawn == [(rank, start) for rank in range(RANKS) for start in (10, 11)]
    assert [bar.get_width() for bar in sweeps] == pytest.approx([0.6] * len(drawn))


def test_plot_without_kernels_shows_mpi_calls_and_says_so(tmp_path: Path) -> None:
    axes = plotted(generate_trace(tmp_path / "generated.h5", kernels=False))
    assert "no kernels" in axes.get_title()
    assert legend(axes) == ["MPI_Allreduce"]


def test_plot_script_explains_what_it_cannot_plot(tmp_path: Path) -> None:
    empty = generate_trace(tmp_path / "empty.h5", kernels=False, calls=False)
    full = generate_trace(tmp_path / "generated.h5")
    for arguments, cause in [
        ([tmp_path / "missing.h5"], "No such file"),
        ([empty], "neither kernels nor MPI calls"),
        ([full, "--window", 500, 600], "nothing to plot from 500 to 600 ms"),
    ]:
        run = run_plot_script(*arguments, "-o", tmp_path / "out.png")
        assert run.returncode == 1
        assert cause in run.stderr
        assert "Traceback" not in run.stderr
