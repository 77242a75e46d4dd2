"""Commands reach processes without MPI. Their CUDA is the mock, and their launcher is made up."""

import pytest

from acting import RUN, TORCHRUN, actor, line
from live_jobs import live

WAIT = "touch ready-$RANK; while [ ! -e go ]; do sleep 0.05; done"


def launch(folder, *ranks):
    task = line(*RUN, "--start=paused", "--", *actor("cuda", "shell", WAIT))
    script = "".join(f"{TORCHRUN}={rank} {task} & " for rank in ranks) + "wait"
    return live(folder, ["sh", "-c", script], len(ranks))


def test_a_launch_is_one_job_and_the_next_does_not_obey_its_orders(tmp_path):
    with launch(tmp_path, 0, 1) as job:
        assert job.succeed("start", "--parts", "cuda") == "Recording cuda on ranks 0-1.\n"
    assert len(job.control_folders) == 1
    for path in tmp_path.glob("ready-*"):
        path.unlink()
    with launch(tmp_path, 0, 1) as job:
        assert job.recording() == [[], []]
        assert job.finish().result.returncode == 0
    assert job.control_folders == []


def test_without_a_shared_folder_each_node_is_told_for_itself(tmp_path):
    with launch(tmp_path, 1) as job:
        result = job.command("start", "--parts", "cuda")
        assert result.returncode == 1
        assert "no answer from rank 0" in result.stderr
        assert "--local" in result.stderr
        assert job.succeed("stop", "--local") == "Paused on rank 1.\n"
        job.finish()


@pytest.mark.parametrize("stacks", ["on", "off"])
def test_status_shows_the_cuda_call_that_a_process_is_in(tmp_path, stacks):
    with live(tmp_path, [*RUN, f"--stacks={stacks}", *actor("cuda", "stuck", WAIT)], 1) as job:
        status = job.status_when(lambda status: status["ranks"][0]["threads"][0]["from"])
        job.finish()
    (thread,) = status["ranks"][0]["threads"]
    assert (thread["state"], thread["call"]) == ("in_call", "cudaStreamSynchronize")
    assert thread["from"]["file"].endswith("actor.c")
