"""The rules on CPU samples, on a generated trace with planted faults."""

import pytest

from generated_trace import CPU_SAMPLES, ON_THREAD, UNTIL, GeneratedTrace

METHODS = {"cpu/sampling": f"{ON_THREAD} method:text rate_reached:real samples:long cpu_ns:long"}


@pytest.fixture
def job():
    """Three threads, each with two samples in 2 ms and then 1 ms blocked."""
    job, ms = GeneratedTrace().widen(CPU_SAMPLES, METHODS), 10**6
    for rank in (0, 1):
        edges = {"opened_by": "start", "closed_by": "end"}
        job.add("windows", rank=rank, start=0, end=UNTIL, part="cpu", **edges)
    for rank, thread in ((0, 0), (0, 1), (1, 1)):
        own = {"rank": rank, "thread": thread}
        for i, state in enumerate(("sampled", "sampled", "blocked")):
            span = {"start": i * ms, "end": (i + 1) * ms}
            job.add("cpu/samples", **own, **span, on_cpu=i < 2, state=state)
        counts = {"rate_reached": 1000, "samples": 2, "cpu_ns": 2 * ms}
        job.add("cpu/sampling", **own, start=0, end=3 * ms, method="perf", **counts)
    return job


FAULTS = [
    ("cpu/samples", 0, {}, []),
    ("cpu/samples", 2, {"state": "off"}, []),
    ("cpu/samples", 2, {"on_cpu": 1}, ["cpu-states"]),
    ("cpu/samples", 2, {"state": "asleep"}, ["cpu-states"]),
    ("cpu/samples", 1, {"start": 10**6 - 1, "end": 2 * 10**6 - 1}, ["cpu-no-overlap"]),
    ("cpu/sampling", 1, {"thread": 0}, ["cpu-no-overlap", "cpu-totals"]),
    ("cpu/samples", 0, {"state": "unsampled"}, ["cpu-totals"]),
    ("cpu/samples", 0, {"start": 1}, ["cpu-totals"]),
    ("cpu/samples", 8, {"thread": 5}, ["cpu-totals"]),
    ("cpu/sampling", 2, {"rate_reached": 999}, ["cpu-rate"]),
    ("cpu/sampling", 2, {"cpu_ns": 0}, ["cpu-rate"]),
]
RULES = {rule for *_, broken in FAULTS for rule in broken}


@pytest.mark.parametrize(("table", "row", "change", "broken"), FAULTS)
def test_a_planted_fault_breaks_its_rule(job, tmp_path, table, row, change, broken):
    job.rows[table][row].update(change)
    assert list(job.broken_rules(tmp_path)) == broken
