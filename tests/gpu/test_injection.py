"""The real driver starts the recording. Each process is known by how many kernels it launches."""

import importlib.util
import shlex
import socket
import sys

import pytest

from traced_jobs import LIBRARY, RANKTRACE, Run, Trace, execute, has_gpu, program, traced

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")

RUN = [RANKTRACE, "run", "-o", "trace.h5", "--spool", "spool", "--"]


def actor(*steps):
    return [program("tests/injection/gpu_actor"), *steps]


def line(*words):
    return shlex.join(map(str, words))


def run_in(folder, *command, **env):
    return Run(folder, execute(command, folder, **env))


def kernels(trace):
    """How many each rank ran."""
    assert trace["losses"].empty, trace["losses"].to_string()
    ranks = trace["gpu/kernels"]["rank"]
    return [int((ranks == rank).sum()) for rank in trace["ranks"]["rank"]]


def kernels_by_file(run):
    assert run.result.returncode == 0, run.result.stdout + run.result.stderr
    return {path.name: kernels(Trace(path).check()) for path in run.folder.glob("*.h5")}


def test_work_before_mpi_init_is_in_the_jobs_trace(tmp_path):
    steps = ["launch", 3, "wait", "init", "launch", 2, "wait", "finalize"]
    run = traced(tmp_path, 2, program("tests/injection/gpu_mpi_actor"), *steps, gpu=True)
    assert kernels_by_file(run) == {"trace.h5": [5, 5]}, run.said
    work = run.trace.with_calls("gpu/kernels")
    init = run.trace["mpi/calls"].query("name == 'MPI_Init'").start.to_numpy()
    assert (work.call_end <= init[work["rank"]]).sum() == 6, (work.to_string(), init)
    assert (len(run.said), run.spools) == (1, []), run.said


@pytest.mark.parametrize("ending", [["wait"], []], ids=["idle", "work in flight"])
def test_a_program_without_mpi_gets_its_trace_at_exit(tmp_path, ending):
    run = run_in(tmp_path, *RUN, *actor("launch", 7, *ending))
    assert kernels_by_file(run) == {"trace.h5": [7]}, run.said
    assert list(run.trace["ranks"].complete) == [1]
    assert (run.trace["gpu/kernels"].call >= 0).all(), run.trace["gpu/kernels"].to_string()
    assert run.trace["gpu/devices"].uuid.str.startswith("GPU-").tolist() == [True]
    assert (len(run.said), run.spools) == (1, []), run.said


def test_the_injection_variable_alone_is_enough(tmp_path):
    env = {"CUDA_INJECTION64_PATH": LIBRARY, "RANKTRACE_OUTPUT": "trace.h5"}
    run = run_in(tmp_path, *actor("launch", 4, "wait"), **env)
    assert kernels_by_file(run) == {"trace.h5": [4]}, run.result.stderr


def test_a_range_may_begin_before_cuda(tmp_path):
    run = run_in(tmp_path, *RUN, *actor("push", "early", "launch", 2, "wait", "pop"))
    assert kernels_by_file(run) == {"trace.h5": [2]}, run.said
    assert run.trace.rows("ranges", "name", "finished") == [("early", 1)], run.said


@pytest.mark.parametrize("what", ["nvidia-smi", "cudaGetDeviceCount"])
def test_a_process_without_a_context_leaves_nothing(tmp_path, what):
    run = run_in(tmp_path, *RUN, *([what, "-L"] if what == "nvidia-smi" else actor("count")))
    assert (kernels_by_file(run), run.said, run.spools) == ({}, [], [])


def test_helpers_get_names_of_their_own(tmp_path):
    before, after = (line(*actor("launch", count, "wait")) for count in (1, 2))
    run = run_in(tmp_path, *RUN, *actor("shell", before, "launch", 3, "shell", after, "wait"))
    found = kernels_by_file(run)
    assert (found.get("trace.h5"), sorted(found.values())) == ([3], [[1], [2], [3]]), run.said


def test_recover_joins_the_processes_of_a_launch(tmp_path):
    tasks = [f"SLURM_PROCID={r} {line(*RUN, *actor('launch', r + 2, 'wait'))} & " for r in (0, 1)]
    env = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 2}
    run = run_in(tmp_path, "sh", "-c", "".join(tasks) + "wait", **env)
    assert kernels_by_file(run) == {"trace-rank0.h5": [2], "trace-rank1.h5": [3]}, run.said
    trace = run.recover()
    assert kernels(trace) == [2, 3]
    assert len(trace["gpu/devices"]) == 1, trace["gpu/devices"].to_string()


@needs_torch
@pytest.mark.parametrize("where", ["around", "inside"])
def test_the_workers_of_torchrun_are_ranks(tmp_path, where):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    worker = ["sh", "-c", f"exec {line(*actor('launch'))} $((RANK + 2)) wait"]
    start = [*RUN, *torchrun] if where == "around" else [*torchrun, *RUN[:-1]]
    run = run_in(tmp_path, *start, *worker)
    assert kernels_by_file(run) == {"trace-rank0.h5": [2], "trace-rank1.h5": [3]}, run.said
    assert sum(" recover " in said for said in run.said) == 1, run.said
    assert kernels(run.recover()) == [2, 3]


@needs_torch
def test_pytorch_without_mpi_gets_its_trace_at_exit(tmp_path):
    script = "import torch; print(int((torch.ones(4, device='cuda') * 2).sum()))"
    run = run_in(tmp_path, *RUN, sys.executable, "-c", script)
    found = kernels_by_file(run)
    assert (list(found), run.result.stdout) == (["trace.h5"], "8\n"), run.result.stderr
    assert found["trace.h5"][0] >= 3, run.trace["gpu/kernels"].to_string()
