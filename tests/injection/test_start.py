"""CUDA begins the recording, and MPI_Init takes it over or the exit ends it."""

import re
import sys

import h5py
import pytest

import known_gpu_work
from acting import (
    INJECTED,
    RUN,
    act,
    actor,
    assert_calls_are_within_their_bounds,
    mpi_actor,
    traces,
)
from traced_jobs import LIBRARY, program

KERNELS = len(known_gpu_work.KERNELS)
MONOTONIC = {"RANKTRACE_CLOCK": "monotonic"}


def test_a_program_without_mpi_gets_a_one_rank_trace_at_exit(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "trace.h5").write_text("an earlier trace")
    run = act(tmp_path, *RUN, *actor("cuda", "cd", "elsewhere", "work"), **MONOTONIC)
    trace = run.trace
    known_gpu_work.assert_calls(trace)
    known_gpu_work.assert_work(trace)
    assert trace.rows("ranks", "rank", "complete", "launcher_rank") == [(0, 1, -1)]
    assert trace["ranks"].clock_error_ns[0] < 10
    assert trace["losses"].empty
    assert trace["notes"].empty
    with h5py.File(trace.path) as file:
        assert file.attrs["complete"] == 1
    (said,) = run.said
    assert re.fullmatch(rf"ranktrace: wrote {trace.path}: .*, 1 rank, \d+ events, 0 lost", said)
    assert (list(traces(run)), run.spools) == (["trace.h5"], [])


def test_the_exit_status_stays_and_calls_of_an_early_exit_handler_are_recorded(tmp_path):
    run = act(tmp_path, *RUN, *actor("calls_at_exit", "cuda", "exit"), STATUS=42)
    assert run.result.returncode == 42
    run.result.returncode = 0
    known_gpu_work.assert_calls(run.trace)


def test_a_python_program_gets_its_trace(tmp_path):
    script = """if True:
        import ctypes, os, sys
        mock = ctypes.CDLL(sys.argv[1])
        ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection()
        mock.mock_play(ctypes.c_uint64(0), ctypes.CFUNCTYPE(None, ctypes.c_uint64)(int))
    """
    mock = program("tests/replay/libcuda.so.1")
    run = act(tmp_path, sys.executable, "-S", "-c", script, mock, **INJECTED)
    known_gpu_work.assert_calls(run.trace)


@pytest.mark.parametrize("steps", [["cuda"], ["domain"]], ids="-".join)
def test_a_process_that_only_starts_cuda_or_nvtx_leaves_nothing(tmp_path, steps):
    run = act(tmp_path, *RUN, *actor(*steps), RANKTRACE_CLOCK="nonsense")
    assert (traces(run), run.spools, run.result.stderr) == ({}, [], "")


def test_a_range_from_before_cuda_is_kept(tmp_path):
    trace = act(tmp_path, *RUN, *actor("range", "early", "cuda", "calls")).trace
    assert list(trace["ranges"].name) == ["early"]
    assert trace["ranges"].start[0] < trace["cuda/calls"].start[0]


def test_a_cupti_that_cannot_be_had_is_named(tmp_path):
    run = act(tmp_path, *RUN, *actor("cuda", "calls"), FAULT="subscribed")
    (said,) = run.said
    assert "another profiler" in said
    assert (traces(run), run.spools) == ({}, [])


def test_a_killed_process_leaves_its_spool(tmp_path):
    run = act(tmp_path, *RUN, *actor("cuda", "calls", "die"))
    trace = run.recover()
    known_gpu_work.assert_calls(trace)
    assert list(trace["ranks"].complete) == [0]


@pytest.mark.parametrize(
    ("flags", "cause"), [(["--merge=later"], "is later"), (["-o", "no/t.h5"], "No such file")]
)
def test_without_a_trace_the_spool_stays_and_the_command_is_said(tmp_path, flags, cause):
    run = act(tmp_path, *RUN, *flags, *actor("cuda", "calls"))
    (said,) = run.said
    assert cause in said
    assert " recover " in said
    assert list(run.recover()["ranks"].complete) == [1]


def test_the_injection_may_be_entered_from_within_itself_and_by_several_threads(tmp_path):
    cupti = ["--cupti", program("tests/injection/libeager_cupti.so")]
    run = act(tmp_path, *RUN, *cupti, *actor("race", "cuda", "calls"))
    known_gpu_work.assert_calls(run.trace)
    assert (len(run.said), run.spools) == (1, [])


def test_mpi_init_takes_over_what_cuda_began(tmp_path):
    steps = mpi_actor("cuda", "work", "init", "barrier", "finalize")
    run = act(tmp_path, *RUN, *steps, ranks=2, **MONOTONIC)
    trace = run.trace
    assert list(trace["gpu/kernels"].groupby("rank").size()) == [KERNELS] * 2
    inits = trace["mpi/calls"].query("name == 'MPI_Init'").set_index("rank")
    assert (trace["cuda/calls"].groupby("rank").end.max() <= inits.start).all()
    assert set(trace["cuda/calls"].mpi_call) == {-1}
    assert trace.rows("clock", "rank", "peer") == [(0, -1), (0, -1), (1, 0), (1, 0)]
    assert (trace["ranks"].mpi_library != "").all()
    assert (len(run.said), list(traces(run)), run.spools) == (1, ["trace.h5"], [])


def test_the_bound_covers_stamps_from_long_before_mpi_init(tmp_path):
    def part(counter):
        steps = mpi_actor("cuda", "calls", "shell", "sleep 0.3", "init", "finalize")
        return ["env", f"RANKTRACE_TEST_COUNTER={counter}", *RUN, "--clock=tsc", *steps]

    run = act(tmp_path, *part("0,0"), ":", "-np", 1, *part("7000000000,400"), ranks=1)
    assert_calls_are_within_their_bounds(run.trace, run.result.stdout)


def test_cuda_may_start_inside_mpi_init(tmp_path):
    trace = act(tmp_path, *RUN, *mpi_actor("cuda_aware_init", "finalize"), ranks=2).trace
    calls = trace["cuda/calls"]
    assert set(calls["rank"]) == {0, 1}
    assert set(trace.names(calls.mpi_call)) == {"Init"}


@pytest.mark.parametrize("steps", [["init", "cuda"], ["race", "init"]], ids=["after", "during"])
def test_cuda_joins_the_recording_that_mpi_init_began(tmp_path, steps):
    run = act(tmp_path, *RUN, *mpi_actor(*steps, "calls", "finalize"), ranks=1)
    known_gpu_work.assert_calls(run.trace)
    assert (len(run.trace["mpi/calls"]), len(run.said), run.spools) == (2, 1, [])


def test_cuda_after_mpi_finalize_records_nothing(tmp_path):
    run = act(tmp_path, *RUN, *mpi_actor("init", "finalize", "cuda", "calls"), ranks=2)
    assert (len(run.trace["mpi/calls"]), len(run.trace["cuda/calls"])) == (4, 0)
    assert (len(run.said), list(traces(run)), run.spools) == (1, ["trace.h5"], [])


def test_spools_that_mpi_init_took_over_are_named_for_their_job(tmp_path):
    steps = mpi_actor("cuda", "calls", "init", "finalize")
    run = act(tmp_path, *RUN, "--merge=later", *steps, ranks=2)
    job = re.search(r"--job (\w+)", run.said[0])[1]
    assert [spool.name.split("-")[2:4] for spool in run.spools] == [[job, "0"], [job, "1"]]
    assert len(run.recover()["mpi/calls"]) == 4


def test_ranks_whose_mpi_is_not_wrapped_are_processes_of_a_launch(tmp_path):
    run = act(tmp_path, *mpi_actor("init", "cuda", "calls", "finalize"), ranks=2, **INJECTED)
    assert list(traces(run)) == ["trace-rank0.h5", "trace-rank1.h5"]
    assert sum("must be preloaded" in said for said in run.said) == 1
    trace = run.recover()
    assert list(trace["notes"].query("text.str.contains('preloaded')")["rank"]) == [0, 1]
    assert set(trace["cuda/calls"]["rank"]) == {0, 1}


def test_the_preload_alone_records_ranges_from_mpi_init_on(tmp_path):
    env = {k: v for k, v in INJECTED.items() if k.startswith("RANKTRACE")}
    steps = mpi_actor("init", "range", "mine", "shell", "echo $NCCL_PROFILER_PLUGIN", "finalize")
    run = act(tmp_path, "env", f"LD_PRELOAD={LIBRARY}", *steps, ranks=1, **env)
    assert run.result.stdout == f"{LIBRARY}\n"
    assert list(run.trace["ranges"].name) == ["mine"]


def test_other_tools_keep_their_variables_and_are_named(tmp_path):
    run = act(tmp_path, *RUN, *actor("cuda", "calls"), NVTX_INJECTION64_PATH="/opt/tool.so")
    assert "/opt/tool.so" in run.said[0]
    assert "no NVTX range" in run.trace["notes"].text[0]
    tool = program("tests/replay/libcuda.so.1").resolve()
    (said,) = act(tmp_path, *RUN, *actor(), CUDA_INJECTION64_PATH=tool).said
    assert said.endswith(f"CUDA_INJECTION64_PATH gave CUDA to {tool}.")
