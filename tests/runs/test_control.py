"""`ranktrace start` and `stop`, and how the commands find their job."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from fake_nodes import fake_launch
from live_jobs import eventually, hanging
from traced_jobs import RANKTRACE, execute

PAUSED = ["--start=paused", "--nvtx=off"]


def test_windows_open_and_close_on_every_node(tmp_path):
    with hanging(tmp_path, 4, "steady", flags=PAUSED, **fake_launch(tmp_path, 2, 2)) as job:
        status = job.status()
        assert [rank["host"] for rank in status["ranks"]] == ["node1"] * 2 + ["node2"] * 2
        assert [rank["recording"] for rank in status["ranks"]] == [[]] * 4
        assert not list(Path("/dev/shm").glob(f"ranktrace-*{status['job']}*"))
        assert job.succeed("start") == "Recording mpi on ranks 0-3.\n"
        assert job.succeed("stop", "trace.h5") == "Paused on ranks 0-3.\n"
        job.succeed("start", tmp_path, "--for", "300ms", "--parts", "MPI")
        eventually(lambda: job.recording() == [[]] * 4)
        trace = job.finish().trace
    assert job.control_folders == []
    windows = trace["windows"].query("opened_by == closed_by == 'command'")
    assert list(windows["rank"]) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert ((windows.end - windows.start)[1::2] >= 299e6).all()


def test_the_job_is_chosen_by_trace_or_id_and_a_killed_one_does_no_harm(tmp_path):
    def writing(name):
        return hanging(tmp_path / name, 1, "steady", flags=[*PAUSED, "-o", f"../{name}.h5"])

    with writing("a") as first, writing("b") as second:
        result = first.command("start", "..")
        assert result.returncode == 1
        assert all(word in result.stderr for word in ("2 jobs", "a.h5", "b.h5", "--job"))
        assert "no running job" in first.command("start").stderr
        first.succeed("start", "../a.h5")
        killed = second.status("../b.h5")
        assert killed["ranks"][0]["recording"] == []
        assert first.status("..", "--job", killed["job"][:8])["output"].endswith("/b.h5")

        os.kill(killed["ranks"][0]["pid"], signal.SIGKILL)
        second.finish()
        assert first.status("..")["ranks"][0]["recording"] == ["mpi"]
        first.finish()
    assert not list(tmp_path.glob(".ranktrace*"))


def test_trouble_is_named_and_the_job_runs_on(tmp_path):
    with hanging(tmp_path, 3, "steady", flags=PAUSED) as job:
        result = job.command("start", "--parts", "cpu")
        assert result.returncode == 1
        assert "cpu cannot be started" in result.stderr

        pid = job.status()["ranks"][0]["pid"]
        os.kill(pid, signal.SIGSTOP)
        result = job.command("start", "--timeout", "200ms")
        eventually(lambda: "mpi on ranks 1-2" in job.command("status", "--timeout=200ms").stdout)
        os.kill(pid, signal.SIGCONT)
        assert result.returncode == 1
        assert f"pid {pid} on" in result.stderr
        eventually(lambda: job.recording() == [["mpi"]] * 3)

        (folder,) = job.control_folders
        for path, mode in ((folder, 0o700), (folder / "commands", 0o600)):
            assert path.stat().st_mode & 0o777 == mode
            path.chmod(mode | 0o022)
            result = job.command("stop")
            assert result.returncode == 1
            assert "other users can write" in result.stderr
            if path != folder:
                eventually(lambda: "are ignored" in (tmp_path / "log").read_text())
            path.chmod(mode)

        (folder / "commands").write_bytes(bytes(range(200)))
        assert job.recording() == [["mpi"]] * 3
        shutil.rmtree(folder, ignore_errors=True)
        eventually(lambda: job.command("status").returncode == 0)
        assert len(job.finish().trace["ranks"]) == 3
    assert job.control_folders == []


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("status", 1, "no running job"),
        ("stop nowhere/trace.h5", 1, "cannot read"),
        ("start --for soon", 2, "such as 500ms"),
        ("start --for", 2, "needs a value"),
        ("start --parts mip", 2, "mpi|cuda"),
        ("start --parts ,", 2, "no part"),
        ("stop --for 1s", 2, "--for is no option"),
        ("status a b", 2, "one trace or folder"),
    ],
)
def test_a_wrong_call_names_its_cause(tmp_path, words, status, cause):
    result = execute([RANKTRACE, *words.split()], tmp_path)
    assert (result.returncode, result.stdout) == (status, "")
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
