"""The overhead benchmark behind tests/bench/run."""
