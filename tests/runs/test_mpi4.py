"""What MPI 4.0 added: partitions, persistent collectives, large counts and sessions."""

from traced_jobs import program, require_function, traced

FIRST, SECOND = 1 << 40, 2 << 40


def scenario(folder, name, function):
    require_function(function)
    return traced(folder, 2, program("tests/programs/mpi4"), name)


def test_partitioned_operations_pair_in_order_of_initialisation_and_only_each_other(tmp_path):
    trace = scenario(tmp_path, "partitioned", "MPI_Psend_init").trace
    messages = trace.messages
    assert len(trace["mpi/sends"]) == len(trace["mpi/receives"]) == 6
    assert list(messages.seq) == [FIRST, SECOND, 0, FIRST + 1, SECOND + 1, 1]
    assert list(messages.bytes_out) == list(messages.bytes_in) == [16, 32, 4] * 2
    assert trace.names(messages.call_out) == ["Start", "Start", "Send"] * 2
    assert trace.names(messages.done_in) == ["Waitall", "Waitall", "Recv"] * 2


def test_persistent_collectives_join_in_whatever_order_they_are_started(tmp_path):
    trace = scenario(tmp_path, "persistent_collectives", "MPI_Allreduce_init").trace
    parts = trace.rows("mpi/collectives", "seq", "rank", "root", "bytes_sent", "bytes_received")
    assert sorted(parts) == [
        *[(k, rank, -1, 0, 0) for k in (0, 1) for rank in (0, 1)],
        *[(FIRST + k, rank, -1, 12, 12) for k in (0, 1) for rank in (0, 1)],
        *[(SECOND + k, rank, 1, 20 * rank, 20 - 20 * rank) for k in (0, 1) for rank in (0, 1)],
    ]
    assert trace.names(trace["mpi/collectives"].done) == ["Waitall", "Waitall", "Barrier"] * 4


def test_isendrecv_is_a_send_and_a_receive_that_keep_their_places(tmp_path):
    trace = scenario(tmp_path, "exchanges", "MPI_Isendrecv").trace
    messages = trace.messages
    assert list(messages.bytes_out) == [4, 20, 28, 8, 20, 28]
    assert trace.names(messages.call_in) == ["Isendrecv", "Isendrecv_replace", "Sendrecv"] * 2
    assert trace.names(messages.done_in) == ["Wait", "Wait", "Sendrecv"] * 2
    assert trace.names(messages.done_out) == ["Wait", "Wait", "Sendrecv"] * 2
    # MPICH gives no status for the receive.
    assert ((messages.bytes_in == messages.bytes_out) | (messages.bytes_in == -1)).all()


def test_large_count_forms_match_the_ordinary_ones(tmp_path):
    trace = scenario(tmp_path, "large_counts", "MPI_Send_c").trace
    messages = trace.messages
    assert trace.names(messages.call_out) == ["Send_c", "Send"]
    assert list(messages.bytes_out) == list(messages.bytes_in) == [24, 28]
    assert trace.rows("mpi/collectives", "bytes_sent", "bytes_received") == [
        (8, 20),
        (5 << 30, 0),
        (12, 20),
        (5 << 30, 0),
    ]


def test_a_program_with_only_a_session_runs_and_is_told_that_it_is_not_traced(tmp_path):
    run = scenario(tmp_path, "only_a_session", "MPI_Session_init")
    assert (run.result.returncode, run.result.stdout.split()) == (0, ["42", "42"])
    (line,) = run.said
    assert "sessions" in line
    assert list(tmp_path.iterdir()) == []


def test_a_session_that_outlives_the_world_costs_no_call(tmp_path):
    run = scenario(tmp_path, "session_outlives_world", "MPI_Session_init")
    assert run.result.returncode == 0
    # MPICH then skips the callback that merges, so the user is told to recover the spools.
    trace = run.recover() if "ranktrace recover" in run.said[-1] else run.trace
    assert trace.names(trace["mpi/collectives"].call) == ["Barrier"] * 2
