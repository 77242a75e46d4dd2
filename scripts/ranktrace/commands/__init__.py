"""One module for each command. Its `run` prints the answer, or raises TraceError."""
