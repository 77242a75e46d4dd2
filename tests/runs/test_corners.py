"""Corners of MPI in which a wrapper can change the program's run, or record a falsehood."""

import shutil

from traced_jobs import BUILD, RANKTRACE, Trace, execute, mpirun, program, traced


def scenario(folder, name, ranks=1, **more):
    return traced(folder, ranks, program("tests/programs/corners"), name, **more)


def untraced(folder, name, ranks=1):
    return execute(mpirun(ranks, program("tests/programs/corners"), name), folder)


def test_every_function_of_mpi_h_is_handled_or_skipped_for_a_reason():
    assert (BUILD / "src/generated/unlisted.txt").read_text().split() == []


def test_local_queries_are_recorded_on_request(tmp_path):
    def calls(*flags):
        return list(scenario(tmp_path, "queries", flags=flags).trace["mpi/calls"].name.str[4:])

    assert calls() == ["Init", "Barrier", "Finalize"]
    queries = ["Comm_rank", "Comm_size", "Type_size"]
    assert calls("--mpi-queries") == ["Init", *queries, "Barrier", "Finalize"]


def test_a_request_that_an_error_left_pending_is_completed_later(tmp_path):
    run = scenario(tmp_path, "error_in_status", 2)
    trace, messages = run.trace, run.trace.messages
    assert list(messages.bytes_out) == [100, 7]
    assert list(messages.bytes_in) == [-1, 7]
    done = trace["mpi/calls"].loc[messages.done_in]
    assert list(done.name) == ["MPI_Waitall", run.result.stdout.strip()]
    assert done.result.iloc[0] == "MPI_ERR_IN_STATUS"


def test_request_get_status_leaves_the_request_live(tmp_path):
    trace = scenario(tmp_path, "peeking").trace
    assert list(trace.messages.bytes_in) == [5]
    assert trace.names(trace.messages.done_in) == ["Wait"]


def test_testall_succeeds_with_ignored_statuses_and_its_wildcards_are_filled_in(tmp_path):
    trace = scenario(tmp_path, "ignored_statuses").trace
    assert trace.rows("mpi/receives", "peer", "bytes", "seq") == [(0, 9, 0), (0, 9, 1)]
    assert trace.names(trace.messages.done_in) == ["Testall"] * 2
    assert set(trace["mpi/calls"].result) == {"MPI_SUCCESS"}


def test_a_persistent_send_is_followed_when_start_replaces_its_handle(tmp_path):
    messages = scenario(tmp_path, "restarted").trace.messages
    assert list(messages.bytes_out) == [1 << 20] * 3
    assert list(messages.done_out - messages.call_out) == [1] * 3


def test_a_type_and_a_communicator_may_be_freed_while_in_use(tmp_path):
    trace = scenario(tmp_path, "freed_while_pending").trace
    (message,) = trace.messages.itertuples()
    assert (message.tag, message.bytes_out, message.bytes_in) == (6, 24, 24)
    assert trace["mpi/comms"].name[message.comm] == "freed"


def test_sizes_pass_2_gib(tmp_path):
    assert list(scenario(tmp_path, "huge").trace["mpi/collectives"].bytes_sent) == [
        3 << 30,
        5 << 30,
    ]


def test_a_message_may_pass_4_gib(tmp_path):
    (message,) = scenario(tmp_path, "huge_message").trace.messages.itertuples()
    assert message.bytes_out == message.bytes_in == 4097 << 20


def test_the_programs_clock_begins_where_it_would_untraced(tmp_path):
    assert (
        scenario(tmp_path, "first_wtime").result.stdout
        == untraced(tmp_path, "first_wtime").stdout
        != ""
    )


def test_calls_of_the_programs_callbacks_are_recorded_inside_the_call_that_ran_them(tmp_path):
    calls = scenario(tmp_path, "callback").trace["mpi/calls"].set_index("name")
    outer, inner = calls.loc["MPI_Comm_free"], calls.loc["MPI_Barrier"]
    assert outer.start <= inner.start <= inner.end <= outer.end


def test_after_an_abort_the_spools_show_where_each_rank_was(tmp_path):
    run = scenario(tmp_path, "aborting", 2)
    assert run.result.returncode != 0
    calls = run.recover()["mpi/calls"]
    assert list(calls.name[calls.finished == 0]) == ["MPI_Abort", "MPI_Sendrecv"]


def test_several_programs_in_one_job_share_a_trace(tmp_path):
    run = [RANKTRACE, "run", "--gpu=off", "--output=trace.h5"]
    first, second = (
        program("tests/programs/corners"),
        shutil.copy(program("tests/programs/corners"), tmp_path / "other"),
    )
    command = mpirun(1, *run, first, "queries", ":", "-np", 2, *run, second, "queries")
    assert execute(command, tmp_path).returncode == 0
    trace = Trace(tmp_path / "trace.h5").check()
    programs = [str(first), str(second), str(second)]
    assert list(trace["ranks"].program) == programs
    barriers = trace.with_calls("mpi/collectives")
    assert list(trace["stacks"].module[barriers.call_stack]) == programs
