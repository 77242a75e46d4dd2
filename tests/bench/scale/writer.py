"""How fast the one writer places chunks, beside dd on the same disk."""

from statistics import median

from overhead.report import spread
from traced_jobs import program

from .processes import measured

CHUNKS = 16_000
TARGET = 0.5


def speed(folder, *command):
    """In MB a second, and the size of the file."""
    seconds = measured(command, folder).seconds
    size = (folder / "file").stat().st_size
    (folder / "file").unlink()
    return size / seconds / 1e6, size


def report(folder, arguments):
    chunks = max(1, round(CHUNKS * arguments.size))
    ours, theirs = [], []
    for _ in range(arguments.rounds):
        rate, size = speed(folder, program("tests/scale_chunks"), "file", chunks)
        ours.append(rate)
        copy = [
            "dd",
            "if=/dev/zero",
            "of=file",
            "bs=1M",
            f"count={-(-size // 2**20)}",
            "conv=fsync",
        ]
        theirs.append(speed(folder, *copy)[0])
    ratio = median(a / b for a, b in zip(ours, theirs))
    yield f"{chunks:,} chunks, {size / 1e6:,.0f} MB, until synced; {arguments.rounds} rounds"
    yield f"  the writer, MB/s   {spread(ours)}"
    yield f"  dd, MB/s           {spread(theirs)}"
    outcome = "met" if ratio >= TARGET else "missed"
    yield f"  the writer / dd: {ratio:.2f} (target: at least {TARGET}, {outcome})"
