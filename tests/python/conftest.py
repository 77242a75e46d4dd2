import pytest

from exported import CASES, Case
from ranktrace import cli


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in this process on t.h5, which holds the job if one is given.

    It gives the exit status, stdout and stderr.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "FALSE")

    def run(command, job=None, *options):
        if job:
            job.write("t.h5")
        try:
            status = cli.main([command, "t.h5", *options])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session", params=CASES)
def case(request, tmp_path_factory):
    """Each trace and choice that the exports are tried on."""
    return Case(request.param, tmp_path_factory.mktemp("exported"))
