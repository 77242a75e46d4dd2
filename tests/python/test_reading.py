"""Parts of generated tables, against the same rows picked one by one from what h5py reads."""

import io
import random
import sys

import h5py
import numpy as np
import pytest

import ranktrace
from bench.large_trace import EVENTS_A_STEP, SLOW_RANK, generate
from generated_trace import GeneratedTrace, small_job, store_table
from ranktrace import progress
from ranktrace.errors import UsageError


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("ranktrace.trace.BLOCK_ROWS", 50)


@pytest.mark.parametrize("seed", range(3))
def test_ranks_and_time_choose_the_rows_that_a_plain_filter_does(tmp_path, seed):
    dice, job = random.Random(seed), GeneratedTrace(ranks=5)
    for _ in range(300):
        start = dice.randrange(200)
        job.send(dice.choice([0, 1, 3, 4]), 2, start, start + dice.choice([0, 1, 5, 90]))
    with job.open(tmp_path) as trace:
        calls, sends = trace.file["mpi/calls"][:], trace.file["mpi/sends"][:]
        for _ in range(15):
            ranks, first = dice.sample(range(5), dice.randrange(6)), dice.randrange(300)
            last = first + dice.randrange(1, 60)
            rows = [
                row
                for row, (rank, start, end) in enumerate(calls[["rank", "start", "end"]])
                if rank in ranks and set(range(start, max(end, start + 1))) & {*range(first, last)}
            ]
            chosen = {"ranks": ranks, "time": (first / 1e9, last / 1e9)}
            found = trace.table("mpi/calls", ["name", "end"], **chosen)
            assert list(found.index) == rows
            assert list(found["end"]) == list(calls["end"][rows])
            assert list(found["name"]) == ["MPI_Send"] * len(rows)
            theirs = np.flatnonzero(np.isin(sends["call"], rows))
            assert list(trace.table("mpi/sends", **chosen).index) == list(theirs)
        references = np.array([dice.randrange(-1, 300) for _ in range(99)] + [-1])
        ends = trace.follow("mpi/calls", ["end"], references)["end"]
        assert list(ends) == [calls["end"][row] if row >= 0 else -1 for row in references]


def test_chunks_of_other_ranks_and_times_are_not_read(tmp_path):
    job = GeneratedTrace(ranks=2)
    for number in range(256):
        job.mpi(number // 128, "MPI_Send", number * 10**9, number * 10**9 + 1)
    with h5py.File(job.write(tmp_path / "t.h5"), "r+") as file:
        file["mpi/calls"].id.write_direct_chunk((0,), b"not deflated")
    with ranktrace.open(tmp_path / "t.h5") as trace:
        assert len(trace.table("mpi/calls", ranks=[1])) == 128
        assert len(trace.table("mpi/calls", ranks=[0], time=(70, None))) == 58
        with pytest.raises(ranktrace.TraceError, match="/mpi/calls is damaged"):
            trace.table("mpi/calls", ranks=[0])
        with pytest.raises(UsageError, match="no rank 2: the last is 1"):
            trace.table("mpi/calls", ranks=[1, 2])


@pytest.mark.parametrize("storage", [{}, {"fletcher32": True}, {"shuffle": False}])
def test_any_storage_and_byte_order_gives_the_same_values(tmp_path, storage):
    rows = np.zeros(150, np.dtype([("a", "i1"), ("b", ">i8"), ("c", "<f4")], align=True))
    rows["a"], rows["b"], rows["c"] = 1, np.arange(150) * -(10**15), np.arange(150) / 4
    with h5py.File(small_job().write(tmp_path / "t.h5"), "r+") as file:
        store_table(file, "later", rows, ["number"] * 3, **storage)
    with ranktrace.open(tmp_path / "t.h5") as trace:
        assert list(trace["later"].itertuples(index=False, name=None)) == rows.tolist()


def test_an_index_that_does_not_fit_is_named(tmp_path):
    with h5py.File(small_job().write(tmp_path / "t.h5"), "r+") as file:
        file["index/mpi/calls"][-1] = 999
        file["index_time/mpi/calls"].attrs["block_rows"] = 1
    with ranktrace.open(tmp_path / "t.h5") as trace:
        for chosen, index in (({"ranks": [0]}, "index"), ({"time": (0, 1)}, "index_time")):
            with pytest.raises(ranktrace.TraceError, match=f"/{index}/mpi/calls does not fit"):
                trace.table("mpi/calls", **chosen)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_only_and_is_wiped(tmp_path, monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    with small_job().open(tmp_path) as trace:
        trace.table("mpi/sends", time=(0, 1))
    line = "ranktrace: reading /mpi/sends 100%"
    assert screen.getvalue() == (f"\r{line}\r{' ' * len(line)}\r" if terminal else "")


def test_the_benchmarks_trace_is_valid_and_says_that_it_is_generated(tmp_path, monkeypatch):
    monkeypatch.setattr("ranktrace.writing._CHUNK_ROWS", 128)
    with ranktrace.open(generate(tmp_path / "t.h5", 4 * 50 * EVENTS_A_STEP, ranks=4)) as trace:
        assert set(ranktrace.check(trace)["status"]) == {"held"}
        assert trace.file.attrs["producer"].startswith("generated")
        events = ("mpi/calls", "cuda/calls", "gpu/kernels", "gpu/copies", "ranges")
        assert sum(map(trace.length, events)) == 4 * (50 * EVENTS_A_STEP + 2)
        assert ranktrace.kernel_time(trace)["slowest_rank"][0] == SLOW_RANK
