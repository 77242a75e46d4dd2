"""Ranks with clocks of their own, against a clock that they truly share."""

import math
import os

import numpy as np
import pytest

from fake_nodes import fake_launch
from traced_jobs import by_rank, preloading, program, traced

HOUR = 3600
BURST = 50
# With the rank's own stamps: the comparison itself is good to about this.
METHOD_NS = 200


def drifts(count):
    return [(200, -200, -70, 130, -200)[i % 5] for i in range(count)]


def skewed_monotonic(folder, ranks, milliseconds, offsets=None, steps=None):
    offsets = offsets or [(rank + 2) % 5 * 3 * HOUR for rank in range(ranks)]
    return traced(
        folder,
        ranks,
        *by_rank("SKEW", [f"{s},{ppm}" for s, ppm in zip(offsets, drifts(ranks))]),
        *by_rank("TICK", steps or [1] * ranks),
        *preloading("tests/programs/libskewed_clock.so"),
        *[program("tests/programs/clock_truth"), "monotonic", milliseconds],
        flags=["--clock", "monotonic"],
    )


def fake_nodes(folder, nodes, per_node):
    counters = [f"{(n + 2) % 5 * HOUR * 10**10},{ppm}" for n, ppm in enumerate(drifts(nodes))]
    return traced(
        folder,
        nodes * per_node,
        *by_rank("RANKTRACE_TEST_COUNTER", np.repeat(counters, per_node)),
        *[program("tests/programs/clock_truth"), "counter", 2000],
        **fake_launch(folder, nodes, per_node),
    )


def middles(run, rank):
    """The middle of the quickest call of each burst: in truth, and in the trace."""
    truth = np.loadtxt(run.folder / f"truth-{rank}.txt", dtype=np.int64)[1:]
    origin = np.loadtxt(run.folder / "truth-0.txt", dtype=np.int64)[0, 0]
    calls = run.trace["mpi/calls"].query(f"rank == {rank} and name == 'MPI_Barrier'")
    best = np.diff(truth).reshape(-1, BURST).argmin(axis=1) + np.arange(0, len(truth), BURST)
    return (truth[best] - origin).mean(axis=1), calls[["start", "end"]].to_numpy()[best].mean(
        axis=1
    )


def assert_on_one_clock(run):
    """The cluster clock is rank 0's, so rank 0 says how it relates to the truth."""
    trace = run.trace
    ranks = len(trace["ranks"])
    line = np.polynomial.Polynomial.fit(*middles(run, 0), 1)
    errors = []
    for rank in range(ranks):
        truth, stamps = middles(run, rank)
        errors.append(np.abs(stamps - line(truth)).max())
    bounds = trace["ranks"].clock_error_ns.to_numpy()
    print(f"errors {np.round(errors).tolist()} ns, bounds {bounds.tolist()} ns")
    assert (errors <= bounds + METHOD_NS).all()
    # Only an idle machine gives every rank and daemon a core, and nothing else is promised.
    if len(os.sched_getaffinity(0)) >= 2 * ranks:
        assert max(errors) < 2000
    assert_no_message_arrives_before_it_leaves(trace)
    return trace


def assert_no_message_arrives_before_it_leaves(trace):
    bounds = trace["ranks"].clock_error_ns.to_numpy()
    messages = trace.messages
    calls = trace["mpi/calls"]
    flight = calls.end[messages.done_in].to_numpy() - calls.start[messages.call_out].to_numpy()
    assert len(messages) == 200 * len(bounds)
    assert (flight >= -bounds[messages.sender] - bounds[messages.receiver]).all()


@pytest.mark.parametrize("ranks", [2, 5])
def test_clocks_hours_apart_and_drifting_end_on_one_clock(tmp_path, ranks):
    trace = assert_on_one_clock(skewed_monotonic(tmp_path, ranks, 2000))
    assert set(trace["ranks"].clock) == {"monotonic"}
    assert not trace["clock"].shared.any()


def test_the_bound_holds_for_a_job_too_short_to_measure_drift(tmp_path):
    assert_on_one_clock(skewed_monotonic(tmp_path, 3, 0))


def test_clocks_that_begin_alike_and_drift_apart_are_not_taken_for_one(tmp_path):
    assert_on_one_clock(skewed_monotonic(tmp_path, 2, 1000, offsets=[0, 0]))


@pytest.mark.parametrize("steps", [(100_000, 1), (1, 100_000), (100_000, 100_000), (70_000, 1000)])
@pytest.mark.parametrize("offsets", [(0, 0), (0, HOUR)])
def test_the_bound_holds_for_clocks_that_move_in_steps(tmp_path, steps, offsets):
    trace = skewed_monotonic(tmp_path, 2, 200, offsets, steps).trace
    assert_no_message_arrives_before_it_leaves(trace)
    assert trace["ranks"].clock_error_ns[1] >= sum(step for step in steps if step > 1)


def test_five_nodes_with_counters_of_their_own_end_on_one_clock(tmp_path):
    trace = assert_on_one_clock(fake_nodes(tmp_path, 5, 1))
    assert list(trace["ranks"].host) == [f"node{n}" for n in range(1, 6)]


def test_ranks_measure_against_their_own_host_first(tmp_path):
    trace = assert_on_one_clock(fake_nodes(tmp_path, 2, 3))
    assert list(trace["clock"].query("phase == 'init'").peer) == [-1, 0, 0, 0, 3, 3]


def test_ranks_of_one_host_share_a_correction_in_log_p_rounds(tmp_path):
    run = traced(tmp_path, 7, program("tests/programs/clock_truth"), "monotonic", 100)
    clock = assert_on_one_clock(run)["clock"]
    assert list(clock.phase) == ["init", "finalize"] * 7
    assert clock["round"].max() == math.ceil(math.log2(7))
    assert clock.shared[clock["rank"] > 0].all()
    assert clock.exchanges[clock["rank"] > 0].between(4, 400).all()
