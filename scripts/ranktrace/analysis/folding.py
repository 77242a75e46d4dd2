"""The calling-context tree with its machinery folded away."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ranktrace.analysis import frames
from ranktrace.analysis.frames import Role
from ranktrace.trace import Array, Trace

# What makes two frames the same line of a view.
FRAME = ["function", "file", "line", "module", "kind"]
NOWHERE: dict[str, Any] = {"file": "", "line": 0, "module": ""}

_OPTIONAL: dict[str, str | int] = {"module": "", "kind": "native", "borrowed": 0}


@dataclass
class FoldedStacks:
    """Arrays by row of /stacks, with one more entry at the end, so that -1 finds "no stack"."""

    frames: pd.DataFrame  # The distinct frames as they are shown, with the columns of FRAME.
    frame: Array  # The row's own, in `frames`.
    shown: Array  # The row itself or its nearest caller that is shown, or -1.
    caller: Array  # Its nearest caller that is shown, or -1.
    executing: Array  # Whether a sample that ends in the row shows it, even if it is folded.
    users: Array  # Whether the row is in the user's code, or in a Python package.
    borrowed: Array
    phase: Array  # The place in PHASES of the path down to the row.
    full: Array  # Whether that path is more than a call site.


def fold(trace: Trace, *, all_frames: bool) -> FoldedStacks:
    """Decide for each row of /stacks whether it is shown, and under which name."""
    stacks = trace["stacks"]
    for name, value in _OPTIONAL.items():
        if name not in stacks:
            stacks[name] = value
    parent = stacks["parent"].to_numpy()
    if ((parent < -1) | (parent >= np.arange(len(parent)))).any():
        raise trace.damaged("/stacks is not a tree in which a parent comes before its children")

    frame, distinct = number_rows(stacks[FRAME])
    distinct = distinct.astype(dict.fromkeys(("function", "file", "module", "kind"), object))
    described = list(zip(*(distinct[name] for name in ("function", "file", "module", "kind"))))
    roles = np.array(frames.roles_of(described), dtype=np.int8)
    phases = np.array([frames.phase_of(*texts[:2]) for texts in described], dtype=np.int8)
    starts = np.array([frames.calls_main(texts[0]) for texts in described], dtype=bool)
    entries = parent[starts[frame] & (parent >= 0)]
    if not all_frames:
        distinct = _renamed(distinct, roles)
    same, distinct = number_rows(distinct)

    role, phase = np.append(roles[frame], Role.DISPATCH), np.append(phases[frame], 0)
    role[entries] = Role.GLUE
    frame = np.append(same[frame], -1)
    calls = np.append((stacks["kind"] != "inlined").to_numpy(), False).astype(np.int32)
    shown = np.full(len(frame), -1)
    from_user, importing = np.zeros((2, len(frame)), dtype=bool)
    for rows in _levels(parent):
        above, own = parent[rows], role[rows]
        importing[rows] = (own == Role.IMPORT) | (importing[above] & (own != Role.USER))
        users = (own == Role.USER) | ((own == Role.PACKAGE) & ~importing[above])
        keep = (
            users
            | ((own == Role.OPERATOR) & (frame[rows] != frame[shown[above]]))
            | ((own == Role.IMPORT) & ~importing[above])
            | ((own == Role.LIBRARY) & from_user[above])
        )
        shown[rows] = np.where(keep | all_frames, rows, shown[above])
        from_user[rows] = np.where(own >= Role.GLUE, from_user[above], users)
        phase[rows] = np.maximum(phase[rows], phase[above])
        calls[rows] += calls[above]

    python = np.append((stacks["kind"] == "python").to_numpy(), True)
    return FoldedStacks(
        frames=distinct,
        frame=frame,
        shown=shown,
        caller=np.append(shown[parent], -1),
        executing=~python & ~importing & (role != Role.INTERPRETER) & (role != Role.OPERATOR),
        users=role <= Role.PACKAGE,
        borrowed=np.append(stacks["borrowed"].to_numpy() != 0, False),
        phase=phase,
        full=calls > 1,
    )


def number_rows(rows: pd.DataFrame) -> tuple[Array, pd.DataFrame]:
    """For each row its place among the distinct rows, and those, in order of first appearance."""
    numbers = np.zeros(len(rows), dtype=np.int64)
    for name in rows:
        codes, values = pd.factorize(rows[name])
        numbers = pd.factorize(numbers * len(values) + codes)[0]
    first = ~pd.Series(numbers).duplicated().to_numpy()
    return numbers, rows[first].reset_index(drop=True)


def _renamed(distinct: pd.DataFrame, roles: Array) -> pd.DataFrame:
    rows = distinct.to_dict("records")
    for row, role in zip(rows, roles):
        if shown := frames.shown_as(row["function"], row["module"], role):
            row.update(NOWHERE, function=shown[0], kind=shown[1])
    return pd.DataFrame(rows) if rows else distinct


def _levels(parent: Array) -> Iterator[Array]:
    """The roots, then their children, and so on."""
    children = np.argsort(parent, kind="stable")
    counts = np.bincount(parent + 1, minlength=len(parent) + 1)
    firsts = np.cumsum(counts) - counts
    rows = np.array([-1])
    while (sizes := counts[rows + 1]).any():
        starts = firsts[rows + 1] - (np.cumsum(sizes) - sizes)
        rows = children[np.repeat(starts, sizes) + np.arange(sizes.sum())]
        yield rows
