"""Generated ranks: how `recover` and the commands that read a trace grow with their number."""

import shutil
import sys

import h5py

from overhead.job import RunError
from ranktrace import terminal
from traced_jobs import RANKTRACE, ROOT, program

from .processes import measured

STEPS, KERNELS = 20, 4
OPEN_FILES = 64
TRACE = "trace.h5"
COMMANDS = {
    **{
        name: [name, TRACE]
        for name in (
            *("check", "summary", "findings", "analyze", "waits", "critical-path", "idle"),
            *("paths", "kernels", "calls", "launches", "overlap", "copies", "messages"),
            *("efficiency", "memory", "skew", "stragglers"),
        )
    },
    "diff": ["diff", TRACE, TRACE],
    "cut": ["cut", TRACE, "--ranks", "0-3", "-o", "cut.h5"],
    "report": ["report", TRACE, "-o", "report.html"],
    **{
        form: ["export", TRACE, "--to", form, "-o", form]
        for form in ("perfetto", "chrome", "otf2", "otlp", "folded")
    },
}


def with_few_files(*command):
    return ["sh", "-c", f'ulimit -n {OPEN_FILES} && exec "$@"', "sh", *command]


def generate(folder, ranks, steps, kernels):
    (folder / "spool").mkdir(parents=True)
    measured([program("tests/bench/scale/scale_spools"), "spool", ranks, steps, kernels], folder)


def recover(folder, ranks):
    """The spools are deleted afterwards."""
    generate(folder, ranks, STEPS, KERNELS)
    command = with_few_files(RANKTRACE, "recover", "spool", "-o", TRACE)
    usage = measured(command, folder, memory=True)
    shutil.rmtree(folder / "spool")
    with h5py.File(folder / TRACE) as file:
        if len(file["gpu/kernels"]) != ranks * STEPS * KERNELS or len(file["losses"]):
            raise RunError(f"the trace of {ranks} generated ranks lacks kernels")
    return usage


def read(folder, *words):
    command = with_few_files(sys.executable, "-m", "ranktrace", *words)
    return measured(command, folder, memory=True, PYTHONPATH=ROOT / "scripts")


def line(name, usages):
    few, many = ((usage.cpu_seconds, sum(usage.peaks.values())) for usage in usages)
    figures = "".join(f"{seconds:9.2f} s{terminal.size(peak):>11}" for seconds, peak in (few, many))
    return f"  {name:14}{figures}{many[0] / few[0]:8.1f}{many[1] / max(few[1], 1):8.1f}"


def report(folder, arguments):
    counts = arguments.generated // 10, arguments.generated
    folders = [folder / str(count) for count in counts]
    yield (
        f"Generated ranks, each with {STEPS} steps of {KERNELS} kernels, a message and two "
        f"collectives; at most {OPEN_FILES} open files. CPU time and peak memory, start included."
    )
    yield f"  {'':14}{counts[0]:16,} ranks{counts[1]:16,} ranks{'growth':>16}"
    yield line("recover", list(map(recover, folders, counts)))
    yield line("--help", [read(each, "--help") for each in folders])
    for name in arguments.commands:
        yield line(name, [read(each, *COMMANDS[name]) for each in folders])
    sizes = (terminal.size((each / TRACE).stat().st_size) for each in folders)
    yield f"  {'the trace':14}" + "".join(f"{size:>22}" for size in sizes)
