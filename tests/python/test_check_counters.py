"""The rules on GPU counters, on a generated trace with planted faults."""

import pytest

from generated_trace import COUNTERS, GeneratedTrace


@pytest.fixture
def job():
    """Rank 0 samples two metrics twice, and rank 1 counts one launch."""
    job = GeneratedTrace().widen(COUNTERS)
    device = job.add("gpu/devices")
    for metric in ("a.sum", "b.pct"):
        job.add("gpu/metrics", rank=0, device=device, name=metric, mode="over_time")
        for start in (1000, 2000):
            span = {"start": start, "end": start + 1000}
            job.add("gpu/counter_samples", rank=0, device=device, metric=metric, **span)
    job.add("gpu/metrics", rank=1, device=device, name="c.sum", mode="per_kernel")
    call = job.cuda(1, "cudaLaunchKernel", 100, 600)
    counted = {"call": call, "metric": "c.sum", "duration_ns": 500}
    job.add("gpu/kernel_counters", rank=1, device=device, **counted)
    return job


FAULTS = [
    ("gpu/counter_samples", 0, {"end": 2100}, []),
    ("gpu/counter_samples", 0, {"end": 2101}, ["counter-samples-apart"]),
    ("gpu/counter_samples", 0, {"metric": "c.sum"}, ["counters-described"]),
    ("gpu/metrics", 2, {"mode": "over_time"}, ["counters-described"]),
    ("gpu/kernel_counters", 0, {"duration_ns": 501}, ["counted-within-launch"]),
]
RULES = {rule for *_, broken in FAULTS for rule in broken}


@pytest.mark.parametrize(("table", "row", "change", "broken"), FAULTS)
def test_a_planted_fault_breaks_its_rule(job, tmp_path, table, row, change, broken):
    job.rows[table][row].update(change)
    assert list(job.broken_rules(tmp_path)) == broken


def test_a_counted_kernel_may_not_be_timed_too(job, tmp_path):
    counted = job.rows["gpu/kernel_counters"][0]
    stream = job.add("gpu/streams", rank=1, device=counted["device"])
    launch = {name: counted[name] for name in ("rank", "device", "call")}
    job.add("gpu/kernels", stream=stream, start=200, end=300, **launch)
    assert list(job.broken_rules(tmp_path)) == ["counted-within-launch"]
