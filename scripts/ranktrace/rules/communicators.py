"""Rules on communicators and on who may use them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ranktrace.rules.rule import Cases, Rule, cases
from ranktrace.rules.subject import Subject
from ranktrace.trace import Array

_LOCAL, _REMOTE = ("members", "size"), ("remote_members", "remote_size")


def _lists_members(subject: Subject) -> bool:
    return subject.has("mpi/comms", *_LOCAL, *_REMOTE) and subject.has("mpi/members", "world_rank")


def is_intercommunicator(subject: Subject, comm: Array) -> Array:
    """Whether each communicator has two groups."""
    if not subject.has("mpi/comms", "remote_size"):
        return np.zeros(len(comm), dtype=bool)
    return subject.follow(comm, "mpi/comms", "remote_size") > 0


def _in_group(subject: Subject, comm: Array, group: tuple[str, str], rank: Array) -> Array:
    """Whether each rank is in a group of its communicator."""
    first, size = (subject.follow(comm, "mpi/comms", name) for name in group)
    members = subject["mpi/members"]["world_rank"].astype(np.int64)
    # Sorted by (rank, row), the rows that hold one rank within one group are adjacent.
    keys = np.sort(members * len(members) + np.arange(len(members)))
    low = rank.astype(np.int64) * len(members) + first
    return np.asarray(
        (first >= 0) & (np.searchsorted(keys, low) < np.searchsorted(keys, low + size))
    )


def groups(subject: Subject) -> Cases:
    """A communicator's groups lie in /mpi/members, hold no rank twice, and are stored once."""
    if not _lists_members(subject):
        return
    comms, members = subject["mpi/comms"], subject["mpi/members"]["world_rank"]
    stored = []
    for first_column, size_column in (_LOCAL, _REMOTE):
        first, size = comms[first_column], comms[size_column]
        fits = (first >= 0) & (size > 0) & (size <= len(members) - first)
        optional = (first_column, size_column) == _REMOTE
        text = f"{first_column} is {{}} and {size_column} {{}}, in {len(members)} rows of members"
        yield from cases("mpi/comms", ~fits & ~(optional & (size == 0)), text, first, size)
        stored.append(np.column_stack([first[fits], size[fits]]))

    seen: dict[bytes, int] = {}
    for row, count in np.unique(np.concatenate(stored), axis=0):
        group = members[row : row + count]
        known = group[group >= 0]
        if len(np.unique(known)) < len(known):
            yield 1, f"/mpi/members row {row}: the group that begins here holds a rank twice"
        # Processes outside the job are all -1, so groups with them may differ and look equal.
        elif len(known) == count and (other := seen.setdefault(group.tobytes(), row)) != row:
            yield 1, f"/mpi/members row {row}: the same group begins at row {other}"


def _uses(subject: Subject) -> Iterator[tuple[str, Array, str]]:
    """Each table of operations, its rows' communicators, and the column that names a partner."""
    yield "mpi/sends", subject["mpi/sends"]["comm"], "peer"
    yield "mpi/receives", subject["mpi/receives"]["comm"], "peer"
    yield "mpi/collectives", subject["mpi/collectives"]["comm"], "root"
    for table, column, owner, partner in (
        ("mpi/one_sided", "window", "mpi/windows", "target"),
        ("mpi/window_syncs", "window", "mpi/windows", "target"),
        ("mpi/io", "file", "mpi/files", "rank"),
    ):
        if table in subject.trace:
            yield table, subject.follow(subject[table][column], owner, "comm", absent=-1), partner


def membership(subject: Subject) -> Cases:
    """Ranks, peers and roots are members of the communicator; a peer, of the remote group."""
    if not _lists_members(subject):
        return
    for table, comm, name in _uses(subject):
        rank, other = subject[table]["rank"], subject[table][name]
        rank_local, rank_remote = (_in_group(subject, comm, g, rank) for g in (_LOCAL, _REMOTE))
        local, remote = (_in_group(subject, comm, g, other) for g in (_LOCAL, _REMOTE))
        if name == "peer":
            allowed = np.where(is_intercommunicator(subject, comm) & rank_local, remote, local)
        else:
            allowed = local | remote
        outsider = (comm >= 0) & ~rank_local & ~rank_remote
        yield from cases(table, outsider, "rank {} is not in comm {}", rank, comm)
        stranger = (comm >= 0) & (other >= 0) & ~allowed & ~outsider
        text = f"rank {{}} cannot have {name} {{}} in comm {{}}"
        yield from cases(table, stranger, text, rank, other, comm)


RULES = [Rule(groups), Rule(membership)]
