"""The job's communicators and windows, cut down to the exported ranks and numbered anew."""

from __future__ import annotations

import numpy as np

from ranktrace.trace import Array, Trace


class Communicators:
    """The arrays by row of /mpi/comms have one more entry, so that -1 finds nothing."""

    def __init__(self, trace: Trace, ranks: Array) -> None:
        comms = trace.columns("mpi/comms")
        members = trace.columns("mpi/members").get("world_rank", np.zeros(0, np.int64))
        self.names = trace.strings[comms["name"]]
        self.parent = comms.get("parent", np.full(len(self.names), -1))
        # Each distinct group, as places in `ranks`. The first is empty.
        self.groups: list[Array] = [np.zeros(0, np.int64)]
        numbers: dict[tuple[int, int], int] = {}

        def group(first: int, size: int) -> int:
            if (first, size) not in numbers:
                own = members[first : first + size] if first >= 0 else members[:0]
                own = ranks.searchsorted(own[np.isin(own, ranks)])
                numbers[first, size] = len(self.groups) if len(own) else 0
                self.groups += [own] if len(own) else []
            return numbers[first, size]

        near, far = (
            np.array(
                [
                    *map(
                        group,
                        comms.get(first, self.parent * 0 - 1).tolist(),
                        comms.get(size, comms["size"]).tolist(),
                    ),
                    0,
                ]
            )
            for first, size in (("members", "size"), ("remote_members", "remote_size"))
        )
        # An intercommunicator with only one side left becomes an ordinary one.
        self.near, self.far = np.where(near > 0, near, far), np.where(near > 0, far, 0)
        sizes = np.array(list(map(len, self.groups)))
        self.size = sizes[self.near] + sizes[self.far]
        self.number = np.where(self.size > 0, (self.size > 0).cumsum() - 1, -1)

        # One key for each member of each group, and a last one that no search passes.
        self._stride = trace.length("ranks") + 1
        keys = (
            np.repeat(np.arange(len(sizes)), sizes) * self._stride
            + ranks[np.concatenate(self.groups)]
        )
        order = np.argsort(keys)
        self._keys = np.append(keys[order], np.iinfo(np.int64).max)
        self._places = np.append(np.concatenate([np.arange(size) for size in sizes])[order], -1)

        windows = trace.columns("mpi/windows")["comm"] if "mpi/windows" in trace else near[:0]
        trace.require_rows("mpi/comms", np.append(windows, self.parent))
        self.comm_of_window = np.append(windows, -1)
        known = self.number[self.comm_of_window] >= 0
        self.window_number = np.where(known, known.cumsum() - 1, -1)

    def place(self, comm: Array, rank: Array) -> Array:
        """Each rank's number within its own group of the communicator, or -1."""
        found = np.full(len(comm), -1)
        for group in (self.near, self.far):
            key = group[comm] * self._stride + rank
            at = self._keys.searchsorted(key)
            found = np.where(self._keys[at] == key, self._places[at], found)
        return found
