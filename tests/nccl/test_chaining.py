"""A user's profiler plugin behind ranktrace, under a stand-in for NCCL. All events are generated.

What the plugin gets is compared with what it gets from the stand-in alone.
"""

import re

import pytest

from nccl_scripts import BYTE, play, write
from traced_jobs import BUILD, execute, program

PLANS, COLLECTIVES, MESSAGES, PROXY_STEPS, CALLS, LAUNCHES = 1, 2, 4, 16, 512 + 1024, 2048
EVERYTHING = 0xFFF
OPERATIONS = 7


def witness(version):
    return program(f"tests/nccl/libnccl-profiler-witness{version}.so")


def events(script):
    script.comm(0, 0xABC, [0, "elsewhere"])
    first, _ = script.group(0, ("AllReduce", 10), ("Send", 3, BYTE, 1))
    script.do("proxy", first, 0)
    script.do("proxy", first, 1)
    with script.capture() as graph:
        script.group(0, ("Broadcast", 20, BYTE, 1), proxied=True)
    script.replay(graph)
    script.group(0, ("Recv", 4, BYTE, 1), ("Reduce", 5), proxied=True)
    script.replay(graph)
    script.do("destroy_comm", 0)
    script.comm(0, 0xDEF, [0, "elsewhere"])
    script.group(0, ("AllGather", 6))
    script.do("destroy_comm", 0)


def alone(folder, version, **env):
    """The log of the plugin when NCCL loads it directly."""
    write(folder, 1, version, events)
    script = folder / "script.0"
    script.write_text(re.sub(r"\w+_mpi\n", "", script.read_text()))
    env = {"NCCL_PROFILER_PLUGIN": witness(version), "WITNESS_LOG": "alone", **env}
    result = execute([program("tests/nccl/stand_in"), version], folder, **env)
    assert result.returncode == 0, result.stderr
    return (folder / "alone").read_text().splitlines()


def chained(folder, version, name, **env):
    """The trace, and the plugin's log."""
    env = {"RANKTRACE_NCCL_PLUGIN": name, "WITNESS_LOG": "chained", **env}
    (folder / "chained").touch()
    trace = play(folder, 1, events, version, **env).trace
    assert len(trace["nccl/operations"]) == OPERATIONS
    return trace, (folder / "chained").read_text().splitlines()


@pytest.mark.parametrize(
    ("nccl", "plugin", "mask"),
    [
        *[(5, 5, mask) for mask in (EVERYTHING, COLLECTIVES, PROXY_STEPS, CALLS, LAUNCHES, 0)],
        *[(5, plugin, EVERYTHING) for plugin in (1, 2, 3, 4)],
        (6, 5, EVERYTHING),
        (4, 4, MESSAGES),
        (3, 2, EVERYTHING),
    ],
)
def test_the_plugin_gets_what_it_would_get_alone(tmp_path, nccl, plugin, mask):
    trace, log = chained(tmp_path, nccl, witness(plugin), WITNESS_MASK=mask)
    assert log == alone(tmp_path, plugin, WITNESS_MASK=mask)
    assert len(log) > 4 or mask == 0
    assert trace["notes"].empty
    assert nccl < 5 or (trace["nccl/operations"].kernel >= 0).all()


def test_the_plugin_may_change_its_mask(tmp_path):
    env = {"WITNESS_MASK": PLANS, "WITNESS_MASK_LATER": PLANS + LAUNCHES}
    _, log = chained(tmp_path, 5, witness(5), **env)
    assert log == alone(tmp_path, 5, **env)
    assert sum(line.startswith(f"start {LAUNCHES}(") for line in log) == 2


@pytest.mark.parametrize("name", ["witness5", ""])
def test_the_plugin_is_found_as_nccl_finds_it(tmp_path, name):
    (tmp_path / "libnccl-profiler.so").symlink_to(witness(5))
    folder = BUILD / "tests/nccl" if name else tmp_path
    _, log = chained(tmp_path, 5, name, WITNESS_MASK=PLANS, LD_LIBRARY_PATH=folder)
    assert log[0] == "init comm(0 of 2) hash abc"


@pytest.mark.parametrize(
    ("name", "env", "cause"),
    [
        ("absent", {}, "libnccl-profiler-absent.so: cannot open"),
        (6, {}, "no ncclProfiler_v5 or earlier"),
        (5, {"WITNESS_FAILS": 1}, "its init gave error 3"),
    ],
)
def test_a_plugin_that_cannot_be_served_is_noted(tmp_path, name, env, cause):
    name = witness(name) if isinstance(name, int) else name
    trace, log = chained(tmp_path, 5, name, WITNESS_MASK=EVERYTHING, **env)
    assert log == []
    assert [cause in text for text in trace["notes"].text] == [True]
