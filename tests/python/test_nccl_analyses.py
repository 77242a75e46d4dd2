"""The analyses of NCCL operations, on generated traces."""

import h5py
import pytest

import ranktrace
from generated_trace import GeneratedTrace


@pytest.fixture
def path(tmp_path):
    job = GeneratedTrace()
    for rank, start in enumerate((1000, 3000, 2000)):
        job.nccl(rank, "AllReduce", start, 4000 + rank, bytes=100)
        job.nccl(rank, "Broadcast", -1, -1, other=0, seq=1, kernel=-1)
    for rank in (0, 1):
        send = job.nccl(rank, "Send", 5000 + rank, 5600 + rank, other=1 - rank)
        job.nccl(rank, "Recv", 5000 + rank, 5600 + rank, other=1 - rank, kernel=send["kernel"])
    job.nccl(2, "AllReduce", 7000, 7010, seq=-1, bytes=-1)
    return job.write(tmp_path / "trace.h5")


def test_parts_are_joined_across_ranks(path):
    with ranktrace.open(path) as trace:
        matched = ranktrace.nccl_matches(trace)
    assert list(matched.itertuples(index=False, name=None)) == [
        (0, 0, "AllReduce", -1, -1, 100, 3, 3, 1000, 3000, 4002, 1),
        (0, 1, "Broadcast", -1, -1, 8, 3, 0, -1, -1, -1, -1),
        (0, 0, "Send", 1, 2, 8, 2, 2, 5000, 5001, 5601, 1),
        (0, 0, "Send", 2, 1, 8, 2, 2, 5000, 5001, 5601, 1),
    ]


def test_operations_share_the_time_of_their_kernel(path):
    with ranktrace.open(path) as trace:
        totals = ranktrace.nccl_time(trace).set_index("name")
    assert (totals["seconds"] * 1e9).round().to_dict() == {
        "AllReduce": 3000 + 1001 + 2002 + 10,
        "Recv": 600,
        "Send": 600,
        "Broadcast": 0,
    }
    assert totals["calls"].tolist() == [4, 2, 2, 3]
    assert totals["bytes"].tolist() == [300, 16, 16, 24]
    assert totals["slowest_rank"]["AllReduce"] == 0


@pytest.mark.parametrize("tables", ["empty", "absent"])
def test_a_trace_without_nccl_gives_the_columns_and_no_rows(path, tmp_path, tables):
    bare = GeneratedTrace().write(tmp_path / "bare.h5")
    if tables == "absent":
        with h5py.File(bare, "r+") as file:
            del file["nccl"], file["index/nccl"]
    with ranktrace.open(path) as full, ranktrace.open(bare) as trace:
        for analysis in (ranktrace.nccl_matches, ranktrace.nccl_time):
            assert analysis(trace).empty
            assert list(analysis(trace)) == list(analysis(full))
        assert set(ranktrace.check(trace)["status"]) == {"held"}
