"""What the analyses must find in a trace of tests/answers/slow_kernels.cu."""

import pytest

import ranktrace

PLANTED_SECONDS = 2 * 0.1

# The rank with the slow kernel, and the kind of the other rank's wait for it.
PHASES = {
    "behind_mpi": (1, "wait_at_nxn"),
    "behind_nccl": (0, "nccl_wait_at_nxn"),
    "ipc_stream": (1, "ipc_event"),
    "ipc_host": (1, "ipc_event"),
    "two_streams": (0, None),
}


def span_of(trace, phase):
    ranges = trace["ranges"].query("name == @phase")
    return ranges.start.min() / 1e9, ranges.end.max() / 1e9


def assert_slow_kernel_heads_the_path(trace, phase):
    path = ranktrace.critical_path(trace, time=span_of(trace, phase))
    print(f"\n{phase}\n{path.head(6).to_string()}")
    head = path.iloc[0]
    assert (head["rank"], head["kind"], head["name"]) == (PHASES[phase][0], "kernel", "produce")
    assert head["seconds"] == pytest.approx(PLANTED_SECONDS, rel=0.1)


def assert_wait(trace, phase):
    slow, kind = PHASES[phase]
    if kind is None:
        idle = ranktrace.gpu_idle(trace, by="stream", time=span_of(trace, phase))
        print(f"\n{phase}\n{idle.to_string()}")
        found = idle.query(f"reason == 'stream' and rank == {slow} and cause == {slow}")
    else:
        waits = ranktrace.wait_states(trace, time=span_of(trace, phase))
        print(f"\n{phase}\n{waits.to_string()}")
        found = waits.query(f"kind == {kind!r} and rank != {slow} and cause == {slow}")
    assert found.seconds.sum() == pytest.approx(PLANTED_SECONDS, rel=0.1)
