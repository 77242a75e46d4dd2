"""Counters on a real GPU (tests/counters/counted_gpu.cu)."""

import sys
from importlib.util import find_spec

import numpy as np
import pytest

import nccl_jobs
import ranktrace
from traced_jobs import RANKTRACE, ROOT, execute, has_gpu, program, traced

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")

BYTES, COPIES, ADDITIONS = 1 << 30, 8, 5
READ = "dram__bytes_read.sum"


def counted(folder, scenario, *flags, ranks=1):
    command = program("tests/counters/counted_gpu"), *scenario.split()
    return traced(folder, ranks, *command, flags=flags, gpu=True)


def lost(trace):
    return trace.rows("losses", "what", "count")


def test_a_counted_copy_reads_its_size_and_takes_as_long_as_a_timed_one(tmp_path):
    run = counted(tmp_path, "copies", "--kernel-counters=bandwidth", "--counted-launches=2-4")
    rows, timed = run.trace["gpu/kernel_counters"], run.trace["gpu/kernels"]
    reads, usual = rows[rows.metric == READ], (timed.end - timed.start).median()
    print(
        "read / size",
        list(reads.value / BYTES),
        "duration / timed",
        list(reads.duration_ns / usual),
    )
    assert list(reads.value) == pytest.approx([BYTES] * 3, rel=0.1)
    assert list(reads.duration_ns) == pytest.approx([usual] * 3, rel=0.1)
    spent = run.trace["gpu/overhead"].query("kind == 'kernel_counters'")
    print("ms spent", list((spent.end - spent.start) / 1e6))
    launches = list(run.trace["cuda/launches"].call)
    assert list(reads.call) == launches[1:4]
    assert list(timed.call) == launches[:1] + launches[4:]
    assert lost(run.trace) == [("gpu/kernels", 3)]
    assert run.trace["notes"].empty


def test_samples_add_up_to_the_copies_and_lie_where_they_ran(tmp_path):
    run = counted(tmp_path, "copies 400", "--counters=bandwidth", "--counter-interval=50us")
    samples, kernels = run.trace["gpu/counter_samples"], run.trace["gpu/kernels"]
    reads = samples[samples.metric == READ]
    assert not lost(run.trace)
    assert run.trace["notes"].empty
    assert len(kernels) == COPIES
    (setup,) = run.trace["gpu/overhead"].query("kind == 'counter_setup'").itertuples()
    print("ms of set-up", (setup.end - setup.start) / 1e6)
    assert setup.end < kernels.start.min()
    middles = (reads.start + reads.end) / 2
    shares, offsets = [], []
    for start, end in zip(kernels.start, kernels.end):
        shares.append(reads.value[(reads.end > start) & (reads.start < end)].sum() / BYTES)
        near = (middles - start).abs() < 10**8
        offsets.append(np.average(middles[near], weights=reads.value[near]) - (start + end) / 2)
    print("sum / size", reads.value.sum() / COPIES / BYTES, "within each", shares, "ns", offsets)
    assert reads.value.sum() == pytest.approx(COPIES * BYTES, rel=0.1)
    assert max(map(abs, offsets)) < 50_000
    assert shares == pytest.approx([1] * COPIES, rel=0.1)


def test_an_overflow_is_counted_and_sampling_goes_on(tmp_path):
    flags = f"--counters={READ}", "--counter-interval=200us", "--gpu-buffer=4MiB"
    run = counted(tmp_path, "copies 200", *flags)
    samples, losses = run.trace["gpu/counter_samples"], run.trace["losses"]
    assert list(losses.what) == ["gpu/counter_samples"], (list(losses.cause), run.said)
    assert "overflowed" in losses.cause[0]
    assert run.trace["notes"].empty
    times = [*samples.start, *samples.end, *losses.start, *losses.end]
    print("kept", len(samples), "lost", losses["count"][0])
    expected = (max(times) - min(times)) / 200_000
    assert len(samples) + losses["count"][0] == pytest.approx(expected, rel=0.02)


def test_replayed_kernels_give_the_same_results(tmp_path):
    flags = "--kernel-counters=cache,bandwidth", "--counted-kernels=add", "--counted-launches=all"
    trace = counted(tmp_path, "additions", *flags).trace
    rows, kernels = trace["gpu/kernel_counters"], trace["gpu/kernels"]
    assert (trace["gpu/metrics"].passes > 1).all()
    assert set(rows.name) == {"add(unsigned int*)"}
    assert rows.call.nunique() == 2 * ADDITIONS
    assert lost(trace) == [("gpu/kernels", 2 * ADDITIONS)]
    assert list(kernels.name[kernels.graph != 0]) == ["add(unsigned int*)"] * ADDITIONS
    assert "nothing()" in set(kernels.name)


def test_sampling_outlives_a_reset_and_one_rank_does_it(tmp_path):
    run = counted(tmp_path, "additions", "--counters=occupancy,bandwidth", ranks=2)
    samples, kernels = run.trace["gpu/counter_samples"], run.trace["gpu/kernels"]
    (rank,) = set(samples["rank"])
    assert samples.end.max() >= kernels.end[kernels["rank"] == rank].max()
    assert not lost(run.trace)
    assert run.trace["notes"].empty


def test_a_kernel_that_a_running_one_waits_for_is_not_counted(tmp_path):
    run = counted(tmp_path, "handshake", "--kernel-counters", READ, "--counted-kernels=raise")
    assert len(run.trace["gpu/kernel_counters"]) == 1
    assert sorted(lost(run.trace)) == [("gpu/kernel_counters", 1), ("gpu/kernels", 1)]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--counters=dram__byte_read.sum"], "the nearest is dram__bytes_read"),
        (["--counters=cache"], "need 2 passes"),
        (["--kernel-counters=bandwidth", "--pc-sampling=continuous"], "takes PC samples"),
    ],
)
def test_what_cannot_be_done_is_refused_in_one_line(tmp_path, flags, words):
    run = counted(tmp_path, "copies", *flags, ranks=2)
    (line,) = [line for line in run.said if "counters" in line and ": wrote " not in line]
    assert words in line
    assert len(run.trace["gpu/kernels"]) == 2 * COPIES
    assert run.trace["gpu/metrics"].empty


def test_the_gpu_of_this_machine_lists_its_metrics(tmp_path):
    result = execute([RANKTRACE, "metrics", "sm__cycles_act"], tmp_path)
    assert "sm__cycles_active.sum" in result.stdout, result.stderr


@pytest.mark.parametrize("option", ["RANKTRACE_COUNTERS", "RANKTRACE_KERNEL_COUNTERS"])
def test_two_nccl_ranks_finish_with_all_their_kernels_timed(tmp_path, option):
    command = program("tests/nccl/known_operations"), nccl_jobs.library()
    run = nccl_jobs.with_ranktrace(*command, **{option: "bandwidth"})(tmp_path)
    assert nccl_jobs.output(run).count("sum 3") == 2
    nccl_jobs.assert_tied_to_kernels(run.trace)
    assert run.trace["gpu/kernel_counters"].empty
    assert run.trace["gpu/counter_samples"].empty == (option != "RANKTRACE_COUNTERS")
    assert not lost(run.trace)


@pytest.mark.parametrize(("metrics", "launches"), [("bandwidth", ADDITIONS), ("cache", 1)])
def test_kernels_between_all_reduces_are_counted_in_one_pass_only(tmp_path, metrics, launches):
    run = nccl_jobs.with_ranktrace(
        *(program("tests/counters/counted_gpu"), "all_reduces"),
        NCCL_LIBRARY=nccl_jobs.library(),
        RANKTRACE_KERNEL_COUNTERS=metrics,
        RANKTRACE_COUNTED_LAUNCHES="all",
    )(tmp_path)
    rows = run.trace["gpu/kernel_counters"]
    assert set(rows.name) == {"add(unsigned int*)"}
    assert rows.call.nunique() == launches, nccl_jobs.gaps(run.trace)
    assert run.trace["gpu/kernels"].name.str.contains("nccl").sum() == 2 * ADDITIONS


@pytest.mark.skipif(
    not (find_spec("torch") and find_spec("mpi4py")), reason="needs PyTorch and mpi4py"
)
def test_pytorch_is_counted_between_its_all_reduces(tmp_path):
    run = nccl_jobs.with_ranktrace(
        *(sys.executable, ROOT / "tests/nccl/train.py"),
        RANKTRACE_KERNEL_COUNTERS="bandwidth,occupancy",
        RANKTRACE_COUNTED_LAUNCHES="all",
        TORCHINDUCTOR_CACHE_DIR=tmp_path / "inductor",
        TRITON_CACHE_DIR=tmp_path / "triton",
        OMP_NUM_THREADS=1,
    )(tmp_path)
    assert "losses" in nccl_jobs.output(run)
    nccl_jobs.assert_tied_to_kernels(run.trace)
    with ranktrace.open(run.trace.path) as trace:
        names = set(ranktrace.kernel_counters(trace).name)
    assert any("triton" in name for name in names)
    assert not any("nccl" in name.lower() for name in names)
    launches = run.trace["gpu/kernel_counters"].call.nunique()
    of_kernels = [loss for loss in lost(run.trace) if loss[0] == "gpu/kernels"]
    assert of_kernels == [("gpu/kernels", launches)], nccl_jobs.gaps(run.trace)
