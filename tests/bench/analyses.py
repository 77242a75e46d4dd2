"""Print the time of each analysis over the time that h5py takes to read the same generated trace,
its growth from a tenth of the events, and the memory of `ranktrace summary` on ten times as many.
Times are CPU time, the least of the rounds. No figure changes the exit status."""

import argparse
import contextlib
import io
import multiprocessing
import re
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

import ranktrace
from large_trace import generate
from ranktrace import cli, terminal

BASELINE = "h5py"
COMMANDS = (
    *("summary", "findings", "analyze", "waits", "critical-path", "idle", "kernels", "launches"),
    *("overlap", "messages", "efficiency", "skew", "stragglers", "paths"),
)
# These write a file, and run only when they are asked for.
WRITING = {
    **{to: ("export", "--to", to) for to in ("perfetto", "chrome", "otf2", "otlp", "folded")},
    **{kind: ("plot", "--kind", kind) for kind in ("timeline", "heat-map", "matrix")},
}


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def run_once(command, path):
    began = cpu_seconds()
    if command == BASELINE:
        with ranktrace.open(path) as trace:
            for table in trace.tables:
                trace.file[table][:]
    else:
        with contextlib.redirect_stdout(io.StringIO()), tempfile.TemporaryDirectory() as scratch:
            words = [*WRITING[command], "-o", f"{scratch}/out"] if command in WRITING else [command]
            if cli.main([*words, str(path)]) != 0:
                raise RuntimeError(f"ranktrace {command} failed on {path}")
    return cpu_seconds() - began


def run_rounds(command, warming, paths, rounds):
    run_once(command, warming)
    seconds = [[run_once(command, path) for path in paths] for _ in range(rounds)]
    # ru_maxrss would begin at the parent's.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    peak = max(peak, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) * 1024
    return *map(min, zip(*seconds)), peak


def measure(*arguments):
    """In a process of its own: the seconds for each trace, and the most memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(run_rounds, *arguments).result()


def trace_of(folder, events):
    path = folder / f"generated-{events}.h5"
    if not path.exists():
        generate(path.with_suffix(".partial"), events).rename(path)
    return path


def report(folder, events, rounds, commands, with_memory):
    warming, *paths = (trace_of(folder, count) for count in (1000, events // 10, events))
    print(f"{events:,} generated events on 16 ranks, {terminal.size(paths[1].stat().st_size)}\n")
    print(f"{'':14}{'time':>10}{'over h5py':>11}{'over a tenth':>14}{'memory':>11}")
    baseline = None
    for command in (BASELINE, *commands):
        tenth, whole, peak = measure(command, warming, paths, rounds)
        baseline = baseline or whole
        ratios = f"{whole / baseline:11.2f}{whole / tenth:14.1f}"
        print(f"{command:14}{whole:8.2f} s{ratios}{terminal.size(peak):>11}", flush=True)
    if with_memory:
        seconds, peak = measure("summary", warming, [trace_of(folder, events * 10)], 1)
        print(f"\nsummary of {events * 10:,} events: {seconds:.1f} s, {terminal.size(peak)}")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    flag = parser.add_argument
    flag("--events", type=int, default=10_000_000, metavar="N", help="default: %(default)s")
    flag("--rounds", type=int, default=3, metavar="N", help="default: %(default)s")
    flag("--only", choices=(*COMMANDS, *WRITING), action="append", help="may be given again")
    flag("--no-memory", action="store_true", help="leave out the trace with ten times the events")
    flag("--folder", type=Path, help="keep the traces here, and use them again")
    arguments = parser.parse_args(argv)
    if arguments.events < 1 or arguments.rounds < 1:
        parser.error("--events and --rounds must be at least 1")
    with tempfile.TemporaryDirectory() as scratch:
        folder, commands = arguments.folder or Path(scratch), arguments.only or COMMANDS
        folder.mkdir(parents=True, exist_ok=True)
        report(folder, arguments.events, arguments.rounds, commands, not arguments.no_memory)


if __name__ == "__main__":
    main()
