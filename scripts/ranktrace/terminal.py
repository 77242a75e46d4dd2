"""Text for a terminal. Whatever came from a trace goes through `printable` on its way out."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """Spell out control and format characters, so that text cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def complain(message: str) -> None:
    """Say one line on stderr."""
    print(f"ranktrace: {printable(message)}", file=sys.stderr)


def shorten(text: str, width: int) -> str:
    """Cut text to a width, showing that it was cut."""
    return text if len(text) <= width else text[: width - 3] + "..."


def counted(count: int, noun: str) -> str:
    """For example "1 rank" or "1,024 ranks"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """A time with three significant digits and a unit."""
    if seconds == 0:
        return "0"
    return _scaled(seconds * 1e9, 1000, ("ns", "us", "ms", "s"))


def size(count: float) -> str:
    """A number of bytes with three significant digits and a binary unit."""
    return _scaled(count, 1024, ("B", "KiB", "MiB", "GiB", "TiB"))


def _scaled(value: float, step: int, units: Sequence[str]) -> str:
    unit = 0
    while unit + 1 < len(units) and abs(value) >= step - 0.5:
        value /= step
        unit += 1
    decimals = 0 if unit == 0 or abs(value) >= 99.95 else 1 if abs(value) >= 9.995 else 2
    return f"{value:,.{decimals}f} {units[unit]}"


def rank_list(ranks: Iterable[int], most: int = 6) -> str:
    """For example "rank 2" or "ranks 0-3,7", with at most `most` runs spelt out."""
    ordered = sorted(set(ranks))
    runs: list[list[int]] = []
    for rank in ordered:
        if runs and runs[-1][1] == rank - 1:
            runs[-1][1] = rank
        else:
            runs.append([rank, rank])
    text = ",".join(str(low) if low == high else f"{low}-{high}" for low, high in runs[:most])
    if len(runs) > most:
        text += f",... ({len(ordered):,} in all)"
    return f"rank {text}" if len(ordered) == 1 else f"ranks {text}"


def width() -> int:
    """The columns that a table may fill. A file or pipe takes longer lines than most terminals."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 200


def table(rows: Sequence[Sequence[str]], width: int = 100, text: Sequence[int] = (0,)) -> list[str]:
    """Align rows: the columns of `text` on the left, cut so that the lines fit, the rest right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    room = width - 2 * (len(widths) - 1) - sum(w for i, w in enumerate(widths) if i not in text)
    for done, place in enumerate(sorted(text, key=widths.__getitem__)):
        widths[place] = min(widths[place], max(20, room // (len(text) - done)))
        room -= widths[place]
    return [
        "  ".join(
            shorten(cell, size).ljust(size) if place in text else cell.rjust(size)
            for place, (cell, size) in enumerate(zip(row, widths))
        ).rstrip()
        for row in cells
    ]


def place(function: str, file: str, line: int) -> str:
    """For example "solver.c:88"; the function where no line is known."""
    return f"{file.rpartition('/')[2]}:{line}" if file and line else function


def frame_label(function: str, file: str, line: int) -> str:
    """For example "main (solver.c:88)"; the function alone where no line is known."""
    return f"{function} ({place(function, file, line)})".lstrip() if file and line else function
