"""Point-to-point traffic: every message once, paired rightly, and tied to the right calls."""

import re
import shutil
import subprocess

import pytest

from traced_jobs import ROOT, cached, execute, mpirun, program, traced


def scenario(folder, *words, ranks=2, source="messages"):
    return traced(folder, ranks, program(f"tests/programs/{source}"), *words)


def paired(trace, count):
    """Sizes identify the messages, so equal sizes prove the pairs."""
    messages = trace.messages
    assert len(trace["mpi/sends"]) == len(trace["mpi/receives"]) == len(messages) == count
    assert (messages.bytes_out == messages.bytes_in).all()
    assert trace["losses"].empty
    assert trace["notes"].empty
    return messages


def test_a_ring_has_every_call_and_message_across_chunk_and_rank_boundaries(tmp_path):
    trace = scenario(tmp_path, "ring", 6000, ranks=3).trace
    messages = paired(trace, 18000)
    assert ((messages.sender + 1) % 3 == messages.receiver).all()
    assert (messages.bytes_out == (messages.seq * 3 + messages.tag) % 251 + messages.sender).all()
    for _, calls in trace["mpi/calls"].groupby("rank"):
        loop = ["MPI_Irecv", "MPI_Isend", "MPI_Waitall"] * 6000
        assert list(calls.name) == ["MPI_Init", *loop, "MPI_Finalize"]
        assert set(calls.result) == {"MPI_SUCCESS"}
    assert (messages.done_out == messages.call_out + 1).all()
    assert (messages.done_in == messages.call_in + 2).all()


def test_a_rank_with_more_rows_than_fit_in_memory_loses_none(tmp_path):
    paired(scenario(tmp_path, "ring", 300_000, ranks=1).trace, 300_000)


def test_every_send_mode_has_its_true_size(tmp_path):
    trace = scenario(tmp_path, "modes").trace
    messages = paired(trace, 12).query("sender == 0")
    modes = ["Send", "Bsend", "Ssend", "Rsend", "Ibsend", "Issend", "Irsend", "Isend"]
    modes += ["Sendrecv", "Sendrecv_replace"]
    assert trace.names(messages.call_out) == modes
    assert list(messages.bytes_out) == [4, 8, 12, 16, 20, 24, 28, 36, 40, 50]
    assert list(messages.seq) == [*range(8), 0, 0]


def test_each_wait_and_test_function_completes_its_request(tmp_path):
    trace = scenario(tmp_path, "families").trace
    done = trace.names(paired(trace, 8).sort_values("tag").done_in)
    assert done == [a + b for b in ("", "any", "all", "some") for a in ("Wait", "Test")]


def test_messages_pair_in_posting_order_whatever_the_order_of_completion(tmp_path):
    messages = paired(scenario(tmp_path, "reversed").trace, 6)
    assert list(messages.bytes_in) == [1, 2, 3, 4, 5, 6]
    assert list(messages.done_out - messages.call_out) == [11, 9, 7, 5, 3, 1]
    assert list(messages.done_in - messages.call_in) == [11, 9, 7, 5, 3, 1]


def test_null_peers_and_cancelled_receives_are_no_messages(tmp_path):
    (message,) = paired(scenario(tmp_path, "no_messages").trace, 1).itertuples()
    assert (message.bytes_in, message.seq) == (9, 0)


def test_each_start_of_a_persistent_request_is_a_message(tmp_path):
    trace = scenario(tmp_path, "persistent").trace
    messages = paired(trace, 6)
    assert list(messages.seq) == [0, 1, 2] * 2
    assert set(trace.names(messages.call_out)) == {"Startall"}
    assert (messages.done_in == messages.call_in + 1).all()


def test_a_matched_probe_takes_its_place_in_the_order_and_probes_are_named(tmp_path):
    trace = scenario(tmp_path, "probes").trace
    messages = paired(trace, 4)
    assert trace.names(messages.call_in) == ["Recv", "Mprobe", "Improbe", "Recv"]
    assert trace.names(messages.done_in) == ["Recv", "Mrecv", "Wait", "Recv"]
    assert list(messages.probe) == [messages.call_in[0] - 2, messages.call_in[1], -1, -1]


def test_a_freed_receive_keeps_its_place_and_a_freed_wildcard_is_owned_up_to(tmp_path):
    trace = scenario(tmp_path, "freed").trace
    assert trace["mpi/receives"][["tag", "peer", "bytes", "seq"]].to_numpy().tolist() == [
        [1, 0, -1, 0],
        [1, 0, 2, 1],
        [2, -1, -1, -1],
        [2, 0, 2, -1],
        [3, 0, 1, 0],
        [3, 0, 2, 1],
    ]
    assert list(trace["notes"]["rank"]) == [1]


def test_failing_calls_behave_as_untraced_and_a_truncated_receive_takes_its_message(tmp_path):
    run = scenario(tmp_path, "errors")
    plain = execute(mpirun(2, program("tests/programs/messages"), "errors"), tmp_path)
    assert run.result.stdout == plain.stdout
    assert "raised 3" in plain.stdout
    results = run.trace["mpi/calls"].query("rank == 1 and result != 'MPI_SUCCESS'").result
    assert list(results) == ["MPI_ERR_RANK", "MPI_ERR_TYPE", "MPI_ERR_TRUNCATE"]
    assert list(run.trace.messages.bytes_out) == [100, 7]
    assert list(run.trace.messages.bytes_in) == [-1, 7]


def test_a_run_of_fruitless_polls_is_one_row(tmp_path):
    trace = scenario(tmp_path, "polls", 500_000, ranks=1).trace
    calls = trace["mpi/calls"]
    runs = calls[calls["count"] > 1]
    assert len(calls) == 8
    assert list(runs["count"]) == [500_000, 60]
    assert runs.between.iloc[1] >= 20_000_000
    assert (calls.between[calls["count"] == 1] == 0).all()
    parts = trace["mpi/polls"]
    assert parts[["call", "name", "count"]].to_numpy().tolist() == [
        [runs.index[1], name, 20] for name in ("MPI_Test", "MPI_Iprobe", "MPI_Iprobe")
    ]


def test_runs_of_polls_stay_whole_at_the_ends_of_spool_blocks(tmp_path):
    calls = scenario(tmp_path, "many_runs", 50_000, ranks=1).trace["mpi/calls"]
    assert list(calls["count"][calls.name == "MPI_Iprobe"]) == [3] * 50_000


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_random_programs_have_every_pair_right(tmp_path, seed):
    trace = scenario(tmp_path, "seeded", seed, ranks=2 + seed, source="shuffled").trace
    assert sorted(paired(trace, 1000).bytes_in) == list(range(1, 1001))
    assert len(trace["mpi/comms"]) == 51


def test_threads_record_at_once(tmp_path):
    trace = scenario(tmp_path, "together", 5000, source="threads").trace
    messages = paired(trace, 2 * 4 * 5000)
    thread = trace["mpi/calls"].thread.to_numpy()
    assert (thread[messages.call_out] == thread[messages.done_out]).all()
    assert (thread[messages.call_in] == thread[messages.done_in]).all()
    assert list(trace["threads"].thread) == [0, 1, 2, 3, 4] * 2


def test_threads_that_come_and_go_complete_another_threads_requests(tmp_path):
    trace = scenario(tmp_path, "passing", 3000, ranks=1, source="threads").trace
    assert list(trace["mpi/calls"].thread[paired(trace, 3000).done_in]) == list(range(1, 3001))


def test_threads_that_race_on_an_envelope_get_no_guess(tmp_path):
    trace = scenario(tmp_path, "racing", source="threads").trace
    assert list(trace["mpi/sends"].query("rank == 0").seq) == [-1, -1, 2]
    assert "raced" in trace["notes"].text[0]


def test_the_call_site_is_the_programs_own_line(tmp_path):
    trace = scenario(tmp_path, "families").trace
    (stack,) = set(trace["mpi/calls"].query("name == 'MPI_Send'")["stack"])
    site = trace["stacks"].loc[stack]
    assert site.function.startswith("send_bytes")
    assert site.module == str(program("tests/programs/messages"))
    if not cached("LIBDW_INCLUDE_DIR").endswith("NOTFOUND"):
        source = ROOT / "tests/programs/messages.c"
        assert site.file == str(source)
        assert "call site: send_bytes" in source.read_text().splitlines()[site.line - 1]


def test_stripped_code_shows_module_and_offset(tmp_path):
    shutil.copy(program("tests/programs/messages"), tmp_path / "bare")
    subprocess.run(["strip", tmp_path / "bare"], check=True)
    stacks = traced(tmp_path, 1, "./bare", "ring", 1).trace["stacks"]
    assert len(stacks) == 5
    for site in stacks.itertuples():
        assert re.fullmatch(rf"bare\+{site.offset:#x}", site.function)
