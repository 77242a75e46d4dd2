"""Faults planted in traces of generated calls (stories.c), and the totals of their memory."""

import h5py
import pytest

import ranktrace
from traced_jobs import program, traced


def story(folder, name, ranks=1):
    return traced(folder, ranks, program("tests/replay/stories"), name, gpu=True).trace


def broken_by(trace, table, row, **values):
    copy = trace.path.with_name("planted.h5")
    copy.write_bytes(trace.path.read_bytes())
    with h5py.File(copy, "r+") as file:
        rows = file[table][:]
        for name, value in values.items():
            rows[name][row] = value
        file[table][:] = rows
    with ranktrace.open(copy) as planted:
        return set(ranktrace.check(planted).query("status == 'broken'").rule)


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    return story(tmp_path_factory.mktemp("memory"), "memory", ranks=2)


def test_frees_that_contradict_their_allocations_are_found(memory):
    assert broken_by(memory, "cuda/allocations", 2, freed=0) == {"freed-after-allocated"}
    assert broken_by(memory, "cuda/allocations", 5, freed=12) == {"freed-after-allocated"}
    assert broken_by(memory, "cuda/frees", 0, allocation=2) == {"free-names-its-allocation"}
    assert broken_by(memory, "cuda/frees", 0, address=1) == {"free-names-its-allocation"}


def test_memory_is_totalled_by_kind(memory):
    with ranktrace.open(memory.path) as trace:
        totals = ranktrace.memory(trace).to_numpy().tolist()
    assert totals == [["device", 8, 1300, 300, 0, 600], ["pool", 2, 60, 30, 0, 60]]


def test_work_that_was_captured_or_outlasts_its_stream_is_found(tmp_path):
    trace = story(tmp_path, "graphs")
    assert broken_by(trace, "gpu/kernels", 1, call=1) == {"captured-does-not-run"}
    rule = "work-before-stream-sync"
    late = trace["cuda/calls"].end.iloc[-1] + trace["ranks"].gpu_clock_error_ns[0] + 1
    assert rule in broken_by(trace, "gpu/kernels", 0, end=late)
    assert rule not in broken_by(trace, "gpu/kernels", 0, end=late - 1)
    assert rule not in broken_by(trace, "gpu/kernels", 1, end=late)
