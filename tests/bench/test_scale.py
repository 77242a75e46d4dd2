"""Start and finish take O(log p) messages and rounds, and `run scale` runs. No time is judged."""

import math
import re

import pytest

from scale import command, many, ranks
from traced_jobs import Trace


@pytest.fixture(scope="module")
def rings(tmp_path_factory):
    return {count: ranks.run_ring(tmp_path_factory.mktemp("ring"), count)[1] for count in (2, 16)}


@pytest.mark.parametrize("name", ranks.PHASES)
def test_each_doubling_of_the_ranks_adds_no_more_than_two_ranks_take(rings, name):
    two, many_ranks = rings[2][name], rings[16][name]
    doublings = math.log2(16)
    # Besides the tree's, rank 0 gets two from each rank that assembled a chunk: here at most three.
    assert 0 < two.messages < many_ranks.messages <= two.messages * doublings + 6
    assert 0 < two.rounds < many_ranks.rounds <= two.rounds * doublings + 6
    assert many_ranks.collectives == two.collectives
    assert many_ranks.clock_rounds == doublings
    assert many_ranks.clock_messages <= doublings * (2 * 400 + 2)


def test_rounds_are_the_longest_chain_of_messages():
    star = [[("receive", rank, 0) for rank in range(1, 5)], *[[("send", 0, 0)]] * 4]
    pairs = [[("send", 1, 0)], [("receive", 0, 0)], [("send", 3, 0)], [("receive", 2, 0)]]
    assert (ranks.count_rounds(star), ranks.count_rounds(pairs)) == (4, 1)


def test_more_ranks_than_open_files_are_recovered(tmp_path):
    count = 3 * many.OPEN_FILES
    many.recover(tmp_path, count)
    trace = Trace(tmp_path / many.TRACE).check()
    assert len(trace.messages) == count * many.STEPS
    assert len(trace["mpi/members"]) == 2 * count


def test_the_command_prints_each_figure(capsys):
    small = ["--size", "0.001", "--rounds", "1", "--generated", "20", "--commands", "messages"]
    assert command.main(["--only", "merge", "writer", "generated", *small]) == 0
    out = capsys.readouterr().out
    assert re.search(r"^  1,000 MPI calls +[\d.]+ s +[\d,]+ bytes$", out, re.MULTILINE)
    assert re.search(r"^  the writer / dd: [\d.]+ \(target", out, re.MULTILINE)
    assert re.search(r"^  messages( +[\d.]+ s +[\d.]+ MiB){2} +[\d.]+ +[\d.]+$", out, re.MULTILINE)
