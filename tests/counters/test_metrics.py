"""`ranktrace metrics`, with the real CUPTI and no GPU."""

import pytest

from traced_jobs import RANKTRACE, execute, has_gpu, program, said


def metrics(*arguments):
    program("tests/counters/counted_mock")  # built where CUPTI has counters
    return execute([RANKTRACE, "metrics", *arguments], ".")


def names(*arguments):
    result = metrics("--chip", "gh100", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return [line.split()[0] for line in result.stdout.splitlines()]


def test_metrics_are_listed_by_the_names_that_the_options_take():
    everything, sampled = names(), names("--over-time")
    assert "dram__bytes_read.sum" in set(everything) & set(sampled)
    assert "smsp__sass_inst_executed_op_global_ld.sum" in set(everything) - set(sampled)
    assert names("DRAM__bytes_r*") == ["dram__bytes_read.sum"]
    assert "dram__bytes_read.sum.per_second" in names("dram__bytes_read")


def test_a_metric_has_its_unit_and_meaning():
    name, unit, meaning = metrics("--chip=GA100", "dram__bytes_read.avg").stdout.split(None, 2)
    assert (name, unit) == ("dram__bytes_read.avg", "byte")
    assert "read from DRAM" in meaning


def test_presets_are_listed_with_their_metrics():
    lines = metrics("--presets").stdout.splitlines()
    presets = [line.split()[0] for line in lines if not line.startswith(" ")]
    assert presets == ["bandwidth", "occupancy", "tensor", "transfers", "cache"]
    assert lines[1].strip() == "dram__bytes_read.sum"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("--chip H100", 1, "GH100"),
        ("--chip GH100 dram__bites_read", 1, "the nearest is dram__bytes_read"),
        ("--chip GH100 dram__bytes_read.total", 1, "lists the suffixes"),
        ("--chip GH100 " + "z" * 5000, 1, "has no metric"),
        ("--chip", 2, "--help"),
        ("one two", 2, '"two"'),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_wrong_question_gets_one_line(arguments, status, words):
    result = metrics(*arguments.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert [words in line for line in said(result)] == [True]


@pytest.mark.skipif(has_gpu(), reason="needs a machine without a GPU")
def test_without_a_gpu_a_chip_is_asked_for():
    assert "give --chip one of" in metrics().stderr
