"""Planted slow kernels, in traces that were recorded on a real GPU."""

import pytest

import ranktrace
import slow_kernels
from ranktrace import cli
from recorded_traces import JACOBI, SLOW_KERNELS


@pytest.fixture(scope="module")
def trace():
    with ranktrace.open(SLOW_KERNELS) as opened:
        yield opened


@pytest.mark.parametrize("phase", slow_kernels.PHASES)
def test_the_slow_kernel_heads_the_path_and_is_waited_for_as_planted(trace, phase):
    slow_kernels.assert_slow_kernel_heads_the_path(trace, phase)
    slow_kernels.assert_wait(trace, phase)


def test_the_findings_name_each_late_rank_and_its_kernel(trace):
    found = ranktrace.findings(trace)
    assert dict(zip(found.name, found["rank"])) == {
        "MPI_Allreduce": 1,
        "AllReduce": 0,
        "cudaStreamWaitEvent": 1,
        "cudaEventSynchronize": 1,
        "MPI_Barrier": 0,
    }
    assert found.text.str.contains("ts kernel produce").all()


def test_the_path_is_as_long_as_the_run(trace):
    calls, path = trace["mpi/calls"], ranktrace.critical_path(trace, by="segment")
    first = calls.query("name == 'MPI_Init'").end.max()
    last = calls.query("name == 'MPI_Finalize'").start.max()
    assert [first, *path.end] == [*path.start, last]


def test_a_kernel_counts_for_the_range_that_launched_it(trace):
    seconds = ranktrace.critical_path(trace, by="range").set_index("range").seconds
    planted = dict.fromkeys(slow_kernels.PHASES, slow_kernels.PLANTED_SECONDS)
    assert seconds[list(planted)].to_dict() == pytest.approx(planted, rel=0.1)
    assert "NCCL:ncclCommInitRank" not in seconds, "this trace has it open to the end"


def test_the_summary_says_that_its_findings_begin_after_the_start_of_sampling(capsys):
    assert cli.main(["summary", str(JACOBI)]) == 0
    assert "Findings are of the run after 1.549 s." in capsys.readouterr().out


def test_the_end_of_pc_sampling_is_no_late_finish_in_a_cut(tmp_path):
    with ranktrace.open(JACOBI) as whole:
        ranktrace.cut(whole, tmp_path / "cut.h5", ranks=[1, 2], time=(2, 2.1))
    with ranktrace.open(tmp_path / "cut.h5") as part:
        found = ranktrace.findings(part)
    assert list(found["rank"][found.kind != "window"]) == [2]
    assert "late_finish" not in set(found.kind)
