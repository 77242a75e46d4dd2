"""Writes the wrappers: generate.py PREPROCESSED_MPI_H FUNCTIONS_TXT FOLDER."""

from __future__ import annotations

import sys
from pathlib import Path

from c_wrappers import c_wrapper
from fortran_wrappers import fortran_wrappers
from meanings import Meaning, meaning_of, read_meanings
from prototypes import Prototype, read_prototypes
from wrapped import Wrapped

BANNER = "/* Generated from mpi.h and src/pmpi/functions.txt. Do not edit. */\n"


def can_be_timed(function: Prototype) -> bool:
    """Whether a function that the table does not know fits the wrappers' pattern."""
    return function.result == "int" and all(p.type != "..." for p in function.parameters)


def generate(header: str, table: str) -> dict[str, str]:
    """The generated files by name."""
    functions = read_prototypes(header)
    if not any(function.name == "Init" for function in functions):
        raise ValueError("mpi.h declares no MPI_Init and PMPI_Init")
    meanings = read_meanings(table)
    wrapped, unlisted = [], []
    for function in functions:
        meaning = meaning_of(function.name, meanings)
        if meaning is None:
            # A newer MPI must still build. What it adds may block, so it is timed.
            unlisted.append(f"MPI_{function.name}\n")
            if can_be_timed(function):
                wrapped.append(Wrapped(function, Meaning([], [])))
        elif not meaning.steps["skip"]:
            wrapped.append(Wrapped(function, meaning))
    listing = " \\\n".join(f"    F({function.name})" for function in functions)
    return {
        "wrappers.c": f'{BANNER}#include "pmpi/steps_in_c.h"\n{"".join(map(c_wrapper, wrapped))}',
        "fortran_wrappers.c": f'{BANNER}#include "pmpi/steps_in_fortran.h"\n'
        + "".join(map(fortran_wrappers, wrapped)),
        "mpi_functions.h": f"{BANNER}#define MPI_FUNCTIONS(F) \\\n{listing}\n",
        "unlisted.txt": "".join(unlisted),
    }


def main() -> None:
    """Runs the generator on the command line's files."""
    header, table, folder = map(Path, sys.argv[1:])
    try:
        files = generate(header.read_text(errors="replace"), table.read_text())
    except ValueError as error:
        sys.exit(f"{table}: {error}")
    for name, text in files.items():
        (folder / name).write_text(text)


if __name__ == "__main__":
    main()
