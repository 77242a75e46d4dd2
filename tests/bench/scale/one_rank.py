"""One rank: the time and the memory of its merge."""

import re
import shutil

import h5py

from overhead.benchmarks import HARD
from overhead.job import RunError
from overhead.workloads import messages
from traced_jobs import RANKTRACE, mpirun, program

from .many import TRACE, generate
from .processes import measured

MEMORY_TARGET_MB = 256


def record(folder, calls, words, *flags, memory=False):
    workload = messages(calls, *words)
    run = [RANKTRACE, "run", "--output", TRACE, "--spool", "spool", *flags, "--"]
    command = [*run, program("tests/bench/bench_mpi"), workload.repeats, *words]
    return measured(mpirun(1, *command, launcher=["--bind-to", "none"]), folder, memory=memory)


def report_time(folder, arguments):
    calls, launches = round(1e6 * arguments.size), round(180e3 * arguments.size)
    yield f"`recover` on one core, until the file is synced; the least of {arguments.rounds} rounds"
    for title, make in {
        "3 calls": lambda own: generate(own, 1, 0, 0),
        f"{calls:,} MPI calls": lambda own: record(own, calls, (), "--merge=later"),
        f"{launches:,} generated launches": lambda own: generate(own, 1, 1, launches),
    }.items():
        make(folder)
        command = ["taskset", "-c", arguments.core, RANKTRACE, "recover", "spool", "-o", TRACE]
        seconds = min(measured(command, folder).seconds for _ in range(arguments.rounds))
        shutil.rmtree(folder / "spool")
        yield f"  {title:30}{seconds:7.3f} s{(folder / TRACE).stat().st_size:12,} bytes"


def check_messages(path, output):
    """Every message is there, and has its number."""
    sent = int(re.search(r"events: (\d+)", output)[1]) // 3
    with h5py.File(path) as file:
        for table in (file["mpi/sends"], file["mpi/receives"]):
            blocks = (table[first : first + 2**20] for first in range(0, len(table), 2**20))
            if sum((block["seq"] >= 0).sum() for block in blocks) != sent:
                raise RunError(f"{table.name} does not number all {sent} messages")


def report_memory(folder, arguments):
    yield "Peak resident memory in MB, of a whole run and so of its merge; MPI's own included"
    yield f"  {'':60}{'rank':>6}{'writer':>8}{'both':>6}{'whole job, s':>14}"
    for words in ((), HARD):
        for calls in (round(3e6 * arguments.size), round(30e6 * arguments.size)):
            usage = record(folder, calls, words, memory=True)
            check_messages(folder / TRACE, usage.output)
            rank, writer = (usage.peaks.get(name, 0) / 1e6 for name in ("bench_mpi", "writer"))
            outcome = "met" if rank + writer <= MEMORY_TARGET_MB else "missed"
            yield (
                f"  {', '.join([f'{calls:,} calls', *words]):60}{rank:6.0f}{writer:8.0f}"
                f"{rank + writer:6.0f}{usage.seconds:14.1f}   "
                f"(target: at most {MEMORY_TARGET_MB}, {outcome})"
            )
