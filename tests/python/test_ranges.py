"""`check` and `range_time` on generated ranges, with one planted fault at a time."""

from types import SimpleNamespace

import pytest

import ranktrace
from generated_trace import ANNOTATIONS, UNTIL, GeneratedTrace, small_job


@pytest.fixture
def job():
    """Two ranks that keep every rule at its limit. Rank 1's rows are attributes, by name."""
    trace = GeneratedTrace(ranks=2).widen(ANNOTATIONS)
    return SimpleNamespace(trace=trace, rank_0=fill(trace, 0)["outer"], **fill(trace, 1))


def fill(trace, rank):
    rows = {}

    def add(name, start, end, span=(-1, -1, 0), **more):
        more.update(zip(("gpu_start", "gpu_end", "gpu_count"), span))
        rows[name] = trace.add("ranges", rank=rank, name=name, start=start, end=end, **more)
        return rows[name]

    outer = add("outer", 100, 900 + 100 * rank, (1000, 4000, 3))
    inner = add("inner", 200, 400, (1000, 2000, 2), parent=outer, depth=1)
    add("last", 500, outer["end"], (3000, 4000, 1), parent=outer, depth=1)
    add("crossing", 800, 1500, parent=rows["last"], domain="library")
    add("handed", 150, 450, (1000, 2500, 3), parent=outer, depth=-1, end_thread=1)
    add("open", 2000, UNTIL, finished=0, end_thread=-1)
    rows["mark"] = trace.add("marks", rank=rank, start=400, end=400, parent=inner)
    rows["graph"] = trace.cuda(rank, "cudaGraphLaunch", 200, 250, range=inner)
    rows["node"] = trace.work("gpu/kernels", rank, 1000, 1500, call=rows["graph"])
    trace.work("gpu/memsets", rank, 1500, 2000, call=rows["graph"])
    rows["other"] = trace.cuda(rank, "cudaLaunchKernel", 300, 350, thread=1)
    trace.work("gpu/kernels", rank, 2000, 2500, call=rows["other"])
    copy = trace.cuda(rank, "cudaMemcpyAsync", 600, 650, range=rows["last"])
    rows["copy"] = trace.work("gpu/copies", rank, 3000, 4000, call=copy)
    return rows


# The rule, then the row and what is changed in it. A text is the row of that name.
FAULTS = [
    ("range-ends", "inner", {"end_thread": -1}),
    ("range-ends", "crossing", {"end_thread": 1}),
    ("range-ends", "open", {"end_thread": 0}),
    ("range-ends", "mark", {"end": 401}),
    ("range-parents", "mark", {"start": 401, "end": 401}),
    ("range-parents", "mark", {"start": 199, "end": 199}),
    ("range-parents", "mark", {"parent": "handed"}),
    ("range-parents", "mark", {"parent": "rank_0"}),
    ("range-parents", "mark", {"thread": 1}),
    ("range-parents", "handed", {"parent": "inner"}),
    ("range-parents", "other", {"range": "outer"}),
    ("range-nesting", "last", {"end": 1001}),
    ("range-nesting", "inner", {"depth": 0}),
    ("range-gpu-span", "crossing", {"gpu_end": 0}),
    ("range-gpu-span", "outer", {"gpu_start": 4001}),
    ("range-gpu-span", "node", {"start": 999}),
    ("range-gpu-span", "copy", {"end": 4001}),
    ("range-gpu-count", "outer", {"gpu_count": 2}),
    ("range-gpu-count", "outer", {"gpu_count": 4}),
    ("range-gpu-count", "handed", {"gpu_count": 2}),
    ("range-gpu-count", "handed", {"end_thread": 0}),
]
RULES = [fault[0] for fault in FAULTS]


def test_ranges_at_every_limit_are_accepted(job, tmp_path):
    assert job.trace.broken_rules(tmp_path) == {}


@pytest.mark.parametrize(("rule", "row", "changes"), FAULTS, ids=str)
def test_one_step_more_is_caught(job, tmp_path, rule, row, changes):
    for column, value in changes.items():
        getattr(job, row)[column] = getattr(job, value) if isinstance(value, str) else value
    assert job.trace.broken_rules(tmp_path) == {rule: 1}


def test_a_range_is_not_its_own_parent(job, tmp_path):
    job.open["parent"] = job.open
    assert job.trace.broken_rules(tmp_path) == {"range-parents": 1, "range-nesting": 1}


def time_by_range(trace, tmp_path):
    with trace.open(tmp_path) as opened:
        return ranktrace.range_time(opened).set_index("name")


def test_time_by_range_has_the_host_across_ranks_and_the_gpu(job, tmp_path):
    totals = time_by_range(job.trace, tmp_path)
    assert list(totals.index) == ["open", "outer", "library:crossing", "last", "handed", "inner"]
    columns = ["calls", "seconds", "min", "max", "slowest_rank", "gpu_seconds", "gpu_count"]
    expected = [2, 1700e-9, 800e-9, 900e-9, 1, 6000e-9, 6]
    assert list(totals.loc["outer", columns]) == pytest.approx(expected)
    assert list(totals.loc["library:crossing", columns[-2:]]) == [0, 0]


def test_time_by_range_needs_only_the_required_columns_and_no_rows(tmp_path):
    totals = time_by_range(small_job(), tmp_path)
    assert list(totals.loc["step", ["calls", "seconds", "gpu_count"]]) == [3, 24000e-9, 0]
    empty = time_by_range(GeneratedTrace(), tmp_path)
    assert empty.empty
    assert list(empty.columns) == list(totals.columns)
