"""Kernels with planted hot lines and known limits, sampled on a real GPU. -s prints the figures."""

import sys
from importlib.util import find_spec

import pytest

import nccl_jobs
import ranktrace
from lines.marks import HERE, MARKS
from traced_jobs import LIBRARY, Run, execute, has_gpu, mpirun, program, traced

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")
needs_torch = pytest.mark.skipif(
    not all(map(find_spec, ("torch", "triton", "mpi4py"))), reason="needs PyTorch, Triton, mpi4py"
)

MODES = ["continuous", "serialized"]


def workload(folder, *words, mode="continuous", flags=()):
    command = program("tests/lines/workloads"), *words
    return traced(folder, 1, *command, flags=["--pc-sampling", mode, *flags], gpu=True)


def permitted(trace):
    if trace["notes"].text.str.contains("NVreg").any():
        pytest.skip("the driver keeps counters for administrators")
    return trace


def whole(run):
    trace = permitted(run.trace)
    assert trace["notes"].empty, nccl_jobs.gaps(trace)
    assert trace["losses"].empty, nccl_jobs.gaps(trace)
    assert_adds_up(trace)
    return trace


def assert_adds_up(trace):
    sampling = trace["gpu/pc_sampling"][["total", "dropped", "non_user"]].sum()
    kept = sampling.total - sampling.dropped - sampling.non_user
    assert trace["gpu/pc_samples"]["count"].sum() == kept > 0


def hottest(trace, function, by="line"):
    with ranktrace.open(trace.path) as opened:
        spot = ranktrace.hotspots(opened, by, function).iloc[0]
    reasons = spot.filter(like="samples_").astype(float).nlargest(3) / spot.samples
    print(f"{function} by {by}: {spot.share:.1%} on one, {reasons.round(3).to_dict()}")
    return spot


def assert_hot(trace, function, mark, by="line"):
    spot = hottest(trace, function, by)
    assert (spot.file, spot.line, spot.source) == MARKS[mark]
    assert spot.share > 0.8
    assert spot.samples > 1000


@pytest.fixture(scope="module", params=MODES)
def known(request, tmp_path_factory):
    return whole(workload(tmp_path_factory.mktemp(request.param), "known", mode=request.param))


def test_a_planted_line_gets_most_of_its_kernels_samples(known):
    assert_hot(known, "planted", "planted")


def test_inlined_and_called_code_has_its_own_line_and_its_callers(known):
    assert_hot(known, "inlining", "innermost")
    assert_hot(known, "inlining", "inlining", by="outer-line")
    assert_hot(known, "calling", "called")


def test_a_memory_bound_kernel_waits_for_loads_and_a_compute_bound_one_for_the_unit(known):
    assert_hot(known, "memory_bound", "memory")
    memory, compute = (
        hottest(known, f"{name}_bound", "function") for name in ("memory", "compute")
    )
    assert memory.stall == "long_scoreboard"
    assert memory.stall_share > 0.8
    assert compute.samples_math_pipe_throttle + compute.samples_not_selected > 0.6 * compute.samples
    assert compute.get("samples_long_scoreboard", 0) < 0.05 * compute.samples


def test_serialized_samples_belong_to_the_launch_of_their_kernel(known):
    samples, kernels = known["gpu/pc_samples"], known["gpu/kernels"].set_index("call")
    if list(known["gpu/pc_sampling"]["mode"]) == ["continuous"]:
        assert set(samples.call) == {-1}
        return
    assert set(samples.call) == set(kernels.index)
    for function, kernel in set(zip(samples.function, kernels.name[samples.call])):
        assert function == kernel


def test_serialized_launches_of_two_threads_with_work_three_to_one_are_sampled_so(tmp_path):
    trace = whole(workload(tmp_path, "three_to_one", mode="serialized"))
    less, more = sorted(trace.with_calls("gpu/pc_samples").groupby("call_thread")["count"].sum())
    print(f"serialized split: {more / less:.3f}")
    assert more / less == pytest.approx(3, rel=0.05)


def test_a_shorter_period_gives_more_samples(tmp_path):
    totals = []
    for period in (8192, 65536):
        (tmp_path / str(period)).mkdir()
        flags = ["--pc-period", period, "--pc-buffer", "256MiB", "--pc-scratch", "4MiB"]
        trace = whole(workload(tmp_path / str(period), "known", flags=flags))
        totals.append(trace["gpu/pc_samples"].query("function == 'planted'")["count"].sum())
    assert totals[0] / totals[1] == pytest.approx(8, rel=0.15)


@pytest.mark.parametrize("mode", MODES)
def test_a_graphs_kernels_are_sampled_as_others_are(tmp_path, mode):
    """One plain launch, then two of a graph of two."""
    trace = whole(workload(tmp_path, "graph", mode=mode))
    assert_hot(trace, "planted", "planted")
    if mode == "serialized":
        plain, *graphs = trace["gpu/pc_samples"].groupby("call")["count"].sum()
        assert graphs == pytest.approx([2 * plain] * 2, rel=0.05)


def test_a_graph_that_comes_too_soon_to_be_serialized_is_noted(tmp_path):
    (text,) = permitted(workload(tmp_path, "graph_first", mode="serialized").trace)["notes"].text
    assert "first graph launch" in text


def test_an_overflow_is_a_gap_and_sampling_starts_again(tmp_path):
    flags = ["--pc-period", "1024", "--pc-buffer", "16MiB"]
    trace = permitted(workload(tmp_path, "long", flags=flags).trace)
    assert trace["gpu/pc_sampling"].overflows.sum() == len(trace["losses"]) > 1
    assert len(trace["gpu/kernels"]) == 400


@pytest.mark.parametrize("mode", MODES)
def test_modules_that_are_unloaded_keep_their_own_samples(tmp_path, mode):
    cubins = [program(f"tests/lines/{name}.cubin") for name in ["lines", "bare", "lines"] * 2]
    run = workload(tmp_path, "unloading", *cubins, mode=mode)
    if "cuModuleLoad" in run.result.stderr:
        pytest.skip("the cubins are for another GPU")
    samples = permitted(run.trace)["gpu/pc_samples"]
    bare, lined = sorted(samples.groupby("cubin")["count"].sum())
    assert lined / bare == pytest.approx(2, rel=0.1)
    assert samples["count"][samples.line > 0].sum() == pytest.approx(lined, rel=0.01)


def test_a_module_that_was_loaded_before_recording_began_has_lines(tmp_path):
    preloaded = ["env", f"LD_PRELOAD={LIBRARY}", program("tests/lines/workloads"), "early"]
    options = {"OUTPUT": "trace.h5", "SPOOL": "spool", "PC_SAMPLING": "continuous"}
    options = {f"RANKTRACE_{name}": value for name, value in options.items()}
    run = Run(tmp_path, execute(mpirun(1, *preloaded), tmp_path, **options))
    assert_hot(whole(run), "planted", "planted")


def test_a_killed_job_is_recovered_with_its_lines(tmp_path):
    assert_hot(permitted(workload(tmp_path, "killed").recover()), "planted", "planted")


def torch_job(folder, ranks, mode):
    command = sys.executable, HERE / "torch_kernels.py"
    env = {**nccl_jobs.ENVIRONMENT, "TRITON_CACHE_DIR": folder / "triton"}
    run = traced(folder, ranks, *command, flags=["--pc-sampling", mode], gpu=True, **env)
    trace = permitted(run.trace)
    spot = hottest(trace, "chain")
    assert spot.file == str(HERE / "torch_kernels.py")
    assert spot.source.endswith("# hot")
    assert spot.share > 0.7
    assert_adds_up(trace)
    assert (trace["gpu/pc_samples"].cubin >= 0).all()
    return trace


@needs_torch
def test_a_triton_kernel_has_its_python_line(tmp_path):
    trace = torch_job(tmp_path, 1, "continuous")
    assert trace["gpu/pc_samples"].function.str.contains("gemm").any()


@needs_torch
def test_serializing_ends_where_nccl_begins(tmp_path):
    trace = torch_job(tmp_path, 2, "serialized")
    assert list(trace["gpu/pc_sampling"]["mode"]) == ["serialized", "continuous"]
    samples = trace["gpu/pc_samples"]
    assert set(samples.call[samples.function == "chain"] >= 0) == {True, False}
    assert (samples.call[samples.function.str.contains("nccl")] == -1).all()
    assert trace["gpu/kernels"].name.str.contains("nccl").sum() == 6
