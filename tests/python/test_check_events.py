"""`check` on the scenarios, which add themselves when their modules are imported."""

import pytest

import ranktrace
import test_check_counters
import test_check_cpu
import test_check_format
import test_check_ipc
import test_check_windows
import test_hotspots
import test_ranges
from check_scenarios import LAST, SCENARIOS, collectives, gpu, messages, nccl, records  # noqa: F401
from generated_trace import UNTIL, GeneratedTrace, small_job

REMARKS = {"kernel-names", "nccl-matched", "send-has-receive", "ipc-open-has-get"}


def check(job, tmp_path):
    with job.open(tmp_path) as trace:
        return ranktrace.check(trace).set_index("rule")


def findings(build, over, variant, tmp_path):
    job = GeneratedTrace()
    build(job, over, *variant)
    found = check(job, tmp_path)
    found = found[found["status"] != "held"]
    if "message-order" in found.index:
        # Of two sends with one number, only one can be received.
        found = found[found.index != "send-has-receive"]
    return dict(zip(found.index, zip(found["status"], found["count"])))


@pytest.mark.parametrize(("rule", "build", "variant"), SCENARIOS)
def test_limit_is_accepted_and_one_step_more_is_caught(tmp_path, rule, build, variant):
    assert findings(build, 0, variant, tmp_path) == {}
    assert findings(build, 1, variant, tmp_path) == {
        rule: ("remark" if rule in REMARKS else "broken", 1)
    }


def test_every_rule_has_a_violation_and_an_accepted_case(tmp_path):
    rules = set(check(small_job(), tmp_path).index)
    scenarios = {case.values[0] for case in SCENARIOS} | set(test_ranges.RULES)
    scenarios |= set(test_hotspots.RULES)
    scenarios |= test_check_counters.RULES | test_check_cpu.RULES | test_check_windows.RULES
    scenarios |= dict(test_check_ipc.ACCEPTED).keys() & dict(test_check_ipc.VIOLATIONS).keys()
    assert scenarios | {case[0] for case in test_check_format.VIOLATIONS} == rules
    assert scenarios | {case[0] for case in test_check_format.ACCEPTED} == rules


def test_cases_are_counted_and_the_first_is_shown(tmp_path):
    job = GeneratedTrace()
    for seq, end in enumerate((5000, 500, 600)):
        job.send(0, 1, 1000 + seq, 1100, seq=seq)
        job.receive(1, 0, seq, end, seq=seq)
    found = check(job, tmp_path).loc["arrival-after-send"]
    assert found["count"] == 2
    assert found["example"] == (
        "/mpi/receives row 1: done ends at 500, and rank 0 began to send at 1001 "
        "(errors 10 + 10 ns)"
    )


def test_an_unbounded_clock_error_excuses_any_order(tmp_path):
    job = GeneratedTrace()
    for rank in job.ranks:
        rank["clock_error_ns"] = LAST
    job.send(0, 1, UNTIL, UNTIL)
    job.receive(1, 0, 0, 1)
    assert set(check(job, tmp_path)["status"]) == {"held"}
