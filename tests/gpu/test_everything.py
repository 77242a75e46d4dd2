"""One program that makes every kind of CUDA call, beside its own log and Nsight Systems' account.

RANKTRACE_TEST_CUDA_12 may name a folder with `everything` built by CUDA 12, and a libcupti.so.12.
"""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd
import pytest

from everything_log import CALL_COLUMN, assert_none, read_logs, run_everything
from nsight import nsight_database
from traced_jobs import has_gpu, mpirun, program

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")

RANKS = 2
WORK = ["gpu/kernels", "gpu/copies", "gpu/memsets"]
COPY_KINDS = [
    *("unknown", "host_to_device", "device_to_host", "host_to_array", "array_to_host"),
    *("array_to_array", "array_to_device", "device_to_array", "device_to_device", "host_to_host"),
    "peer_to_peer",
]
# For each table: Nsight Systems' name for it, and its names for our columns.
THEIRS = {
    "gpu/kernels": (
        "CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = shortName",
        {
            "name": "value",
            **{f"{shape}_{axis}": shape + axis for shape in ("grid", "block") for axis in "xyz"},
            "registers": "registersPerThread",
            "static_shared_bytes": "staticSharedMemory",
            "dynamic_shared_bytes": "dynamicSharedMemory",
        },
    ),
    # Its higher kinds are migrations of managed memory.
    "gpu/copies": (
        f"CUPTI_ACTIVITY_KIND_MEMCPY WHERE copyKind < {len(COPY_KINDS)}",
        {"kind": "copyKind", "bytes": "bytes"},
    ),
    "gpu/memsets": ("CUPTI_ACTIVITY_KIND_MEMSET", {"bytes": "bytes", "value": "value"}),
}


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    return run_everything(tmp_path_factory.mktemp("default"), RANKS)


@pytest.fixture(scope="module")
def cuda_12(tmp_path_factory):
    if not os.environ.get("RANKTRACE_TEST_CUDA_12"):
        pytest.skip("needs RANKTRACE_TEST_CUDA_12")
    kit = Path(os.environ["RANKTRACE_TEST_CUDA_12"]).resolve()
    flags = ["--cupti", kit / "libcupti.so.12"]
    folder = tmp_path_factory.mktemp("cuda_12")
    return run_everything(folder, RANKS, flags=flags, path=kit / "everything")


@pytest.fixture(params=["default", "cuda_12"])
def account(request):
    return request.getfixturevalue(request.param)


def lacks_the_batch(trace):
    """CUPTI 12.8 does not report the batch of copies, which must then be the one counted loss."""
    old = trace["ranks"].cupti_version[0] < 130000
    return old and trace.rows("losses", "what", "count") == [("gpu/copies", 1)] * RANKS


def test_the_program_skipped_nothing(account):
    assert_none(account.skipped())


def test_the_trace_keeps_the_rules_and_lacks_nothing(account):
    trace = account.trace
    assert trace["losses"].empty or lacks_the_batch(trace), trace["losses"].to_string()
    assert trace["notes"].empty, list(trace["notes"].text)
    assert len(account.run.said) == 1, account.run.said
    trace.check()


def test_cupti_12_did_the_recording(cuda_12):
    """CUPTI 12 numbers its versions from 18, and CUPTI 13 from 130000."""
    versions = list(cuda_12.trace["ranks"].cupti_version)
    assert cuda_12.logs[0].runtime // 1000 == 12
    assert all(18 <= version < 130000 for version in versions), versions


def test_each_call_is_one_row(account):
    assert_none(account.miscounted_calls())


def test_results_are_stored_by_name(account):
    pairs = list(account.logged_calls())
    assert_none([f"{row}: {did}" for row, did in pairs if row["result"] != did["result"]])
    results = {row["result"] for row, _ in pairs}
    assert {"cudaErrorMemoryAllocation", "CUDA_ERROR_INVALID_VALUE"} <= results, results


@pytest.mark.parametrize("table", CALL_COLUMN)
def test_rows_are_as_the_program_says(account, table):
    assert account.logs[0].rows[table], f"the program has nothing for {table}"
    excused = lacks_the_batch(account.trace) and table == "gpu/copies"
    assert_none([text for text in account.differences(table) if not (excused and "Batch" in text)])


def test_a_wait_has_the_event_of_its_own_record(account):
    waits, records = account.trace["cuda/waits"], account.trace["cuda/event_records"]
    own = waits[waits.recorded_by == waits["rank"]]
    assert len(own) >= 4 * RANKS, waits.to_string()
    assert list(own.event) == list(records.event[own.record]), own.to_string()


@pytest.mark.parametrize("table", WORK)
def test_work_has_a_graph_and_a_node_if_a_graph_launched_it(account, table):
    work = account.trace.with_calls(table)
    shown = work[["rank", "call_name", "graph", "node", "origin"]].query("graph != 0").to_string()
    in_graph = list(work.call_name.fillna("").str.endswith("GraphLaunch"))
    assert list(work.graph != 0) == list(work.node != 0) == in_graph, shown
    nodes = work[in_graph].groupby(["rank", "origin"])
    assert (nodes[["graph", "node"]].nunique() == 1).all(axis=None), shown
    assert nodes.size().max() == 2, shown


def test_each_call_lies_in_the_range_of_its_step(account):
    names = [*account.trace["ranges"].name, ""]
    pairs = account.logged_calls()
    assert_none([f"{row}: {did}" for row, did in pairs if names[row["range"]] != did["step"]])


def test_a_range_spans_the_work_that_was_launched_inside_it(account):
    ranges = account.trace["ranges"]
    kernels = account.trace.with_calls("gpu/kernels")
    chosen = ranges[ranges.name.isin(["launches", "occupancy", "streams"])]
    assert len(chosen) == 3 * RANKS, ranges.to_string()
    for row in chosen.itertuples():
        work = kernels[kernels.call_range == row.Index]
        seen = (row.gpu_start, row.gpu_end, row.gpu_count)
        assert seen == (work.start.min(), work.end.max(), len(work)), row


def test_domains_payloads_wide_names_and_marks_are_kept(account):
    ranges = account.trace["ranges"].query("name in ['registered', 'wide']")
    seen = ranges[["name", "domain", "payload", "gpu_count"]].to_numpy().tolist()
    assert seen == [["registered", "everything", 42, 1], ["wide", "", 0, 1]] * RANKS
    assert list(account.trace["marks"].name) == ["mark"] * RANKS


def test_cuptis_own_overhead_is_kept(default):
    overhead = default.trace["gpu/overhead"]
    assert set(overhead["rank"]) == set(range(RANKS)), overhead.to_string()
    assert "" not in set(overhead.kind), Counter(overhead.kind)


def test_what_is_on_request_is_absent_by_default(default):
    assert default.trace["gpu/unified_memory"].empty
    assert set(default.trace.rows("gpu/kernels", "queued", "submitted")) == {(-1, -1)}
    assert not {"cudaGetLastError", "cudaSetDevice"} & set(default.trace["cuda/calls"].name)


@pytest.fixture(scope="module")
def detailed(tmp_path_factory):
    flags = ["--unified-memory", "on", "--launch-times", "on"]
    return run_everything(tmp_path_factory.mktemp("detailed"), 1, flags=flags)


def test_kernels_are_queued_in_their_call_and_submitted_before_they_start(detailed):
    trace = detailed.trace.check()
    kernels = trace.with_calls("gpu/kernels").query("graph == 0")
    bound = trace["ranks"].gpu_clock_error_ns[0]
    times = kernels[["call_start", "queued", "submitted", "start"]]
    assert len(kernels) > 20
    assert (times.diff(axis=1).iloc[:, 1:] >= -bound).all(axis=None), times.to_string()
    assert (kernels.queued <= kernels.call_end + bound).all(), times.to_string()


def test_faults_and_migrations_lie_in_the_managed_memory(detailed):
    trace = detailed.trace
    assert trace["notes"].empty, list(trace["notes"].text)
    assert trace["losses"].empty, trace["losses"].to_string()
    (memory,) = trace["cuda/allocations"].query("kind == 'managed' and bytes > 1e6").itertuples()
    rows = trace["gpu/unified_memory"]
    rows = rows[rows.address.between(memory.address, memory.address + memory.bytes - 1)]
    shown = trace["gpu/unified_memory"].groupby(["kind", "cause"])[["bytes", "count"]].sum()
    totals = rows.groupby("kind")[["bytes", "count"]].sum()
    assert set(totals.index) == {"cpu_fault", "gpu_fault", "host_to_device", "device_to_host"}, (
        shown
    )
    assert totals["count"]["cpu_fault"] > 0, shown
    assert totals["count"]["gpu_fault"] > 0, shown
    # The host touches every page between the kernel and the prefetch.
    assert totals.bytes["host_to_device"] == 2 * memory.bytes, shown
    assert totals.bytes["device_to_host"] == memory.bytes, shown
    assert rows.bytes[rows.cause == "user"].sum() == memory.bytes, shown


@pytest.fixture(scope="module")
def all_but_some(tmp_path_factory):
    flags = ["--cuda-calls", "all", "--cuda-exclude", "cudaEventRec*,cudaMemcpy2D"]
    return run_everything(tmp_path_factory.mktemp("all"), 1, flags=flags)


def test_all_calls_are_recorded_but_the_excluded_and_those_inside_them(all_but_some):
    made = Counter(call["call"] for call in all_but_some.logs[0].calls)
    seen = Counter(all_but_some.trace["cuda/calls"].name)
    excluded = {"cudaEventRecord", "cudaEventRecordWithFlags", "cudaMemcpy2D"}
    assert excluded <= set(made)
    wanted = {name: 0 if name in excluded else count for name, count in made.items()}
    assert_none(
        [f"{seen[name]} rows of {name}, not {n}" for name, n in wanted.items() if seen[name] != n]
    )
    assert seen["cudaGetLastError"] > 100, seen
    assert not {"cuMemcpy2D", "cuMemcpy2DUnaligned", "cuEventRecordWithFlags"} & set(seen), seen


def test_the_choice_of_calls_leaves_the_gpus_work_whole(all_but_some):
    trace = all_but_some.trace.check()
    assert trace["losses"].empty, trace["losses"].to_string()
    assert_none(all_but_some.differences("gpu/kernels"))
    assert list(trace["gpu/copies"].query("call < 0").bytes) == [2000]


@pytest.fixture(scope="module")
def nsight(tmp_path_factory):
    """For each table, its rows as (rank, stream, values)."""
    folder = tmp_path_factory.mktemp("nsight")
    job = mpirun(RANKS, program("tests/gpu/everything"), "did")
    rows = {}
    with nsight_database(folder, job) as theirs:
        ranks = {log.pid: rank for rank, log in enumerate(read_logs(folder, RANKS))}
        for table, (source, columns) in THEIRS.items():
            query = (
                "SELECT globalPid >> 24 & 0xffffff, contextId, streamId,"
                f" {', '.join(columns.values())} FROM {source}"
            )
            rows[table] = [
                (ranks[pid], (context, stream), tuple(values))
                for pid, context, stream, *values in theirs.execute(query)
            ]
    return rows


def in_their_terms(trace, table):
    rows = trace[table]
    if table == "gpu/kernels":
        rows = rows.assign(name=[re.match(r"(?:void )?(\w+)", name)[1] for name in rows.name])
    elif table == "gpu/copies":
        rows = rows.assign(kind=rows.kind.map(COPY_KINDS.index))
        if lacks_the_batch(trace):
            batches = trace.with_calls("cuda/copies").query("call_name == 'cudaMemcpyBatchAsync'")
            lost = batches.groupby(["rank", "stream"], as_index=False).bytes.sum()
            rows = pd.concat([rows, lost.assign(kind=COPY_KINDS.index("host_to_device"))])
    columns = ["rank", "stream", *THEIRS[table][1]]
    return [(row[0], row[1], row[2:]) for row in rows[columns].itertuples(index=False, name=None)]


def assert_same(ours, theirs):
    assert ours == theirs, f"only ours: {ours - theirs}\nonly theirs: {theirs - ours}"


@pytest.mark.parametrize("table", WORK)
def test_counts_and_sizes_equal_those_of_nsight_systems(account, nsight, table, request):
    """Another compiler may give a kernel other registers, so CUDA 12 is held to name and shape."""
    width = None if request.node.callspec.params["account"] == "default" else 7
    ours, theirs = (
        Counter((rank, *values[:width]) for rank, _, values in rows)
        for rows in (in_their_terms(account.trace, table), nsight[table])
    )
    print(f"{table}: {sum(ours.values())} rows, and {sum(theirs.values())} in Nsight Systems")
    assert len(theirs) > 10
    assert_same(ours, theirs)


def by_stream(rows_of):
    """What each stream ran. The streams' ids depend on the tool, which makes some of its own."""
    streams = defaultdict(list)
    for table in WORK:
        for rank, stream, values in rows_of(table):
            streams[rank, stream].append((table, *values[:2]))
    return Counter((rank, *sorted(work)) for (rank, _), work in streams.items())


def test_streams_hold_the_same_work_as_in_nsight_systems(account, nsight):
    ours = by_stream(lambda table: in_their_terms(account.trace, table))
    print(f"{len(ours)} streams")
    assert len(ours) >= 9 * RANKS
    assert_same(ours, by_stream(nsight.get))
