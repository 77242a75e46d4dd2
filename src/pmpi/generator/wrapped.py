"""A function together with its meaning: what the wrappers of both languages have in common."""

from __future__ import annotations

from dataclasses import dataclass

from meanings import Meaning, base_name
from prototypes import Parameter, Prototype


@dataclass
class Wrapped:
    """A function that gets wrappers."""

    function: Prototype
    meaning: Meaning

    @property
    def parameters(self) -> dict[str, Parameter]:
        """By the entry's names, and by numbered ones where the entry has none."""
        missing = len(self.function.parameters) - len(self.meaning.parameters)
        if missing < 0:
            raise ValueError(f"MPI_{self.function.name} has fewer parameters than its entry")
        names = self.meaning.parameters + ["_"] * missing
        return {
            f"argument{i}" if name == "_" else name: parameter
            for i, (name, parameter) in enumerate(zip(names, self.function.parameters))
        }

    @property
    def level(self) -> str:
        """From which level on it is recorded."""
        return "RECORD_QUERIES" if self.meaning.steps["query"] else "RECORD_CALLS"

    def after(self) -> list[str]:
        """The entry's steps, behind the one that any function which makes a request has."""
        steps = self.meaning.steps
        name = next(reversed(self.parameters), None)
        if name is None or name in self.meaning.parameters or steps["query"]:
            return steps["after"]
        if self.parameters[name].type != "MPI_Request*":
            return steps["after"]
        use = "USE_PERSISTENT" if base_name(self.function.name).endswith("_init") else "USE_ONCE"
        return [f"record_request(REQUEST_AT({name}), {name}, {use})", *steps["after"]]

    def recording(self, return_address: str, real_call: list[str]) -> list[str]:
        """The lines that record the call. `real_call` must leave its code in `result`."""
        statements = [
            f'static const struct callee callee = MPI_CALLEE("MPI_{self.function.name}")',
            "struct call call",
            *self.meaning.steps["before"],
            f"wrapper_enter(&call, &callee, {return_address})",
            *real_call,
            *(self.meaning.steps["leave"] or ["wrapper_leave(&call, result)"]),
        ]
        lines = [f"{statement};" for statement in statements]
        if self.after():
            lines += ["if (result == MPI_SUCCESS) {", *(f"    {s};" for s in self.after()), "}"]
        return lines


def definition(head: str, lines: list[str]) -> str:
    """A C function."""
    return "\n".join(["", head, "{", *(f"    {line}" for line in lines), "}", ""])
