"""Writes and runs the scripts of sampled.c: generated samples in real cubins."""

from lines import cubin_files
from traced_jobs import program, traced

WAIT = 1  # a stall reason of the mock


def cubin(name):
    return program(f"tests/lines/{name}.cubin")


def sample(function, offset, count=1, symbol=0):
    return f"sample {function} {symbol} {offset} {WAIT} {count}"


def everywhere(path):
    """Loads a cubin, and samples each of its instructions once."""
    steps = [f"load {path}", "launch planted"]
    for name, (symbol, size) in cubin_files.functions(path).items():
        offsets = range(0, size, cubin_files.INSTRUCTION_BYTES)
        steps += [sample(name, offset, symbol=symbol) for offset in offsets]
    return steps


def run(folder, *scripts, mode="continuous", flags=(), **env):
    for rank, steps in enumerate(scripts):
        (folder / f"script.{rank}").write_text("\n".join(steps))
    command = program("tests/lines/sampled"), "scripted"
    flags = ["--pc-sampling", mode, *flags]
    return traced(folder, len(scripts), *command, flags=flags, gpu=True, **env)
