"""Writes the C wrappers: generate.py PREPROCESSED_MPI_H FUNCTIONS_TXT FOLDER."""

from __future__ import annotations

import sys
from pathlib import Path

from meanings import Meaning, base_name, meaning_of, read_meanings
from prototypes import Prototype, read_prototypes

BANNER = "/* Generated from mpi.h and src/pmpi/functions.txt. Do not edit. */\n"
HEADERS = ("collectives", "communicators", "completions", "messages", "wrapper")

WRAPPER = """
EXPORTED int MPI_{name}({declarations})
{{
    static const struct callee callee = MPI_CALLEE("MPI_{name}");
    if (!wrapper_records(__builtin_return_address(0)))
        return PMPI_FORWARD({name}, {arguments});
    struct call call;
{body}
    return result;
}}
"""


def parameter_names(function: Prototype, meaning: Meaning) -> list[str]:
    """The entry's names, and numbered ones for the parameters that it does not use."""
    missing = len(function.parameters) - len(meaning.parameters)
    if missing < 0:
        raise ValueError(f"MPI_{function.name} has only {len(function.parameters)} parameters")
    names = meaning.parameters + ["_"] * missing
    return [f"argument{i}" if name == "_" else name for i, name in enumerate(names)]


def wrapper(function: Prototype, meaning: Meaning) -> str:
    """The definition of one wrapper."""
    names = parameter_names(function, meaning)
    arguments = ", ".join(names)
    after = list(meaning.steps["after"])
    last_is_named = len(meaning.parameters) == len(names) and meaning.parameters[-1] != "_"
    if function.parameters[-1].before.replace(" ", "") == "MPI_Request*" and not last_is_named:
        use = "USE_PERSISTENT" if base_name(function.name).endswith("_init") else "USE_ONCE"
        after.insert(0, f"record_request({names[-1]}, {use})")

    statements = [
        *meaning.steps["before"],
        "wrapper_enter(&call, &callee, __builtin_return_address(0))",
        f"int result = pmpi.{function.name}({arguments})",
        *(meaning.steps["leave"] or ["wrapper_leave(&call, result)"]),
    ]
    lines = [f"{statement};" for statement in statements]
    if after:
        lines += ["if (result == MPI_SUCCESS) {", *(f"    {code};" for code in after), "}"]
    return WRAPPER.format(
        name=function.name,
        declarations=", ".join(p.named(n) for p, n in zip(function.parameters, names)),
        arguments=arguments,
        body="\n".join(f"    {line}" for line in lines),
    )


def generate(header: str, table: str) -> dict[str, str]:
    """The generated files by name."""
    functions = read_prototypes(header)
    if not any(function.name == "Init" for function in functions):
        raise ValueError("mpi.h declares no MPI_Init and PMPI_Init")
    meanings = read_meanings(table)
    source = BANNER + "".join(f'#include "pmpi/{name}.h"\n' for name in HEADERS)
    for function in functions:
        meaning = meaning_of(function.name, meanings)
        if meaning:
            source += wrapper(function, meaning)
    listing = " \\\n".join(f"    F({function.name})" for function in functions)
    return {
        "wrappers.c": source,
        "mpi_functions.h": f"{BANNER}#define MPI_FUNCTIONS(F) \\\n{listing}\n",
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
