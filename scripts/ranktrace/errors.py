"""The one exception that the package raises for a bad trace."""


class TraceError(Exception):
    """The trace cannot be used. The message is one line that names the file and the cause."""
