import pytest

from runs.rings import ROUNDS, ring


@pytest.fixture(scope="session")
def kept(tmp_path_factory):
    """The folder of a job's two spools, which no test may change."""
    return ring(tmp_path_factory.mktemp("kept"), ROUNDS, flags=["--merge=later"]).spools[0].parent
