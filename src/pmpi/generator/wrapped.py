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
    def attributes(self) -> str:
        """What precedes the definition."""
        return "__attribute__((flatten)) " if self.meaning.steps["frequent"] else ""

    def choice(self, return_address: str) -> list[str]:
        """The lines that leave the call's mode in `mode`."""
        mode = (
            f"wrapper_query_mode({return_address})"
            if self.meaning.steps["query"]
            else f"wrapper_mode(&callee, {return_address})"
        )
        return [
            f'static const struct callee callee = MPI_CALLEE("MPI_{self.function.name}");',
            *(f"{step};" for step in self.meaning.steps["always"]),
            f"const unsigned mode = {mode};",
        ]

    @property
    def request(self) -> str | None:
        """The parameter that gets a new request, unless the entry deals with it."""
        name = next(reversed(self.parameters), None)
        if name is None or name in self.meaning.parameters or self.meaning.steps["query"]:
            return None
        return name if self.parameters[name].type == "MPI_Request*" else None

    @property
    def is_persistent(self) -> bool:
        """Whether it makes a persistent request."""
        return self.request is not None and base_name(self.function.name).endswith("_init")

    def after(self) -> list[str]:
        """The entry's steps, behind those that any function which makes a request has."""
        steps = self.meaning.steps["after"]
        if self.is_persistent:
            made = "record_request(MADE, MADE_AT, USE_PERSISTENT)"
            return [made, "follow_persistent(mode & ~MODE_PAUSED, MADE)", *steps]
        return ["record_request(MADE, MADE_AT, USE_ONCE)", *steps] if self.request else steps

    def _when(self, condition: str, steps: list[str]) -> list[str]:
        if not steps:
            return []
        used = " ".join(steps)
        made = f"NEW_REQUEST_AT({self.request})" if self.request else "0"
        steps = [step.replace("MADE_AT", self.request or "NULL") for step in steps]
        first = [f"const int64_t MADE = {made}"] * ("MADE" in used)
        return [f"if ({condition}) {{", *(f"    {step};" for step in first + steps), "}"]

    def noted(self, return_address: str, real_call: list[str]) -> list[str]:
        """The real call between the statements that tell `ranktrace status` of it."""
        steps = self.meaning.steps
        if steps["query"]:
            return real_call
        leave = "whereabouts_leave(LAYER_MPI)"
        for condition in steps["fruitless"]:
            fruitless = "whereabouts_leave_fruitless(LAYER_MPI)"
            leave = f"result == MPI_SUCCESS && {condition} ? {fruitless} : {leave}"
        statements = [
            f"whereabouts_enter(LAYER_MPI, &callee, (uintptr_t){return_address}, AWAITS_UNKNOWN)",
            *steps["awaits"],
            *real_call,
            leave,
        ]
        if self.request and not any("MADE" in step for step in steps["after"]):
            made = f"mode, NEW_REQUEST_AT({self.request}), {int(not self.is_persistent)}"
            statements.append(f"if (result == MPI_SUCCESS) awaiting_other_request({made})")
        return statements

    def recording(self, return_address: str, real_call: list[str]) -> list[str]:
        """The lines that record the call. `real_call` must leave its code in `result`."""
        steps = self.meaning.steps
        paused = ["after"] if self.is_persistent else steps["paused"]
        before = ["struct call call", *steps["before"]]
        leave = [f"{step};" for step in steps["leave"] or ["wrapper_leave(&call, result)"]]
        recorded = leave + self._when("result == MPI_SUCCESS", self.after())
        if paused == ["after"]:
            before.append("const int64_t start = is_paused(mode) ? clock_now() : 0")
            kept = ["pause_begin_records(start)", *self.after(), "pause_end_records()"]
            counted = self._when("result == MPI_SUCCESS", kept)
        elif paused == ["leave"]:
            counted = ["if (is_watching(&watch))", *(f"    {line}" for line in leave)]
        else:
            counted = self._when("has_taken_effect(result)", paused)
        before += [f"wrapper_begin(mode, &call, &callee, {return_address})"]
        before += self.noted(return_address, real_call)
        return [
            *(f"{statement};" for statement in before),
            "if (is_paused(mode)) {",
            *(f"    {line}" for line in ["wrapper_end_paused(&call);", *counted]),
            "} else {",
            *(f"    {line}" for line in recorded),
            "}",
        ]


def definition(head: str, lines: list[str]) -> str:
    """A C function."""
    return "\n".join(["", head, "{", *(f"    {line}" for line in lines), "}", ""])
