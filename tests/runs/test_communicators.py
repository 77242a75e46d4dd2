"""Every way to make a communicator gives one row for the job, with members, parent and name."""

import pytest

from traced_jobs import LIBRARY, Trace, execute, mpirun, program, require_function, traced

WORLD, ALL = "MPI_COMM_WORLD", [0, 1, 2, 3]
HALVES = {"low": (WORLD, [0, 1]), "high": (WORLD, [2, 3])}


def scenario(folder, name, ranks=4, flags=()):
    return traced(folder, ranks, program("tests/programs/communicators"), name, flags=flags)


def require_untraced(folder, name, ranks):
    """Whether jobs can meet depends on how the MPI was built, and on its launcher."""
    if execute(mpirun(ranks, program("tests/programs/communicators"), name), folder).returncode:
        pytest.skip(f"this MPI fails the scenario '{name}' without ranktrace")


def described(trace):
    """Parent and groups by name, once it is clear that all members used the one row."""
    comms, members = trace["mpi/comms"], list(trace["mpi/members"].world_rank)
    barriers = trace.with_calls("mpi/collectives").query("call_name == 'MPI_Barrier'")
    found = {}
    for comm in comms[comms.name != WORLD].itertuples():
        first = members[comm.members :][: comm.size]
        second = members[comm.remote_members :][: comm.remote_size]
        assert list(barriers["rank"][barriers.comm == comm.Index]) == sorted(first + second)
        parent = comms.name[comm.parent] if comm.parent >= 0 else None
        found[comm.name] = (parent, first, second) if second else (parent, first)
    assert len(found) == len(comms) - 1
    return found


def test_copies_subsets_topologies_and_intercommunicators_have_parents_and_members(tmp_path):
    assert described(scenario(tmp_path, "ordinary").trace) == {
        **dict.fromkeys(["dup_with_info", "idup", "cart", "dist_graph", "adjacent"], (WORLD, ALL)),
        "create": (WORLD, [3, 1]),
        "create_group": (WORLD, [2, 0]),
        "create_group again": (WORLD, [2, 0]),
        "split_type": (WORLD, [3, 2, 1]),
        "column 0": ("cart", [0, 2]),
        "column 1": ("cart", [1, 3]),
        "graph": (WORLD, [0, 1]),
        **HALVES,
        "inter": (None, [0, 1], [2, 3]),
        "inter dup": ("inter", [0, 1], [2, 3]),
        "inter even": ("inter", [0], [2]),
        "inter odd": ("inter", [1], [3]),
        "merge": ("inter", [2, 3, 0, 1]),
    }


def test_communicators_made_from_groups_have_members_and_no_parent(tmp_path):
    require_function("MPI_Comm_create_from_group")
    require_untraced(tmp_path, "from_groups", 4)
    assert described(scenario(tmp_path, "from_groups").trace) == {
        "idup_with_info": (WORLD, ALL),
        "from_group": (None, ALL),
        "from_groups": (None, [0, 1], [2, 3]),
    }


def test_halves_that_connect_through_a_port_share_one_intercommunicator(tmp_path):
    require_untraced(tmp_path, "connected", 4)
    found = described(scenario(tmp_path, "connected").trace)
    assert found == {**HALVES, "connected": (None, [0, 1], [2, 3])}


def test_ranks_that_join_through_a_socket_share_one_intercommunicator(tmp_path):
    require_untraced(tmp_path, "joined", 2)
    assert described(scenario(tmp_path, "joined", 2).trace) == {"joined": (None, [0], [1])}


def test_each_spawned_job_writes_a_file_of_its_own(tmp_path):
    require_untraced(tmp_path, "spawning", 1)
    # The launcher starts the children, so the library must reach them through its variables.
    variables = {"LD_PRELOAD": LIBRARY, "RANKTRACE_OUTPUT": "trace.h5", "RANKTRACE_GPU": "off"}
    command = mpirun(1, program("tests/programs/communicators"), "spawning")
    assert execute(command, tmp_path, **variables).returncode == 0
    columns = ("tag", "bytes", "peer", "seq")
    sent = Trace(tmp_path / "trace.h5").check().rows("mpi/sends", *columns)
    children = [Trace(path).check() for path in tmp_path.glob("trace-spawned-*.h5")]
    received = sorted(row for child in children for row in child.rows("mpi/receives", *columns))
    assert sent == received == [(0, 12, -1, -1), (1, 12, -1, -1)]


def test_neighbourhood_collectives_count_by_degree(tmp_path):
    parts = scenario(tmp_path, "star").trace["mpi/collectives"].groupby("seq")
    assert [list(rows.bytes_sent) for _, rows in parts] == [[n, 0, 0, 0] for n in (8, 24, 12)]
    assert [list(rows.bytes_received) for _, rows in parts] == [
        [0, 8, 8, 8],
        [0, 4, 8, 12],
        [0, 2, 4, 6],
    ]


def test_messages_that_may_overtake_get_no_guess(tmp_path):
    trace = scenario(tmp_path, "overtaking", 2).trace
    for table in ("mpi/sends", "mpi/receives"):
        assert trace.rows(table, "tag", "seq") == [(1, -1), (1, -1), (2, 0)] * 2
    assert trace["notes"].text.str.contains("overtak").any()


@pytest.mark.parametrize("recovered", [False, True], ids=["merged", "recovered"])
def test_blocking_and_non_blocking_collectives_that_cross_are_numbered_apart(tmp_path, recovered):
    require_untraced(tmp_path, "crossed", 3)
    run = scenario(tmp_path, "crossed", 3, ["--merge", "later"] if recovered else [])
    trace = run.recover() if recovered else run.trace
    parts = trace.with_calls("mpi/collectives")
    parts["comm_name"] = list(trace["mpi/comms"].name[parts.comm])
    counts = parts[parts.comm_name != WORLD].value_counts(["comm_name", "seq", "call_name"])
    assert {key: count for key, count in counts.items() if count} == {
        ("in order", 0, "MPI_Barrier"): 3,
        ("in order", 1, "MPI_Iallreduce"): 3,
        ("in order", 2, "MPI_Barrier"): 3,
        ("crossed", 0, "MPI_Barrier"): 3,
        ("crossed", 1, "MPI_Barrier"): 3,
        ("crossed", 2**63 - 2**40, "MPI_Iallreduce"): 3,
    }
    assert recovered or sum("on 1 communicator the ranks" in line for line in run.said) == 1
