"""Known operations through a real NCCL, on two ranks that share a GPU."""

import re
from collections import Counter

import pytest

import nccl_jobs
import ranktrace
from traced_jobs import has_gpu, program

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")

# Name, bytes, root and whether it is replayed, in order, on the first communicator.
COLLECTIVES = [
    ("AllReduce", 4096, -1, 0),
    ("Broadcast", 400, 1, 0),
    ("AllGather", 512, -1, 0),
    ("ReduceScatter", 128, -1, 0),
    ("Reduce", 80, 0, 0),
    ("AllReduce", 64, -1, 0),
    ("AllReduce", 8192, -1, 0),
    *[("AllReduce", 2048, -1, 1)] * 3,
    ("AllReduce", 32, -1, 0),
]
MESSAGE_BYTES = [256, 128, 128, 128]
TASKS_AND_PROXY_OPERATIONS = 2 + 4 + 8


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    command = program("tests/nccl/known_operations"), nccl_jobs.library()
    witness = {
        "NCCL_PROFILER_PLUGIN": program("tests/nccl/libnccl-profiler-witness5.so"),
        "WITNESS_MASK": TASKS_AND_PROXY_OPERATIONS,
    }
    return nccl_jobs.run_once(
        tmp_path_factory,
        "nccl",
        plain=nccl_jobs.with_ranktrace(*command),
        chained=nccl_jobs.with_ranktrace(*command, **witness),
        alone=nccl_jobs.without_ranktrace(*command, **witness),
    )


def assert_operations(trace):
    rows = trace["nccl/operations"]
    shown = f"\n{rows.to_string()}{nccl_jobs.gaps(trace)}"
    assert trace.rows("nccl/comms", "size") == [(2,), (2,)], shown
    members = trace.rows("nccl/members", "comm", "comm_rank", "world_rank")
    assert members == [(0, 0, 1), (0, 1, 0), (1, 0, 0), (1, 1, 1)], members
    for rank in (0, 1):
        own = rows[rows["rank"] == rank].sort_values("seq")
        found = own[(own.comm == 0) & (own.peer < 0)]
        assert list(zip(found.name, found.bytes, found.root, found.replayed)) == COLLECTIVES, shown
        assert list(found.seq) == list(range(len(COLLECTIVES))), shown
        for name in ("Send", "Recv"):
            found = own[own.name == name]
            expected = [(seq, size, 1 - rank) for seq, size in enumerate(MESSAGE_BYTES)]
            assert list(zip(found.seq, found.bytes, found.peer)) == expected, shown
        found = own[own.comm == 1]
        assert list(zip(found.seq, found.name, found.bytes)) == [(0, "AllReduce", 16)], shown


def test_operations_are_as_the_program_made_them(runs):
    assert nccl_jobs.output(runs["plain"]).count("sum 3\n") == 2, runs["plain"].result.stdout
    assert_operations(runs["plain"].trace)


def test_each_operation_has_its_launch_and_its_kernel(runs):
    trace = runs["plain"].trace
    nccl_jobs.assert_tied_to_kernels(trace)
    assert trace["losses"].empty, nccl_jobs.gaps(trace)
    assert trace["notes"].empty, nccl_jobs.gaps(trace)


def test_operations_join_across_the_ranks_as_nccl_numbers_them(runs):
    trace = runs["plain"].trace
    with ranktrace.open(trace.path) as opened:
        matched = ranktrace.nccl_matches(opened)
    assert len(matched) == len(COLLECTIVES) + 1 + 2 * len(MESSAGE_BYTES), matched.to_string()
    assert set(matched.parts) == set(matched.timed) == {2}, matched.to_string()
    rows = trace["nccl/operations"].query("peer < 0 and replayed == 0")
    assert (rows.nccl_seq >= 0).all(), rows.to_string()
    assert (rows.groupby(["comm", "seq"]).nccl_seq.nunique() == 1).all(), rows.to_string()
    assert (rows.algorithm != "").all(), rows.to_string()


def test_the_users_plugin_gets_what_it_gets_without_ranktrace(runs):
    for rank in (0, 1):
        logs = []
        for run in (runs["chained"], runs["alone"]):
            nccl_jobs.output(run)
            log = (run.folder / f"witness.{rank}").read_text()
            logs.append(Counter(re.sub(r"hash \w+", "", log).splitlines()))
        chained, alone = logs
        assert any(line.startswith("start 8(") for line in alone), list(alone)[:20]
        assert chained == alone, f"more: {chained - alone}\nfewer: {alone - chained}"[:6000]
    assert_operations(runs["chained"].trace)
