"""The exceptions that the package raises for a bad trace, and for a wrong call."""


class TraceError(Exception):
    """The trace cannot be used. The message is one line that names the file and the cause."""


class UsageError(ValueError):
    """The arguments do not fit each other, or the trace. A command exits with 2."""
