"""Runs actor.c, whose CUDA is the mock of tests/replay: the GPU work here is replayed data."""

import os
import re
import shlex

import h5py

from replay.tapes import tape_in
from traced_jobs import LIBRARY, RANKTRACE, Run, Trace, execute, mpirun, program

RUN = [RANKTRACE, "run", "-o", "trace.h5", "--spool", "spool", "--gpu-wait", "1ms"]
INJECTED = {
    "CUDA_INJECTION64_PATH": LIBRARY,
    "RANKTRACE_OUTPUT": "trace.h5",
    "RANKTRACE_SPOOL": "spool",
    "RANKTRACE_GPU_WAIT": "1ms",
}
TORCHRUN = "WORLD_SIZE=2 MASTER_ADDR=node MASTER_PORT=29500 TORCHELASTIC_RUN_ID=none RANK"
LAUNCHERS = "SLURM_|PMI_|OMPI_COMM_|RANK$|WORLD_SIZE$"


def actor(*steps):
    return [program("tests/injection/actor"), *steps]


def mpi_actor(*steps):
    return [program("tests/injection/mpi_actor"), *steps]


def line(*words):
    return shlex.join(map(str, words))


def act(folder, *command, ranks=0, **env):
    """Runs the command in `folder`, as if the tests themselves had no launcher."""
    outside = {name: "" for name in os.environ if re.match(LAUNCHERS, name)}
    command = mpirun(ranks, *command) if ranks else command
    return Run(folder, execute(command, folder, **{**outside, "TAPE": tape_in(folder), **env}))


def traces(run):
    """Every trace in the folder by its name, once `ranktrace check` has accepted it."""
    assert run.result.returncode == 0, run.result.stderr
    return {path.name: Trace(path).check() for path in sorted(run.folder.glob("*.h5"))}


def tags(trace):
    """The last argument of each rank, by which the tests tell processes apart."""
    return [command.split()[-1] if command else "" for command in trace["ranks"].command]


def owners(run):
    """The name of each process's trace, by its tag and without the random part."""
    return {
        tags(trace)[0]: name.split("-process-")[0] + "-process" * ("-process-" in name)
        for name, trace in traces(run).items()
    }


def assert_calls_are_within_their_bounds(trace, printed):
    """Each process has printed its host's wall clock before and after its calls."""
    with h5py.File(trace.path) as file:
        epoch = int(file.attrs["epoch_unix_ns"])
    truths = {int(pid): (int(a), int(b)) for pid, a, b in map(str.split, printed.splitlines())}
    for rank in trace["ranks"].itertuples():
        calls = trace["cuda/calls"].query(f"rank == {rank.rank}")
        before, after = truths[rank.pid]
        slack = rank.clock_error_ns + 20_000  # the wall clock itself may be slewed unevenly
        assert before - slack <= epoch + calls.start.min()
        assert epoch + calls.end.max() <= after + slack
