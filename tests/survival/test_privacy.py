"""Who may read a trace and its spools, and what others may have put in a shared folder."""

import os
import shutil

import h5py
import pytest

from runs.rings import ring_command
from survival.victims import (
    Victim,
    recover,
    recovered,
)
from traced_jobs import (
    RANKTRACE,
    Run,
    Trace,
    execute,
)

OTHER_USER = 54321


def test_a_trace_follows_the_umask_a_link_and_the_privacy_of_the_one_before(tmp_path, kept):
    def mode_after(umask):
        command = [RANKTRACE, "recover", kept, "-o", "link.h5"]
        execute(["sh", "-c", f'umask {umask}; exec "$@"', "sh", *command], tmp_path)
        return real.stat().st_mode & 0o777

    real = tmp_path / "real.h5"
    real.write_text("an earlier trace")
    real.chmod(0o666)
    (tmp_path / "link.h5").symlink_to(real)
    assert [mode_after("027"), mode_after("000")] == [0o640, 0o640]
    assert (tmp_path / "link.h5").is_symlink()
    assert h5py.is_hdf5(real)


def test_spools_are_private_and_hold_no_environment(tmp_path):
    secret = "a-value-that-only-the-environment-has"
    command = [
        "sh",
        "-c",
        'umask 0; exec "$@"',
        "sh",
        *ring_command(10, "--merge=later", "--stacks"),
    ]
    run = Run(tmp_path, execute(command, tmp_path, SECRET_TOKEN=secret))
    files = list(tmp_path.glob("spool/*/*"))
    modes = [path.stat().st_mode & 0o777 for path in (tmp_path / "spool", *run.spools, *files)]
    assert modes == [0o755, 0o700, 0o700, 0o600, 0o600, 0o600, 0o600]
    with h5py.File(run.recover().path) as file:
        texts = b"".join(file["strings"][:])
    for data in (texts, b"".join(path.read_bytes() for path in files)):
        assert b"MPI_Finalize" in data
        assert secret.encode() not in data
        assert b"SECRET_TOKEN" not in data


def test_a_link_in_the_place_of_a_spool_redirects_nothing(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/log").write_text("precious")
    with Victim(tmp_path, "steady", 10**9, ranks=1) as job:
        job.wait_for(lambda noted: noted.messages > 0)
        (spool,) = (tmp_path / "spool").iterdir()
        spool.rename(tmp_path / "moved")
        spool.symlink_to(tmp_path / "mine")
        job.stop()
        assert job.wait() == 0
    assert Trace(tmp_path / "trace.h5").check()["losses"].empty
    assert [path.read_text() for path in (tmp_path / "mine").iterdir()] == ["precious"]


def test_another_users_spool_in_a_public_folder_is_left_out(tmp_path, kept):
    public = shutil.copytree(kept, tmp_path / "spool")
    public.chmod(0o1777)
    planted = max(public.iterdir())
    try:
        os.chown(planted, OTHER_USER, -1)
    except OSError:
        pytest.skip("this needs the right to give a folder away")
    assert f"{planted.name} is left out: it is another user's" in recover(tmp_path).stderr
    assert list(recovered(tmp_path, spool=planted)["ranks"].complete) == [0, 1]
