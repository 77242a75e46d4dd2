"""Blame in generated jobs whose assumed clock bounds exceed every wait. Times are in ms."""

import pytest

from timed_jobs import MS, Job, in_ms


def killed(measurements=1, exchanges=400):
    """Rank 1 is on another host, and may have drifted by a minute."""
    job = Job(2).widen({"clock": "exchanges:int error_ns:long"})
    job.ranks[1].update(clock_error_ns=60_000 * MS, gpu_clock_error_ns=60_001 * MS)
    for rank in job.ranks:
        rank["complete"] = 0
        for phase in ("init", "finalize")[:measurements]:
            job.add("clock", rank=rank["rank"], phase=phase, exchanges=exchanges, error_ns=10)
    return job


def reduce_by_mpi(job, seq, *spans):
    job.collective("MPI_Allreduce", dict(enumerate(spans)), seq=seq)


def reduce_by_nccl(job, seq, *spans):
    for rank, span in enumerate(spans):
        job.nccl(rank, "AllReduce", *span, seq=seq)


def send_to_rank_0(job, seq, receiving, sending):
    job.receive(0, 1, *receiving, seq=seq)
    job.send(1, 0, *sending, seq=seq)


exchanges = pytest.mark.parametrize("exchange", [reduce_by_mpi, reduce_by_nccl, send_to_rank_0])


@exchanges
def test_clocks_that_kept_step_leave_every_wait_its_cause(ask, exchange):
    job = killed()
    exchange(job, 0, (0, 6), (5, 6))
    assert in_ms(ask(job, "wait_states"), "rank", "cause") == {(0, 1): 5}


@exchanges
def test_a_wait_within_the_drift_that_shows_is_nobodys_fault(ask, exchange):
    job = killed()
    exchange(job, 0, (0, 20), (50, 51))
    exchange(job, 1, (100, 140), (170, 171))
    assert in_ms(ask(job, "wait_states"), "rank", "cause") == {(0, -1): 20, (0, 1): 40}


def test_without_an_exchange_that_would_show_drift_the_whole_bound_counts(ask):
    job = killed()
    job.collective("MPI_Bcast", {0: (0, 101), 1: (100, 101)}, root=1)
    assert in_ms(ask(job, "wait_states"), "rank", "cause") == {(0, -1): 100}


def test_a_collective_that_needs_no_other_rank_shows_no_drift(ask):
    job = killed()
    reduce_by_mpi(job, 0, (0, 6), (5, 6))
    job.collective("MPI_Alltoallv", {0: (100, 100), 1: (900, 900)}, seq=1)
    assert in_ms(ask(job, "wait_states"), "rank", "cause") == {(0, 1): 5}


def test_a_bound_that_was_measured_at_both_ends_is_not_narrowed(ask):
    job = killed(measurements=2)
    reduce_by_mpi(job, 0, (0, 101), (100, 101))
    assert in_ms(ask(job, "wait_states"), "rank", "cause") == {(0, -1): 100}
    assert "clock" not in set(ask(job, "findings").kind)


def test_ranks_that_the_wall_clock_placed_are_blamed_as_far_as_nccl_bears_it_out(ask):
    job = killed(measurements=2, exchanges=0)
    reduce_by_nccl(job, 0, (0, 20), (50, 51))
    reduce_by_nccl(job, 1, (100, 140), (170, 171))
    assert in_ms(ask(job, "wait_states"), "rank", "cause") == {(0, -1): 20, (0, 1): 40}


def test_the_findings_say_what_they_assume_and_name_the_slow_rank(ask):
    job = killed()
    reduce_by_mpi(job, 0, (0, 901), (900, 901))
    found = ask(job, "findings").set_index("kind")
    assert found.text["clock"].startswith(
        "Clock: for want of measurements, rank 1 may be off by up"
    )
    assert found["rank"]["wait_at_nxn"] == 1
