"""Programs with known GPU work, traced on a real GPU."""

import subprocess

import pytest

import known_gpu_work
from traced_jobs import cached, has_gpu, program, traced

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")

SAMPLING = ["--pc-sampling", "continuous"]
ARITHMETIC = "arithmetic(float*, int)"


def scenario(folder, *words, ranks=1, flags=(), **env):
    command = [program("tests/gpu/scenarios"), *words]
    return traced(folder, ranks, *command, flags=flags, gpu=True, **env)


def whole(run):
    """The trace, which must have neither losses nor notes."""
    trace = run.trace
    if trace["notes"].text.str.contains("NVreg").any():
        pytest.skip("this user may not read the GPU's counters")
    assert trace["notes"].empty, run.said
    assert trace["losses"].empty, trace["losses"].to_string()
    assert len(run.said) == 1
    return trace


def sampled(trace):
    samples = trace["gpu/pc_samples"]
    return samples["count"][samples.function == ARITHMETIC].sum()


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_calls_kernels_copies_and_memsets_are_as_the_program_made_them(tmp_path, clock):
    trace = whole(scenario(tmp_path, "known", flags=["--clock", clock]))
    known_gpu_work.assert_calls(trace)
    known_gpu_work.assert_work(trace)
    known_gpu_work.assert_arguments(trace)
    known_gpu_work.assert_waits(trace)


@pytest.mark.parametrize("mode", ["continuous", "serialized"])
def test_pc_samples_fall_in_the_busy_kernel(tmp_path, mode):
    trace = whole(scenario(tmp_path, "known", flags=["--pc-sampling", mode]))
    known_gpu_work.assert_work(trace)
    known_gpu_work.assert_samples(trace)
    assert list(trace["gpu/pc_sampling"]["mode"]) == [mode]


def test_one_of_the_ranks_that_share_a_gpu_samples_it(tmp_path):
    trace = whole(scenario(tmp_path, "compute", ranks=3, flags=SAMPLING))
    assert trace["gpu/kernels"].groupby("rank").size().tolist() == [5, 5, 5]
    assert len(trace["gpu/devices"]) == len(trace["gpu/pc_sampling"]) == 1
    assert set(trace["gpu/pc_samples"]["rank"]) == set(trace["gpu/pc_sampling"]["rank"])
    assert sampled(trace) > 10_000


def test_the_device_and_the_versions_are_stored(tmp_path):
    trace = whole(scenario(tmp_path, "compute"))
    query = ["nvidia-smi", "--query-gpu=uuid,name,compute_cap", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    (gpu,), (rank,) = trace["gpu/devices"].itertuples(), trace["ranks"].itertuples()
    assert f"{gpu.uuid}, {gpu.name}, {gpu.compute_major}.{gpu.compute_minor}" in listed
    assert gpu.multiprocessors > 0
    assert gpu.memory_bytes > 1 << 30
    assert 12000 <= rank.cuda_runtime_version // 1000 * 1000 <= rank.cuda_driver_version
    assert rank.cupti_version > 0


def test_ipc_handles_have_one_number_on_exporter_and_importer(tmp_path):
    ipc = whole(scenario(tmp_path, "ipc", ranks=3)).with_calls("cuda/ipc")
    verbs = ["GetMemHandle", "GetEventHandle", "OpenMemHandle", "OpenEventHandle", "CloseMemHandle"]
    of = {rank: rows.reset_index() for rank, rows in ipc.groupby("rank")}
    assert ipc.handle[ipc.action == "get"].nunique() == 12
    for rank, rows in of.items():
        left = (rank - 1) % 3
        assert list(rows.call_name) == [api + "Ipc" + v for api in ("cuda", "cu") for v in verbs]
        for api, first in enumerate((0, 5)):
            own, theirs = (2 * rank + api + 1) << 21, (2 * left + api + 1) << 21
            memory, event = of[left].handle[first : first + 2]
            assert list(rows.handle[first + 2 : first + 5]) == [memory, event, memory]
            assert list(rows.bytes[first : first + 5]) == [own, 0, theirs, 0, theirs]


@pytest.mark.parametrize("flags", [[], SAMPLING], ids=["plain", "sampled"])
@pytest.mark.parametrize(
    ("name", "kernels", "contexts"),
    [("early", 7, 1), ("reset", 10, 2), ("exit_handler", 5, 1), ("captured", 9, 1)],
)
def test_no_kernel_is_missed_however_cuda_begins_and_ends(tmp_path, name, kernels, contexts, flags):
    trace = whole(scenario(tmp_path, name, flags=flags))
    assert len(trace["gpu/kernels"]) == kernels
    assert (trace["gpu/kernels"].call >= 0).all()
    assert ARITHMETIC in set(trace["gpu/kernels"].name)
    assert trace["gpu/streams"].context.nunique() == contexts
    assert (sampled(trace) > 10_000) == bool(flags)


def test_messages_know_gpu_buffers_and_cuda_calls_their_mpi_call(tmp_path):
    trace = whole(scenario(tmp_path, "buffers"))
    assert list(trace["mpi/sends"].device_buffer) == [0, 0, 1, 1]
    assert list(trace["mpi/receives"].device_buffer) == [1, 1, 0, 0]
    (reduction,) = trace["mpi/calls"].query("name == 'MPI_Reduce_local'").index
    assert list(trace["cuda/calls"].mpi_call) == [-1, -1, -1, reduction, reduction]


def test_a_forked_child_neither_hangs_nor_writes(tmp_path):
    assert len(whole(scenario(tmp_path, "fork"))["gpu/kernels"]) == 2


def test_work_in_flight_at_the_end_is_awaited(tmp_path):
    trace = whole(scenario(tmp_path, "in_flight", 3, flags=["--gpu-wait", "1min"]))
    assert len(trace["gpu/kernels"]) == 5


@pytest.mark.parametrize("flags", [[], SAMPLING], ids=["plain", "sampled"])
def test_work_that_outlasts_the_wait_is_counted_as_lost(tmp_path, flags):
    """The kernel ends only after MPI_Finalize has returned."""
    trace = scenario(tmp_path, "in_flight", 200, flags=["--gpu-wait", "200ms", *flags]).trace
    assert len(trace["gpu/kernels"]) == 3
    (loss,) = trace["losses"].itertuples()
    assert (loss.what, loss.count) == ("gpu/kernels", 2)
    assert "RANKTRACE_GPU_WAIT" in loss.cause


def test_a_stream_of_launches_fits_through_small_buffers(tmp_path):
    trace = whole(scenario(tmp_path, "many", 100_000, flags=["--gpu-buffer", "4MiB"]))
    assert len(trace["gpu/kernels"]) == trace["gpu/kernels"].call.nunique() == 100_000


def test_a_million_graph_kernels_are_all_there(tmp_path):
    assert len(whole(scenario(tmp_path, "backlog", 1000))["gpu/kernels"]) == 1_000_001


def test_what_does_not_fit_under_the_cap_is_counted_or_owned_up_to(tmp_path):
    trace = scenario(tmp_path, "backlog", 50, flags=["--gpu-buffer", "128KiB"]).trace
    counts = trace["losses"]["count"]
    missing = 50_001 - len(trace["gpu/kernels"]) - counts[counts > 0].sum()
    assert counts.max() > 0
    assert missing >= 0
    assert (missing > 0) == (-1 in set(counts))


@pytest.mark.parametrize(
    "env",
    [{}, {"RANKTRACE_CLOCK": "monotonic"}, {"RANKTRACE_TEST_COUNTER": "30000000000000,200"}],
    ids=["default", "monotonic", "skewed"],
)
def test_gpu_stamps_are_within_the_stored_bound(tmp_path, env):
    trace = whole(scenario(tmp_path, "handshakes", 500, **env))
    kernels = trace.with_calls("gpu/kernels")
    during = trace["mpi/calls"].query("name == 'MPI_Barrier'").reset_index()
    waits = trace["cuda/calls"].query("name == 'cudaDeviceSynchronize'").reset_index()
    # An error of the GPU's stamps adds to the first two margins and takes from the other two.
    after_launch, past_barrier = kernels.start - kernels.call_start, kernels.end - during.end
    before_barrier, before_wait = during.start - kernels.start, waits.end - kernels.end
    margins = [after_launch, past_barrier, before_barrier, before_wait]
    print("least margins in ns, by 100 kernels:")
    for margin in margins:
        print(margin.groupby(margin.index // 100).min().tolist())
    assert len(kernels) == 500
    assert min(margin.min() for margin in margins) >= -trace["ranks"].gpu_clock_error_ns[0]


def only_note(run):
    (text,) = set(run.trace["notes"].text)
    assert run.said[0] == f"ranktrace: {text}."
    assert len(run.said) == 2
    assert list(run.trace["mpi/calls"].name) == ["MPI_Init", "MPI_Finalize"] * 2
    return text


def test_with_another_subscriber_the_trace_has_mpi_and_one_line_says_why(tmp_path):
    run = scenario(tmp_path, "subscribed", cached("CUPTI_LIBRARY"), ranks=2)
    assert "another profiler" in only_note(run)


def test_the_program_can_still_hide_the_gpus_after_mpi_init(tmp_path):
    assert "CUDA_VISIBLE_DEVICES" in only_note(scenario(tmp_path, "hidden", ranks=2))
