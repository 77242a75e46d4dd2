"""`ranktrace status` on planted hangs."""

from live_jobs import hanging, live_mpi
from traced_jobs import ROOT, open_mpi_version, program, python_with_mpi4py

WORLD = "MPI_COMM_WORLD"


def line_of(mark, source="hangs.c"):
    lines = (ROOT / "tests/programs" / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if f"mark: {mark} " in line + " ")
    return number


def place(mark):
    return f"(hangs.c:{line_of(mark)})"


def settled(job, waiting):
    """The status, once these ranks wait and the others have long been where they are."""
    return job.status_when(
        lambda status: (
            status["waiting"] == waiting
            and all(t["seconds"] is None or t["seconds"] > 1 for t in threads(status))
        )
    )


def threads(status):
    return [thread for rank in status["ranks"] for thread in rank["threads"]]


def calls(status):
    return [(thread["call"], thread["from"]["line"]) for thread in threads(status)]


def waits(thread, *fields):
    return [tuple(wait[field] for field in fields) for wait in thread["waits"]]


def test_the_rank_that_is_late_for_a_collective_is_named_and_the_job_is_left_alone(tmp_path):
    with hanging(tmp_path, 4, "late") as job:
        status = settled(job, [0, 1, 3])
        text = job.succeed("status")
        trace = job.finish().trace
    assert (status["culprits"], status["deadlocked"]) == ([2], [])
    waiting = ("MPI_Allreduce", line_of("allreduce"))
    assert calls(status) == [waiting, waiting, ("MPI_Barrier", line_of("barrier")), waiting]
    assert waits(threads(status)[0], "comm", "number", "ranks") == [(WORLD, 7, [2])]
    assert "ranks 0-1,3: in MPI_Allreduce for " in text
    assert f"waiting for rank 2 to reach collective 7 of {WORLD}\n" in text
    assert "Ranks 0-1,3 are held up by rank 2.\nRank 2 (pid " in text
    assert f"since MPI_Barrier from late {place('barrier')}" in text.splitlines()[-1]
    assert len(trace["mpi/collectives"]) == 4 * 7


def test_a_rank_that_has_skipped_a_collective_is_found_in_finalize(tmp_path):
    with hanging(tmp_path, 4, "missed", flags=["--start=paused"]) as job:
        status = settled(job, [0, 2, 3])
    assert status["culprits"] == [1]
    assert calls(status)[0] == ("MPI_Barrier", line_of("missed"))
    assert " is in MPI_Finalize for " in status["verdict"][-1]


def test_ranks_in_different_collectives_wait_for_each_other(tmp_path):
    with hanging(tmp_path, 2, "mismatched", flags=["--start=paused"]) as job:
        assert settled(job, [0, 1])["cycle"] == [0, 1]
        assert "called different functions" in job.succeed("status")


def test_a_cycle_of_receives_is_a_deadlock(tmp_path):
    with hanging(tmp_path, 4, "ring") as job:
        status = settled(job, [0, 1, 2, 3])
    assert (status["cycle"], status["culprits"]) == ([0, 1, 2], [])
    assert status["verdict"][0] == (
        "Deadlock of ranks 0-3: rank 0 waits for rank 1, which waits for rank 2, "
        "which waits for rank 0."
    )
    assert all(sentence.endswith(f"ring {place('ring')}.") for sentence in status["verdict"][1:])
    assert waits(threads(status)[3], "kind", "peer", "tag") == [("receive", 1, 7)]


def test_waits_polls_and_sends_lead_to_the_rank_that_holds_them_up(tmp_path):
    with hanging(tmp_path, 4, "waitall", flags=["--start=paused"]) as job:
        status = settled(job, [0, 1, 3])
    first, second, idle, last = threads(status)
    assert (status["culprits"], status["deadlocked"]) == ([2], [])
    assert calls(status)[0] == ("MPI_Waitall", line_of("waitall"))
    # Only Open MPI shows which requests are complete.
    expected = ("all", [(3, 13)]) if open_mpi_version() else ("some", [(1, 11), (3, 13)])
    assert (first["needs"], waits(first, "peer", "tag")) == expected
    assert (second["state"], second["from"]["line"]) == ("polling", line_of("test"))
    assert waits(second, "kind", "peer", "tag") == [("receive", 0, 12)]
    assert waits(last, "kind", "peer", "tag") == [("send", 2, 14)]
    assert (idle["state"], idle["call"]) == ("after_call", "MPI_Init")


def test_communicators_are_told_apart_and_their_ranks_are_the_jobs(tmp_path):
    with hanging(tmp_path, 4, "halves") as job:
        status = settled(job, [0, 1, 2])
        text = job.succeed("status")
    assert (status["cycle"], status["culprits"]) == ([0, 2], [3])
    assert [waits(thread, "kind", "peer", "ranks") for thread in threads(status)] == [
        [("receive", 2, [2])],
        [("collective", None, [3])],
        [("collective", None, [0])],
        [],
    ]
    assert threads(status)[1]["waits"][0]["comm"] == 'odd "half"\\x1b[2J'
    assert "a message from rank 2 (any tag, a communicator of ranks 0,2)" in text
    assert "\x1b" not in text


def test_each_thread_is_shown(tmp_path):
    with hanging(tmp_path, 2, "threaded") as job:
        status = settled(job, [0, 1])
        text = job.succeed("status")
    main, listener = status["ranks"][1]["threads"]
    assert main["now"]["line"] == line_of("join")
    assert (listener["name"], listener["from"]["line"]) == ("listener", line_of("any"))
    assert "ranks 0-1, thread listener: in MPI_Recv" in text
    assert "a message from any rank (tag 5" in text


def test_python_lines_are_named(tmp_path):
    (tmp_path / "app.py").write_text(
        "import time\n"
        "from mpi4py import MPI\n"
        "open(f'ready-{MPI.COMM_WORLD.rank}', 'w').close()\n"
        "if MPI.COMM_WORLD.rank: time.sleep(1000)\n"
        "MPI.COMM_WORLD.recv(source=1)\n"
    )
    with live_mpi(tmp_path, 2, python_with_mpi4py(tmp_path), "app.py") as job:
        status = settled(job, [0])
    assert [thread["python"]["line"] for thread in threads(status)] == [5, 4]
    assert status["verdict"][-1].endswith("now in <module> (app.py:4).")


def test_fortran_requests_are_followed(tmp_path):
    with live_mpi(tmp_path, 2, program("tests/programs/hang_in_fortran")) as job:
        status = settled(job, [0, 1])
    assert status["cycle"] == [0, 1]
    assert calls(status)[0] == ("MPI_Waitall", line_of("waitall", "hang_in_fortran.F90"))
    assert waits(threads(status)[0], "kind", "peer", "tag") == [("receive", 1, 9)]
