"""Collectives with their true bytes, and communicators with one id for the job."""

import pytest

from traced_jobs import program, traced


def scenario(folder, name):
    return traced(folder, 4, program("tests/programs/collectives"), name).trace


def only_root(size, others=0):
    return [others, size, others, others]


RISING = [4, 8, 12, 16]
# The function, its root, and the bytes that ranks 0 to 3 put in and get out.
COMMON = [
    ("Barrier", -1, [0] * 4, [0] * 4),
    ("Bcast", 1, only_root(20), only_root(0, 20)),
    ("Reduce", 1, [24] * 4, only_root(24)),
    ("Allreduce", -1, [8] * 4, [8] * 4),
    ("Gather", 1, [8] * 4, only_root(32)),
    ("Gatherv", 1, RISING, only_root(40)),
    ("Scatter", 1, only_root(48), [12] * 4),
    ("Scatterv", 1, only_root(40), RISING),
    ("Allgather", -1, [8] * 4, [32] * 4),
    ("Allgatherv", -1, RISING, [40] * 4),
    ("Alltoall", -1, [32] * 4, [32] * 4),
    ("Alltoallv", -1, [40] * 4, [16, 32, 48, 64]),
    ("Alltoallw", -1, [15] * 4, [4, 8, 16, 32]),
    ("Reduce_scatter", -1, [40] * 4, RISING),
    ("Reduce_scatter_block", -1, [32] * 4, [8] * 4),
    ("Scan", -1, [4] * 4, [4] * 4),
    ("Exscan", -1, [4] * 4, [0, 4, 4, 4]),
    ("Iallreduce", -1, [24] * 4, [24] * 4),
]


def test_collectives_have_their_order_root_and_bytes(tmp_path):
    parts = scenario(tmp_path, "common").with_calls("mpi/collectives")
    found = [
        (*set(rows.call_name.str[4:]), *set(rows.root), [*rows.bytes_sent], [*rows.bytes_received])
        for _, rows in parts.groupby("seq")
    ]
    assert found == COMMON
    assert list(parts.done - parts.call) == ([0] * 17 + [1]) * 4


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return scenario(tmp_path_factory.mktemp("communicators"), "communicators")


def comm_named(trace, name):
    (row,) = trace["mpi/comms"].index[trace["mpi/comms"].name == name]
    return row


def test_each_communicator_is_one_row_with_its_members_and_parent(trace):
    comms, members = trace["mpi/comms"], list(trace["mpi/members"].world_rank)
    found = {
        comm.name: (
            comms.name[comm.parent] if comm.parent >= 0 else None,
            members[comm.members :][: comm.size]
            + members[comm.remote_members :][: comm.remote_size],
        )
        for comm in comms.itertuples()
    }
    world = "MPI_COMM_WORLD"
    assert len(comms) == len(found)
    assert found == {
        world: (None, [0, 1, 2, 3]),
        "first copy": (world, [0, 1, 2, 3]),
        "second copy": (world, [0, 1, 2, 3]),
        "even": (world, [2, 0]),
        "odd": (world, [3, 1]),
        "not \\xff\x1b zero": (world, [2, 3, 1]),
        "even copy": ("even", [2, 0]),
        "odd copy": ("odd", [3, 1]),
        "between": (None, [2, 0, 3, 1]),
        "line": (world, [0, 1, 2, 3]),
    }
    assert len(members) == 4 + 2 + 2 + 3


def test_roots_and_peers_are_world_ranks(trace):
    parts = trace["mpi/collectives"]
    for name, roots in {"odd": [3, 3], "even copy": [2, 2], "between": [0, 0, -1, 0]}.items():
        assert list(parts.root[parts.comm == comm_named(trace, name)]) == roots
    between = parts[parts.comm == comm_named(trace, "between")]
    assert (list(between.bytes_sent), list(between.bytes_received)) == (
        [28, 0, 0, 0],
        [0, 28, 0, 28],
    )
    assert list(zip(trace.messages.sender, trace.messages.receiver)) == [
        (0, 1),
        (1, 0),
        (2, 3),
        (3, 2),
    ]


def test_nothing_moves_past_the_edge_of_a_grid(trace):
    parts = trace["mpi/collectives"]
    line = parts[parts.comm == comm_named(trace, "line")]
    assert list(line.bytes_sent) == list(line.bytes_received) == [12, 24, 24, 12]
