"""layout-1.tar.gz holds spools that an earlier ranktrace wrote, in version 1 of their layout.

`mpi` is `messages ring 10000` under --max-spool 256K; `gpu` is the replayed tape of tests/replay.
"""

from pathlib import Path

import pytest

import known_gpu_work
from runs.rings import assert_some_rows_are_lost_and_counted
from survival.victims import recovered
from traced_jobs import execute


@pytest.fixture
def folder(tmp_path):
    archive = Path(__file__).with_name("layout-1.tar.gz")
    assert execute(["tar", "-xzf", archive, "--no-same-owner"], tmp_path).returncode == 0
    return tmp_path


def test_calls_messages_and_counted_losses_are_still_read(folder):
    trace = recovered(folder, spool="mpi")
    assert_some_rows_are_lost_and_counted(trace, 1, 10_000, "RANKTRACE_MAX_SPOOL")


def test_gpu_work_is_still_read(folder):
    trace = recovered(folder, spool="gpu")
    known_gpu_work.assert_calls(trace)
    known_gpu_work.assert_work(trace)
    known_gpu_work.assert_arguments(trace)
    known_gpu_work.assert_waits(trace)
    assert trace["gpu/pc_samples"]["count"].sum() > 0
    assert trace["losses"].empty
