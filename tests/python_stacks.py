"""The Python frames in a trace's stacks, in the form in which frames/witness.py saves them."""

import json


def paths(trace):
    """For each row of /stacks the frames from the root down to it, and none for -1."""
    found = {-1: []}
    for frame in trace["stacks"].itertuples():
        found[frame.Index] = [*found[frame.parent], frame]
    return found


def python_part(path, borrowed=False):
    return [
        [frame.function, frame.file, frame.line]
        for frame in path
        if frame.kind == "python" and frame.borrowed == borrowed
    ]


def witnessed(run):
    """What the interpreter itself said of its stacks, as (label, frames) in order."""
    assert run.result.returncode == 0, run.result.stdout + run.result.stderr
    return json.loads((run.folder / "witnessed.json").read_text())
