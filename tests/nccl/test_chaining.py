"""A user's profiler plugin behind ranktrace, under a stand-in for NCCL. All events are generated.

What the plugin gets is compared with what it gets from the stand-in alone. Each case is a rank of
one job.
"""

import re
from typing import NamedTuple

import pytest

from nccl_scripts import BYTE, play, write
from traced_jobs import BUILD, execute, program

PLANS, COLLECTIVES, MESSAGES, PROXY_STEPS, CALLS, LAUNCHES = 1, 2, 4, 16, 512 + 1024, 2048
EVERYTHING = 0xFFF
OPERATIONS = 7


class Case(NamedTuple):
    nccl: int = 5
    plugin: int = 5
    mask: int = EVERYTHING
    name: str = "witness{}"
    more: tuple = ()

    @property
    def variables(self):
        return {"WITNESS_MASK": self.mask, **dict(self.more)}


SERVED = {
    **{f"mask-{m}": Case(mask=m) for m in (EVERYTHING, COLLECTIVES, PROXY_STEPS, CALLS, 0)},
    **{f"plugin-{version}": Case(plugin=version) for version in (1, 2, 3, 4)},
    "nccl-6-plugin-6": Case(6, 6),
    "nccl-6-plugin-5": Case(6, 5),
    "nccl-4-plugin-4": Case(4, 4, MESSAGES),
    "nccl-3-plugin-2": Case(3, 2),
    "mask-changes": Case(mask=PLANS, more=(("WITNESS_MASK_LATER", PLANS + LAUNCHES),)),
    "by-path": Case(name=str(BUILD / "tests/nccl/libnccl-profiler-witness{}.so")),
    "by-default-name": Case(name=" "),
}
REFUSED = {
    "libnccl-profiler-absent.so: cannot open": Case(name="absent"),
    "no ncclProfiler_v5 or earlier": Case(plugin=6),
    "its init gave error 3": Case(more=(("WITNESS_FAILS", 1),)),
}
CASES = {**SERVED, **REFUSED, "none": Case(name="none")}


def witness(version):
    return program(f"tests/nccl/libnccl-profiler-witness{version}.so")


def events(script, comm_hash):
    script.comm(0, comm_hash, [script.rank, "elsewhere"])
    first, _ = script.group(0, ("AllReduce", 10), ("Send", 3, BYTE, 1))
    script.do("proxy", first, 0)
    script.do("proxy", first, 1)
    with script.capture() as graph:
        script.group(0, ("Broadcast", 20, BYTE, 1), proxied=True)
    script.replay(graph)
    script.group(0, ("Recv", 4, BYTE, 1), ("Reduce", 5), proxied=True)
    script.replay(graph)
    script.do("destroy_comm", 0)
    script.comm(0, comm_hash + 100, [script.rank, "elsewhere"])
    script.group(0, ("AllGather", 6))
    script.do("destroy_comm", 0)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    def build(script):
        case = list(CASES.values())[script.rank]
        name, log = case.name.format(case.plugin), f"log.{script.rank}"
        variables = {"RANKTRACE_NCCL_PLUGIN": name, "WITNESS_LOG": log, **case.variables}
        for variable, value in variables.items():
            script.do("set_variable", variable, value)
        script.speak(case.nccl)
        events(script, script.rank)

    folder = tmp_path_factory.mktemp("chained")
    (folder / "libnccl-profiler.so").symlink_to(witness(5))
    return play(folder, len(CASES), build, LD_LIBRARY_PATH=f"{BUILD}/tests/nccl:{folder}")


def outcome(job, key):
    """The plugin's log and the notes, on a rank whose own recording is whole."""
    rank = list(CASES).index(key)
    rows = job.trace["nccl/operations"].query(f"rank == {rank}")
    assert len(rows) == OPERATIONS
    assert CASES[key].nccl < 5 or (rows.kernel >= 0).all()
    log = job.folder / f"log.{rank}"
    notes = job.trace["notes"].query(f"rank == {rank}")
    return log.read_text().splitlines() if log.exists() else [], list(notes.text)


def alone(folder, key):
    """The plugin's log when a NCCL of its own version loads it."""
    case = CASES[key]
    write(folder, 1, case.plugin, lambda script: events(script, list(CASES).index(key)))
    script = folder / "script.0"
    script.write_text(re.sub(r"\w+_mpi\n", "", script.read_text()))
    env = {"NCCL_PROFILER_PLUGIN": witness(case.plugin), "WITNESS_LOG": "log", **case.variables}
    result = execute([program("tests/nccl/stand_in")], folder, **env)
    assert result.returncode == 0, result.stderr
    return (folder / "log").read_text().splitlines()


@pytest.mark.parametrize("key", SERVED)
def test_the_plugin_gets_what_it_would_get_alone(job, tmp_path, key):
    log, notes = outcome(job, key)
    assert log == alone(tmp_path, key)
    assert any(line.startswith("start") for line in log) == bool(CASES[key].mask)
    assert notes == []


@pytest.mark.parametrize("cause", REFUSED)
def test_a_plugin_that_cannot_be_served_is_noted(job, cause):
    log, notes = outcome(job, cause)
    assert log == []
    assert [cause in text for text in notes] == [True]


def test_none_is_no_plugin(job):
    assert outcome(job, "none") == ([], [])
