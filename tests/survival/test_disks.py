"""Disks that are full, read-only, stalled or in memory, damaged files, and a writer that dies."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from runs.rings import ROUNDS, assert_some_rows_are_lost_and_counted, ring_command
from survival.victims import (
    FINALIZING,
    Victim,
    assert_holds,
    recover,
    recovered,
    wait_until,
)
from traced_jobs import (
    BUILD,
    Run,
    Trace,
    by_rank,
    execute,
    preloading,
    program,
    traced,
)

OLD = "an earlier trace"


def with_mounts(folder, script, command):
    """Runs the script with mounts of its own. In it, "$@" is the command."""
    if execute(["unshare", "-rm", "mount", "-t", "tmpfs", "none", folder], folder).returncode:
        pytest.skip("this needs the right to make a mount namespace")
    return Run(folder, execute(["unshare", "-rm", "sh", "-ec", script, "sh", *command], folder))


def tmpfs(name, options):
    return f"mkdir -p {name}; mount -t tmpfs -o {options} none {name}; "


def assert_counted(trace, ranks, rounds, cause):
    assert_some_rows_are_lost_and_counted(trace, ranks, rounds, cause)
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
    if not Path("/proc/self/cgroup").read_text():
        pytest.skip("this needs control groups")
    limit = "mkdir /sys/fs/cgroup/memory; echo 4000000 | tee /sys/fs/cgroup/memory.max "
    limit += "> /sys/fs/cgroup/memory/memory.limit_in_bytes; "
    script = tmpfs("spool", "size=1g") + tmpfs("/sys/fs/cgroup", "size=1m") + limit
    command = ring_command(ROUNDS, "--merge=later")
    run = with_mounts(tmp_path, script + '"$@"; cp -r spool kept', command)
    assert run.result.returncode == 0, run.result.stderr
    # Blocks that are parked when the quarter is reached are still written.
    assert 900_000 < sum(path.stat().st_size for path in tmp_path.glob("kept/*/*")) < 1_800_000
    assert_counted(recovered(tmp_path, spool="kept"), 2, ROUNDS, "is in memory")


def test_a_disk_that_fills_in_the_merge_keeps_the_old_trace_and_the_spools(tmp_path):
    # HDF5 dates its errors, and a host without time zones then overwrites errno.
    script = tmpfs("/usr/share/zoneinfo", "size=4k") if Path("/usr/share/zoneinfo").exists() else ""
    script += tmpfs("out", "size=200k") + f'echo {OLD} > out/t.h5; "$@"; ls -A out; cat out/t.h5'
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


def test_the_draft_of_a_killed_writer_is_cleared_away_and_a_living_ones_is_not(tmp_path, kept):
    command = [BUILD / "lib/ranktrace/writer", tmp_path / "recovered.h5"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as writer:
        (draft,) = wait_until(lambda: list(tmp_path.iterdir()))
        assert recover(tmp_path, spool=kept).returncode == 0
        assert draft.exists()
        writer.kill()
    assert recover(tmp_path, spool=kept).returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["recovered.h5"]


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
