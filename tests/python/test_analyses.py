"""Tables and totals of generated traces, against values worked out beforehand."""

import pytest

import ranktrace
from generated_trace import GeneratedTrace, small_job
from result_rows import near, records

SECOND = 10**9


def test_tables_have_their_text_resolved(opened):
    ranks = opened(small_job())["ranks"]
    assert list(ranks["host"]) == ["generated"] * 3
    assert list(ranks["program"]) == [""] * 3
    kernels = opened(small_job()).table("gpu/kernels", ["name", "end"])
    assert records(kernels) == [("sweep(int)", 2200), ("sweep(int)", 3200), ("sweep(int)", 4200)]


def test_references_are_labels_of_the_index(opened):
    trace = opened(small_job())
    sends, calls = trace["mpi/sends"], trace["mpi/calls"]
    started = calls.loc[sends["call"], ["rank", "name"]]
    assert records(started) == [(0, "MPI_Send"), (1, "MPI_Send"), (2, "MPI_Send")]


def test_tables_are_listed_without_indexes_and_strings(opened):
    job = small_job()
    assert set(opened(job).tables) == set(job.rows)


@pytest.mark.parametrize(
    ("table", "columns", "message"),
    [("gpu/kernel", None, "no table /gpu/kernel"), ("ranks", ["name"], "has no column name")],
)
def test_a_wrong_name_is_named(opened, table, columns, message):
    with pytest.raises(ranktrace.TraceError, match=message):
        opened(small_job()).table(table, columns)


@pytest.mark.parametrize("number", [-1, 999])
def test_text_outside_the_strings_is_not_resolved(opened, number):
    job = small_job()
    job.rows["gpu/kernels"][0]["name"] = number
    with pytest.raises(ranktrace.TraceError, match="text that is not in /strings"):
        ranktrace.kernel_time(opened(job))


def test_kernel_time_counts_idle_ranks_and_not_missing_ones(opened):
    job = GeneratedTrace(ranks=4)
    job.ranks[3].update(host="", complete=0)
    for rank, seconds in ((0, 1), (1, 3), (1, 2), (2, 2)):
        job.work("gpu/kernels", rank, 0, seconds * SECOND, name="sweep")
    job.work("gpu/kernels", 2, 0, 2 * SECOND, name="norm")
    totals = ranktrace.kernel_time(opened(job))
    spread = "name calls seconds share min median max slowest_rank"
    assert " ".join(totals.columns) == f"{spread} mean shortest longest"
    assert records(totals) == [
        ("sweep", 4, 8, 0.8, 1, 2, 5, 1, 2, 1, 3),
        ("norm", 1, 2, 0.2, 0, 0, 2, 2, 2, 2, 2),
    ]


def test_mpi_time_splits_runs_of_polls_and_leaves_out_the_time_between(opened):
    job = GeneratedTrace(ranks=2)
    job.mpi(0, "MPI_Test", 0, 4 * SECOND, count=100, between=3 * SECOND)
    mixed = job.mpi(1, "MPI_Test", 0, 9 * SECOND, count=30, between=2 * SECOND)
    job.add("mpi/polls", rank=1, call=mixed, name="MPI_Test", count=10, inside_ns=2 * SECOND)
    job.add("mpi/polls", rank=1, call=mixed, name="MPI_Iprobe", count=20, inside_ns=5 * SECOND)
    assert records(ranktrace.mpi_time(opened(job))) == [
        ("MPI_Iprobe", 20, 5, 0.625, 0, 2.5, 5, 1),
        ("MPI_Test", 110, 3, 0.375, 1, 1.5, 2, 1),
    ]


def test_cuda_time_has_the_longest_total_first(opened):
    totals = ranktrace.cuda_time(opened(small_job())).head(2)
    assert list(totals["name"]) == ["cudaDeviceSynchronize", "cudaMemcpy"]
    assert list(totals["seconds"]) == pytest.approx([3 * 3900e-9, 3 * 1000e-9])


def test_copies_are_summed_by_kind(opened):
    job = GeneratedTrace()
    job.work("gpu/copies", 0, 0, SECOND, kind="device_to_host", bytes=2**32)
    job.work("gpu/copies", 1, 0, SECOND, kind="device_to_host", bytes=1)
    job.work("gpu/copies", 1, 0, 3 * SECOND, kind="host_to_device", bytes=5)
    assert records(ranktrace.copies(opened(job))) == [
        ("host_to_device", 1, 5, 3, 5 / 3, 5 / 3),
        ("device_to_host", 2, 2**32 + 1, 2, (2**32 + 1) / 2, 2**32),
    ]


def test_ipc_calls_leave_out_what_is_unknown(opened):
    job = small_job()
    job.add("cuda/ipc", rank=2, handle=-1, bytes=-1, action="close")
    assert records(ranktrace.ipc_calls(opened(job))) == [
        ("cudaIpcOpenMemHandle", 2, 1, 8192),
        ("(call not recorded)", 1, 0, 0),
        ("cudaIpcGetMemHandle", 1, 1, 4096),
    ]


def test_samples_are_summed_by_stall_reason(opened):
    assert records(ranktrace.stall_reasons(opened(small_job()))) == [
        ("long_scoreboard", 75, 0.75),
        ("selected", 25, 0.25),
    ]


def test_losses_and_notes_are_gathered_over_ranks(opened):
    job = GeneratedTrace()
    for rank, count in ((0, 5), (2, 7), (2, -1)):
        job.add("losses", rank=rank, what="mpi/calls", cause="spool full", count=count)
        job.add("notes", rank=rank, text="no GPU")
    job.add("losses", rank=1, what="gpu/kernels", cause="dropped", count=20)
    assert records(ranktrace.losses(opened(job))) == [
        ("gpu/kernels", "dropped", 20, False, (1,)),
        ("mpi/calls", "spool full", 12, True, (0, 2)),
    ]
    assert records(ranktrace.notes(opened(job))) == [("no GPU", (0, 2))]


def test_a_heat_map_counts_no_time_between_polls_and_takes_no_loss_for_idleness(opened):
    job = GeneratedTrace(1)
    job.ranks[0]["recorded_until"] = 400
    job.mpi(0, "MPI_Test", 0, 200, count=9, between=150)
    job.add("losses", rank=0, start=150, end=300, what="mpi/calls", count=1)
    shares = ranktrace.heat_map(opened(job), 4).shares
    assert shares["mpi"][0].tolist() == pytest.approx([0.25, 0.25, float("nan"), 0], nan_ok=True)
    assert shares["gpu"][0].tolist() == [0] * 4


def test_time_between_polls_is_not_mpi_time(opened):
    job = GeneratedTrace(1)
    job.ranks[0]["recorded_until"] = 1000
    job.mpi(0, "MPI_Test", 0, 800, count=9, between=600)
    job.work("gpu/kernels", 0, 0, 400, name="a")
    job.work("gpu/kernels", 0, 900, 1000, name="a")
    trace = opened(job)
    assert records(ranktrace.overlap(trace), "mpi_seconds", "mpi_overlap") == near([(200e-9, 0.5)])
    assert ranktrace.efficiency(trace)["communication_efficiency"][0] == pytest.approx(0.8)
    assert ranktrace.mpi_time(trace, time=(0, 400e-9))["seconds"][0] == pytest.approx(100e-9)


def test_the_time_after_a_rank_died_is_no_imbalance(opened):
    job = GeneratedTrace(2)
    job.ranks[1].update(complete=0, recorded_until=10**9)
    assert records(ranktrace.efficiency(opened(job)), "runtime", "load_balance") == [(1, 1)]


def test_gets_and_nccl_messages_go_the_way_of_their_data(opened):
    job = GeneratedTrace()
    job.add("mpi/one_sided", rank=0, target=1, bytes_received=16)
    job.add("mpi/one_sided", rank=0, target=2, bytes_sent=4)
    for rank, name, other in ((1, "Send", 2), (2, "Recv", 1), (0, "AllReduce", -1)):
        job.nccl(rank, name, other=other)
    trace = opened(job)
    assert records(ranktrace.message_matrix(trace), "via", "sender", "receiver", "bytes") == [
        ("mpi_one_sided", 1, 0, 16),
        ("nccl", 1, 2, 8),
        ("mpi_one_sided", 0, 2, 4),
    ]
    assert list(ranktrace.message_sizes(trace)["via"])[2:] == ["nccl", "nccl_collective"]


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
def test_an_empty_trace_gives_the_same_columns_and_no_rows(opened, name):
    job = small_job()
    job.add("losses", rank=0, what="ranges", count=1)
    job.add("notes", rank=0, text="a note")
    full = getattr(ranktrace, name)(opened(job))
    empty = getattr(ranktrace, name)(opened(GeneratedTrace(ranks=1)))
    assert not full.empty
    assert empty.empty
    assert list(empty.columns) == list(full.columns)
