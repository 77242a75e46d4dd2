"""Whatever goes wrong, the job finishes, every loss is counted, and the spools stay until a trace
is safe."""

import random
import shlex
import shutil

import h5py
import pytest

from runs.rings import ROUNDS, assert_some_rows_are_lost_and_counted, lost, ring
from traced_jobs import RANKTRACE, Trace, execute, mpirun, program, said, traced


def test_past_the_spool_limit_every_row_is_either_there_or_counted(tmp_path):
    run = ring(tmp_path, ROUNDS, ranks=1, flags=["--max-spool", "1M"])
    trace = run.trace
    assert_some_rows_are_lost_and_counted(trace, 1, ROUNDS, "RANKTRACE_MAX_SPOOL")
    assert trace["mpi/calls"].finished.all()
    assert (trace.messages.bytes_out == trace.messages.bytes_in).all()
    assert f" {trace['losses']['count'].sum()} lost" in run.said[-1]


def test_the_spool_stays_within_its_limit(tmp_path):
    run = ring(tmp_path, ROUNDS, ranks=1, flags=["--max-spool", "1M", "--merge", "later"])
    (spool,) = run.spools
    assert 900 << 10 < sum(file.stat().st_size for file in spool.iterdir()) <= 1 << 20
    assert spool.stat().st_mode & 0o777 == 0o700


def test_a_spool_that_cannot_grow_costs_rows_and_not_the_job(tmp_path):
    command = [program("tests/programs/lifetimes"), "small_files", 600_000]
    trace = traced(tmp_path, 1, *command).trace
    assert 0 < lost(trace, "mpi/calls") == 100_002 - len(trace["mpi/calls"])
    assert trace["losses"].cause.str.contains("could not be written").all()


def test_a_trace_that_cannot_be_written_leaves_the_old_one_and_the_spools(tmp_path):
    (tmp_path / "trace.h5").write_text("an earlier trace")
    run = traced(tmp_path, 2, program("tests/programs/lifetimes"), "small_files", 70_000)
    assert run.result.returncode == 0
    assert "File too large" in run.said[-1]
    assert (tmp_path / "trace.h5").read_text() == "an earlier trace"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["spool", "trace.h5"]
    assert len(run.recover()["ranks"]) == 2


def test_without_a_spool_folder_records_are_kept_in_memory(tmp_path):
    (tmp_path / "spool").write_text("a file in the way")
    run = ring(tmp_path)
    assert len(run.trace.messages) == 20
    assert "Not a directory" in run.said[0]
    assert list(run.trace["notes"]["rank"]) == [0, 1]


@pytest.mark.parametrize(
    ("output", "cause"),
    [("no such folder/it's.h5", "No such file"), (".", "a folder"), ("/dev/null", "regular file")],
)
def test_an_impossible_output_is_named_at_the_start_and_the_spools_stay(tmp_path, output, cause):
    run = ring(tmp_path, flags=["--output", output])
    assert run.result.returncode == 0
    warning, ending = run.said
    assert cause in warning
    assert cause in ending
    assert len(run.recover().messages) == 20


def test_the_printed_command_finishes_a_merge_that_was_left_for_later(tmp_path):
    run = ring(tmp_path, flags=["--merge", "later", "--output", "it's $x.h5"])
    ring(tmp_path, 3, flags=["--merge", "later"])
    mixed = execute([RANKTRACE, "recover", "spool", "-o", "x.h5"], tmp_path)
    assert (mixed.returncode, "several jobs" in mixed.stderr) == (1, True)

    (line,) = run.said
    assert execute(shlex.split(line.split("run: ")[1]), "/").returncode == 0
    trace = Trace(tmp_path / "it's $x.h5").check()
    assert len(trace.messages) == 20
    assert trace["ranks"].complete.all()
    assert len(run.spools) == 4


def test_ranks_with_different_options_follow_rank_0(tmp_path):
    def part(*flags):
        command = program("tests/programs/messages"), "ring", 2
        return [RANKTRACE, "run", "--gpu=off", *flags, *command]

    other = part("--merge=later", "--output=other.h5", "--clock=monotonic")
    result = execute(mpirun(1, *part("--output=%p-%r.h5"), ":", "-np", 1, *other), tmp_path)
    assert result.returncode == 0
    assert len(Trace(tmp_path / "messages-0.h5").check().messages) == 4


def test_bad_variables_are_named_once_and_ignored(tmp_path):
    run = ring(tmp_path, RANKTRACE_PC_SAMPLNG="on", RANKTRACE_CLOCK="sundial")
    assert sorted(run.said[:-1]) == [
        'ranktrace: RANKTRACE_CLOCK is ignored: "sundial" is not auto|tsc|monotonic.',
        "ranktrace: RANKTRACE_PC_SAMPLNG is ignored: there is no such option; "
        "the nearest is RANKTRACE_PC_SAMPLING.",
    ]
    assert len(run.trace["notes"]) == 4


def test_without_a_gpu_the_trace_has_mpi_and_one_line_says_why(tmp_path):
    run = ring(tmp_path, ranks=3, gpu=True, CUDA_VISIBLE_DEVICES="")
    why, _ = run.said
    assert why.startswith("ranktrace: no GPU work is recorded: ")
    assert [f"ranktrace: {text}." for text in run.trace["notes"].text] == [why] * 3
    assert len(run.trace.messages) == 30


def test_a_killed_job_leaves_every_call_and_shows_where_each_rank_was(tmp_path):
    run = traced(tmp_path, 2, program("tests/programs/lifetimes"), "killed")
    trace = run.recover()
    calls = trace["mpi/calls"]
    assert calls[calls.name == "MPI_Barrier"].groupby("rank").size().tolist() == [30_000] * 2
    assert calls[calls.finished == 0][["rank", "name"]].to_numpy().tolist() == [[1, "MPI_Sendrecv"]]
    with h5py.File(trace.path) as file:
        assert file.attrs["complete"] == 0


def test_an_exit_without_finalize_says_how_to_get_the_trace(tmp_path):
    run = traced(tmp_path, 1, program("tests/programs/lifetimes"), "unfinalized")
    (line,) = run.said
    assert "without MPI_Finalize" in line
    assert len(run.recover()["mpi/calls"]) == 4


@pytest.fixture(scope="module")
def spools(tmp_path_factory):
    return ring(tmp_path_factory.mktemp("kept"), 4000, flags=["--merge", "later"]).spools


def test_a_missing_spool_is_named(tmp_path, spools):
    result = execute([RANKTRACE, "recover", spools[0], "-o", "t.h5"], tmp_path)
    assert "1 of 2 ranks: 1." in said(result)[0]
    assert Trace(tmp_path / "t.h5").check()["losses"][["rank", "count"]].to_numpy().tolist() == [
        [1, -1]
    ]


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_log_gives_what_is_sound_and_no_wrong_pair(tmp_path, spools, seed):
    chance = random.Random(seed)
    copies = [shutil.copytree(spool, tmp_path / spool.name) for spool in spools]
    log = copies[1] / "log"
    data = bytearray(log.read_bytes())
    at = chance.randrange(70_000, len(data) - 1000)
    data[at:] = b"" if seed % 2 else bytes([data[at] ^ 0x10]) + data[at + 1 :]
    log.write_bytes(data)
    assert execute([RANKTRACE, "recover", ".", "-o", "t.h5"], tmp_path).returncode == 0
    trace = Trace(tmp_path / "t.h5").check()
    (loss,) = trace["losses"].itertuples()
    assert (loss.rank, loss.count, "damaged" in loss.cause) == (1, -1, True)
    assert 1000 < len(trace.messages) < 8000
    assert (trace.messages.bytes_out == trace.messages.bytes_in).all()
