"""The scripts in jobs/, submitted to a real Slurm of two nodes on this machine."""

import os
import tempfile
from pathlib import Path

import pytest

from live_jobs import eventually
from private_slurm import obstacle, started
from traced_jobs import Trace, program

pytestmark = pytest.mark.xdist_group("slurm")

HOSTS = ["node1", "node1", "node2", "node2"]
# Keeps the GPU that the rank was given.
WITH_GPU = ["sh", "-c", 'RANKTRACE_META="gpu=$CUDA_VISIBLE_DEVICES" exec "$@"', "sh"]


@pytest.fixture(scope="module")
def cluster():
    if why := obstacle():
        (pytest.fail if os.environ.get("RANKTRACE_TEST_SLURM") == "required" else pytest.skip)(why)
    # Sockets are made in it, whose paths must be short.
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder, started(Path(folder)) as running:
        yield running


def output_of(folder, job):
    return (folder / f"slurm-{job}.out").read_text()


def trace_of(folder, job):
    path = folder / f"trace-{job}.h5"
    assert sorted(folder.glob("trace*")) == [path], output_of(folder, job)
    trace = Trace(path).check()
    assert list(trace["ranks"].host) == HOSTS, output_of(folder, job)
    stored = trace["metadata"].groupby("key").value.agg(list)
    assert stored["SLURM_JOB_ID"] == [job] * 4
    assert stored["SLURM_JOB_NODELIST"] == ["node[1-2]"] * 4
    assert stored["gpu"] in (["0", "1"] * 2, ["2", "3"] * 2)
    return trace


def submit_stuck(cluster, folder, *arguments, flags=()):
    command = [*WITH_GPU, program("tests/slurm/stuck"), *arguments]
    job = cluster.submit(folder, "time-limit.sbatch", *command, flags=flags)
    eventually(lambda: len(list(folder.glob("stuck-*"))) == 4)
    return job


def assert_recovered(cluster, folder, job):
    trace = trace_of(folder, job)
    calls = trace["mpi/calls"].query("name == 'MPI_Allreduce' and finished == 1")
    assert list(calls.groupby("rank").size()) == [100] * 4
    assert not trace["ranks"].complete.any()
    assert not cluster.left_on_nodes(job)


@pytest.mark.parametrize("script", ["srun.sbatch", "mpirun.sbatch", "time-limit.sbatch"])
def test_a_job_that_finishes_writes_its_own_trace(cluster, tmp_path, script):
    command = [*WITH_GPU, program("tests/programs/messages"), "ring", 5]
    job = cluster.submit(tmp_path, script, *command, RANKTRACE_MPI_QUERIES="on")
    assert cluster.end_of(job) == ("COMPLETED", 0), output_of(tmp_path, job)
    trace = trace_of(tmp_path, job)
    assert trace["ranks"].complete.all()
    assert len(trace.messages) == 20
    assert set(trace["mpi/calls"].query("name == 'MPI_Comm_rank'")["rank"]) == {0, 1, 2, 3}
    assert not cluster.left_on_nodes(job)


def test_a_job_that_is_cancelled_yields_a_trace(cluster, tmp_path):
    job = submit_stuck(cluster, tmp_path, "waiting")
    assert len(cluster.left_on_nodes(job)) == 2
    cluster.run("scancel", job)
    assert cluster.end_of(job)[0] == "CANCELLED"
    assert_recovered(cluster, tmp_path, job)


def test_a_job_that_aborts_yields_a_trace_and_fails(cluster, tmp_path):
    job = submit_stuck(cluster, tmp_path, "aborting")
    assert cluster.end_of(job)[0] == "FAILED"
    assert_recovered(cluster, tmp_path, job)


def test_the_warning_of_the_time_limit_yields_a_trace(cluster, tmp_path):
    job = submit_stuck(cluster, tmp_path, "waiting")
    cluster.run("scancel", "--batch", "--signal=USR1", job)
    assert cluster.end_of(job)[0] == "FAILED"
    assert_recovered(cluster, tmp_path, job)


slow = pytest.mark.skipif(
    not os.environ.get("RANKTRACE_TEST_SLOW"), reason="takes a minute: set RANKTRACE_TEST_SLOW=1"
)


@slow
def test_slurm_sends_that_warning_itself(cluster, tmp_path):
    job = submit_stuck(cluster, tmp_path, "waiting", flags=["--time=6"])
    assert cluster.end_of(job)[0] == "FAILED"
    assert "The time limit is near" in output_of(tmp_path, job)
    assert_recovered(cluster, tmp_path, job)


@slow
def test_the_limit_itself_yields_a_trace(cluster, tmp_path):
    job = submit_stuck(cluster, tmp_path, "waiting", flags=["--time=1", "--signal=B:CONT@1"])
    assert cluster.end_of(job)[0] == "TIMEOUT"
    assert_recovered(cluster, tmp_path, job)


@slow
def test_a_cancelled_program_that_ignores_sigterm_yields_a_trace(cluster, tmp_path):
    job = submit_stuck(cluster, tmp_path, "deaf")
    cluster.run("scancel", job)
    assert cluster.end_of(job)[0] == "CANCELLED"
    assert not trace_of(tmp_path, job)["ranks"].complete.any()
