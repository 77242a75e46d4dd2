"""The lines of kernels.cu and inlined.cuh that say what they mark."""

import re
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent


class Line(NamedTuple):
    file: str
    line: int
    source: str


MARKS = {
    found[1]: Line(str(path), number, text.strip())
    for path in (HERE / "kernels.cu", HERE / "inlined.cuh")
    for number, text in enumerate(path.read_text().splitlines(), 1)
    if (found := re.search(r"/\* marks (\w+) \*/", text))
}
