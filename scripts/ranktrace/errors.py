"""The exceptions that the package raises for a bad trace, and for a wrong call."""

from collections.abc import Collection


class TraceError(Exception):
    """The trace cannot be used. The message is one line that names the file and the cause."""


class UsageError(ValueError):
    """The arguments do not fit each other, or the trace. A command exits with 2."""


def require_choice(name: str, value: str, choices: Collection[str]) -> str:
    """The value of an argument, or UsageError if it is not one of its choices."""
    if value not in choices:
        raise UsageError(f"{name} is {value!r}, and must be one of {', '.join(choices)}")
    return value
