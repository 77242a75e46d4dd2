"""`plot`: what the pictures show of planted values, and that names stay text."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb

import ranktrace
from awkward_job import AwkwardJob
from generated_trace import GeneratedTrace, small_job
from ranktrace import colours
from ranktrace.plotting import bars


def texts(figure):
    return [text.get_text() for holder in (figure, *figure.axes) for text in holder.texts]


@pytest.fixture(scope="module")
def thousand(tmp_path_factory):
    """All ranks compute in the first half and are in MPI in the second, but 617 only computes."""
    job = GeneratedTrace(1000)
    for rank in range(1000):
        job.ranks[rank]["recorded_until"] = 14_000
        job.work("gpu/kernels", rank, 0, 14_000 if rank == 617 else 7000, name="k")
        job.send(rank, (rank + 1) % 1000, 7000, 7000 if rank == 617 else 14_000)
    with job.open(tmp_path_factory.mktemp("thousand")) as trace:
        yield trace


def pixels_down(figure, axes, across):
    """The colours that were really drawn, from the top of the axes to their foot."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image, box = np.asarray(canvas.buffer_rgba())[::-1, :, :3] / 255, axes.get_window_extent()
    return image[int(box.y0) + 1 : int(box.y1) - 1, int(box.x0 + across * box.width)][::-1]


@pytest.mark.parametrize(
    ("plot", "usual"),
    [("plot_heat_map", colours.SCALE[-1]), ("plot_timeline", colours.KINDS["mpi"])],
)
def test_one_rank_of_a_thousand_gets_its_line(thousand, plot, usual):
    figure = getattr(ranktrace, plot)(thousand)
    column = pixels_down(figure, figure.axes[0], 0.75)
    odd = np.flatnonzero(np.abs(column - to_rgb(usual)).max(axis=1) > 0.1)
    assert len(odd)
    assert odd * 1000 / len(column) == pytest.approx(617, abs=2)
    if plot == "plot_heat_map":
        assert figure.axes[0].get_title("left") == "in MPI: from 0% on rank 617 to 50% on rank 0"


def test_the_matrix_of_a_thousand_ranks_sums_neighbours(thousand):
    figure = ranktrace.plot_matrix(thousand, "messages")
    cells = figure.axes[0].images[0].get_array()
    assert (cells.shape, cells.sum(), cells[0, 0], cells[-1, 0]) == ((250, 250), 1000, 3, 1)
    assert "A cell is the sum of 4 senders and 4 receivers." in texts(figure)[1]


def test_a_few_events_are_bars_with_names_and_arrows(tmp_path):
    with small_job().open(tmp_path) as trace:
        figure = ranktrace.plot_timeline(trace, ranks=[0, 2], time=(0, 1e-5))
    (axes,), rows = figure.axes, {}
    for tick, label in zip(axes.get_yticks(), axes.get_yticklabels()):
        rows[label.get_text()] = tick
    drawn = [path.get_extents() for path in axes.collections[0].get_paths()]
    on_gpu = [(b.x0, b.x1) for b in drawn if b.containsy(rows["rank 2, GPU 0: stream 0"])]
    assert np.array(on_gpu) == pytest.approx(np.array([(1.15, 1.19), (1.2, 4.2), (5.1, 5.9)]))
    assert (len(drawn), texts(figure).count("sweep(int)")) == (25, 2)
    (arrow,) = [text for text in axes.texts if not text.get_text()]
    assert (arrow.xyann, arrow.xy) == ((0.1, rows["rank 2, thread 0"]), (0.3, 0))
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_no_bar_hides_another(tmp_path):
    with AwkwardJob().open(tmp_path) as trace:
        drawn = bars.lay_out(trace, None, None).bars
    for _, row in drawn[drawn["end"] > drawn["start"]].groupby("row"):
        assert (row["start"].to_numpy()[1:] >= row["end"].to_numpy()[:-1]).all()


def test_many_events_of_few_ranks_are_stacked_shares(tmp_path, monkeypatch):
    monkeypatch.setattr(bars, "_MOST_EVENTS", 0)
    job = GeneratedTrace(1)
    job.mpi(0, "MPI_Test", 0, 10**10, count=9, between=75 * 10**8)
    with job.open(tmp_path) as trace:
        figure = ranktrace.plot_timeline(trace)
    column = pixels_down(figure, figure.axes[0], 0.5)
    filled = np.abs(column - to_rgb(colours.KINDS["mpi"])).max(axis=1) < 0.01
    assert filled.mean() == pytest.approx(0.25 * 20 / 23, abs=0.02)


@pytest.mark.parametrize(("name", "magic"), [("p.svg", b"<?xml"), ("p.PDF", b"%PDF")])
def test_names_are_text_and_no_formula_or_markup(run, monkeypatch, name, magic):
    monkeypatch.setitem(rcParams, "svg.fonttype", "none")
    job = AwkwardJob()
    job.stream(0)["name"] = "$\\nonsense$"
    job.add("losses", rank=0, what="ranges", cause="$\\nonsense$", count=1)
    job.work("gpu/kernels", 0, 2000, 3000, name="$x^$ \\$ </text><b> 日本")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert run("plot", job, "--ranks=0", "--time=1900ns:", "-o", name)[0] == 0
    drawn = Path(name).read_bytes()
    assert drawn.startswith(magic)
    if name.endswith("svg"):
        assert ">$x^$ \\$ &lt;/text&gt;&lt;b&gt; 日本</text>" in drawn.decode()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o p.gif", "must end with .png, .svg or .pdf"),
        ("--kind timeline --of mpi -o p.png", "a timeline takes no --of"),
        ("--kind matrix --of mpi -o p.png", "must be one of bytes, messages"),
        ("-o link.png", "is the trace that is being read"),
    ],
)
def test_a_wrong_call_names_its_cause(run, options, cause):
    Path("link.png").symlink_to("t.h5")
    status, _, err = run("plot", GeneratedTrace(1), *options.split())
    assert (status, cause in err) == (2, True), err


def test_without_matplotlib_one_line_says_what_to_install(run, monkeypatch):
    for name in list(sys.modules):
        if name.startswith(("ranktrace.plotting", "ranktrace.commands.plot", "matplotlib")):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.setattr(ranktrace, "plotting", None, raising=False)
    status, _, err = run("plot", small_job(), "-o", "p.png")
    assert (status, err.count("\n"), "pip install --upgrade matplotlib" in err) == (1, 1, True)
