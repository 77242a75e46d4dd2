"""Folders that are full, read-only, in memory or shared with others, and a writer that dies."""

import os
import pty
import re
import shlex
import shutil
import subprocess
from contextlib import suppress

import h5py
import pytest

from runs.test_trouble import lost, ring
from survival.victims import (
    FINALIZING,
    Victim,
    assert_holds,
    preloading,
    recover,
    recovered,
    wait_until,
)
from traced_jobs import (
    BUILD,
    RANKTRACE,
    Run,
    Trace,
    by_rank,
    environment,
    execute,
    mpirun,
    program,
    traced,
)

ROUNDS = 40_000
OLD = "an earlier trace"
OTHER_USER = 54321


def ring_command(rounds, *flags, ranks=2, ranktrace=RANKTRACE):
    run = [ranktrace, "run", "--gpu=off", "--spool=spool", "--output=trace.h5", *flags]
    return mpirun(ranks, *run, "--", program("tests/programs/messages"), "ring", rounds)


def with_mounts(folder, script, command):
    """Runs the script with mounts of its own. In it, "$@" is the command."""
    if execute(["unshare", "-rm", "mount", "-t", "tmpfs", "none", folder], folder).returncode:
        pytest.skip("this needs the right to make a mount namespace")
    return Run(folder, execute(["unshare", "-rm", "sh", "-ec", script, "sh", *command], folder))


def tmpfs(name, options):
    return f"mkdir -p {name}; mount -t tmpfs -o {options} none {name}; "


def assert_counted(trace, ranks, rounds, cause):
    for table, made in {"calls": 3 * rounds + 2, "sends": rounds, "receives": rounds}.items():
        assert 0 < lost(trace, f"mpi/{table}") == ranks * made - len(trace[f"mpi/{table}"])
    assert trace["losses"].cause.str.contains(cause).all()
    assert len(trace.messages) > 1000
    assert (trace.messages.bytes_out == trace.messages.bytes_in).all()


def test_a_spool_disk_that_fills_costs_counted_rows(tmp_path):
    run = with_mounts(tmp_path, tmpfs("spool", "size=1m") + '"$@"', ring_command(ROUNDS))
    assert_counted(run.trace, 2, ROUNDS, "could not be written")


@pytest.mark.parametrize(("options", "cause"), [("size=4k", "No space"), ("ro", "Read-only")])
def test_without_a_usable_spool_disk_the_merge_does_not_wait(tmp_path, options, cause):
    command = ring_command(10, "--merge=later")
    run = with_mounts(tmp_path, tmpfs("spool", options) + '"$@"; ls -A spool', command)
    assert cause in run.said[0]
    assert (len(run.trace.messages), run.result.stdout) == (20, "")


def test_a_spool_in_memory_leaves_the_job_most_of_it(tmp_path):
    limit = "mkdir /sys/fs/cgroup/memory; echo 4000000 | tee /sys/fs/cgroup/memory.max "
    limit += "> /sys/fs/cgroup/memory/memory.limit_in_bytes; "
    script = tmpfs("spool", "size=1g") + tmpfs("/sys/fs/cgroup", "size=1m") + limit
    command = ring_command(ROUNDS, "--merge=later")
    run = with_mounts(tmp_path, script + '"$@"; cp -r spool kept', command)
    assert run.result.returncode == 0, run.result.stderr
    assert 900_000 < sum(path.stat().st_size for path in tmp_path.glob("kept/*/*")) < 1_200_000
    assert_counted(recovered(tmp_path, spool="kept"), 2, ROUNDS, "is in memory")


def test_a_disk_that_fills_in_the_merge_keeps_the_old_trace_and_the_spools(tmp_path):
    script = tmpfs("out", "size=200k") + f'echo {OLD} > out/t.h5; "$@"; ls -A out; cat out/t.h5'
    run = with_mounts(tmp_path, script, ring_command(ROUNDS, "--output=out/t.h5"))
    assert (run.result.returncode, run.result.stdout) == (0, f"t.h5\n{OLD}\n")
    (line,) = run.said
    assert "No space left" in line
    assert execute(shlex.split(line.split("run: ")[1]), "/").returncode == 0
    assert len(Trace(tmp_path / "out/t.h5").check().messages) == 2 * ROUNDS


def test_a_rank_that_cannot_record_is_named_and_the_others_go_on(tmp_path):
    shim = [*by_rank("ODD_DISK", ["", "refusing"]), *preloading("tests/survival/libodd_disk.so")]
    run = traced(tmp_path, 2, *shim, program("tests/programs/messages"), "ring", 10)
    assert run.said[0].startswith("ranktrace: on 1 of 2 ranks, nothing is recorded: ")
    assert run.trace.rows("losses", "rank", "count") == [(1, -1)]
    assert list(run.trace["mpi/sends"]["rank"]) == [0] * 10
    assert run.spools == []


def test_a_stalled_disk_holds_up_no_call_and_the_waiting_blocks_survive_a_kill(tmp_path):
    shim = preloading("tests/survival/libodd_disk.so")
    with Victim(tmp_path, "busy", 5000, ranks=1, prefix=shim, ODD_DISK="stalling") as victim:
        wait_until((tmp_path / "stalling").exists)
        victim.wait_for(lambda noted: noted.phase == FINALIZING)
        victim.kill()
        assert_holds(recovered(tmp_path), victim.progress(), exactly=True)


def test_blocks_that_could_not_be_written_are_merged_from_where_they_wait(tmp_path):
    shim = preloading("tests/survival/libodd_disk.so")
    command = [*shim, program("tests/programs/messages"), "ring", ROUNDS]
    trace = traced(tmp_path, 1, *command, ODD_DISK="failing").trace
    assert (tmp_path / "failing").exists()
    assert (len(trace.messages), len(trace["losses"])) == (ROUNDS, 0)


def test_a_writer_that_dies_costs_neither_the_job_nor_the_old_trace(tmp_path):
    for name in ("bin/ranktrace", "lib/libranktrace.so", "lib/ranktrace/symbolizer"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(BUILD / name, tmp_path / name)
    writer = tmp_path / "lib/ranktrace/writer"
    writer.write_text("#!/bin/sh\nhead -c 20000 > /dev/null\nkill -9 $$\n")
    writer.chmod(0o700)
    (tmp_path / "trace.h5").write_text(OLD)
    command = ring_command(ROUNDS, ranktrace=tmp_path / "bin/ranktrace")
    run = Run(tmp_path, execute(command, tmp_path))
    assert (run.result.returncode, "the writer process died" in run.said[0]) == (0, True)
    assert (tmp_path / "trace.h5").read_text() == OLD
    assert len(run.recover().messages) == 2 * ROUNDS


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """The folder of a job's two spools."""
    return ring(tmp_path_factory.mktemp("kept"), ROUNDS, flags=["--merge=later"]).spools[0].parent


def test_the_draft_of_a_killed_writer_is_cleared_away_and_a_living_ones_is_not(tmp_path, kept):
    command = [BUILD / "lib/ranktrace/writer", tmp_path / "recovered.h5"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as writer:
        (draft,) = wait_until(lambda: list(tmp_path.iterdir()))
        assert recover(tmp_path, spool=kept).returncode == 0
        assert draft.exists()
        writer.kill()
    assert recover(tmp_path, spool=kept).returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["recovered.h5"]


def test_a_trace_follows_the_umask_a_link_and_the_privacy_of_the_one_before(tmp_path, kept):
    def mode_after(umask):
        command = [RANKTRACE, "recover", kept, "-o", "link.h5"]
        execute(["sh", "-c", f'umask {umask}; exec "$@"', "sh", *command], tmp_path)
        return real.stat().st_mode & 0o777

    real = tmp_path / "real.h5"
    real.write_text(OLD)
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


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda live: live[: (2 << 16) + 100], "damaged"),
        (lambda live: live[: 2 << 16], "damaged"),
        (lambda live: live[:1000], "no spool"),
        (lambda live: flip(live, 38), "no spool"),
    ],
    ids=["cut in a lane", "cut before a lane", "cut in the header", "number of ranks"],
)
def test_a_damaged_live_file_costs_no_other_rank_and_is_named(tmp_path, kept, damage, cause):
    live = max(shutil.copytree(kept, tmp_path / "spool").iterdir()) / "live"
    live.write_bytes(damage(live.read_bytes()))
    trace = recovered(tmp_path)
    (loss,) = trace["losses"].itertuples()
    assert (loss.rank, loss.count, cause in loss.cause) == (1, -1, True)
    sends = trace["mpi/sends"]["rank"]
    assert (sends == 0).sum() == ROUNDS
    assert cause == "no spool" or (sends == 1).sum() > ROUNDS - 4000


def hurried(factor):
    """The variables that make a process's clocks run so many times as fast."""
    return {
        "SKEW": f"0,{factor * 10**6}",
        "LD_PRELOAD": program("tests/programs/libskewed_clock.so"),
    }


def test_a_long_merge_shows_its_progress_on_a_terminal_in_one_line(tmp_path, kept):
    ours, theirs = pty.openpty()
    command = [RANKTRACE, "recover", kept, "-o", "t.h5"]
    shown = b""
    with subprocess.Popen(command, cwd=tmp_path, env=environment(**hurried(500)), stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    pattern = rb"(\rranktrace: merging for \d+ s: [^\r\n]+\x1b\[K)+\r\x1b\[Kranktrace: wrote .*\r\n"
    assert re.fullmatch(pattern, shown), shown
    for step in (b"reading the spools", b"writing the trace"):
        shares = [int(share) for share in re.findall(step + rb", (\d+)%", shown)]
        assert shares == sorted(shares)
        assert all(share <= 100 for share in shares)


def test_under_a_launcher_rank_0_gives_the_progress_in_plain_lines(tmp_path):
    command = *preloading("tests/programs/libskewed_clock.so"), program("tests/programs/messages")
    flags = ["--init-timeout=100h", "--clock=monotonic"]
    run = traced(tmp_path, 2, *command, "ring", ROUNDS, flags=flags, SKEW="0,200000000")
    *lines, last = run.result.stderr.split("\n")[:-1]
    seconds = [int(re.fullmatch(r"ranktrace: merging for (\d+) s: [\w ,%]+", s)[1]) for s in lines]
    assert seconds == sorted(set(seconds))
    assert seconds[0] >= 10
    assert last.startswith("ranktrace: wrote ")
