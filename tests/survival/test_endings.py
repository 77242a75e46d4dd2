"""Each way for a job to end badly, and a look at one that has not ended."""

import os
import shlex
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from survival import victims
from survival.victims import FINALIZING, Victim, recovered, wait_until
from traced_jobs import Trace, by_rank, execute, preloading, program

ROUNDS = 3000
NETWORK = {"ODD_DISK": "network"}


def unfinished(trace, table="mpi/calls"):
    calls = trace[table]
    return sorted(calls[calls.finished == 0][["rank", "name"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("scenario", ["killed", "crashing", "aborting", "exiting", "hanging"])
def test_every_finished_call_is_left_and_the_one_that_each_thread_was_in(tmp_path, scenario):
    with Victim(tmp_path, scenario, ROUNDS) as job:
        if scenario == "hanging":
            job.wait_for(lambda noted: noted.phase == FINALIZING)
            job.launcher.send_signal(signal.SIGTERM)  # as at a time limit
        status = job.wait()
    trace = recovered(tmp_path)
    victims.assert_holds(trace, job.progress(), exactly=True)
    victims.assert_kernels_are_there_or_counted(trace)
    assert [noted.messages for noted in job.progress()] == [ROUNDS] * 2
    aborting = [(0, "MPI_Abort")] * (scenario == "aborting")
    assert unfinished(trace) == [*aborting, (1, "MPI_Sendrecv"), (1, "MPI_Sendrecv")]
    assert not trace["ranks"].complete.any()
    if scenario in ("aborting", "exiting"):
        assert status == 7
        (line,) = (line for line in job.stderr.splitlines() if "run: " in line)
        assert execute(shlex.split(line.split("run: ")[1]), "/").returncode == 0
        assert unfinished(Trace(tmp_path / "trace.h5")) == unfinished(trace)


def test_a_gpu_that_is_never_idle_holds_back_only_its_latest_work(tmp_path):
    program("tests/replay/libcuda.so.1")
    with Victim(tmp_path, "slow_kernels", 60, ranks=1, FAULT="never_idle") as job:
        job.wait_for(lambda noted: noted.phase == FINALIZING)
        # A buffer of 4 KiB has room for fewer than 20.
        wait_until(lambda: len(recovered(tmp_path)["gpu/kernels"]) > 40)
    trace = recovered(tmp_path)
    (loss,) = trace["losses"].itertuples()
    assert 0 < loss.count == 60 - len(trace["gpu/kernels"]) < 20
    assert "had not handed them over" in loss.cause
    assert loss.start == trace["cuda/calls"].start[60 - loss.count]
    assert unfinished(trace, "cuda/calls") == [(0, "cudaDeviceSynchronize")]


def test_recovering_a_running_job_gives_the_trace_so_far_and_leaves_it_alone(tmp_path):
    with Victim(tmp_path, "steady", 10**9) as job:
        job.wait_for(lambda noted: noted.messages > 1500)
        looks = []
        for look in range(3):
            looks.append(job.progress())
            assert victims.recover(tmp_path, f"{look}.h5").returncode == 0
        job.stop()
        assert job.wait() == 0
    for look, progress in enumerate(looks):
        trace = Trace(tmp_path / f"{look}.h5").check()
        victims.assert_holds(trace, progress)
        assert not trace["ranks"].complete.any()
    whole = Trace(tmp_path / "trace.h5").check()
    victims.assert_holds(whole, job.progress(), exactly=True)
    assert whole["losses"].empty
    assert not any((tmp_path / "spool").iterdir())


def on_network(folder, scenario, rounds):
    prefix = preloading("tests/survival/libodd_disk.so")
    return Victim(folder, scenario, rounds, prefix=prefix, **NETWORK)


def test_on_a_network_file_system_nothing_is_mapped_and_a_hang_is_saved(tmp_path):
    with on_network(tmp_path, "hanging", ROUNDS) as job:
        pid = job.wait_for(lambda noted: noted.phase == FINALIZING).pid
        assert "ranktrace-spool" not in Path(f"/proc/{pid}/maps").read_text()

        def is_saved():
            trace = recovered(tmp_path)
            return trace["losses"].empty and (trace["mpi/calls"].name == "MPI_Recv").sum() == 2

        wait_until(lambda: is_saved() and len(unfinished(recovered(tmp_path))) == 2)
    trace = recovered(tmp_path)
    victims.assert_holds(trace, job.progress(), exactly=True)
    assert unfinished(trace) == [(1, "MPI_Sendrecv")] * 2


def test_on_a_network_file_system_a_kill_costs_the_last_second_and_says_so(tmp_path):
    with on_network(tmp_path, "killed", 10_000) as job:
        job.wait()
    trace = recovered(tmp_path)
    for noted in job.progress():
        calls = trace["mpi/calls"].query("rank == @noted.rank and name == 'MPI_Sendrecv_replace'")
        assert len(calls) > noted.messages - 4000  # all but one block
    assert trace["losses"].cause.str.contains("once a second").any()
    victims.assert_holds(trace, [])


def test_the_clock_bound_of_killed_ranks_covers_their_drift(tmp_path):
    skews = by_rank("SKEW", ["10000,450", "0,-450"])
    prefix = [*skews, *preloading("tests/programs/libskewed_clock.so")]
    with Victim(tmp_path, "talking", 60, prefix=prefix, RANKTRACE_CLOCK="monotonic") as job:
        job.wait()
    trace = recovered(tmp_path)
    ranks, clock = trace["ranks"], trace["clock"]
    assert list(clock.phase) == ["init"] * 2
    # The clocks part by 900 ppm from the one measurement on.
    drift = (ranks.recorded_until[1] - clock.time[1]) * 900e-6
    # The bound also reaches back to the start of MPI_Init, which is long on a busy machine.
    widest = max(drift, (clock.time[1] - ranks.recorded_from[1]) * 900e-6)
    assert drift < ranks.clock_error_ns[1] < 1.2 * widest + 2 * clock.error_ns[1] + 1e6
    calls, messages = trace["mpi/calls"], trace.messages.query("sender != receiver")
    flight = calls.end[messages.done_in].to_numpy() - calls.start[messages.call_out].to_numpy()
    assert len(flight) == 120
    assert np.all(flight >= -ranks.clock_error_ns.sum())


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_killed_ranks_on_the_counter_of_rank_0_keep_their_measured_bound(tmp_path, clock):
    with Victim(tmp_path, "talking", 60, ranks=3, RANKTRACE_CLOCK=clock) as job:
        job.wait()
    trace = recovered(tmp_path)
    assert list(trace["clock"].phase) == ["init"] * 3
    assert (trace["ranks"].clock_error_ns - trace["clock"].error_ns).between(0, 5).all()


def test_killed_ranks_with_a_faked_clock_may_drift_though_they_began_alike(tmp_path):
    prefix = preloading("tests/programs/libskewed_clock.so")
    with Victim(tmp_path, "talking", 60, prefix=prefix, RANKTRACE_CLOCK="monotonic") as job:
        job.wait()
    trace = recovered(tmp_path)
    assert trace["ranks"].clock_error_ns[1] - trace["clock"].error_ns[1] > 500_000


def test_what_is_left_of_deleted_spools_does_not_replace_their_trace(tmp_path):
    with Victim(tmp_path, "steady", 10**9) as job:
        job.wait_for(lambda noted: noted.messages > 0)
        # Second names for one rank's files stand in for a kill before it deleted them.
        spool = wait_until(lambda: sorted((tmp_path / "spool").iterdir()))[0]
        shutil.copytree(spool, tmp_path / "left", copy_function=os.link)
        job.stop()
        assert job.wait() == 0
    whole = (tmp_path / "trace.h5").read_bytes()
    result = victims.recover(tmp_path, "trace.h5", spool="left")
    assert (result.returncode, "the job wrote its trace" in result.stderr) == (1, True)
    assert (tmp_path / "trace.h5").read_bytes() == whole
    assert list(recovered(tmp_path, spool="left")["ranks"].complete) == [1, 0]
