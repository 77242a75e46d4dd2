"""Whole runs of generated CUDA IPC (sharing.c), through the mock CUPTI."""

import pytest

from traced_jobs import program, traced

RANKS = 3
# More than one message of the merge holds.
REPEATS = 1000
SHARED_BYTES = 4 << 20
FREED = "freed while imported"


def run(folder, *flags):
    return traced(folder, RANKS, program("tests/ipc/sharing"), REPEATS, flags=flags, gpu=True)


@pytest.fixture(scope="module")
def at_finalize(tmp_path_factory):
    return run(tmp_path_factory.mktemp("finalize"))


@pytest.fixture(scope="module", params=["finalize", "recover"])
def trace(request, tmp_path_factory):
    if request.param == "finalize":
        return request.getfixturevalue("at_finalize").trace
    return run(tmp_path_factory.mktemp("recover"), "--merge", "later").recover()


def left_of(ranks):
    return list((ranks - 1) % RANKS)


def test_each_open_is_linked_to_the_get_of_the_rank_to_its_left(trace):
    links = trace["cuda/ipc_links"]
    gets = trace.with_calls("cuda/ipc").loc[links.export]
    assert list(links.exporter) == list(gets["rank"]) == left_of(links["rank"])
    assert list(gets.call_name) == (["cudaIpcGetMemHandle"] * 4 + ["cudaIpcGetEventHandle"]) * RANKS
    assert list(links.bytes) == ([SHARED_BYTES] * 4 + [0]) * RANKS


def test_links_have_the_lifetime_of_the_exporters_allocation(trace):
    links, calls = trace["cuda/ipc_links"].query("kind == 'memory'"), trace["cuda/calls"]
    allocations = trace["cuda/allocations"].loc[trace["cuda/ipc"].allocation[links.export]]
    assert list(links.allocated_at) == list(calls.start[allocations.call])
    assert list(links.freed_at) == [calls.end.get(call, -1) for call in allocations.freed]
    assert list(links.opened_at) == list(calls.end[links.call])


def test_states_tell_closed_from_still_held_and_freed_while_imported(trace):
    links = trace.with_calls("cuda/ipc_links", "close_call")
    assert list(zip(links.state, links.close_call_name.fillna(""))) == RANKS * [
        ("closed", "cudaIpcCloseMemHandle"),
        ("still held", ""),
        (FREED, "cudaIpcCloseMemHandle"),
        ("closed", "cuCtxDestroy"),
        ("closed", "cudaEventDestroy"),
    ]


@pytest.mark.parametrize("table", ["cuda/copies", "gpu/copies"])
def test_copies_name_the_rank_that_owns_the_memory(trace, table):
    assert trace.rows(table, "bytes", "source_owner", "destination_owner") == [
        row
        for left in (2, 0, 1)
        for row in [(100, left, -1), (200, -1, left), (300, -1, -1), (400, left, left)]
    ]


def test_a_wait_names_the_last_record_of_its_round_on_the_other_rank(trace):
    assert trace.rows("cuda/waits", "recorded_by", "record") == [
        (by, (3 * by + turn + 1) * REPEATS - 1)
        for rank in range(RANKS)
        for turn, by in enumerate([(rank - 1) % RANKS] * 2 + [(rank + 1) % RANKS])
        for _ in range(REPEATS)
    ]


def test_one_line_reports_the_memory_that_was_freed_too_early(at_finalize):
    assert at_finalize.said[:-1] == [
        "ranktrace: the program freed GPU memory while another rank had it open by CUDA IPC, "
        "in 3 cases; ranktrace summary says which."
    ]


def test_a_close_that_is_excluded_is_not_taken_for_none(tmp_path):
    links = run(tmp_path, "--cuda-exclude", "cudaIpcClose*").trace["cuda/ipc_links"]
    assert list(links.state) == ["closed", "still held", "closed", "closed", "closed"] * RANKS
    assert list(links.close_call[:3]) == [-1] * 3
