"""Whom the findings blame and whom they spare, on small generated jobs. Times are in ms."""

import random

import pytest

from generated_trace import GeneratedTrace
from timed_jobs import MS, Job, slow_kernel


@pytest.mark.parametrize("kind", ["pc_sampling", "counter_setup"])
def test_a_rank_is_not_blamed_for_starting_a_sampler(ask, kind):
    job = Job(3, until=2000)
    job.add("gpu/overhead", rank=1, start=0, end=1000, kind=kind)
    job.all_reduce([1, 1000, 1], 1001)
    for rank in range(3):
        job.kernel(rank, 1002, 1004, 1990)
    job.all_reduce([1100, 1100, 1400], 1401, seq=1)
    caveat, found = ask(job, "findings").to_dict("records")
    assert caveat["text"].endswith("Findings are of the run after 1.000 s.")
    assert (found["kind"], found["rank"], found["seconds"]) == ("wait_at_nxn", 2, 0.3)


def test_a_finding_names_the_rank_the_line_and_the_kernel(ask):
    found, idle = ask(slow_kernel(), "findings").to_dict("records")
    assert idle["text"] == (
        "On average a GPU is idle for 472 ms, 51% of the time from the first work to the last. "
        "For 100% of that, the host is in MPI_Allreduce."
    )
    assert found == {
        "kind": "wait_at_nxn",
        "rank": 2,
        "seconds": 0.63,
        "share": 0.63,
        "start": 302 * MS,
        "end": 932 * MS,
        "name": "MPI_Allreduce",
        "function": "solve",
        "file": "/src/solver.c",
        "line": 88,
        "text": "Rank 2 keeps 3 ranks waiting 630 ms (63% of the run) at MPI_Allreduce, "
        "solver.c:88. Its kernel jacobi takes 3.1 times the median.",
    }


def test_a_hang_is_a_finding(ask):
    job = GeneratedTrace(3)
    for rank in job.ranks:
        rank["complete"] = 0
    for rank in (0, 2):
        job.mpi(rank, "MPI_Recv", (rank + 1) * 10**9, 10**10, finished=0)
    assert list(ask(job, "findings").text) == [
        "Incomplete: ranks 0-2 did not reach MPI_Finalize.",
        "Ranks 0,2 never returned from MPI_Recv, in up to 9.00 s.",
        "Rank 1 works 8.00 s (80% of the run) longer outside MPI than the median of the others.",
    ]


def test_dead_ranks_and_losses_come_before_the_waits_of_the_living(ask):
    job = Job(2)
    job.all_reduce([0, 500], 501)
    job.ranks[1]["complete"] = 0
    job.ranks.append(job.add("ranks", rank=2, complete=0))
    job.add("losses", rank=2, what="mpi/calls", cause="no spool", count=-1)
    found = ask(job, "findings")
    assert list(zip(found.kind, found["rank"])) == [
        ("missing", 2),
        ("incomplete", 1),
        ("lost", 2),
        ("wait_at_nxn", 1),
    ]


def steps(lateness):
    job = Job(4)
    for step in range(50):
        job.all_reduce([20 * step + lateness(r, step) for r in range(4)], 20 * step + 19, seq=step)
    return job


def test_noise_and_taking_turns_give_no_finding(ask):
    dice = random.Random(1)
    for lateness in (lambda *_: dice.uniform(8, 18), lambda rank, step: 18 * (step % 4 == rank)):
        assert ask(steps(lateness), "wait_states").seconds.sum() > 0.5
        assert ask(steps(lateness), "findings").empty


def test_a_rank_that_is_only_slow_to_leave_mpi_is_not_blamed(ask):
    job = Job(2)
    job.collective("MPI_Barrier", {0: (0, 300), 1: (0, 500)})
    job.all_reduce([300, 500], 501, seq=1)
    assert ask(job, "findings").empty
    job.mpi(1, "MPI_File_write", 501, 900)
    job.all_reduce([501, 900], 901, seq=2)
    assert ask(job, "findings").text[0].endswith("It spends that time in MPI_File_write.")


def test_ranks_that_take_turns_on_one_core_are_blamed_only_for_more_work(ask):
    def sharing(first_works):
        """Rank 1 waits for rank 0, which then needs the core that rank 1 is working on."""
        job = Job(2)
        for step, at in enumerate(range(0, 1000, 100)):
            spans = {0: (at + first_works, at + 100), 1: (at, at + first_works + 1)}
            job.collective("MPI_Barrier", spans, seq=step)
        return ask(job, "findings")

    assert sharing(50).empty
    assert list(sharing(75)["rank"]) == [0]


def test_more_work_is_a_finding_where_no_wait_is_known(ask):
    job = Job(3)
    for rank in (0, 1):
        job.mpi(rank, "MPI_Win_lock", 300, 900)
    assert ask(job, "findings").text[0].startswith("Rank 2 works 600 ms (60% of the run) longer")
    job.nccl(2, "Recv", 300, 900, other=0, gpu_start=300 * MS, gpu_end=900 * MS)
    job.nccl(0, "Send", 899, 900, other=2, gpu_start=899 * MS, gpu_end=900 * MS)
    assert list(ask(job, "findings")["rank"]) == [0]


def test_a_chain_is_traced_to_its_head(ask):
    job = Job(3)
    job.send(2, 1, 500, 501)
    job.receive(1, 2, 0, 502)
    job.send(1, 0, 503, 504)
    job.receive(0, 1, 0, 505)["call"]["stack"] = job.add("stacks", function="f", file="f.c", line=1)
    assert list(ask(job, "findings").text) == [
        f"Rank 2 keeps rank {who} ms (50% of the run) at MPI_Recv, {where}. "
        "It spends that time in its own code."
        for who, where in (
            ("0 waiting 503", "f.c:1, through rank 1"),
            ("1 waiting 500", "solver.c:88"),
        )
    ]


def test_a_rank_that_finishes_late_is_a_finding(ask):
    job = Job(2)
    job.rows["mpi/calls"][3]["start"] = 400 * MS
    assert ask(job, "findings").text[0].startswith("Rank 0 finishes 600 ms (60% of the run) after")


def test_of_a_large_trace_the_middle_is_searched(ask):
    found = ask(steps(lambda rank, step: 18 if rank == 3 else 8), "findings", most_events=100)
    assert list(zip(found.kind, found["rank"])) == [("part", -1), ("wait_at_nxn", 3)]
    assert 200 * MS < found.start[0] < found.end[0] < 800 * MS
    assert found.share[1] == pytest.approx(0.5, abs=0.03)
