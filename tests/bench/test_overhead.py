"""The benchmark's checks and arithmetic, on generated traces and made-up times."""

from __future__ import annotations

from pathlib import Path

import h5py
import numpy as np

from overhead.contenders import Floor, NsightSystems, Ranktrace
from overhead.job import Job, UnavailableError
from overhead.report import comparison
from overhead.rounds import Series
from overhead.workloads import WORKLOADS

MPI = WORKLOADS["mpi"]
TWO_MESSAGES = Job("events: 6\n", seconds=1)
STRINGS = ["", "MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Init", "mpi/calls", "disk full"]


def generate_trace(folder: Path, calls: list[int], lost: bool) -> None:
    with h5py.File(folder / Ranktrace.TRACE, "w") as trace:
        trace.attrs["complete"] = 1
        trace["strings"] = np.array(STRINGS, h5py.string_dtype())
        trace["mpi/calls"] = np.array([(name,) for name in calls], [("name", "i4")])
        trace["mpi/receives"] = np.array([(1,), (4,)], [("call", "i8")])
        trace["mpi/sends"] = np.array([(2,), (5,)], [("call", "i8")])
        loss = [("what", "i4"), ("cause", "i4"), ("count", "i8")]
        trace["losses"] = np.array([(5, 6, 1)] if lost else [], loss)


def test_whole_trace_passes(tmp_path: Path) -> None:
    generate_trace(tmp_path, [4, 1, 2, 3, 1, 2, 3], lost=False)
    assert Ranktrace().faults(MPI, TWO_MESSAGES, tmp_path) == []


def test_missing_call_and_loss_are_named(tmp_path: Path) -> None:
    generate_trace(tmp_path, [4, 1, 2, 3, 1, 2], lost=True)
    assert Ranktrace().faults(MPI, TWO_MESSAGES, tmp_path) == [
        "1 rows of MPI_Waitall, not 2",
        "lost 1 of mpi/calls: disk full",
    ]


def test_tracers_that_recorded_nothing_fail(tmp_path: Path) -> None:
    assert "cannot be read" in Ranktrace().faults(MPI, TWO_MESSAGES, tmp_path)[0]
    assert NsightSystems().faults(MPI, TWO_MESSAGES, tmp_path) == ["it wrote no report"]
    (tmp_path / NsightSystems.REPORT).touch()
    assert "too small" in NsightSystems().faults(MPI, TWO_MESSAGES, tmp_path)[0]
    idle_floor = Job("events: 6\nfloor calls: 0\n", seconds=1)
    assert Floor().faults(MPI, idle_floor, tmp_path) == ["0 floor calls, not 6"]


def test_time_added_is_taken_within_a_round() -> None:
    def series(times: dict[int, int]) -> Series:
        return Series({n: Job(f"events: 6\nns per event: {ns}\n", 1) for n, ns in times.items()})

    results = {
        "untraced": series({0: 40, 1: 100, 2: 60}),
        "floor": series({0: 50, 2: 90}),
        "ranktrace": series({0: 150, 1: 220, 2: 190}),
        "Nsight Systems": Series(trouble=UnavailableError("no nsys")),
    }
    *_, floor, ours, nsight, verdict = comparison(MPI, results)
    assert "+20.0 (+10.0 to +30.0)" in floor
    assert "+120.0 (+110.0 to +130.0)" in ours
    assert nsight.endswith("skipped: no nsys")
    assert verdict.strip() == "ranktrace / floor: 6.00 (target: at most 5, missed)"


def test_a_stack_is_held_against_the_run_without_it() -> None:
    def series(*times: int) -> Series:
        return Series(dict(enumerate(Job(f"events: 6\nns per event: {ns}\n", 1) for ns in times)))

    results = {
        "untraced": series(10, 20, 30),
        "ranktrace": series(100, 300, 200),
        "with stacks": series(1101, 1200, 1900),
    }
    verdict = comparison(WORKLOADS["stack"], results)[-1]
    assert verdict.strip() == "ns that the stack adds: 1001 (target: at most 1000, missed)"
