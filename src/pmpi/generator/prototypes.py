"""Reads the functions that a preprocessed mpi.h declares."""

from __future__ import annotations

import re
from dataclasses import dataclass

_DECLARATION = re.compile(r"(\w+)\s+(P?)MPI_(\w+)\s*\(((?:[^()]|\([^()]*\))*)\)")
_NAME = re.compile(r"(.*?[\s*])(\w+)\s*((?:\[\w*\]\s*)*)")


@dataclass(frozen=True)
class Parameter:
    """A parameter's type: the text before its name, and any brackets after it."""

    before: str
    after: str = ""

    @property
    def type(self) -> str:
        """Without const or spaces, and with an array as a pointer: "MPI_Request*"."""
        return re.sub(r"\bconst\b|\s", "", self.before) + "*" * self.after.count("[")

    def named(self, name: str) -> str:
        """The parameter's declaration under this name."""
        return f"{self.before}{'' if self.before.endswith('*') else ' '}{name}{self.after}"


@dataclass(frozen=True)
class Prototype:
    """A function, named without its MPI_ prefix."""

    name: str
    result: str
    parameters: tuple[Parameter, ...]


def _parameter(text: str) -> Parameter:
    text = " ".join(text.split())
    match = _NAME.fullmatch(text)
    if match is None or match[1].strip() == "const":
        return Parameter(text)
    return Parameter(match[1].strip(), match[3])


def read_prototypes(header: str) -> list[Prototype]:
    """Every function that has both its MPI_ and its PMPI_ name, in alphabetical order."""
    found: dict[str, Prototype] = {}
    profiled = set()
    for result, prefix, name, inside in _DECLARATION.findall(header):
        if prefix:
            profiled.add(name)
        else:
            texts = [] if inside.strip() == "void" else inside.split(",")
            found[name] = Prototype(name, result, tuple(map(_parameter, texts)))
    return [found[name] for name in sorted(profiled & set(found))]
