"""One-sided operations: their window, target and bytes, and the call that completed each."""

from traced_jobs import program, traced


def scenario(folder, name):
    return traced(folder, 3, program("tests/programs/windows"), name).trace


def test_each_operation_has_its_world_target_its_bytes_and_the_next_fence(tmp_path):
    trace = scenario(tmp_path, "fenced")
    operations = trace["mpi/one_sided"]
    moved = trace.rows("mpi/one_sided", "target", "bytes_sent", "bytes_received")
    assert list(zip(trace.names(operations.call), moved)) == [
        ("Put", (2, 4, 0)),
        ("Get", (1, 0, 8)),
        ("Accumulate", (2, 12, 0)),
        ("Get_accumulate", (2, 16, 16)),
        ("Get_accumulate", (2, 0, 20)),
        ("Fetch_and_op", (2, 4, 4)),
        ("Fetch_and_op", (2, 0, 4)),
        ("Compare_and_swap", (2, 8, 4)),
    ]
    fences = trace["mpi/calls"].query("rank == 0 and name == 'MPI_Win_fence'").index
    assert list(operations.done) == [fences[1]] * 4 + [fences[2]] * 4
    assert set(operations.window) == {0}
    assert list(trace["mpi/comms"].name[trace["mpi/windows"].comm]) == ["reversed"]


def test_a_flush_or_unlock_completes_only_its_own_window_and_target(tmp_path):
    trace = scenario(tmp_path, "locked")
    operations = trace["mpi/one_sided"]
    assert list(operations[["bytes_sent", "bytes_received"]].max(axis=1)) == [*range(4, 44, 4)]
    assert trace.names(operations.done) == [
        *("Win_flush", "Win_unlock", "Win_flush_all", "Win_flush_local", "Win_flush_local_all"),
        *("Wait", "Waitall", "Waitall", "Waitall", "Win_unlock_all"),
    ]
    first, other = operations.window[0], operations.window[2]
    assert first != other
    assert list(operations.window) == [first, first, other, first] + [other] * 6
    syncs = trace["mpi/window_syncs"]
    assert list(zip(trace.names(syncs.call), syncs.window, syncs.target)) == [
        ("Win_lock", first, 1),
        ("Win_lock", first, 2),
        ("Win_lock_all", other, -1),
        ("Win_flush", first, 1),
        ("Win_unlock", first, 2),
        ("Win_flush_local", first, 1),
        ("Win_unlock", first, 1),
        ("Win_flush_all", other, -1),
        ("Win_flush_local_all", other, -1),
        ("Win_unlock_all", other, -1),
    ]


def test_both_sides_of_an_active_epoch_are_recorded(tmp_path):
    trace = scenario(tmp_path, "posted")
    syncs = trace["mpi/window_syncs"]
    assert list(zip(syncs["rank"], trace.names(syncs.call))) == [
        (0, "Win_start"),
        (0, "Win_complete"),
        (1, "Win_post"),
        (1, "Win_wait"),
    ]
    assert trace.rows("mpi/one_sided", "target", "bytes_sent", "done") == [(1, 12, syncs.call[1])]


def test_each_window_is_one_row_for_the_job_whatever_its_handle(tmp_path):
    trace = scenario(tmp_path, "kinds")
    windows = list(trace["mpi/window_syncs"].window)
    assert sorted(windows[:4]) == list(trace["mpi/windows"].index) == [0, 1, 2, 3]
    assert windows == windows[:4] * 3
