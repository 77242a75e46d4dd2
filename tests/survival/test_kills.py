"""Kills at random moments. RANKTRACE_TEST_KILLS says how many."""

import os
import random
import shutil
import signal
import time
from collections import Counter
from contextlib import suppress

import pytest

from survival import victims
from survival.victims import DONE, FINALIZING, RUNNING, STARTING, Victim
from traced_jobs import Trace

KILLS = int(os.environ.get("RANKTRACE_TEST_KILLS", "5"))
ROUNDS = 20_000
OLD = b"an earlier trace"
DRAFTS = ".ranktrace-[0-9a-f]*"


@pytest.fixture(scope="module")
def lengths(tmp_path_factory):
    """How long an undisturbed job takes to start, and to finalize."""
    with Victim(tmp_path_factory.mktemp("undisturbed"), "busy", ROUNDS) as job:
        times = {}
        for phase in (STARTING, RUNNING, FINALIZING, DONE):
            job.wait_for(lambda noted, phase=phase: noted.phase >= phase)
            times[phase] = time.monotonic()
        assert job.wait() == 0
    return {phase: times[phase + 1] - times[phase] for phase in (STARTING, FINALIZING)}


@pytest.fixture(scope="module")
def outcomes():
    counts = Counter()
    yield counts
    print("\n", dict(counts))


def wait_for_moment(job, chance, kind, lengths):
    if kind == 0:
        job.wait_for(lambda noted: noted.phase >= STARTING)
        # Most of MPI_Init is over before there is a spool, so half of these wait for one.
        if chance.random() < 0.5:
            time.sleep(chance.uniform(0, lengths[STARTING]))
        else:
            job.wait_for(lambda noted: noted.phase >= RUNNING or any(job.folder.glob("spool/*")))
            time.sleep(chance.uniform(0, 0.003))
    elif kind <= 2:
        rounds = chance.randrange(1, ROUNDS)
        job.wait_for(lambda noted: noted.messages >= rounds)
    else:
        job.wait_for(lambda noted: noted.phase >= FINALIZING)
        time.sleep(chance.uniform(0, lengths[FINALIZING]))


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_job_killed_at_any_moment_gives_every_finished_call(tmp_path, seed, lengths, outcomes):
    chance = random.Random(seed)
    (tmp_path / "trace.h5").write_bytes(OLD)
    with Victim(tmp_path, "busy", ROUNDS) as job:
        wait_for_moment(job, chance, seed % 5, lengths)
        ranks = [noted.pid for noted in job.progress() if noted.phase < DONE]
        if chance.random() < 0.3 and any(noted.phase >= RUNNING for noted in job.progress()):
            with suppress(ProcessLookupError, IndexError):
                os.kill(chance.choice(ranks), signal.SIGKILL)
            job.wait()
        job.kill(first=ranks)
    progress = job.progress()
    phase = max(noted.phase for noted in progress)
    was_written = (tmp_path / "trace.h5").read_bytes() != OLD
    had_draft = any(tmp_path.glob(DRAFTS))

    result = victims.recover(tmp_path, "trace.h5")
    if result.returncode and not was_written:
        assert phase == STARTING, result.stderr
        assert "no spool" in result.stderr or "cannot read spool" in result.stderr
        outcomes["in MPI_Init, before there was a spool"] += 1
        return
    trace = Trace(tmp_path / "trace.h5").check()
    victims.assert_holds(trace, progress, exactly=True)
    victims.assert_kernels_are_there_or_counted(trace)
    assert not any(tmp_path.glob(DRAFTS))
    assert phase != RUNNING or not any(tmp_path.glob(".ranktrace-job-*"))
    if was_written:
        assert trace["ranks"].complete.all()
        assert trace["losses"].empty
        outcomes["after the trace was in place"] += 1
    elif had_draft or trace["ranks"].complete.any():
        outcomes["in the merge"] += 1
    else:
        outcomes[{STARTING: "in MPI_Init", RUNNING: "at work"}.get(phase, "before the merge")] += 1
    shutil.rmtree(tmp_path)
