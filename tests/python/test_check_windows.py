"""The rules on windows and the pauses between them, on a generated trace with planted faults."""

import pytest

from generated_trace import CPU_SAMPLES, UNTIL, GeneratedTrace
from ranktrace.analysis import gaps


@pytest.fixture
def job():
    job = GeneratedTrace().widen(CPU_SAMPLES)
    for rank, start, end, part, opened, closed in [
        (0, 0, 0, "cpu", "start", "paused"),
        (0, 0, 0, "mpi", "start", "paused"),
        (0, 100, 200, "cpu", "time", "time"),
        (0, 100, 200, "mpi", "time", "time"),
        (0, 300, UNTIL, "mpi", "time", "end"),
        (1, 0, UNTIL, "cpu", "start", "end"),
    ]:
        edges = {"opened_by": opened, "closed_by": closed}
        job.add("windows", rank=rank, start=start, end=end, part=part, **edges)
    for rank in (0, 1):
        job.add("cpu/samples", rank=rank, start=100, end=200, on_cpu=1, state="sampled")
    return job


FAULTS = [
    ("windows", 0, {}, []),
    ("windows", 0, {"end": 1}, ["window-edges"]),
    ("windows", 4, {"end": UNTIL - 1}, ["window-edges"]),
    ("windows", 4, {"end": UNTIL + 1, "closed_by": "time"}, ["window-edges"]),
    ("windows", 5, {"start": 1}, ["window-edges"]),
    ("windows", 4, {"start": 199}, ["window-no-overlap"]),
    ("windows", 5, {"part": "mpi"}, ["cpu-in-windows"]),
    ("cpu/samples", 0, {"start": 99}, ["cpu-in-windows"]),
    ("cpu/samples", 0, {"end": 201}, ["cpu-in-windows"]),
]
RULES = {rule for *_, broken in FAULTS for rule in broken}


@pytest.mark.parametrize(("table", "row", "change", "broken"), FAULTS)
def test_a_planted_fault_breaks_its_rule(job, tmp_path, table, row, change, broken):
    job.rows[table][row].update(change)
    assert list(job.broken_rules(tmp_path)) == broken


def test_parts_that_were_paused_together_share_a_row(job, tmp_path):
    with job.open(tmp_path) as trace:
        assert list(gaps.pauses(trace).itertuples(index=False, name=None)) == [
            (0, 0, 100, ("cpu", "mpi")),
            (0, 200, 300, ("mpi",)),
            (0, 200, UNTIL, ("cpu",)),
        ]


def test_a_trace_without_windows_has_no_pauses(tmp_path):
    with GeneratedTrace().open(tmp_path) as trace:
        assert gaps.pauses(trace).empty
