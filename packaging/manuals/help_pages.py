"""Reads what the commands say to --help. That of `run` is printed from the table of options."""

from __future__ import annotations

import contextlib
import io
import os
import re
import subprocess
from dataclasses import dataclass, field

from ranktrace import cli


@dataclass
class Entry:
    """An argument or a flag, such as "-o PATH, --output PATH", and what it means."""

    term: str
    meaning: str

    @property
    def flags(self) -> list[str]:
        return re.findall(r"(?:^|, )(--?[a-z][\w-]*)", self.term)

    @property
    def values(self) -> list[str]:
        """The words that it takes. One in capitals stands for whatever the user chooses."""
        last = self.term.split()[-1]
        return [] if last.startswith("-") else re.split(r"[|,]", last.strip("{}[]"))


@dataclass
class Page:
    """One command's help."""

    name: str
    purpose: str
    usages: list[str] = field(default_factory=list)
    paragraphs: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)


def _entries(text: str) -> list[Entry]:
    """Each begins two or four spaces in, and its meaning may go on in lines that are further in."""
    found = re.findall(r"^ {2,4}(\S+(?: \S+)*)(.*(?:\n {5,}.*)*)", text, re.M)
    return [Entry(term, " ".join(meaning.split())) for term, meaning in found]


def _page(command: Entry, text: str) -> Page:
    page = Page(command.term, command.meaning)
    for paragraph in text.strip().split("\n\n"):
        plain = " ".join(paragraph.split())
        if plain.startswith("usage:"):
            page.usages = re.split(r" (?=ranktrace )", plain)[1:]
        elif plain.startswith("example"):
            page.examples += [line.strip() for line in re.split(r"examples?:|\n", paragraph)]
        elif entries := _entries(paragraph):
            page.entries += [entry for entry in entries if "--help" not in entry.flags]
        else:
            page.paragraphs.append(plain)
    page.examples = list(filter(None, page.examples))
    return page


def _ask_package(*words: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as said, contextlib.suppress(SystemExit):
        cli.main([*words, "--help"])
    return said.getvalue()


def _ask_program(program: str, *words: str) -> str:
    return subprocess.check_output([program, *words, "--help"], text=True)


def read_pages(program: str | None) -> list[Page]:
    """Of all commands, or without the `ranktrace` program of those that read a trace."""
    os.environ.update(COLUMNS="1000", NO_COLOR="1", PYTHON_COLORS="0")
    listed = _entries(_ask_package())
    analyses = [entry for entry in listed if entry.term.islower() and not entry.flags]
    known = {entry.term for entry in analyses}
    pages = []
    for command in _entries(_ask_program(program)) if program else analyses:
        if program and command.term not in known:
            pages.append(_page(command, _ask_program(program, command.term)))
        else:
            pages.append(_page(command, _ask_package(command.term)))
    return pages
