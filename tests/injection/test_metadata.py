"""The command line, the process's name and the user's own keys."""

import os
import subprocess

from acting import RUN, act, actor
from traced_jobs import program, traced


def test_a_shell_reads_the_command_line_back_exactly(tmp_path):
    odd = ["", "two words", "it's", "$HOME `x`", "a\nb", "\\x41", "é", os.fsdecode(b"\xff'\\xff1")]
    words = actor("cuda", "calls", "--", *odd, "long" * 30_000, "")
    (rank,) = act(tmp_path, *RUN, *words).trace["ranks"].itertuples()
    script = f"printf '%s\\0' {rank.command}".encode()
    read = subprocess.run(["bash"], input=script, capture_output=True, check=True).stdout
    assert read.split(b"\0")[:-1] == [os.fsencode(word) for word in words]
    assert rank.process_name == "actor"


def test_flags_add_pairs_to_the_variable_and_the_last_value_of_a_key_counts(tmp_path):
    flags = ["--meta", "size=2", "--meta=list=a,b=c\\", "--meta", " empty = "]
    command = [program("tests/programs/messages"), "ring", 1]
    trace = traced(
        tmp_path, 2, *command, flags=flags, RANKTRACE_META="size=1, x=y\\,z,d=c:\\"
    ).trace
    pairs = [("size", "2"), ("x", "y,z"), ("d", "c:\\"), ("list", "a,b=c\\"), ("empty", "")]
    assert trace.rows("metadata", "rank", "key", "value") == [
        (rank, *pair) for rank in range(2) for pair in pairs
    ]
    assert set(trace["ranks"].command) == {f"{command[0]} ring 1"}


def test_a_bad_variable_is_named_and_ignored(tmp_path):
    run = act(tmp_path, *RUN, *actor("cuda", "calls"), RANKTRACE_META="a=1,b")
    assert run.said[0] == 'ranktrace: RANKTRACE_META is ignored: "b" is not KEY=VALUE.'
    assert run.trace["metadata"].empty
