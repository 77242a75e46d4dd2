"""The benchmark of the report runs, and prints its figures. None is judged."""

import re

import pytest

import report_opening
import report_pages


@pytest.mark.skipif(bool(report_pages.lacking()), reason=report_pages.lacking())
def test_a_line_has_the_cost_of_writing_and_of_opening(tmp_path, capsys):
    report_opening.report(tmp_path, [(1000, 2)], 1)
    line = r" +1,000 +2 +[\d.]+ s +[\d.]+ MiB +0\.\d MB( +[\d.]+ s){2} +1\.0"
    assert re.fullmatch(line, capsys.readouterr().out.splitlines()[1])
