"""Analyses. Each is a function from a Trace to a DataFrame, and prints nothing."""
