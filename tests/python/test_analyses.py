"""Tables and totals of generated traces, against values worked out beforehand."""

import pytest

import ranktrace
from generated_trace import GeneratedTrace, small_job

SECOND = 10**9


@pytest.fixture
def analyse(tmp_path):
    def run(function, job):
        with job.open(tmp_path) as trace:
            return function(trace)

    return run


def rows(frame):
    return list(frame.itertuples(index=False, name=None))


def test_tables_have_their_text_resolved(analyse):
    ranks = analyse(lambda trace: trace["ranks"], small_job())
    assert list(ranks["host"]) == ["generated"] * 3
    assert list(ranks["program"]) == [""] * 3
    kernels = analyse(lambda trace: trace.table("gpu/kernels", ["name", "end"]), small_job())
    assert rows(kernels) == [("sweep(int)", 2200), ("sweep(int)", 3200), ("sweep(int)", 4200)]


def test_references_are_labels_of_the_index(analyse):
    sends, calls = analyse(lambda trace: (trace["mpi/sends"], trace["mpi/calls"]), small_job())
    started = calls.loc[sends["call"], ["rank", "name"]]
    assert rows(started) == [(0, "MPI_Send"), (1, "MPI_Send"), (2, "MPI_Send")]


def test_tables_are_listed_without_indexes_and_strings(analyse):
    job = small_job()
    assert set(analyse(lambda trace: trace.tables, job)) == set(job.rows)


@pytest.mark.parametrize(
    ("table", "columns", "message"),
    [("gpu/kernel", None, "no table /gpu/kernel"), ("ranks", ["name"], "has no column name")],
)
def test_a_wrong_name_is_named(analyse, table, columns, message):
    with pytest.raises(ranktrace.TraceError, match=message):
        analyse(lambda trace: trace.table(table, columns), small_job())


@pytest.mark.parametrize("number", [-1, 999])
def test_text_outside_the_strings_is_not_resolved(analyse, number):
    job = small_job()
    job.rows["gpu/kernels"][0]["name"] = number
    with pytest.raises(ranktrace.TraceError, match="text that is not in /strings"):
        analyse(ranktrace.kernel_time, job)


def test_kernel_time_counts_idle_ranks_and_not_missing_ones(analyse):
    job = GeneratedTrace(ranks=4)
    job.ranks[3].update(host="", complete=0)
    for rank, seconds in ((0, 1), (1, 3), (1, 2), (2, 2)):
        job.work("gpu/kernels", rank, 0, seconds * SECOND, name="sweep")
    job.work("gpu/kernels", 2, 0, 2 * SECOND, name="norm")
    totals = analyse(ranktrace.kernel_time, job)
    spread = "name calls seconds share min median max slowest_rank"
    assert " ".join(totals.columns) == f"{spread} mean shortest longest"
    assert rows(totals) == [
        ("sweep", 4, 8, 0.8, 1, 2, 5, 1, 2, 1, 3),
        ("norm", 1, 2, 0.2, 0, 0, 2, 2, 2, 2, 2),
    ]


def test_mpi_time_splits_runs_of_polls_and_leaves_out_the_time_between(analyse):
    job = GeneratedTrace(ranks=2)
    job.mpi(0, "MPI_Test", 0, 4 * SECOND, count=100, between=3 * SECOND)
    mixed = job.mpi(1, "MPI_Test", 0, 9 * SECOND, count=30, between=2 * SECOND)
    job.add("mpi/polls", rank=1, call=mixed, name="MPI_Test", count=10, inside_ns=2 * SECOND)
    job.add("mpi/polls", rank=1, call=mixed, name="MPI_Iprobe", count=20, inside_ns=5 * SECOND)
    assert rows(analyse(ranktrace.mpi_time, job)) == [
        ("MPI_Iprobe", 20, 5, 0.625, 0, 2.5, 5, 1),
        ("MPI_Test", 110, 3, 0.375, 1, 1.5, 2, 1),
    ]


def test_cuda_time(analyse):
    totals = analyse(ranktrace.cuda_time, small_job()).head(2)
    assert list(totals["name"]) == ["cudaDeviceSynchronize", "cudaMemcpy"]
    assert list(totals["seconds"]) == pytest.approx([3 * 3900e-9, 3 * 1000e-9])


def test_copies_by_kind(analyse):
    job = GeneratedTrace()
    job.work("gpu/copies", 0, 0, SECOND, kind="device_to_host", bytes=2**32)
    job.work("gpu/copies", 1, 0, SECOND, kind="device_to_host", bytes=1)
    job.work("gpu/copies", 1, 0, 3 * SECOND, kind="host_to_device", bytes=5)
    assert rows(analyse(ranktrace.copies, job)) == [
        ("host_to_device", 1, 5, 3, 5 / 3, 5 / 3),
        ("device_to_host", 2, 2**32 + 1, 2, (2**32 + 1) / 2, 2**32),
    ]


def test_ipc_calls_leave_out_what_is_unknown(analyse):
    job = small_job()
    job.add("cuda/ipc", rank=2, handle=-1, bytes=-1, action="close")
    assert rows(analyse(ranktrace.ipc_calls, job)) == [
        ("cudaIpcOpenMemHandle", 2, 1, 8192),
        ("(call not recorded)", 1, 0, 0),
        ("cudaIpcGetMemHandle", 1, 1, 4096),
    ]


def test_stall_reasons(analyse):
    assert rows(analyse(ranktrace.stall_reasons, small_job())) == [
        ("long_scoreboard", 75, 0.75),
        ("selected", 25, 0.25),
    ]


def test_losses_and_notes_are_gathered_over_ranks(analyse):
    job = GeneratedTrace()
    for rank, count in ((0, 5), (2, 7), (2, -1)):
        job.add("losses", rank=rank, what="mpi/calls", cause="spool full", count=count)
        job.add("notes", rank=rank, text="no GPU")
    job.add("losses", rank=1, what="gpu/kernels", cause="dropped", count=20)
    assert rows(analyse(ranktrace.losses, job)) == [
        ("gpu/kernels", "dropped", 20, False, (1,)),
        ("mpi/calls", "spool full", 12, True, (0, 2)),
    ]
    assert rows(analyse(ranktrace.notes, job)) == [("no GPU", (0, 2))]


@pytest.mark.parametrize(
    "name",
    [
        "kernel_time",
        "mpi_time",
        "cuda_time",
        "copies",
        "ipc_calls",
        "stall_reasons",
        "losses",
        "notes",
    ],
)
def test_an_empty_trace_gives_the_same_columns_and_no_rows(analyse, name):
    job = small_job()
    job.add("losses", rank=0, what="ranges", count=1)
    job.add("notes", rank=0, text="a note")
    full = analyse(getattr(ranktrace, name), job)
    empty = analyse(getattr(ranktrace, name), GeneratedTrace(ranks=1))
    assert not full.empty
    assert empty.empty
    assert list(empty.columns) == list(full.columns)
