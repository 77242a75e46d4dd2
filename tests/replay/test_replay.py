"""Replayed data: what a real CUPTI delivered (README.md), through the real library."""

import pytest

import known_gpu_work
from replay.tapes import replay

KERNELS = len(known_gpu_work.KERNELS)
SAMPLING = ["--pc-sampling", "continuous"]


@pytest.mark.parametrize("fault", ["", "wrap"], ids=["as recorded", "correlation ids wrap"])
def test_the_trace_holds_what_the_program_did(tmp_path, fault):
    trace = replay(tmp_path, fault, flags=SAMPLING).trace
    known_gpu_work.assert_calls(trace)
    known_gpu_work.assert_work(trace)
    known_gpu_work.assert_arguments(trace)
    known_gpu_work.assert_waits(trace)
    known_gpu_work.assert_samples(trace)
    assert trace["losses"].empty
    assert trace["notes"].empty


def test_messages_know_gpu_buffers_and_cuda_calls_their_mpi_call(tmp_path):
    trace = replay(tmp_path, ranks=2).trace
    assert list(trace["mpi/sends"].device_buffer) == [1, 1]
    assert list(trace["mpi/receives"].device_buffer) == [0, 0]
    reductions = trace["mpi/calls"].query("name == 'MPI_Reduce_local'").index.to_numpy()
    assert list(trace["cuda/calls"].mpi_call) == list(reductions[trace["cuda/calls"]["rank"]])


def test_ranks_on_one_gpu_share_its_row_and_one_of_them_samples(tmp_path):
    trace = replay(tmp_path, ranks=3, flags=SAMPLING).trace
    (gpu,) = trace["gpu/devices"].itertuples()
    assert (gpu.name, gpu.memory_bytes, gpu.multiprocessors) == ("Made-up GPU 0", 5 << 32, 16)
    assert gpu.uuid.endswith("-a0a0-a0a0-a0a0-a0a0a0a0a0a0")
    assert set(trace["ranks"].cupti_version) == {130001}
    assert set(trace["ranks"].cuda_driver_version) == {13000}
    known_gpu_work.assert_samples(trace)
    kernels = trace.with_calls("gpu/kernels")
    assert list(kernels.name) == known_gpu_work.KERNELS * 3
    assert (kernels.call_rank == kernels["rank"]).all()
    assert list(trace["gpu/streams"]["rank"][kernels.stream]) == list(kernels["rank"])


@pytest.mark.parametrize(
    ("fault", "lost", "cause"),
    [
        ("untimed", 1, "no valid times"),
        ("inverted", 1, "no valid times"),
        ("in_flight", 1, "RANKTRACE_GPU_WAIT"),
        ("withheld", 1, "never reported"),
        ("refused", 4, "never reported"),
        ("fatal", 4, "never reported"),
        ("stolen", 4, "never reported"),
    ],
)
def test_kernels_that_cupti_does_not_deliver_are_counted(tmp_path, fault, lost, cause):
    trace = replay(tmp_path, fault, flags=["--gpu-wait", "50ms"]).trace
    (loss,) = trace["losses"].query("count > 0 and what == 'gpu/kernels'").itertuples()
    others = trace["losses"].query("what != 'gpu/kernels'")["count"]
    assert list(others) == ([] if lost == 1 else [1, 4])
    assert trace["losses"].cause.str.contains("graph launches").any() == (lost > 1)
    assert (loss.what, loss.count, cause in loss.cause) == ("gpu/kernels", lost, True)
    assert len(trace["gpu/kernels"]) == (KERNELS - 1 if lost == 1 else 0)
    assert len(trace["notes"]) == (lost > 1)
    assert trace["notes"].text.str.contains("another profiler").any() == (fault == "stolen")
    known_gpu_work.assert_calls(trace)


def test_a_graph_launch_that_cupti_leaves_out_is_owned_up_to(tmp_path):
    run = replay(tmp_path, "no_graphs")
    (loss,) = run.trace["losses"].itertuples()
    assert (loss.count, loss.start) == (-1, run.trace["cuda/calls"].start[20])
    assert "cannot be counted" in run.said[-1]


def test_records_of_an_unknown_kind_are_counted(tmp_path):
    trace = replay(tmp_path, "unknown").trace
    (loss,) = trace["losses"].itertuples()
    assert (loss.count, "cannot read" in loss.cause) == (1, True)
    assert (len(trace["gpu/kernels"]), len(trace["gpu/memsets"])) == (KERNELS, 0)


def test_a_stamp_that_contradicts_the_bound_widens_it(tmp_path):
    trace = replay(tmp_path, "early").trace
    assert trace["ranks"].gpu_clock_error_ns[0] > 1_000_000
    assert "before its launch" in trace["notes"].text[0]


@pytest.mark.parametrize(
    ("fault", "env", "why", "kernels"),
    [
        ("forbidden", {}, "NVreg_RestrictProfilingToAdminUsers", 2 * KERNELS),
        ("overflow", {}, "overflowed", 2 * KERNELS),
        ("subscribed", {}, "another profiler", 0),
        ("", {"CUDA_INJECTION64_PATH": "/opt/tool.so"}, "/opt/tool.so", 0),
        ("", {"RANKTRACE_CUPTI": "/no/libcupti.so"}, "/no/libcupti.so", 0),
    ],
)
def test_what_cannot_be_had_costs_that_feature_and_one_line(tmp_path, fault, env, why, kernels):
    run = replay(tmp_path, fault, ranks=2, flags=SAMPLING, **env)
    line, _ = run.said
    assert why in line
    assert run.trace["notes"].text.str.contains(why).all()
    assert len(run.trace["notes"]) == (1 if kernels else 2), "only one rank samples the GPU"
    assert len(run.trace["gpu/kernels"]) == kernels
    assert len(run.trace["mpi/calls"]) == 10
