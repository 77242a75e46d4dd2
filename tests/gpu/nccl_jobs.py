"""Runs jobs of two NCCL ranks that share a GPU: side by side, and once for all xdist workers."""

import ctypes.util
import fcntl
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from traced_jobs import Run, execute, mpirun, open_mpi_version, traced

# The programs give each rank a NCCL_HOSTID of its own, so that they talk over loopback.
ENVIRONMENT = {
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": 1,
    "NCCL_RAS_ENABLE": 0,
    "NCCL_DEBUG": "WARN",
}


def library():
    folders = [Path(folder) / "nvidia/nccl/lib" for folder in sys.path]
    for folder in (*folders, Path("/usr/local/cuda/lib64")):
        if (folder / "libnccl.so.2").exists():
            return folder / "libnccl.so.2"
    return ctypes.util.find_library("nccl") or pytest.skip("needs NCCL")


def _launcher():
    """Open MPI would bind every job to the same two cores."""
    return ["--bind-to", "none"] if open_mpi_version() else []


def with_ranktrace(*command, **env):
    return lambda folder: traced(
        folder, 2, *command, launcher=_launcher(), gpu=True, **ENVIRONMENT, **env
    )


def without_ranktrace(*command, **env):
    return lambda folder: Run(
        folder, execute(mpirun(2, *command, launcher=_launcher()), folder, **ENVIRONMENT, **env)
    )


def run_once(tmp_path_factory, name, **jobs):
    """The Run of each job, by its keyword."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "runs").exists():
            for key in jobs:
                (folder / key).mkdir()
            with ThreadPoolExecutor(len(jobs)) as pool:
                runs = dict(zip(jobs, pool.map(lambda key: jobs[key](folder / key), jobs)))
            (folder / "runs").write_bytes(pickle.dumps(runs))
    return pickle.loads((folder / "runs").read_bytes())


def output(run):
    """What a job that succeeded printed."""
    assert run.result.returncode == 0, run.result.stdout[-3000:] + run.result.stderr[-6000:]
    return run.result.stdout


def gaps(trace):
    """The trace's losses and notes, for the message of an assertion."""
    return f"\n{trace['losses'].to_string()}\n{list(trace['notes'].text)}"


def assert_tied_to_kernels(trace):
    """Each operation has a kernel of NCCL's and its launch, and each such kernel an operation."""
    rows, kernels = trace.with_calls("nccl/operations"), trace["gpu/kernels"]
    theirs = kernels[kernels.name.str.contains("ncclDevKernel")]
    columns = ["rank", "call", "graph", "origin", "name"]
    shown = f"\n{trace['nccl/operations'].to_string()}\n{theirs[columns].to_string()}{gaps(trace)}"
    assert len(rows), shown
    assert set(rows.kernel) == set(theirs.index), shown
    launches = set(zip(rows.replayed, rows.call_name))
    assert launches == {(0, "cuLaunchKernelEx"), (1, "cudaGraphLaunch")}, f"{launches}{shown}"
