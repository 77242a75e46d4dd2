"""The wrappers of the C interface."""

from __future__ import annotations

from wrapped import Wrapped, definition

HANDLES = {"Comm", "Datatype", "Errhandler", "Group", "Info", "Op", "Request", "Session", "Win"}


def c_wrapper(wrapped: Wrapped) -> str:
    """One wrapper.

    A handle is an int in MPICH and a pointer in Open MPI. The wrapper takes it at full width, so
    that a build for the one passes on the other's calls unharmed.
    """
    name, parameters = wrapped.function.name, wrapped.parameters
    wide = [n for n, p in parameters.items() if p.type.removeprefix("MPI_") in HANDLES]
    declared = ", ".join(
        f"intptr_t {n}_wide" if n in wide else p.named(n) for n, p in parameters.items()
    )
    passed = ", ".join(f"{n}_wide" if n in wide else n for n in parameters)
    head = f"int wrap_{name}({declared or 'void'})"
    return f'\nEXPORTED {head} __asm__("MPI_{name}");' + definition(
        wrapped.attributes + head,
        [
            *wrapped.choice("__builtin_return_address(0)"),
            "if (!mode)",
            f"    return PMPI_FORWARD_AS(wrap_{name}, {name}, {passed});",
            *(f"{parameters[n].named(n)} = ({parameters[n].type}){n}_wide;" for n in wide),
            *wrapped.recording(
                "__builtin_return_address(0)",
                [f"int result = pmpi.{name}({', '.join(parameters)})"],
            ),
            "return result;",
        ],
    )
