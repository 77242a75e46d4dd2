"""What a report holds, read without a browser: its sums, its limits, and how it is written."""

import base64
import json
import re
import zlib

import numpy as np
import pandas as pd
import pytest

import ranktrace
import reported_jobs as jobs
from generated_trace import GeneratedTrace
from ranktrace import cli
from ranktrace.analysis import pieces
from ranktrace.reporting import document, timeline, tracks, views
from ranktrace.reporting.limits import Limits
from ranktrace.reporting.packing import Block
from recorded_traces import JACOBI
from reported_jobs import MS


def unpacked(packed):
    """A block's `about`, with a DataFrame for each of its tables."""
    data = zlib.decompress(packed)
    size = int.from_bytes(data[:4], "little")
    header, planes = json.loads(data[4 : 4 + size]), np.frombuffer(data[4 + size :], np.uint8)

    def column(rows, kind, at, width, least):
        spread = np.zeros((rows, 8), np.uint8)
        spread[:, :width] = planes[at : at + rows * width].reshape(width, rows).T
        values = spread.view("<i8").ravel() + int(least)
        if kind == "text":
            return np.array(header["texts"], object)[values]
        return {"rising": values.cumsum(), "real": values.view(float)}.get(kind, values)

    return header["about"] | {
        name: pd.DataFrame(
            {key: column(table["length"], **c) for key, c in table["columns"].items()}
        )
        for name, table in header["tables"].items()
    }


def blocks_of(path, page, with_views=False, **options):
    """The views beside the timeline take most of the time, so they are made only on request."""
    with ranktrace.open(path) as trace, pytest.MonkeyPatch.context() as patch:
        if not with_views:
            patch.setattr(views, "views", lambda *_: ())
        ranktrace.report(trace, page, **options)
    found = re.findall(r'id="block-([\w-]+)">([^<]*)<', page.read_text(encoding="utf-8"))
    return {name: unpacked(base64.b64decode(text)) for name, text in found}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return blocks_of(JACOBI, tmp_path_factory.mktemp("report") / "whole.html")


def test_columns_keep_every_bit():
    assert unpacked(Block(title="not \udcff UTF-8").packed()) == {"title": "not \udcff UTF-8"}
    columns = {"wide": [-(2**63), 2**63 - 1, 0], "real": [np.nan, -0.1, 1e300], "same": [7, 7, 7]}
    read = unpacked(Block().add("table", {**columns, "text": ["é", "", "é"]}).packed())["table"]
    np.testing.assert_equal(read.to_dict("list"), {**columns, "text": ["é", "", "é"]})


@pytest.mark.parametrize("seed", range(20))
def test_spans_of_one_depth_never_overlap_and_take_the_fewest_depths(seed):
    random = np.random.default_rng(seed)
    start = random.integers(0, 300, 100)
    end = start + random.integers(1, 5 * (seed + 1), 100)
    order = np.lexsort([-end, start])
    start, end = start[order], end[order]
    depth = tracks.depths(start, end)
    for one in set(depth):
        assert (start[depth == one][1:] >= end[depth == one][:-1]).all()
    assert depth.max() + 1 == max(((start <= at) & (at < end)).sum() for at in start)


def test_nested_spans_have_their_level():
    start, end = np.array([(0, 9), (0, 4), (1, 4), (4, 9), (5, 6), (9, 10)]).T
    assert tracks.depths(start, end).tolist() == [0, 1, 2, 1, 2, 0]


def test_a_small_trace_has_every_event_with_its_exact_time(whole):
    spans, kinds = whole["events"]["spans"], whole["timeline"]["kinds"]
    spans = spans.assign(rank=whole["timeline"]["tracks"]["rank"][spans["track"]].to_numpy())
    assert whole["timeline"]["resolutions"] == []
    with ranktrace.open(JACOBI) as trace:
        for kind, rows in {
            "mpi": trace["mpi/calls"],
            "cuda": trace["cuda/calls"],
            "range": trace["ranges"],
            "kernel": trace["gpu/kernels"],
            "copy": trace["gpu/copies"],
            "wait": ranktrace.wait_states(trace, "wait"),
            "critical_path": ranktrace.critical_path(trace, "segment"),
        }.items():
            own = spans[spans["kind"] == kinds.index(kind)]
            held = sorted(zip(own["rank"], own["start"], own["start"] + own["length"]))
            assert held == sorted(zip(rows["rank"], rows["start"], rows["end"])) != []
        arrows = whole["events"]["arrows"]["kind"].value_counts()
        assert arrows["message"] == trace.length("mpi/receives")
        assert arrows["launch"] == sum(map(trace.length, ranktrace.schema.GPU_WORK))


def test_summaries_keep_counts_and_time_and_excerpts_lack_nothing(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(timeline, "_FEW_SPANS", 200)
    limits = Limits(events=2000, excerpted_events=500, spans=4000)
    blocks = blocks_of(JACOBI, tmp_path / "page.html", limits=limits)
    events, resolutions = whole["events"]["spans"], blocks["timeline"]["resolutions"]
    assert len(resolutions) >= 3
    for resolution in resolutions:
        spans = blocks[f"summary-{resolution}"]["spans"]
        assert len(spans) <= 4000
        assert spans.groupby("track")["count"].sum().equals(events.groupby("track")["count"].sum())
        busy = (spans["length"] * spans["percent"] / 100).groupby(spans["track"]).sum()
        error = (busy - events.groupby("track")["length"].sum()).abs()
        assert (error <= spans.groupby("track")["length"].sum() / 200).all()
        long = events[events["length"] >= resolution]
        assert len(long.merge(spans)) == len(long)
        assert len(long) or resolution > resolutions[0]

    excerpts = blocks["events"]["spans"]
    assert 250 < len(excerpts) <= 1000
    assert blocks["timeline"]["windows"]
    for first, last in blocks["timeline"]["windows"]:
        inside = events[(events["start"] <= last) & (events["start"] + events["length"] >= first)]
        assert len(inside.merge(excerpts)) == len(inside) > 0


def test_a_rank_that_is_read_in_slices_gives_the_same_page(tmp_path, monkeypatch):
    path = jobs.stepping_job().write(tmp_path / "job.h5")
    at_once = blocks_of(path, tmp_path / "page.html")
    monkeypatch.setattr(pieces, "_GROUP_ROWS", 40)
    with ranktrace.open(path) as trace:
        assert len(list(pieces.slices(trace, ["cuda/calls", "ranges"], np.array([0]), None))) > 1
    sliced = blocks_of(path, tmp_path / "page.html")
    for table, rows in at_once["events"].items():
        pd.testing.assert_frame_equal(sliced["events"][table], rows)


def test_ranks_and_time_choose_the_events(tmp_path):
    path, time = jobs.stepping_job().write(tmp_path / "job.h5"), (0.0315, 0.0505)
    blocks = blocks_of(path, tmp_path / "page.html", with_views=True, ranks=[1, 3], time=time)
    assert blocks["overview"]["extent"] == [31_500_000, 50_500_000]
    assert set(blocks["timeline"]["tracks"]["rank"]) == {1, 3}
    assert blocks["events"]["gpu/kernels"]["registers"].tolist() == [4, 5, 4, 5]
    assert blocks["table-kernel"]["rows"]["calls"].tolist() == [4]


def test_of_too_many_events_those_of_the_chosen_time_are_analysed(tmp_path):
    path, limits = jobs.stepping_job().write(tmp_path / "job.h5"), Limits(analysed_events=200)
    overview = blocks_of(path, tmp_path / "page.html", time=(0.001, 0.051), limits=limits)[
        "overview"
    ]
    assert overview["analysedInPart"]
    assert overview["findings"]["text"][0].startswith(
        "Findings are of the run from 0.001 s to 0.051 s"
    )


def test_what_the_timeline_leaves_out_is_counted(tmp_path):
    job = jobs.wide_job(50, 37)
    for depth in range(tracks.MOST_DEPTH + 3):
        job.add("ranges", rank=37, start=depth, end=MS - depth)
    path = job.write(tmp_path / "job.h5")
    blocks = blocks_of(path, tmp_path / "page.html", limits=Limits(ranks=5))
    assert 37 in blocks["overview"]["ranks"]["rank"].tolist()
    assert (len(blocks["overview"]["ranks"]), blocks["overview"]["ranksLeftOut"]) == (5, 45)
    assert blocks["timeline"]["eventsLeftOut"] == 3
    blocks = blocks_of(path, tmp_path / "page.html", limits=Limits(tracks=500))
    # The rank keeps its MPI calls, its part of the critical path, and 8 depths.
    assert blocks["timeline"]["eventsLeftOut"] == tracks.MOST_DEPTH + 3 - 8


def test_long_names_and_deep_stacks_give_way_to_the_size(tmp_path):
    random, job, frame = np.random.default_rng(0), GeneratedTrace(1), -1

    def name():
        return base64.b85encode(random.bytes(4000)).decode().translate(str.maketrans("<>(", "abc"))

    for _ in range(300):
        frame = job.add("stacks", parent=frame, function=name()[:200], file="deep.c", line=1)
    for step in range(400):
        job.mpi(0, "MPI_Wait", 100 * step, 100 * step + 50, stack=frame)
        job.work("gpu/kernels", 0, 100 * step, 100 * step + 50, name=name())
    page = tmp_path / "page.html"
    blocks = blocks_of(
        job.write(tmp_path / "job.h5"), page, True, limits=Limits(page_bytes=1_200_000)
    )
    assert page.stat().st_size <= 1_200_000 < Limits().page_bytes < 25_000_000
    assert blocks[f"summary-{blocks['timeline']['resolutions'][0]}"]["spans"]["count"].sum() > 800
    assert blocks["events"]["stacks"]["parent"].min() == -2
    assert blocks["flame-mpi"]["leftOut"] > 0


def test_the_page_is_written_whole_or_not_at_all(tmp_path, monkeypatch, capsys):
    path = GeneratedTrace(1).write(tmp_path / "job.h5")
    before, page = path.read_bytes(), tmp_path / "job.html"
    assert cli.main(["report", str(path)]) == 0
    assert capsys.readouterr().out.startswith(f"Wrote {page}, ")
    (tmp_path / "link.html").symlink_to(path)
    for arguments, status, said in (
        (["-o", path], 2, "is the trace that is being read"),
        (["-o", tmp_path / "link.html"], 2, "is the trace that is being read"),
        (["-o", tmp_path / "absent/page.html"], 1, "No such file or directory"),
        (["--ranks", "1"], 2, "there is no rank 1"),
        (["--time", "11s:"], 2, "nothing was recorded in that time"),
    ):
        assert cli.main(["report", str(path), *map(str, arguments)]) == status
        assert said in capsys.readouterr().err

    def interrupt(*_):
        raise KeyboardInterrupt

    page.write_text("an earlier page")
    monkeypatch.setattr(document, "document", interrupt)
    assert cli.main(["report", str(path)]) == 1
    assert (path.read_bytes(), page.read_text()) == (before, "an earlier page")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["job.h5", "job.html", "link.html"]
