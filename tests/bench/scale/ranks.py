"""Real ranks: the messages, rounds and time of ranktrace's own start and finish."""

import re
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

import pytest

from overhead.job import RunError
from runs.fake_nodes import fake_launch
from traced_jobs import HANG_SECONDS, execute, mpirun, program, traced

from .processes import succeeded

PHASES = {"start": "init", "finish": "finalize"}  # and their names in /clock
STEPS = 100


@dataclass
class Phase:
    """Counts are of the rank that has most. The time runs from when the last rank began."""

    seconds: float
    messages: int  # sent and received, but for the clock's
    rounds: int
    clock_messages: int
    clock_rounds: int
    collectives: int


def count_rounds(lines):
    """The longest chain of steps, where a step is a message that a rank sends or receives."""
    left = [deque(line for line in own if line[0] in ("send", "receive")) for own in lines]
    rounds, under_way = [0] * len(left), defaultdict(deque)
    while any(left):
        before = sum(map(len, left))
        for rank, own in enumerate(left):
            while own and (own[0][0] == "send" or under_way[own[0][1], rank, own[0][2]]):
                what, peer, tag = own.popleft()
                if what == "send":
                    rounds[rank] += 1
                    under_way[rank, peer, tag].append(rounds[rank])
                else:
                    rounds[rank] = max(rounds[rank] + 1, under_way[peer, rank, tag].popleft())
        if sum(map(len, left)) == before:
            raise RunError("a message was received whose sending ring.c did not see")
    return max(rounds)


def read_phase(run, ranks, phase):
    texts = [(run.folder / f"rank-{rank}").read_text().splitlines() for rank in range(ranks)]
    lines = [
        [(what, *map(int, rest)) for name, what, *rest in map(str.split, text) if name == phase]
        for text in texts
    ]

    def latest(what):
        return max(line[1] for own in lines for line in own if line[0] == what)

    def most(*kinds):
        return max(sum(line[0] in kinds for line in own) for own in lines)

    clock = run.trace["clock"]
    return Phase(
        (latest("ended") - latest("began")) / 1e9,
        most("send", "receive"),
        count_rounds(lines),
        most("clock"),
        clock["round"][clock.phase == PHASES[phase]].max(),
        most("collective"),
    )


def ring(limit):
    return program("tests/bench/scale/scale_ring"), STEPS, limit


def finished(what, folder, result):
    """Raises an error that tells where the ranks were, if the job did not end in time."""
    stacks = Counter()
    for path in folder.glob("stuck-*"):
        frames = re.findall(r"([^/\n]+?\(.*\))", path.read_text())[2:]
        stacks[" < ".join(re.sub(r"(\w)\+0x\w+", r"\1", frame) for frame in frames)] += 1
        path.unlink()
    if stacks:
        places = (f"{count} ranks in {stack}" for stack, count in stacks.most_common())
        said = result.stderr.splitlines()[:20]
        raise RunError("\n    | ".join([f"the {what} job did not end in time", *places, *said]))
    succeeded(result)


def run_ring(folder, ranks, limit=HANG_SECONDS, **launch):
    """Gives the whole job's seconds and the phases, once the trace is found right."""
    began = time.monotonic()
    run = traced(folder, ranks, *ring(limit), **launch)
    seconds = time.monotonic() - began
    finished("traced", folder, run.result)
    if len(run.trace.messages) != ranks * STEPS or len(run.trace["losses"]):
        raise RunError(f"the trace of {ranks} ranks lacks messages")
    return seconds, {phase: read_phase(run, ranks, phase) for phase in PHASES}


def untraced_seconds(folder, ranks, limit, launcher=(), **variables):
    began = time.monotonic()
    result = execute(mpirun(ranks, *ring(limit), launcher=launcher), folder, **variables)
    finished("untraced", folder, result)
    return time.monotonic() - began


def report(folder, arguments):
    yield f"Real ranks, {STEPS} messages each. Counts are of the rank that has most."
    yield (
        f"  {'':22}{'':8}{'s':>7}{'messages':>10}{'rounds':>8}{'clock messages':>16}"
        f"{'clock rounds':>14}{'collectives':>13}"
    )
    jobs = [(f"{ranks} ranks", ranks, {}) for ranks in arguments.ranks]
    try:
        nodes, each = arguments.nodes, arguments.per_node
        if nodes:
            launch = fake_launch(folder, nodes, each)
            jobs.append((f"{nodes} fake nodes of {each}", nodes * each, launch))
    except pytest.skip.Exception as reason:
        yield f"  skipped: {reason}"
    for title, ranks, launch in jobs:
        untraced = untraced_seconds(folder, ranks, arguments.limit, **launch)
        whole, phases = run_ring(folder, ranks, arguments.limit, **launch)
        for name, one in phases.items():
            yield (
                f"  {title:22}{name:8}{one.seconds:7.3f}{one.messages:10}{one.rounds:8}"
                f"{one.clock_messages:16}{one.clock_rounds:14}{one.collectives:13}"
            )
        yield f"  {title:22}{'job':8}{whole:7.3f}, untraced {untraced:.3f}; the trace is checked"
