"""The rows of an analysis as plain values, to compare with those that a test expects."""

import pytest


def records(frame, *columns):
    """These columns of each row, or all."""
    return list(frame[list(columns or frame)].itertuples(index=False, name=None))


def near(rows):
    def close(value):
        return pytest.approx(value, nan_ok=True, abs=1e-15) if isinstance(value, float) else value

    return [type(row)(map(close, row)) for row in rows]
