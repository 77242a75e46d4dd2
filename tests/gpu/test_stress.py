"""Hard cases on a real GPU: no hang, and every kernel is a row or a counted loss."""

import re
from collections import Counter

import h5py
import pytest

from traced_jobs import RANKTRACE, Run, Trace, execute, has_gpu, program, traced

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")


def stress(folder, case, ending, number=0, flags=()):
    command = [program("tests/gpu/stress"), case, ending, number]
    if ending != "plain":
        return traced(folder, 1, *command, flags=flags, gpu=True)
    run = [RANKTRACE, "run", "--output", "trace.h5", "--spool", "spool", *flags, "--"]
    return Run(folder, execute([*run, *command], folder))


def printed(run, word):
    found = re.search(rf"^{word} (\w+)$", run.result.stdout, re.M)
    assert found, run.result.stdout + run.result.stderr
    return found[1]


def trace_of(run, ending):
    """Without MPI_Finalize mpirun fails, and the spool is what is left."""
    if ending != "exit":
        return run.trace
    written = run.folder / "trace.h5"
    return Trace(written).check() if written.exists() else run.recover()


def assert_accounted_for(run, rows, losses):
    launched = int(printed(run, "launched"))
    counts = losses["count"][losses.what == "gpu/kernels"]
    seen = f"{launched} launched, {rows} rows\n{losses.to_string()}\n{run.result.stderr}"
    print(seen)
    assert (counts >= 0).all(), seen
    assert rows + counts.sum() == launched, seen


def assert_whole(run, trace):
    kernels = trace["gpu/kernels"]
    assert_accounted_for(run, len(kernels), trace["losses"])
    assert trace["losses"].empty, trace["losses"].to_string()
    assert kernels.call.min() >= 0, kernels.query("call < 0").to_string()
    assert kernels.call.nunique() == len(kernels)


@pytest.mark.parametrize("ending", ["finalize", "plain"])
def test_eight_threads_each_keep_their_own_kernels_streams_events_and_memory(tmp_path, ending):
    """A thread's number in the program is its grid, its fill and its allocations' size."""
    run = stress(tmp_path, "threads", ending, 10)
    trace = run.trace
    assert_whole(run, trace)
    calls, streams = trace["cuda/calls"], trace["gpu/streams"]
    kernels = trace.with_calls("gpu/kernels")
    counts = Counter(zip(kernels.call_thread, kernels.grid_x))
    assert list(counts.values()) == [10_000] * 8, counts
    number_of = dict(list(counts))

    launches = trace["cuda/launches"].set_index("call")
    assert Counter(launches.stream[kernels.call].to_numpy() == kernels.stream) == {True: 80_000}
    made_by = calls.thread[streams.created[kernels.stream]].to_numpy()
    assert Counter(made_by == kernels.call_thread) == {True: 80_000}

    frees = trace.with_calls("cuda/frees")
    assert list(frees.bytes) == list(4096 * frees.call_thread.map(number_of)), frees.to_string()
    assert Counter(trace["cuda/allocations"].state) == {"freed": 80}
    waits = trace.with_calls("cuda/waits").query("kind == 'event'")
    assert Counter(waits.record >= 0) == {True: 80}, waits.to_string()
    records = trace.with_calls("cuda/event_records")
    assert list(records.call_thread[waits.record]) == list(waits.call_thread)


def test_eight_threads_with_too_small_a_buffer_lose_only_what_is_counted(tmp_path):
    """CUPTI has one count for all that it drops, which here includes some of the 80 memsets."""
    run = stress(tmp_path, "threads", "finalize", 10, ["--gpu-buffer", "128KiB"])
    dropped_memsets = 80 - len(run.trace["gpu/memsets"])
    assert_accounted_for(run, len(run.trace["gpu/kernels"]) - dropped_memsets, run.trace["losses"])


@pytest.mark.parametrize(
    ("case", "ending"),
    [
        ("fork_among_threads", "finalize"),
        ("fork_among_threads", "plain"),
        ("fork_and_exit", "plain"),
    ],
)
def test_forked_children_neither_hang_nor_write(tmp_path, case, ending):
    run = stress(tmp_path, case, ending, 5)
    assert_whole(run, run.trace)
    assert [path.name for path in tmp_path.glob("*.h5")] == ["trace.h5"]
    assert len(run.said) == 1, run.said


@pytest.mark.parametrize("ending", ["exit", "plain"])
def test_work_in_flight_at_exit_is_awaited(tmp_path, ending):
    run = stress(tmp_path, "in_flight", ending, 300, ["--gpu-wait", "1min"])
    assert_whole(run, trace_of(run, ending))


@pytest.mark.parametrize("ending", ["exit", "plain"])
def test_work_that_outlasts_the_wait_at_exit_is_counted(tmp_path, ending):
    run = stress(tmp_path, "in_flight", ending, 4000, ["--gpu-wait", "100ms"])
    trace = trace_of(run, ending)
    assert_accounted_for(run, len(trace["gpu/kernels"]), trace["losses"])
    assert len(trace["gpu/kernels"]) >= 3


@pytest.mark.parametrize(
    ("case", "ending"),
    [("illegal_address", "finalize"), ("illegal_address", "plain"), ("trap", "finalize")],
)
def test_a_kernel_that_faults_is_named_by_its_error_and_hides_no_other(tmp_path, case, ending):
    run = stress(tmp_path, case, ending)
    trace, error = run.trace, printed(run, "error")
    assert error != "cudaSuccess"
    results = trace["cuda/calls"].query("name == 'cudaDeviceSynchronize'").result
    assert list(results) == ["cudaSuccess", error]
    assert "faulty" in set(trace["cuda/launches"].name), trace["cuda/launches"].to_string()
    assert_accounted_for(run, len(trace["gpu/kernels"]), trace["losses"])


@pytest.mark.parametrize("ending", ["finalize", "plain"])
def test_resets_with_work_in_flight_end_their_contexts_and_recording_goes_on(tmp_path, ending):
    run = stress(tmp_path, "resets", ending)
    trace = run.trace
    assert_accounted_for(run, len(trace["gpu/kernels"]), trace["losses"])
    grids = Counter(trace["gpu/kernels"].query("name == 'plain'").grid_x)
    assert grids[3] == 1000, grids
    resets = list(trace["cuda/calls"].query("name == 'cudaDeviceReset'").index)
    allocations, contexts = trace["cuda/allocations"], trace["gpu/contexts"]
    assert list(allocations.freed) == [*resets, -1], allocations.to_string()
    assert list(contexts.destroyed) == [*resets, -1], contexts.to_string()


@pytest.mark.slow
def test_thirty_million_kernels_are_rows_or_counted(tmp_path):
    """Only lengths and the last rows are read, so the trace does not go through `check`."""
    run = stress(tmp_path, "graphs", "finalize", 30_000)
    assert run.result.returncode == 0, run.result.stderr
    with h5py.File(tmp_path / "trace.h5") as file:
        rows, last = len(file["gpu/kernels"]), file["gpu/kernels"][-1000:]
    trace = Trace(tmp_path / "trace.h5")
    assert printed(run, "launched") == "30000000"
    assert_accounted_for(run, rows, trace["losses"])
    assert set(trace["cuda/calls"].name[last["call"]]) == {"cudaGraphLaunch"}
