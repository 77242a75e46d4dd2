"""What the merge, the file and many ranks cost: `tests/bench/run scale`."""
