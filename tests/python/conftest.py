import pytest

import ranktrace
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


@pytest.fixture
def opened(tmp_path):
    """Write a generated job and give its trace, which stays open until the test ends."""
    traces = []

    def opened(job):
        traces.append(ranktrace.open(job.write(tmp_path / f"{len(traces)}.h5")))
        return traces[-1]

    yield opened
    for trace in traces:
        trace.close()


@pytest.fixture
def ask(opened):
    """The answer of an analysis, by its name, for a generated job."""
    return lambda job, analysis, **settings: getattr(ranktrace, analysis)(opened(job), **settings)


@pytest.fixture(scope="session", params=CASES)
def case(request, tmp_path_factory):
    """Each trace and choice that the exports are tried on."""
    return Case(request.param, tmp_path_factory.mktemp("exported"))
