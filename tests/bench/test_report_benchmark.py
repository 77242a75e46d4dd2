"""The benchmark of the report runs, and prints its figures. None is judged."""

import re

import pytest

import analyses
import report_opening
import report_pages


@pytest.mark.skipif(bool(report_pages.lacking()), reason=report_pages.lacking())
def test_a_line_has_the_cost_of_writing_and_of_opening(tmp_path, capsys, monkeypatch):
    # A process of its own would cost seconds, and is tested with the analyses.
    monkeypatch.setattr(analyses, "measure", analyses.run_rounds)
    report_opening.report(tmp_path, [(1000, 2)], 1)
    line = r" +1,000 +2 +[\d.]+ s +[\d.]+ [MG]iB +0\.\d MB( +[\d.]+ s){2} +1\.0"
    assert re.fullmatch(line, capsys.readouterr().out.splitlines()[1])
