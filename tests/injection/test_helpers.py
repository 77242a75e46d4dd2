"""Other processes of a program that use CUDA get traces of their own, and leave its name alone."""

import pytest

import known_gpu_work
from acting import INJECTED, RUN, act, actor, line, mpi_actor, owners, traces


def helper(tag):
    return line(*actor("cuda", "calls", "--", tag))


def test_a_child_that_is_forked_before_the_start_is_a_helper(tmp_path):
    child = ["fork", "cuda", "calls", "exit"]
    run = act(tmp_path, *RUN, *actor("domain", *child, "cuda", "calls"))
    first, main = (int(printed.split()[0]) for printed in run.result.stdout.splitlines())
    pids = {name[:9]: trace["ranks"].pid[0] for name, trace in traces(run).items()}
    assert pids == {"trace.h5": main, "trace-pro": first}
    known_gpu_work.assert_calls(run.trace)


@pytest.mark.parametrize("way", ["ranktrace run", "below a shell", "the variable alone"])
def test_helpers_get_names_of_their_own_whenever_they_run(tmp_path, way):
    steps = ["shell", helper("before"), "cuda", "shell", f"{helper('after')}; true", "calls"]
    main = actor(*steps, "--", "main")
    if way == "the variable alone":
        run = act(tmp_path, *main, **INJECTED)
    else:
        run = act(
            tmp_path, *RUN, *(["sh", "-c", line(*main) + "; true"] if "shell" in way else main)
        )
    assert owners(run) == {"main": "trace.h5", "before": "trace-process", "after": "trace-process"}
    assert run.spools == []


def test_a_helper_that_outlives_the_program_leaves_its_trace_alone(tmp_path):
    late = f"(until [ -e trace.h5 ]; do sleep 0.05; done; exec {helper('late')}) &"
    run = act(tmp_path, *RUN, *actor("cuda", "calls", "shell", late, "--", "main"))
    assert owners(run) == {"main": "trace.h5", "late": "trace-process"}


def test_the_first_program_of_a_script_gets_the_name_and_a_rerun_replaces_it(tmp_path):
    for tag in ("old", "new"):
        run = act(tmp_path, *RUN, "sh", "-c", f"{helper(tag)}; {helper(tag + '2')}; true")
    assert owners(run) == {"new": "trace.h5", "old2": "trace-process", "new2": "trace-process"}


def test_programs_that_end_together_all_keep_their_traces(tmp_path):
    (tmp_path / "trace.h5").write_text("an earlier trace")
    script = "".join(f"{helper(tag)} & " for tag in "abcd") + "wait"
    names = owners(act(tmp_path, *RUN, "sh", "-c", script))
    assert sorted(names.values()) == ["trace-process"] * 3 + ["trace.h5"]


def test_helpers_of_mpi_ranks_are_no_ranks(tmp_path):
    steps = ["shell", helper("before"), "init", "finalize", "shell", helper("after")]
    run = act(tmp_path, *RUN, *mpi_actor(*steps), ranks=2)
    assert len(run.trace["mpi/calls"]) == 4
    names = sorted(name.split("-process-")[0] for name in traces(run))
    assert names == ["trace-rank0", "trace-rank0", "trace-rank1", "trace-rank1", "trace.h5"]
    assert (run.spools, any("recover" in said for said in run.said)) == ([], False)


def test_a_killed_helper_does_not_stand_in_the_way_of_recovering_the_program(tmp_path):
    child = line(*actor("cuda", "calls", "die")) + "; true"
    run = act(tmp_path, *RUN, *actor("cuda", "shell", child, "calls", "die", "--", "main"))
    assert len(run.spools) == 2
    assert run.recover()["ranks"].command[0].endswith(" main")
