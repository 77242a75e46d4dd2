"""generate.py MAN_PAGE COMPLETION [PROGRAM]: writes both from the commands' own --help."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from help_pages import Entry, Page, read_pages

from ranktrace import __version__


def _roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-")


def _section(page: Page) -> Iterator[str]:
    yield f".SS {_roff(f'ranktrace {page.name}')}"
    for usage in page.usages:
        yield f".B {_roff(usage)}\n.br"
    for paragraph in page.paragraphs:
        yield f".PP\n{_roff(paragraph)}"
    for entry in page.entries:
        term = _roff(entry.term).replace("|", "|\\:")
        yield f".TP\n.B {term}\n{_roff(entry.meaning)}"
    for example in page.examples:
        yield f".PP\nExample:\n.B {_roff(example)}"


def man_page(pages: list[Page]) -> dict[str, str]:
    """The parts of ranktrace.1."""
    return {
        "VERSION": __version__,
        "COMMANDS": "\n".join(f".TP 16\n.B {_roff(p.name)}\n{_roff(p.purpose)}" for p in pages),
        "SECTIONS": "\n".join(line for page in pages for line in _section(page)),
    }


def _flags(page: Page) -> dict[str, list[str]]:
    """With the values of each. Some commands name a flag in their usage alone."""
    in_usage = re.findall(r"(?<![\w-])(--?[a-z][\w-]*(?: [A-Z]+)?)", " ".join(page.usages))
    entries = [*(Entry(term, "") for term in in_usage), *page.entries]
    return {flag: entry.values for entry in entries for flag in entry.flags if flag != "-h"}


def _cases(page: Page, options: dict[str, list[str]]) -> Iterator[str]:
    flags = options if "[OPTIONS]" in page.usages[0] else _flags(page)
    fixed = re.search(r" ([a-z]+(?:\|[a-z]+)+)$", page.usages[0])
    words = [*flags, "--help", *(fixed[1].split("|") if fixed else [])]
    yield f"{page.name}) words='{' '.join(words)}' ;;"
    for flag, values in flags.items():
        if values:
            choices = [value for value in values if re.fullmatch(r"[a-z\d][a-z\d.-]*", value)]
            yield f"'{page.name} {flag}') words='{' '.join(choices)}' ;;"


def completion(pages: list[Page]) -> dict[str, str]:
    """The parts of ranktrace.bash."""
    options = next((_flags(page) for page in pages if page.name == "run"), {})
    cases = (case for page in pages for case in _cases(page, options))
    return {"COMMANDS": " ".join(page.name for page in pages), "CASES": "\n    ".join(cases)}


def _write(path: Path, parts: dict[str, str]) -> None:
    template = Path(__file__).with_name(f"{path.name}.in").read_text(encoding="utf-8")
    path.write_text(re.sub(r"@([A-Z]+)@", lambda name: parts[name[1]], template), encoding="utf-8")


if __name__ == "__main__":
    all_pages = read_pages(sys.argv[3] if len(sys.argv) > 3 else None)
    _write(Path(sys.argv[1]), man_page(all_pages))
    _write(Path(sys.argv[2]), completion(all_pages))
