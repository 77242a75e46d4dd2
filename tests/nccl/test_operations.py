"""The tables under /nccl, from a stand-in for NCCL on a mock of CUDA. All events are generated."""

import pytest

import ranktrace
from nccl_scripts import BFLOAT16, BYTE, FLOAT64, INT32, OTHER_KERNEL, SYMMETRIC_KERNEL, play

WORLD, PAIR = 0, 1


def of_rank(trace, rank, *columns):
    rows = trace.with_calls("nccl/operations")
    rows = rows[rows["rank"] == rank].sort_values("issued", kind="stable")
    return list(rows[list(columns)].itertuples(index=False, name=None))


def matches(trace):
    with ranktrace.open(trace.path) as opened:
        return ranktrace.nccl_matches(opened)


def whole(run):
    assert run.trace["losses"].empty, run.trace["losses"].to_string()
    assert run.trace["notes"].empty, list(run.trace["notes"].text)
    return run.trace


def three_ranks(script):
    members = [2, 0, 1]
    place = members.index(script.rank)
    script.comm(WORLD, -0x1234, members)
    script.comm(PAIR, 77, [2, 1])
    script.group(WORLD, ("AllReduce", 1000))
    script.do("kernel", OTHER_KERNEL)
    script.group(WORLD, ("Broadcast", 10, FLOAT64, 1), ("ReduceScatter", 3, BFLOAT16))
    if script.rank:
        script.group(PAIR, ("Reduce", 5, INT32, 0))
    for count in (7, 9):
        onward, back = (place + 1) % 3, (place - 1) % 3
        script.group(WORLD, ("Send", count, BYTE, onward), ("Recv", count, BYTE, back))
    script.group(WORLD, ("AllReduce", 2))


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5, 6])
def test_each_version_of_the_interface_gives_the_operations_and_their_kernels(tmp_path, version):
    trace = whole(play(tmp_path, 3, three_ranks, version))
    told = [(3, 1, "team"), (2, 1, "team")] if version >= 4 else [(-1, -1, "")] * 2
    assert trace.rows("nccl/comms", "size", "nodes", "name") == told
    assert list(trace["nccl/comms"].hash) == [-0x1234, 77]
    members = trace.rows("nccl/members", "comm", "comm_rank", "world_rank")
    assert members == [(0, 0, 2), (0, 1, 0), (0, 2, 1), (1, 0, 2), (1, 1, 1)]
    columns = "comm", "seq", "name", "bytes", "datatype", "peer", "root", "nccl_seq"
    assert of_rank(trace, 1, *columns) == [
        (0, 0, "AllReduce", 4000, "ncclFloat32", -1, -1, 0),
        (0, 1, "Broadcast", 80, "ncclFloat64", -1, 0, 0),
        (0, 2, "ReduceScatter", 6, "ncclBfloat16", -1, -1, 0),
        (1, 0, "Reduce", 20, "ncclInt32", -1, 2, 0),
        *[
            (0, seq, name, size, "ncclUint8" if version == 1 else "Unknown", peer, -1, -1)
            for seq, size in enumerate((7, 9))
            for name, peer in (("Send", 2), ("Recv", 0))
        ],
        (0, 3, "AllReduce", 8, "ncclFloat32", -1, -1, 1),
    ]
    assert set(of_rank(trace, 0, "algorithm", "protocol")) == {("RING", "SIMPLE"), ("", "")}
    assert of_rank(trace, 0, "kernel") == [(k,) for k in (0, 2, 2, 3, 3, 4, 4, 5)]
    assert set(trace.with_calls("nccl/operations").call_name) == {"cuLaunchKernelEx"}
    joined = matches(trace)
    assert list(joined.parts) == list(joined.timed) == [3] * 4 + [2] * 7


def graphs(script):
    """Only rank 0 needs the proxy, so the two hear of the same plans at different times."""
    other, proxied = 1 - script.rank, script.rank == 0
    script.comm(WORLD, 1, [0, 1])
    script.group(WORLD, ("AllReduce", 1))
    with script.capture() as first:
        script.group(WORLD, ("AllReduce", 2), proxied=proxied)
        script.do("kernel", OTHER_KERNEL)
        script.group(WORLD, ("Send", 3, BYTE, other), ("Recv", 3, BYTE, other), proxied=proxied)
    with script.capture() as second:
        script.group(WORLD, ("AllReduce", 4), proxied=proxied)
    with script.capture():
        script.group(WORLD, ("AllReduce", 99), proxied=proxied)
    script.replay(second)
    script.replay(first)
    script.group(WORLD, ("AllReduce", 5), proxied=proxied)
    script.replay(first)


def test_each_replay_has_rows_and_a_capture_has_none(tmp_path):
    run = play(tmp_path, 2, graphs, flags=["--merge", "later"])
    trace = run.recover()
    assert trace["losses"].empty
    for rank in (0, 1):
        kernel = trace["gpu/kernels"].query(f"rank == {rank}").index
        assert of_rank(trace, rank, "name", "seq", "bytes", "replayed", "kernel") == [
            ("AllReduce", 0, 4, 0, kernel[0]),
            ("AllReduce", 1, 16, 1, kernel[1]),
            ("AllReduce", 2, 8, 1, kernel[2]),
            ("Send", 0, 3, 1, kernel[4]),
            ("Recv", 0, 3, 1, kernel[4]),
            ("AllReduce", 3, 20, 0, kernel[5]),
            ("AllReduce", 4, 8, 1, kernel[6]),
            ("Send", 1, 3, 1, kernel[8]),
            ("Recv", 1, 3, 1, kernel[8]),
        ]
    launches = set(of_rank(trace, 0, "replayed", "call_name"))
    assert launches == {(0, "cuLaunchKernelEx"), (1, "cudaGraphLaunch")}
    assert list(matches(trace).timed) == [2] * 9


def test_an_older_nccl_leaves_what_it_tells_out_of_turn_unnumbered(tmp_path):
    trace = whole(play(tmp_path, 2, graphs, 4))
    untied = [(-1, size, -1) for size in (16, 8, 3, 3, 20, 8, 3, 3)]
    assert of_rank(trace, 0, "seq", "bytes", "kernel") == [(0, 4, 0), *untied]
    assert [seq for (seq,) in of_rank(trace, 1, "seq")] == [0, 1, 2, 0, 0, 3, 4, 1, 1]


def test_replays_that_an_older_nccl_never_tells_of_are_counted(tmp_path):
    trace = play(tmp_path, 2, graphs, 3).trace
    assert trace.rows("losses", "rank", "what", "count") == [(1, "nccl/operations", 5)]
    assert of_rank(trace, 1, "seq", "bytes") == [(0, 4), (-1, 20)]


def test_operations_find_their_kernels_in_a_group_of_several_plans_and_members(tmp_path):
    def build(script):
        script.comm(0, 1, [0, 0])
        slots = [[script.call(comm, "AllReduce", n) for n in (1, 2, 3, 4)] for comm in (0, 1)]
        for comm, (a, b, c, d) in enumerate(slots):
            script.launch(comm, [d], [c, a], [b], proxied=[[d], [b]] if comm else [[c, a]])
        script.do("end_group")

        # To itself in place, which NCCL leaves out.
        script.call(0, "Send", 1, BYTE, 0)
        script.call(0, "Recv", 1, BYTE, 0)
        script.launch(0, [script.call(0, "Send", 6, BYTE, 1)])
        script.launch(1, [script.call(1, "Recv", 6, BYTE, 0)])
        script.do("end_group")

        # A kernel for symmetric memory has neither launch event nor plan.
        for comm in (0, 1):
            script.call(comm, "AllGather", 5)
            script.do("kernel", SYMMETRIC_KERNEL)
            script.do("end_group")
            script.group(comm, ("AllReduce", 7))

    trace = whole(play(tmp_path, 1, build))
    assert trace.rows("nccl/members", "comm_rank", "world_rank") == [(0, 0), (1, 0)]
    assert of_rank(trace, 0, "comm_rank", "seq", "bytes", "kernel") == [
        *[(0, seq, 4 * (seq + 1), kernel) for seq, kernel in enumerate((1, 2, 1, 0))],
        *[(1, seq, 4 * (seq + 1), kernel) for seq, kernel in enumerate((4, 5, 4, 3))],
        *[(0, 0, 6, 6), (1, 0, 6, 7)],
        *[(0, 4, 20, -1), (0, 5, 28, 9), (1, 4, 20, -1), (1, 5, 28, 11)],
    ]
    assert list(matches(trace).parts) == [2] * 7


def test_numbers_stop_where_a_replay_may_be_missing(tmp_path):
    def build(script):
        script.comm(WORLD, 1, [0, 1])
        script.comm(PAIR, 2, [0, 1])
        script.group(WORLD, ("AllReduce", 1))
        with script.capture() as graph:
            script.group(WORLD, ("AllReduce", 2))
        script.do("finish")
        script.replay(graph)
        if script.rank:
            script.do("lose_kernel")
        script.group(WORLD, ("AllReduce", 3))
        script.group(PAIR, ("AllReduce", 4))

    trace = play(tmp_path, 2, build).trace
    assert of_rank(trace, 0, "seq", "bytes") == [(0, 4), (1, 8), (2, 12), (0, 16)]
    assert of_rank(trace, 1, "seq", "bytes") == [(0, 4), (-1, 12), (0, 16)]
    assert list(trace["notes"]["rank"]) == [1]
    assert "may be missing" in trace["notes"].text[0]


def test_replays_of_a_graph_that_may_have_been_updated_are_counted_as_lost(tmp_path):
    def build(script):
        script.comm(WORLD, 1, [0])
        with script.capture() as graph:
            script.group(WORLD, ("AllReduce", 1))
            script.group(WORLD, ("AllReduce", 2))
        script.do("update_graph")
        script.replay(graph)
        with script.capture():
            script.group(WORLD, ("AllReduce", 3))
            script.group(WORLD, ("AllReduce", 4))
        script.replay(graph)
        script.do("update_graph")
        script.replay(graph)
        script.group(WORLD, ("AllReduce", 5))

    trace = play(tmp_path, 1, build).trace
    assert of_rank(trace, 0, "seq", "bytes") == [(0, 4), (1, 8), (2, 4), (3, 8), (-1, 20)]
    assert trace.rows("losses", "what", "count") == [("nccl/operations", 2)]


def test_recording_may_begin_after_nccl_and_end_before_it(tmp_path):
    def build(script):
        other = 1 - script.rank
        exchange = ("Send", 1, BYTE, other), ("Recv", 1, BYTE, other)
        script.comm(PAIR, 9, [0, 1])
        script.do("destroy_comm", PAIR)
        script.comm(WORLD, 1, [0, 1])
        if script.rank == 0:
            script.do("init_mpi")
        script.group(WORLD, ("AllReduce", 1), *exchange)
        if script.rank == 1:
            script.do("init_mpi")
        script.group(WORLD, ("AllReduce", 2), *exchange)
        script.do("finalize_mpi")
        script.group(WORLD, ("AllReduce", 3))
        script.do("destroy_comm", WORLD)

    trace = whole(play(tmp_path, 2, build, gpu=False))
    assert list(trace["nccl/comms"].hash) == [9, 1]
    late = [("AllReduce", 1, 8), ("Send", -1, 1), ("Recv", -1, 1)]
    assert of_rank(trace, 1, "name", "seq", "bytes") == late
    assert [seq for (seq,) in of_rank(trace, 0, "seq")] == [0, 0, 0, 1, 1, 1]
    assert set(trace.rows("nccl/operations", "call", "kernel", "gpu_start")) == {(-1, -1, -1)}


def test_communicators_with_one_hash_are_told_apart_or_not_joined(tmp_path):
    def build(script):
        shapes = (5, [0, 1]), (5, [0, 1]), (6, [0, 1]), (6, [1, 0]), (7, [0, "elsewhere", 1])
        for slot, (comm_hash, members) in enumerate(shapes):
            script.comm(slot, comm_hash, members)
            script.group(slot, ("Broadcast", slot + 1, BYTE, 1))

    trace = whole(play(tmp_path, 2, build))
    expected = [(0, 0, 1), (1, 0, 1), (2, -1, -1), (2, -1, -1), (3, 0, -1)]
    for rank in (0, 1):
        assert of_rank(trace, rank, "comm", "seq", "root") == expected
    assert list(trace["nccl/members"].comm) == [0, 0, 1, 1, 3, 3]


def test_a_launch_that_is_not_recorded_is_not_guessed(tmp_path):
    flags = ["--cuda-exclude", "cuLaunchKernelEx"]
    trace = play(tmp_path, 3, three_ranks, flags=flags).trace
    assert set(trace.rows("nccl/operations", "call", "kernel")) == {(-1, -1)}
    assert "nccl/operations" not in set(trace["losses"].what)
    assert list(matches(trace).parts) == [3] * 4 + [2] * 7


def test_operations_past_the_spools_limit_are_counted(tmp_path):
    def build(script):
        script.comm(WORLD, 1, [0])
        for _ in range(6000):
            script.call(WORLD, "AllReduce", 1)
            script.do("end_group")

    trace = play(tmp_path, 1, build, gpu=False, flags=["--max-spool", "64KiB"]).trace
    lost = trace["losses"].query("what == 'nccl/operations'")["count"].sum()
    assert lost > 0
    assert lost + len(trace["nccl/operations"]) == 6000


@pytest.mark.parametrize("switch", ["on", "off"])
def test_kernels_of_a_nccl_that_did_not_load_the_plugin_are_noted(tmp_path, switch):
    trace = play(tmp_path, 1, lambda s: s.do("kernel", 0), flags=[f"--nccl={switch}"]).trace
    assert ["NCCL_PROFILER_PLUGIN" in text for text in trace["notes"].text] == [True] * (
        switch == "on"
    )


def with_pauses(script):
    """Rank 1 pauses: first over whole collectives, then in the middle of each of two."""

    def switch(level):
        if script.rank == 1:
            script.do("pcontrol", level)

    script.comm(WORLD, 5, [0, 1])
    script.comm(PAIR, 6, [0, 1])
    with script.capture() as graph:
        script.group(PAIR, ("AllReduce", 100))
    script.replay(graph)
    message = ("Recv", 8, BYTE, 0) if script.rank else ("Send", 8, BYTE, 1)
    script.group(WORLD, ("AllReduce", 1))
    switch(0)
    script.group(WORLD, ("AllReduce", 2))
    script.group(WORLD, message)
    script.replay(graph)
    for count, level in ((3, 1), (4, 0)):
        plan = [script.call(WORLD, "AllReduce", count)]
        switch(level)
        script.launch(WORLD, plan)
        script.do("end_group")
    switch(1)
    script.group(WORLD, ("AllReduce", 5))
    script.group(WORLD, message)
    script.replay(graph)


def test_numbers_after_a_pause_are_right_or_unknown(tmp_path):
    trace = whole(play(tmp_path, 2, with_pauses))
    assert of_rank(trace, 1, "bytes", "seq") == [
        (400, 0),
        (4, 0),
        (16, 3),
        (20, 4),
        (8, -1),
        (400, -1),
    ]
