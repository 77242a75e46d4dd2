"""Finding the messages and collectives of which a part is missing, in bounded memory."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ranktrace.trace import Array

_PARTS_AT_ONCE = 1 << 20


def incomplete(parts: Iterable[tuple[Array, Array | int]], most: int, scratch: Path) -> Array:
    """The sorted ids that do not come as often as they should.

    `parts` gives evenly spread ids, at most `most` in all, and how many parts each should have.
    They are dealt out into files under `scratch`, each of which fits in memory.
    """
    count, found = most // _PARTS_AT_ONCE + 1, [np.zeros(0, np.uint64)]
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for ids, needed in parts:
            pairs = np.stack([ids, np.broadcast_to(needed, len(ids)).astype(np.uint64)], axis=1)
            heap = ids % np.uint64(count)
            order = np.argsort(heap)
            heaps, firsts = np.unique(heap[order], return_index=True)
            for number, own in zip(heaps, np.split(pairs[order], firsts[1:])):
                with Path(folder, str(number)).open("ab") as file:
                    file.write(own.tobytes())
        for path in Path(folder).iterdir():
            ids, needed = np.fromfile(path, np.uint64).reshape(-1, 2).T
            distinct, first, times = np.unique(ids, return_index=True, return_counts=True)
            found.append(distinct[times != needed[first]])
    return np.sort(np.concatenate(found))


def among(ids: Array, some: Array) -> Array:
    """Whether each id is one of `some`, which are sorted."""
    return np.asarray(some.searchsorted(ids, "right") > some.searchsorted(ids))
