"""The benchmark's checks and arithmetic, on generated traces and made-up times."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from overhead.benchmarks import BENCHMARKS
from overhead.contenders import Floor, Kineto, NsightSystems, Ranktrace
from overhead.job import Job, UnavailableError
from overhead.report import table, verdict
from overhead.rounds import Series, measure
from traced_jobs import BUILD, program

MPI = BENCHMARKS["mpi"].workload
TWO_MESSAGES = Job("events: 6\n", seconds=1)
STRINGS = ["", "MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Init", "mpi/calls", "disk full"]


def generate_trace(folder: Path, calls: list[int], lost: bool) -> None:
    with h5py.File(folder / Ranktrace.files, "w") as trace:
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
    assert NsightSystems().faults(MPI, TWO_MESSAGES, tmp_path) == ["it wrote no file"]
    (tmp_path / "report-1.nsys-rep").touch()
    assert "too small" in NsightSystems().faults(MPI, TWO_MESSAGES, tmp_path)[0]
    idle_floor = Job("events: 6\nfloor calls: 0\n", seconds=1)
    assert Floor().faults(MPI, idle_floor, tmp_path) == ["0 floor calls, not 6"]
    (tmp_path / Kineto.files).write_text('[{"cat": "kernel"}, {"cat": "cpu_op"}]')
    assert Kineto().faults(MPI, TWO_MESSAGES, tmp_path) == ["1 kernels, not 6"]


def series(*times: int | None) -> Series:
    outputs = {n: f"events: 6\nns per event: {ns}\n" for n, ns in enumerate(times) if ns}
    return Series({n: Job(output, 1) for n, output in outputs.items()})


def test_time_added_is_taken_within_a_round() -> None:
    results = {
        "untraced": series(40, 100, 60),
        "floor": series(50, None, 90),
        "ranktrace": series(150, 220, 190),
        "Nsight Systems": Series(trouble=UnavailableError("no nsys")),
    }
    *_, floor, ours, nsight = table(BENCHMARKS["mpi"], results)
    assert "+20.0 (+10.0 to +30.0)" in floor
    assert "+120 (+110 to +130)" in ours
    assert nsight.endswith("skipped: no nsys")
    time, _, whole_job = (verdict(target, results) for target in BENCHMARKS["mpi"].targets)
    assert time == "ns added: ranktrace / floor: 6.00 (target: at most 3, missed)"
    assert "unknown" in whole_job


def test_the_better_peer_is_the_yardstick() -> None:
    results = {
        "untraced": series(100),
        "ranktrace": series(160),
        "Nsight Systems": series(300),
        "Kineto": series(200),
    }
    (target,) = BENCHMARKS["operation"].targets
    assert verdict(target, results).endswith("/ Kineto: 0.6 (target: at most 0.65, met)")
    share = verdict(BENCHMARKS["solver"].targets[1], results)
    assert share.endswith("/ untraced: 0.6 (target: at most 0.01, missed)")


def test_a_stack_is_held_against_the_run_without_it() -> None:
    results = {
        "untraced": series(10, 20, 30),
        "ranktrace": series(100, 300, 200),
        "with stacks": series(1101, 1200, 1900),
    }
    (target,) = BENCHMARKS["stack"].targets
    assert verdict(target, results).endswith("- ranktrace: 1,001 (target: at most 1000, missed)")


@pytest.mark.parametrize("name", ["threads", "slowest", "memory-hard"])
def test_a_short_round_gives_every_figure(name: str) -> None:
    whole = BENCHMARKS[name]
    program(f"tests/bench/{whole.workload.program}")
    ours = tuple(kind for kind in whole.contenders if kind in (Floor, Ranktrace))
    short = replace(whole, workload=whole.workload.scaled(0.01), contenders=ours)
    for one in measure(short, BUILD, 1).values():
        assert not one.trouble
        assert all(one.values(figure)[0] > 0 for figure in short.figures)
