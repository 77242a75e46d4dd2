"""How every command prints a DataFrame: as a table to read, as JSON or as CSV.

A table shows the columns of a layout, rounded. JSON and CSV hold every column, exactly. In none of
them can a trace's text steer a terminal, and in CSV it cannot become a formula.
"""

from __future__ import annotations

import csv
import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ranktrace import terminal
from ranktrace.terminal import printable

# A frame's column, its heading, and how a value is written. Columns that are written with `str`
# are text: they are aligned left, and cut if the line is too long.
Layout = Sequence[tuple[str, str, Callable[[Any], str]]]

number, percent = "{:,}".format, "{:.1%}".format

# Spreadsheets also take the full-width forms.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def show(
    frame: pd.DataFrame,
    form: str,
    layout: Layout,
    *,
    top: int | None = None,
    screen: int | None = None,
    remarks: Iterable[str] = (),
) -> None:
    """Print a frame in the form "table", "json" or "csv".

    `top` limits the rows of any form; without it, `screen` limits those of a table. Remarks come
    before a table, and go to stderr beside the other forms, whose stdout is data alone.
    """
    if form == "table":
        said, rows = list(remarks), table_lines(frame, layout, top or screen, terminal.width())
        print_lines([*said, *([""] if said and rows else []), *rows])
        return
    for remark in remarks:
        terminal.complain(remark)
    {"json": print_json, "csv": print_csv}[form](frame.iloc[:top])


def print_lines(lines: Iterable[str]) -> None:
    """Print lines that may hold a trace's text."""
    for line in lines:
        print(printable(line))


def table_lines(
    frame: pd.DataFrame, layout: Layout, most: int | None = None, width: int = 100
) -> list[str]:
    """A frame's first rows under their headings; no lines for an empty frame.

    The last heading of text tells if there are more rows. A missing value is left blank.
    """
    if frame.empty:
        return []
    shown = frame.iloc[:most]
    columns = [
        [heading, *("" if _missing(value) else write(value) for value in shown[name])]
        for name, heading, write in layout
    ]
    text = [place for place, (_, _, write) in enumerate(layout) if write is str]
    if len(shown) < len(frame):
        columns[text[-1] if text else 0][0] += f" (top {len(shown):,} of {len(frame):,})"
    return terminal.table(list(zip(*columns)), width, text)


def print_json(data: pd.DataFrame | Mapping[str, Any]) -> None:
    """Print a frame as a list of objects, or a mapping that holds frames and plain values."""
    print(json.dumps(_plain(data), indent=1, allow_nan=False))


def print_csv(frame: pd.DataFrame) -> None:
    """Print a frame with a line of headings. Text is quoted, and numbers are not."""
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(_cell(str(name)) for name in frame.columns)
    writer.writerows(map(_cell, row) for row in _rows(frame))


def _missing(value: object) -> bool:
    if isinstance(value, (float, np.floating)):
        return not math.isfinite(value)
    return value is None or value is pd.NA


def _rows(frame: pd.DataFrame) -> Iterator[list[Any]]:
    return (_plain(row) for row in frame.itertuples(index=False, name=None))


def _plain(value: Any) -> Any:
    """The value in Python's own types, with None for what is missing."""
    if isinstance(value, pd.DataFrame):
        return [dict(zip(map(str, value.columns), row)) for row in _rows(value)]
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, np.ndarray)):
        return [_plain(item) for item in value]
    if _missing(value):
        return None
    return value.item() if isinstance(value, np.generic) else value


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, (list, dict)):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
