"""Generated launches and counter values (counted_mock.c), with the real CUPTI's metrics."""

import json

import pytest

import ranktrace
from traced_jobs import RANKTRACE, execute, program, traced

READ = "dram__bytes_read.sum"
COPY, SCALE = "copy(float const*, float*)", "void scale<float, 4>(float*)"
MIB, COUNTED_NS = 1 << 20, 5000


def job(folder, scenario, *flags, ranks=1, **env):
    command = program("tests/counters/counted_mock"), scenario
    return traced(folder, ranks, *command, flags=("--clock=monotonic", *flags), gpu=True, **env)


def reads(trace):
    rows = trace["gpu/kernel_counters"]
    return list(rows.value[rows.metric == READ])


def lost(trace):
    return sorted(trace.rows("losses", "what", "count"))


def said(run):
    return [line for line in run.said if not line.startswith("ranktrace: wrote ")]


def printed(run, *flags):
    result = execute([RANKTRACE, "counters", "trace.h5", *flags], run.folder)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_first_launches_of_each_kernel_are_counted_by_one_rank(tmp_path):
    run = job(tmp_path, "launches", "--kernel-counters= Bandwidth, sm__cycles_active", ranks=2)
    trace = run.trace
    (rank,) = set(trace["gpu/kernel_counters"]["rank"])
    launches = list(trace["cuda/launches"].query(f"rank == {rank}").call)
    rows = trace["gpu/kernel_counters"].query("metric == @READ")
    assert list(rows.call) == launches[:6]
    assert list(rows.name) == [COPY, SCALE] * 3
    assert list(rows.value) == [MIB, 1, 2 * MIB, 2, 3 * MIB, 3]
    assert set(rows.duration_ns) == {COUNTED_NS}
    assert list(trace["gpu/kernels"].query(f"rank == {rank}").call) == launches[6:]
    assert lost(trace) == [("gpu/kernels", 6)]
    assert "gpu/kernel_counters has their durations" in trace["losses"].cause[0]
    spent = trace["gpu/overhead"].groupby("rank").kind.agg(list)
    assert spent[rank] == ["counter_setup"] + ["kernel_counters"] * 6
    assert spent[1 - rank] == ["counter_setup"]
    assert trace.rows("gpu/metrics", "name", "unit", "mode", "passes") == [
        (READ, "byte", "per_kernel", 1),
        ("dram__bytes_write.sum", "byte", "per_kernel", 1),
        ("dram__bytes.sum.pct_of_peak_sustained_elapsed", "percent", "per_kernel", 1),
        ("sm__cycles_active.sum", "gpc_cycle", "per_kernel", 1),
    ]
    assert json.loads(printed(run, "--json", "--kernels=copy"))[0] == {
        "name": COPY,
        "metric": READ,
        "unit": "byte",
        "launches": 3,
        "mean": 2 * MIB,
        "min": MIB,
        "max": 3 * MIB,
        "seconds": pytest.approx(5e-6),
        "per_second": pytest.approx(2 * MIB / 5e-6),
    }
    line = printed(run).splitlines()[1]
    assert " ".join(line.split()) == f"{COPY} 3 5.00 us {READ} 2.00 MiB 1.00 MiB 3.00 MiB 391 GiB"


@pytest.mark.parametrize(
    ("kernels", "launches", "expected"),
    [
        ("none, SCALE<float, 4> ", "2-3", [2, 3]),
        ("c?py(*)", "all", [MIB * i for i in range(1, 6)]),
        ("_Z5scaleIfLi4EEvPT_", "1", [1]),
        ("scale<float, 5>", "1", []),
    ],
)
def test_launches_are_chosen_by_name_and_number(tmp_path, kernels, launches, expected):
    flags = f"--counted-kernels={kernels}", f"--counted-launches={launches}"
    run = job(tmp_path, "launches", "--kernel-counters", READ, *flags)
    assert reads(run.trace) == expected
    assert ["no kernel was counted" in line for line in said(run)] == [True] * (not expected)


def test_another_threads_nccl_kernels_are_never_replayed(tmp_path):
    run = job(tmp_path, "beside_nccl", "--kernel-counters", READ, "--counted-launches=all")
    assert reads(run.trace) == [7] * 50
    assert run.result.stdout.count("replayed") == 50
    assert lost(run.trace) == [("gpu/kernels", 50)]


@pytest.mark.parametrize(
    ("scenario", "metrics", "expected", "words"),
    [
        ("graphs", READ, [2], "kernels in CUDA graphs are not counted"),
        ("only_nccl", READ, [], "no kernel was counted"),
        ("then_nccl", READ, [1, 2], None),
        ("then_nccl", f"{READ},cache", [1], "a replay could undo"),
        ("then_ipc", f"{READ},cache", [1], "a replay could undo"),
        ("then_mpi", f"{READ},cache", [1], "a replay could undo"),
        ("then_nvshmem", READ, [1], "with NVSHMEM"),
        ("failure_and_reset", READ, [1, 2], None),
    ],
)
def test_only_what_is_safe_is_counted(tmp_path, scenario, metrics, expected, words):
    run = job(tmp_path, scenario, "--kernel-counters", metrics, "--counted-kernels=copy,nccl,shm")
    assert reads(run.trace) == expected
    assert lost(run.trace) == [("gpu/kernels", len(expected))] * bool(expected)
    assert [words in line for line in said(run)] == [True] * bool(words)


def test_a_launch_behind_endless_work_goes_ahead_uncounted(tmp_path):
    trace = job(tmp_path, "busy", "--kernel-counters", READ).trace
    assert reads(trace) == [2]
    assert lost(trace) == [("gpu/kernel_counters", 1), ("gpu/kernels", 1)]


def test_a_profiler_that_does_not_stop_is_closed_before_the_next_kernel(tmp_path):
    run = job(tmp_path, "then_nccl", "--kernel-counters", READ, FAULT="unstoppable")
    assert lost(run.trace) == [("gpu/kernel_counters", 1), ("gpu/kernels", 1)]
    assert len(run.trace["gpu/kernels"]) == 2
    assert ["counters per kernel end early" in line for line in said(run)] == [True]


def assert_reads_at_kernels(trace):
    samples = trace["gpu/counter_samples"].query("metric == @READ and value > 0")
    kernels = trace["gpu/kernels"]
    assert list(samples.value) == [MIB * i for i in range(1, 6)]
    # The mock reads its clock once more, just after the kernel's end.
    assert (samples.end.to_numpy() >= kernels.end.to_numpy()).all()
    assert (samples.start.to_numpy() <= trace["cuda/calls"].end[kernels.call].to_numpy()).all()


def test_samples_follow_each_other_and_hold_the_kernels_of_their_time(tmp_path):
    run = job(tmp_path, "spread_out", "--counters=bandwidth", "--counter-interval=2ms")
    assert_reads_at_kernels(run.trace)
    samples = run.trace["gpu/counter_samples"].query("metric == @READ")
    assert list(samples.start[1:]) == list(samples.end[:-1])
    assert list(samples.end - samples.start) == pytest.approx([2e6] * len(samples), rel=1e-3)
    assert set(run.trace.rows("gpu/metrics", "mode", "interval_ns")) == {("over_time", 2 * 10**6)}
    assert not lost(run.trace)
    assert not said(run)
    totals = json.loads(printed(run, "--json"))
    assert [row["total"] for row in totals] == [15 * MIB, 42 * len(samples), None]
    assert totals[0]["per_second"] == pytest.approx(15 * MIB / len(samples) / 2e-3, rel=1e-3)
    with ranktrace.open(run.trace.path) as trace:
        steps = ranktrace.counter_samples(trace, step=0.1).query("metric == @READ and total > 0")
        late = ranktrace.counter_samples(trace, time=(steps.start.iloc[-1] - 1e-6, None))
        with pytest.raises(ValueError, match="there is no rank 1"):
            ranktrace.counter_samples(trace, ranks=[1])
    assert list(steps.total) == [MIB * i for i in range(1, 6)]
    assert late.total[0] == 5 * MIB


def test_a_killed_job_keeps_its_samples(tmp_path):
    assert_reads_at_kernels(job(tmp_path, "killed", "--counters", READ).recover())


@pytest.mark.parametrize(
    ("buffer", "fault"), [("128MiB", "overwrite"), ("1MiB", ""), ("128MiB", "late_error")]
)
def test_samples_that_find_no_room_are_counted(tmp_path, buffer, fault):
    flags = f"--counters={READ},sm__cycles_active", f"--gpu-buffer={buffer}"
    run = job(tmp_path, "spread_out", *flags, FAULT=fault)
    samples, (loss,) = run.trace["gpu/counter_samples"], run.trace["losses"].itertuples()
    assert "overflowed" in loss.cause
    times = [*samples.start, *samples.end, loss.start, loss.end]
    assert len(samples) + loss.count == pytest.approx(2 * (max(times) - min(times)) / 1e6, abs=8)
    assert (samples.end - samples.start).max() < 1.01e6
    assert "Lost: " in printed(run)
    assert not said(run)


@pytest.mark.parametrize(
    ("fault", "words"), [("own_clock", "a clock of its own"), ("overflow", "overflowed")]
)
def test_samples_that_cannot_be_had_are_a_loss_and_a_note(tmp_path, fault, words):
    run = job(tmp_path, "launches", "--counters", READ, FAULT=fault)
    assert run.trace["gpu/counter_samples"].empty
    assert list(run.trace["losses"].what) == ["gpu/counter_samples"]
    assert [words in line for line in said(run)] == [True]


def test_each_gpu_of_a_rank_is_sampled_and_sampling_wins_over_counting(tmp_path):
    run = job(tmp_path, "both_gpus", "--counters", READ, "--kernel-counters", READ)
    assert set(run.trace["gpu/counter_samples"].device) == {0, 1}
    assert len(run.trace["gpu/kernels"]) == 2
    assert ["no counters per kernel are recorded" in line for line in said(run)] == [True]


@pytest.mark.parametrize(
    ("flags", "fault", "words"),
    [
        ("--counters=bandwidth --pc-sampling=continuous", "forbidden", "takes PC samples"),
        ("--counters=bandwidth --counter-interval=1s", "", "from 10us to 100ms"),
        ("--counters=cache", "", "need 2 passes on GH100"),
        ("--counters=smsp__sass_inst_executed_op_global_ld.sum", "", "cannot sample"),
        ("--counters=bandwith", "", "the nearest is bandwidth"),
        ("--counters=,", "", "no metric is named"),
        ("--kernel-counters=dram__byte_read.sum", "", "the nearest is dram__bytes_read"),
        ("--kernel-counters=bandwidth --counted-launches=3-2", "", "a span such as 10-12"),
        ("--kernel-counters=bandwidth", "forbidden", "NVreg_RestrictProfilingToAdminUsers"),
        ("--counters=bandwidth --cupti=OLD", "", "CUDA 12.6 or later"),
    ],
)
def test_what_cannot_be_done_is_refused_once_at_the_start(tmp_path, flags, fault, words):
    old = program("tests/counters/libold_cupti.so")
    run = job(tmp_path, "launches", *flags.replace("OLD", str(old)).split(), ranks=2, FAULT=fault)
    (line,) = [line for line in said(run) if "no counters are recorded" in line]
    assert words in line
    assert run.result.stderr.index(line) < run.result.stderr.rindex("launched")
    assert sum(words in text for text in run.trace["notes"].text) == 2
    assert run.trace["gpu/metrics"].empty
    assert len(run.trace["gpu/kernels"]) == 20 * ("OLD" not in flags)


@pytest.mark.parametrize("chip", ["GA100", "AD102", "GB202"])
def test_presets_fit_one_pass_on_other_chips(tmp_path, chip):
    run = job(tmp_path, "launches", "--counters=bandwidth,occupancy", CHIP=chip)
    assert len(run.trace["gpu/metrics"]) == 6, said(run)


def test_only_the_launches_of_windows_are_counted(tmp_path):
    assert reads(job(tmp_path, "paused", "--kernel-counters", READ).trace) == [2 * MIB, 4 * MIB]


def test_only_the_samples_of_windows_are_kept(tmp_path):
    trace = job(tmp_path, "paused", "--counters", READ, "--counter-interval=1ms").trace
    values = trace["gpu/counter_samples"].query("metric == @READ").value
    assert list(values[values > 0]) == [2 * MIB, 4 * MIB]
    assert not lost(trace)
