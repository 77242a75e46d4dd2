"""Planted slow kernels behind MPI, NCCL, IPC events and streams, on two ranks that share a GPU."""

import pytest

import nccl_jobs
import ranktrace
import slow_kernels
from traced_jobs import has_gpu, program

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    job = nccl_jobs.with_ranktrace(program("tests/answers/slow_kernels"), nccl_jobs.library())
    run = nccl_jobs.run_once(tmp_path_factory, "answers", slow_kernels=job)["slow_kernels"]
    print(run.folder / "trace.h5", *run.said, sep="\n")
    with ranktrace.open(run.trace.path) as opened:
        yield opened


@pytest.mark.parametrize("phase", slow_kernels.PHASES)
def test_the_slow_kernel_heads_the_critical_path(trace, phase):
    slow_kernels.assert_slow_kernel_heads_the_path(trace, phase)


@pytest.mark.parametrize("phase", slow_kernels.PHASES)
def test_the_wait_for_it_is_as_long_as_was_planted(trace, phase):
    slow_kernels.assert_wait(trace, phase)
