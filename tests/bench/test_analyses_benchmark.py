"""The benchmark of the analyses runs, and prints its ratios. No figure is judged."""

import re

import analyses


def test_each_line_has_a_time_two_ratios_and_a_memory(tmp_path, capsys):
    analyses.main(
        ["--events", "10000", "--rounds", "1", "--only", "skew", "--folder", str(tmp_path)]
    )
    out = capsys.readouterr().out
    assert out.startswith("10,000 generated events")
    assert re.search(
        r"^h5py +[\d.]+ s +1\.00 +[\d.]+ +[\d.]+ MiB\nskew +[\d.]+ s +\d", out, re.MULTILINE
    )
    assert re.search(r"summary of 100,000 events: [\d.]+ s, [\d.]+ MiB\n$", out)
