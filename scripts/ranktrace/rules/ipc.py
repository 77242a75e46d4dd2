"""Rules on the memory and events that ranks share."""

from __future__ import annotations

import numpy as np

from ranktrace.rules.rule import REMARK, Cases, Rule, cases
from ranktrace.rules.subject import Subject


def ipc_open_has_get(subject: Subject) -> Cases:
    """An opened IPC handle has a get, unless its exporter was not being recorded."""
    if not subject.has("cuda/ipc", "action"):
        return
    action, handle = subject["cuda/ipc"]["action"], subject["cuda/ipc"]["handle"]
    exported = handle[subject.matches(action, "get")]
    bad = subject.matches(action, "open") & ~np.isin(handle, exported)
    yield from cases("cuda/ipc", bad, "no get of handle {}", handle)


RULES = [Rule(ipc_open_has_get, REMARK)]
