"""Messages and collectives across pauses (pauses.c): numbered rightly or not at all."""

import pytest

from traced_jobs import preloading, program, traced


def scenario(folder, *words, ranks=1, flags=()):
    return traced(folder, ranks, program("tests/programs/pauses"), *words, flags=flags)


def assert_numbers_are_true(rows):
    known = rows[(rows.seq >= 0) & (rows.bytes >= 0)]
    assert list(known.seq) == list(known.bytes - 1)


@pytest.mark.parametrize("seed", [1, 2])
def test_ranks_that_pause_at_random_keep_every_number(tmp_path, seed):
    trace = scenario(tmp_path, "mixed", seed, ranks=2).trace
    sends, receives, parts = (trace[f"mpi/{t}"] for t in ("sends", "receives", "collectives"))
    assert_numbers_are_true(sends)
    assert_numbers_are_true(receives)
    assert_numbers_are_true(parts.assign(bytes=parts.bytes_sent + parts.bytes_received))
    assert min(sends.seq.min(), receives.seq[receives.done >= 0].min(), parts.seq.min()) >= 0
    assert 300 < len(trace.messages) < len(sends)
    assert trace["losses"].empty
    assert trace["notes"].empty


def test_a_call_in_the_same_tick_as_a_pause_keeps_its_number(tmp_path):
    preload = preloading("tests/programs/libskewed_clock.so")
    command = program("tests/programs/pauses"), "mixed", 1
    run = traced(tmp_path, 2, *preload, *command, flags=["--clock=monotonic"], TICK="2000")
    sends = run.trace["mpi/sends"]
    assert_numbers_are_true(sends)
    assert sends.seq.min() >= 0
    assert run.trace["notes"].empty


def test_an_envelope_is_given_up_only_where_a_cancel_was_not_seen_to_end(tmp_path):
    receives = scenario(tmp_path, "cancelled", ranks=2).trace["mpi/receives"]
    for _, rows in receives.groupby("rank"):
        assert dict(zip(rows.tag, rows.seq)) == {0: -1, 1: -1, 2: 0, 3: 0, 4: 0}


def test_a_long_pause_takes_no_room_in_the_spool(tmp_path):
    run = scenario(tmp_path, "long_pause", 100_000, flags=["--merge=later"])
    assert (run.spools[0] / "log").stat().st_size == 0
    trace = run.recover()
    assert trace.messages[["tag", "seq"]].to_numpy().tolist() == [[0, 100_000], [1, 100_000]]
    assert list(trace["mpi/collectives"].seq) == [100_000]
    assert list(trace["mpi/calls"].name.str[4:]) == [
        *("Init", "Recv_init", "Send_init"),
        *("Startall", "Irecv", "Send", "Waitall", "Barrier", "Finalize"),
    ]


def test_more_envelopes_than_fit_in_memory_are_still_counted(tmp_path):
    trace = scenario(tmp_path, "new_tags", 100_000).trace
    assert trace.messages[["tag", "seq"]].to_numpy().tolist() == [[0, 2], [100_000, 0]]


def test_counts_that_the_spool_refuses_leave_no_numbers(tmp_path):
    trace = scenario(tmp_path, "new_tags", 100_000, flags=["--max-spool=512KiB"]).trace
    assert trace.messages.empty
    assert set(trace["losses"].what) >= {"mpi/calls", "mpi/sends", "mpi/receives"}


def test_threads_that_switch_under_each_other_keep_their_numbers(tmp_path):
    trace = scenario(tmp_path, "threads").trace
    assert_numbers_are_true(trace["mpi/sends"])
    assert_numbers_are_true(trace["mpi/receives"])
    assert len(trace.messages) > 0


def test_a_receive_that_outlasts_its_pause_holds_its_place(tmp_path):
    receives = scenario(tmp_path, "outlasting", ranks=2).trace["mpi/receives"]
    assert_numbers_are_true(receives)
    assert list(receives.seq)[-2:] == [-1, 2]
