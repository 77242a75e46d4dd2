"""The wrappers of mpif.h, `use mpi` and `use mpi_f08`.

Fortran passes each of the C function's arguments by address, then `ierror`, then the length of each
string. The arguments go to the Fortran profiling entry untouched; only a step sees their C values.
"""

from __future__ import annotations

import re

from meanings import base_name
from prototypes import Parameter
from wrapped import Wrapped, definition

HANDLES = {"MPI_Comm", "MPI_Datatype", "MPI_File", "MPI_Info", "MPI_Message", "MPI_Op"}
HANDLES |= {"MPI_Request", "MPI_Win"}
NUMBERS = {"int", "MPI_Aint", "MPI_Count", "MPI_Offset"}
# `use mpi` has a second form of these, for a TYPE(C_PTR).
WITH_C_POINTER = {"Alloc_mem", "Win_allocate", "Win_allocate_shared", "Win_shared_query"}


def _in_c(name: str, parameter: Parameter) -> tuple[str, str]:
    """The type that the wrapper declares for a parameter, and its value in a step."""
    kind = parameter.type
    if kind in HANDLES:
        return "MPI_Fint *", f"fortran_{kind[4:].lower()}(*{name})"
    if kind in NUMBERS:
        return f"{kind} *", f"(*{name})"
    if kind == "void*":
        return "void *", f"fortran_buffer(entry, {name})"
    if kind[:-1] in HANDLES:
        return "MPI_Fint *", name
    return (f"{kind[:-1]} *" if kind[:-1] in {*NUMBERS, "MPI_Status", "char"} else "void *"), name


def symbols(wrapped: Wrapped) -> list[str]:
    """Its Fortran names, in any of the libraries. One that a library lacks is never called."""
    name = wrapped.function.name
    stem = f"mpi_{base_name(name).lower()}"
    has_buffer = any(p.type == "void*" for p in wrapped.function.parameters)
    modern = ["_f08", "_f08ts"] if has_buffer else ["_f08"]
    if name != base_name(name):
        return [f"{stem}{form}_large_" for form in modern]
    return [f"{stem}{form}_" for form in ["", *modern, *["_cptr"] * (name in WITH_C_POINTER)]]


def fortran_wrappers(wrapped: Wrapped) -> str:
    """One body, and an entry for each name."""
    name, parameters = wrapped.function.name, wrapped.parameters
    views = {n: _in_c(n, p) for n, p in parameters.items()}
    types = {n: kind for n, (kind, _) in views.items()}
    types["ierror"] = "MPI_Fint *"
    types.update({f"{n}_length": "size_t " for n, p in parameters.items() if p.type[:5] == "char*"})
    declared = ", ".join(kind + n for n, kind in types.items())
    passed = ", ".join(types)

    def in_c(line: str) -> str:
        return re.sub(r"\w+", lambda word: views.get(word[0], ("", word[0]))[1], line)

    recording = wrapped.recording("return_address", ["REAL", "int result = *ierror"])
    text = definition(
        f"{wrapped.attributes}static void fortran_{name}(struct fortran_entry *entry, "
        f"const void *return_address, {declared})",
        [
            f"void (*real)({', '.join(types.values())}) = fortran_real(entry);",
            *wrapped.choice("return_address"),
            "if (!mode) {",
            f"    real({passed});",
            "    return;",
            "}",
            "KEEP_ERROR(ierror);",
            *(f"real({passed});" if line == "REAL;" else in_c(line) for line in recording),
        ],
    )
    for symbol in symbols(wrapped):
        text += definition(
            f"EXPORTED void {symbol}({declared})",
            [
                f'static struct fortran_entry entry = FORTRAN_ENTRY("{symbol}");',
                f"fortran_{name}(&entry, __builtin_return_address(0), {passed});",
            ],
        )
    return text
