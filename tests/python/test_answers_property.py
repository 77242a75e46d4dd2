"""The analyses of waits against a plain reference, on seeded random jobs."""

import random

import numpy as np
import pytest

import ranktrace
from plain_answers import PlainAnswers
from ranktrace.analysis import matching
from ranktrace.analysis.causes import chain
from ranktrace.analysis.causes.kinds import Wait
from ranktrace.analysis.causes.model import Model
from ranktrace.analysis.critical_path import path_totals
from ranktrace.analysis.waits import wait_totals
from simulated_jobs import Simulation

SEEDS = range(20)


def plain(simulation):
    return PlainAnswers(simulation.job, simulation.order)


def assert_no_gaps(path, run):
    assert [run[0], *path.end] == [*path.start, run[1]]
    assert (path.end > path.start).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_waits_and_path_equal_the_plain_ones(tmp_path, seed):
    simulation = Simulation(seed)
    with simulation.job.open(tmp_path) as trace:
        model = Model(trace)
        waits, path = wait_totals(model, "wait"), path_totals(model, "segment")
    expected = plain(simulation)
    waits["ns"] = (waits.seconds * 1e9).round().astype(int)
    columns = ["kind", "rank", "cause", "line", "start", "end", "ns"]
    assert sorted(waits[columns].itertuples(index=False, name=None)) == sorted(expected.waits)

    totals, run = expected.path()
    assert_no_gaps(path, run)
    found = (path.end - path.start).groupby([path["rank"], path.kind, path.name]).sum()
    assert found.to_dict() == dict(totals)


def test_the_seeds_have_every_kind_of_wait():
    waits = [wait for seed in SEEDS for wait in plain(Simulation(seed)).waits]
    others = {"wait_at_fence", "wait_at_neighbors", "wait_at_setup"}
    assert {wait[0] for wait in waits} == {kind.name.lower() for kind in Wait} - others
    assert {wait[2] >= 0 for wait in waits} == {True, False}


@pytest.mark.parametrize("seed", range(1, 16, 2))
def test_the_path_and_idle_times_are_whole_even_if_the_times_make_no_sense(tmp_path, seed):
    job, dice = Simulation(seed).job, random.Random(seed)
    for table in ("mpi/calls", "cuda/calls", "gpu/kernels", "ranges"):
        for row in job.rows[table]:
            if row["name"] not in ("MPI_Init", "MPI_Finalize"):
                # Few different times give many ties, which could make the walk go round.
                row["start"], row["end"] = sorted(dice.randrange(12) * 50_000 for _ in "ab")
                row.update({"thread": dice.randrange(3)} if "thread" in row else {})
                row.update({"between": 0} if "between" in row else {})
    with job.open(tmp_path) as trace:
        model = Model(trace)
        assert_no_gaps(path_totals(model, "segment"), model.job.run)
        idle, (first, last) = model.idle("device"), model.job.run
        for device, kernels in trace["gpu/kernels"].groupby("device"):
            busy = np.zeros(max(last, 600_000), bool)
            for start, end in zip(kernels.start, kernels.end):
                busy[start:end] = True
            assert idle["ns"][idle["device"] == device].sum() == (~busy[first:last]).sum()
        ranktrace.findings(trace)


@pytest.mark.parametrize("nodes", [1, 33, 5000, 100_000])
@pytest.mark.parametrize("reach", [1, 7])
def test_a_chain_is_followed_as_a_loop_would(nodes, reach):
    dice = np.random.default_rng(nodes)
    following = np.maximum(np.arange(nodes) - dice.integers(1, reach + 1, nodes), -1)
    expected = [nodes - 1]
    while following[expected[-1]] >= 0:
        expected.append(following[expected[-1]])
    assert list(chain.follow(following, nodes - 1)) == expected


@pytest.mark.parametrize("values", [[0, 1, 2], [0, 10**9, 2**40 + 1, 2**63 - 2**40]])
def test_operations_are_equal_exactly_where_all_columns_are(values):
    columns = np.random.default_rng(1).choice(np.array(values), (3, 500))
    numbers, count = matching.operations(*columns)
    assert 0 <= numbers.min() <= numbers.max() < count
    assert len(set(numbers)) == len(set(zip(*columns))) == len(set(zip(numbers, *columns)))
