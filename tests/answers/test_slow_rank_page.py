"""The code of docs/slow-rank.md, on a trace of the demo's job."""

import re

import pytest

from traced_jobs import ROOT, program, traced


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    # With fewer cores than ranks, three times the work drowns in the scheduler's noise.
    flags = ["--cpu", "--halo", "ipc", "--iterations", "10"]
    flags += ["--slow-rank", "2", "--slow-factor", "40"]
    run = traced(tmp_path_factory.mktemp("demo"), 4, program("jobs/jacobi"), *flags)
    if run.trace["ranges"].empty:
        pytest.skip("the example was built without NVTX")
    return run.trace.path.rename(run.folder / "jacobi.h5").parent


def run_section(title):
    section = (ROOT / "docs/slow-rank.md").read_text().split(f"## {title}\n")[1].split("\n## ")[0]
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL)), names)
    return names


def test_the_code_for_plain_h5py_finds_the_slow_rank(folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = run_section("With plain h5py")
    assert names["slow"] == names["seconds"].argmax() == 2


def test_the_code_for_the_package_finds_the_slow_rank_and_its_range(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    names = run_section("With the package")
    head = names["path"].iloc[0]
    assert (names["slow"], head["rank"], head["name"]) == (2, 2, "sweep")
    assert re.search(r"Rank 2 keeps .* Its range sweep takes", capsys.readouterr().out)
