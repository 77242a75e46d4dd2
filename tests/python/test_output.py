"""The three forms in which commands print a frame, and how they spell its values."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

from ranktrace import output, terminal

LAYOUT = [
    ("seconds", "time", terminal.duration),
    ("name", "kernel", str),
    ("calls", "calls", output.number),
]
FRAME = pd.DataFrame(
    {
        "name": pd.Categorical(["sweep", 'a,"b"']),
        "seconds": [1.234567891, np.nan],
        "calls": [2**53 + 1, -1],
        "ranks": [(np.int32(0), 2), ()],
        "estimate": [True, False],
    }
)


def shown(capsys, frame, form, **more):
    output.show(frame, form, LAYOUT, **more)
    return capsys.readouterr()


def test_a_table_has_text_left_and_numbers_right(capsys):
    assert shown(capsys, FRAME, "table", remarks=["Mind this."]).out.splitlines() == [
        "Mind this.",
        "",
        "  time  kernel                  calls",
        "1.23 s  sweep   9,007,199,254,740,993",
        '        a,"b"                      -1',
    ]


def test_json_is_exact_and_remarks_stay_out_of_it(capsys):
    out, err = shown(capsys, FRAME, "json", remarks=["Mind this."])
    assert err == "ranktrace: Mind this.\n"
    assert [list(row.items()) for row in json.loads(out)] == [
        list(zip(FRAME, ["sweep", 1.234567891, 2**53 + 1, [0, 2], True])),
        list(zip(FRAME, ['a,"b"', None, -1, [], False])),
    ]


def test_json_may_hold_several_frames(capsys):
    output.print_json({"waits": FRAME[["calls"]].tail(1), "ranks": np.int64(4)})
    assert json.loads(capsys.readouterr().out) == {"waits": [{"calls": -1}], "ranks": 4}


def test_csv_is_exact_and_negative_numbers_stay_numbers(capsys):
    assert shown(capsys, FRAME, "csv").out.splitlines() == [
        '"name","seconds","calls","ranks","estimate"',
        '"sweep",1.234567891,9007199254740993,"[0, 2]",1',
        '"a,""b""","",-1,"[]",0',
    ]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\uff1d1"])
def test_text_in_csv_is_no_formula(capsys, name):
    out = shown(capsys, pd.DataFrame({name: [name]}), "csv").out
    assert list(csv.reader(io.StringIO(out))) == [[f"'{name}"]] * 2


@pytest.mark.parametrize("form", ["table", "json", "csv"])
def test_text_is_no_escape_sequence(capsys, form):
    name = "\t\r\x1b[2J\x9b\x7f\u202e"
    out, err = shown(capsys, FRAME.assign(name=name, ranks=[(name,), ()]), form, remarks=[name])
    assert "[2J" in out
    assert (out + err).replace("\n", "").isprintable()


def test_screen_limits_a_table_and_top_every_form(capsys):
    assert "kernel (top 1 of 2)" in shown(capsys, FRAME, "table", screen=1).out
    assert len(shown(capsys, FRAME, "table", screen=1, top=2).out.splitlines()) == 3
    assert len(json.loads(shown(capsys, FRAME, "json", screen=1).out)) == 2
    assert len(json.loads(shown(capsys, FRAME, "json", top=1).out)) == 1


def test_an_empty_frame_keeps_its_headings_in_csv(capsys):
    empty = FRAME[["name"]].head(0)
    forms = [shown(capsys, empty, form).out for form in ("table", "json", "csv")]
    assert forms == ["", "[]\n", '"name"\n']


def test_long_text_columns_share_the_room_that_short_ones_leave():
    lines = terminal.table([["a" * 90, "7", "short", "b" * 90]], 72, text=[0, 2, 3])
    assert lines == [f"{'a' * 27}...  7  short  {'b' * 27}..."]


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0, "0"), (999e-9, "999 ns"), (999.9e-6, "1.00 ms"), (0.0123, "12.3 ms"), (7200, "7,200 s")],
)
def test_durations_have_three_digits(seconds, text):
    assert terminal.duration(seconds) == text


def test_long_lists_of_ranks_are_cut():
    assert terminal.rank_list(range(0, 100, 2), most=2) == "ranks 0,2,... (50 in all)"
