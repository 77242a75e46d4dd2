"""The report in headless Chromium. Every test also fails on a console message or a request."""

import shlex

import pytest

import ranktrace
import report_pages
import reported_jobs as jobs
from generated_trace import ANNOTATIONS, COUNTERS, PAYLOADS, GeneratedTrace, small_job
from ranktrace import cli
from ranktrace.reporting.limits import Limits
from recorded_traces import JACOBI, PYTORCH
from reported_jobs import FUNCTION, KERNEL, MS, RANGE, SLOW_RANK, STEPS, WORST_STEP, arrival, begin

pytestmark = [
    pytest.mark.skipif(bool(report_pages.lacking()), reason=report_pages.lacking()),
    pytest.mark.xdist_group("browser"),
]
WHOLE = (0, begin(STEPS) + MS)


def seconds(ns):
    return f"{ns / 1e9:.9f} s"


def page_of(path, page=None, **options):
    page = page or path.with_suffix(".html")
    with ranktrace.open(path) as trace:
        ranktrace.report(trace, page, **options)
    return page


@pytest.fixture(scope="module")
def window():
    with report_pages.chromium() as browser:
        yield report_pages.Reader(browser)


@pytest.fixture
def reader(window):
    window.trouble.clear()
    yield window
    assert window.trouble == []


@pytest.fixture(scope="module")
def stepping_page(tmp_path_factory):
    path = jobs.stepping_job().write(tmp_path_factory.mktemp("report") / "a 'b'.h5")
    return page_of(path, title=RANGE)


@pytest.fixture
def stepping(reader, stepping_page):
    return reader.open(stepping_page)


def visit_every_view(reader):
    titles = reader.texts("#tabs button")
    for title in reversed(titles):
        reader.turn_to(title)
    return titles


def require_the_worst_wait(reader):
    reader.page.locator("#found button").first.click()
    details = reader.details("waits for rank 2 in MPI_Allreduce")
    start, end = arrival(0, WORST_STEP), arrival(SLOW_RANK, WORST_STEP)
    assert (details["where"], details["start"]) == ("rank 0, thread 0", seconds(start))
    assert (details["duration"], details["kind"]) == ("6 ms", "wait_at_nxn")
    assert reader.texts("#details .stack li") == ["residual main.c:30", "main main.c:10"]
    first, last = reader.view()
    assert first < start < end < last < first + 4 * (end - start)
    assert reader.texts("#labels [aria-expanded=true] span:first-child") == ["Rank 0", "Rank 2"]


def test_a_request_or_an_error_would_be_noticed(window, tmp_path):
    page = tmp_path / "bad.html"
    page.write_text('<body data-state="ready"><img src="absent.png"><script>fault()</script>')
    window.open(page).page.wait_for_load_state()
    assert "absent.png" in str(window.trouble)
    assert "fault is not defined" in str(window.trouble)


def test_a_finding_lands_on_its_worst_wait_from_any_view(stepping):
    assert stepping.texts("#found li")[0].startswith("Rank 2 keeps 3 ranks waiting")
    stepping.turn_to("Kernels")
    require_the_worst_wait(stepping)


def test_the_wheel_zooms_about_the_pointer_and_a_click_lands_on_the_event(stepping):
    assert stepping.view() == WHOLE
    time = begin(7) + 30_000
    x, y = stepping.point(time, 1, "CUDA calls")
    stepping.page.mouse.move(x, y)
    pixel = WHOLE[1] / stepping.page.locator("#plot").bounding_box()["width"]
    stepping.page.mouse.wheel(0, -1200)
    stepping.page.wait_for_selector("#shown:not([data-from='0'])")
    first, last = stepping.view()
    assert last - first == pytest.approx(WHOLE[1] / 1.6**10)
    assert stepping.point(time - pixel, 1)[0] < x < stepping.point(time + pixel, 1)[0]
    stepping.page.mouse.click(*stepping.point(time, 1, "CUDA calls"))
    details = stepping.details("cudaLaunchKernel")
    assert (details["where"], details["start"]) == ("rank 1, thread 0", seconds(begin(7) + 10_000))
    assert details["duration"] == "40 µs"


def test_dragging_and_the_keys_zoom_and_pan(stepping):
    mouse, press = stepping.page.mouse, stepping.page.keyboard.press

    def drag(start, end):
        mouse.move(*start)
        mouse.down()
        mouse.move(*end)
        mouse.up()
        return stepping.view()

    axis = stepping.page.locator("#plot").bounding_box()["y"] + 20
    ends = [(stepping.point(begin(step), 0)[0], axis) for step in (4, 8)]
    assert drag(*ends) == pytest.approx((begin(4), begin(8)), abs=MS / 4)
    first, last = drag(stepping.point(begin(7), 0), stepping.point(begin(5), 0))
    assert (first, last) == pytest.approx((begin(6), begin(10)), abs=MS / 2)
    mouse.move(0, 0)
    length = last - first
    press("d")
    assert stepping.view() == pytest.approx((first + length / 8, last + length / 8))
    press("ArrowLeft")
    press("w")
    assert stepping.view() == pytest.approx((first + length * 3 / 16, last - length * 3 / 16))
    press("s")
    assert stepping.view() == pytest.approx((first, last))

    mouse.dblclick(*stepping.point(begin(8) + MS, 1, "Stream"))
    assert stepping.details(KERNEL)["registers"] == "9"
    start, end = jobs.kernel_span(1, 8)
    assert stepping.view() == pytest.approx((2 * start - end, 2 * end - start))
    press(".")
    stepping.await_text("#details dd", seconds(jobs.kernel_span(1, 9)[0]))
    press("0")
    assert stepping.view() == WHOLE


def test_search_steps_through_the_matches_in_order_of_time(stepping):
    stepping.search("mpi_RECV")
    for key, step in ((None, 0), ("Enter", 1), ("Shift+Enter", 0), ("Shift+Enter", STEPS - 1)):
        if key:
            stepping.page.press("#search", key)
        start = arrival(SLOW_RANK, step) + 101_000
        stepping.await_text("#details dd", seconds(start))
        assert stepping.text("#matches") == f"{step + 1} of {STEPS}"
        first, last = stepping.view()
        assert first < start < start + 39_000 < last < first + MS
    details = stepping.details("MPI_Recv")
    assert (details["peer"], details["tag"], details["bytes"]) == ("rank 0", "7", "2 KiB (2,048)")
    stepping.search("nothing of the kind")
    stepping.await_text("#matches", "no match")


def test_names_stay_text_in_every_view(stepping):
    assert (stepping.text("h1"), stepping.page.title()) == (RANGE, f"{RANGE} · ranktrace")
    assert stepping.texts("#notes li") == [f"Note, rank 1: {RANGE}"]
    assert stepping.texts("#labels .rank .faint")[0] == RANGE
    assert stepping.tip(*stepping.point(begin(3) + MS, 0, "Ranges"))[0] == RANGE
    for name in (RANGE, KERNEL):
        stepping.search(name)
        assert stepping.details(name)["name"] == name
    assert stepping.texts("#details .stack li")[0] == f"{FUNCTION} launch.c:20"
    assert len(visit_every_view(stepping)) == 11
    assert stepping.texts("#table-kernel td:first-child")[0] == KERNEL
    assert stepping.texts("#table-range td:first-child") == [RANGE]
    assert stepping.texts("#hot-lines td")[2:4] == [KERNEL, "x = a<!--b && c<td>;.cu:5"]
    assert stepping.page.locator("b, img, td td").count() == 0


def test_arrows_join_the_right_events(stepping):
    stepping.view()
    counts = [stepping.text(f"#arrows-{kind}") for kind in ("message", "launch", "ipc")]
    assert counts == [f"({STEPS + 1})", f"({4 * STEPS})", "(1)"]
    for name, link, other, where, start in (
        (KERNEL, "Launched by", "cudaLaunchKernel", "rank 0", begin(0) + 10_000),
        ("MPI_Send", "Message to", "MPI_Recv", "rank 1", arrival(SLOW_RANK, 0) + 101_000),
        ("cudaStreamWaitEvent", "IPC from", "cudaEventRecord", "rank 0", MS - 90_000),
        ("ncclDev", "Message to", "ncclDevKernel", "rank 3", begin(STEPS) - 500_000),
    ):
        stepping.page.click("#zoom-all")
        stepping.search(name)
        stepping.page.get_by_role("button", name=f"{link} {other} on {where}").click()
        stepping.await_text("#details dd", f"{where}, ")
        details = stepping.details(other)
        assert (details["where"].split(",")[0], details["start"]) == (where, seconds(start))


def test_waits_are_shaded_and_the_path_and_counters_are_drawn(stepping):
    during_the_wait = begin(5) + 4 * MS
    red, green, blue = stepping.colour(*stepping.point(during_the_wait, 0, "CUDA calls"))
    assert red > green > blue
    assert stepping.colour(*stepping.point(begin(5) + 8 * MS, 0, "CUDA calls")) == (255, 255, 255)
    on_the_path = [
        stepping.colour(*stepping.point(during_the_wait, r)) == (0, 0, 0) for r in range(4)
    ]
    assert on_the_path == [False, False, True, False]
    assert stepping.tip(*stepping.point(begin(4) + MS, 0, jobs.METRIC)) == [
        jobs.METRIC,
        "500 MiB/s",
    ]
    y = stepping.point(0, 0, jobs.METRIC)[1]
    low, high = (stepping.colour(stepping.point(begin(n) + MS, 0)[0], y) for n in (3, STEPS - 1))
    assert low == (255, 255, 255) != high


def test_tables_sort_and_lead_to_the_longest_event(stepping):
    stepping.turn_to("MPI calls")
    names = "#table-mpi td:first-child"
    by_time = ["MPI_Allreduce", "MPI_Finalize", "MPI_Init", "MPI_Recv", "MPI_Send"]
    assert stepping.texts(names) == by_time
    assert stepping.texts("#table-mpi tr:last-child td")[1:3] == [f"{STEPS}", "380 µs"]
    stepping.page.get_by_role("button", name="total").click()
    assert stepping.texts(names) == by_time[::-1]
    stepping.page.get_by_role("button", name="count").click()
    assert stepping.texts("#table-mpi td:nth-child(2)") == ["80", "20", "20", "4", "4"]
    stepping.turn_to("Kernels")
    stepping.page.get_by_role("button", name=KERNEL).click()
    details = stepping.details(KERNEL)
    assert (details["duration"], details["registers"]) == ("8 ms", f"{WORST_STEP + 1}")


def test_the_matrix_the_flame_graph_and_the_hot_lines_have_the_planted_amounts(stepping):
    stepping.turn_to("Messages")
    box = stepping.page.locator("#matrix canvas").bounding_box()
    cell = (box["height"] - 50) / 4
    tip = stepping.tip(box["x"] + 64 + 1.5 * cell, box["y"] + 40 + 0.5 * cell)
    assert tip == ["rank 0 to rank 1", "20 messages, 40 KiB"]

    stepping.turn_to("Flame graph")
    stepping.page.get_by_role("button", name="MPI time").click()
    frame = stepping.page.locator(".flames button", has_text="residual main.c:30")
    whole = stepping.page.locator(".flames").bounding_box()["width"]
    waited = sum(
        arrival(SLOW_RANK, n) + 100_000 - arrival(r, n) for n in range(STEPS) for r in range(4)
    )
    share = waited / (waited + 4 * (2 * MS - 100_000) + STEPS * 58_000)
    assert frame.bounding_box()["width"] == pytest.approx(share * whole, abs=1)
    frame.click()
    assert frame.bounding_box()["width"] == pytest.approx(whole)

    stepping.turn_to("Hot lines")
    first = stepping.texts("#hot-lines tbody tr:first-child td")
    assert (first[0], first[1], first[5]) == ("80.0%", "80", "long_scoreboard 75.0%")
    assert "waits for a load" in stepping.text("#hot-lines .footer")


def test_a_summary_says_so_and_leads_to_full_detail(reader, stepping_page, tmp_path, monkeypatch):
    limits = Limits(events=300, excerpted_events=60, spans=150)
    reader.open(page_of(stepping_page.with_suffix(".h5"), tmp_path / "summary.html", limits=limits))
    assert "ummary: events under" in reader.text("#detail-note")
    assert not reader.texts("#detail-note code")
    require_the_worst_wait(reader)

    reader.page.keyboard.press("0")
    reader.page.mouse.click(*reader.point(begin(1), 2, "CUDA calls"))
    reader.details("events")
    monkeypatch.chdir(stepping_page.parent)
    assert cli.main(shlex.split(reader.text("#details code"))[1:]) == 0
    reader.open(stepping_page.with_name("part.html"))
    assert reader.page.locator("#detail-note").is_hidden()
    assert "This page shows only rank 2 and the time from" in reader.text("#caveats")
    assert "outside this page" in reader.texts("#found li")[0]
    reader.page.mouse.click(*reader.point(begin(1) + MS, 2, "CUDA calls"))
    assert reader.details("cudaStreamSynchronize")["start"] == seconds(begin(1) + 60_000)


def test_one_slow_rank_shows_among_a_thousand(reader, tmp_path):
    reader.open(page_of(jobs.wide_job(1000, 617).write(tmp_path / "wide.h5")))
    assert reader.texts("#heat-map .odd button") == ["rank 617: 2%"]
    box = reader.page.locator("#heat-map canvas").bounding_box()
    x, top, height = box["x"] + 250, box["y"] + 40, box["height"] - 50
    slow, usual = ((x, top + height * rank / 1000) for rank in (617.5, 300))
    assert max(reader.colour(*slow)) < 128 < 240 < min(reader.colour(*usual))
    assert reader.tip(*slow)[1] == "0% in MPI; the median rank 100%"
    reader.page.mouse.click(*slow)
    reader.view()
    assert reader.texts("#labels .rank span:first-child") == ["Rank 616", "Rank 617", "Rank 618"]
    assert reader.page.input_value("#ranks") == "616-618"
    reader.page.fill("#ranks", "5, 998-2000")
    reader.page.press("#ranks", "Enter")
    reader.view()
    assert reader.texts("#labels .rank span:first-child") == ["Rank 5", "Rank 998", "Rank 999"]
    reader.page.click("#found button")
    assert reader.details("waits for rank 617 in MPI_Barrier")["duration"] == "40 ms"


def test_what_a_trace_lacks_is_said_and_drawn(reader, tmp_path):
    job = small_job()
    job.ranks.append(job.add("ranks", rank=3, complete=0))
    job.ranks[1].update(complete=0, recorded_until=4000 * MS)
    job.receive(1, -1, MS, 4000 * MS, done=-1, seq=-1)["call"].update(finished=0, result="")
    job.add("losses", rank=0, start=MS, end=2000 * MS, what="mpi/calls", cause="no room", count=9)
    reader.open(page_of(job.write(tmp_path / "killed.h5")))
    assert reader.texts("#caveats li") == [
        "Missing: rank 3 left no record.",
        "Incomplete: rank 1 did not reach MPI_Finalize.",
        "Lost: 9 rows of mpi/calls on rank 0: no room",
    ]
    assert reader.texts("#labels .rank .faint")[3] == "no record"
    assert "did not finish" in reader.tip(*reader.point(7000 * MS, 1, "Not recorded"))[0]
    reader.page.locator("#caveats button").last.click()
    assert reader.details("lost rows of mpi/calls: no room")["where"] == "rank 0"
    reader.page.get_by_role("button", name="never returned").click()
    assert reader.details("MPI_Recv")["finished"].startswith("no")
    visit_every_view(reader)


PAID = {
    "zero": ("int32", {"payload": 0}, "0"),
    "minus one": ("int64", {"payload": -1}, "-1"),
    "all bits": ("uint64", {"payload": -1}, f"{2**64 - 1:,}"),
    "loss": ("double", {"payload_real": 1.25e-5}, "0.0000125"),
    "nothing": ("", {}, None),
}
# In the table of ranges: a row's name, its domain and its own name, and its ms.
NAMESAKES = [("sweep", "", "sweep", 3), ("a::b:sweep", "a::b", "sweep", 4), ("x:y", "", "x:y", 2)]


@pytest.fixture(scope="module")
def peculiar_page(tmp_path_factory):
    """Values that are easily misstated, and names that several events share. Of six ranks the
    page leaves out the one that is to blame."""
    job = jobs.wide_job(6, 5).widen(ANNOTATIONS, COUNTERS, PAYLOADS)
    for at, (name, (kind, value, _)) in enumerate(PAID.items()):
        job.add("marks", rank=0, start=at, end=at, name=name, payload_type=kind, **value)
    for _, domain, name, ms in [*NAMESAKES, ("", "", "y", 5)]:
        job.add("ranges", rank=0, start=0, end=ms * MS, domain=domain, name=name)
    job.work("gpu/kernels", 0, 0, MS, name="sweep")
    counted = job.cuda(0, "cudaLaunchKernel", 20, 30)
    job.add("gpu/kernel_counters", rank=0, call=counted, metric=jobs.METRIC, value=2**20)
    made = job.cuda(0, "cudaMalloc", 40, 50)
    job.asked("cuda/allocations", made, kind="device", bytes=1023, state="still held")
    return page_of(job.write(tmp_path_factory.mktemp("report") / "t.h5"), ranks=range(5))


def test_details_give_the_values_that_were_recorded(reader, peculiar_page):
    reader.open(peculiar_page)
    expected = [("cudaMalloc", "bytes", "1,023 B"), ("cudaLaunchKernel", "value", "1,048,576")]
    expected += [(name, "payload", said) for name, (*_, said) in PAID.items()]
    for name, term, said in expected:
        reader.search(name)
        assert reader.details(name).get(term) == said


def test_a_rank_of_the_page_is_unfolded_and_an_unknown_gpu_has_no_number(reader, peculiar_page):
    reader.open(peculiar_page)
    assert reader.texts("#labels [aria-expanded=true] span:first-child") == ["Rank 0"]
    assert reader.texts("#labels .lane:has-text('GPU memory') span") == ["GPU memory", "GPU"]


def test_a_row_of_a_table_leads_to_no_event_that_only_shares_its_name(reader, peculiar_page):
    reader.open(peculiar_page)
    for tab, row, name, ms in [
        ("Kernels", "sweep", "sweep", 1),
        *(("Ranges", row, name, ms) for row, _, name, ms in NAMESAKES),
    ]:
        reader.page.keyboard.press("Escape")
        reader.turn_to(tab)
        reader.page.get_by_role("button", name=row, exact=True).click()
        assert reader.details(name)["duration"] == f"{ms} ms"
        assert (reader.page.input_value("#search"), reader.text("#matches")) == (name, "1 of 1")


@pytest.mark.parametrize(("host", "views"), [("generated", ["Timeline"]), ("", [])])
def test_a_trace_without_events_has_a_page(reader, tmp_path, host, views):
    job = GeneratedTrace(1)
    job.ranks[0]["host"] = host
    reader.open(page_of(job.write(tmp_path / "empty.h5")))
    assert visit_every_view(reader) == [*views, "About the run"]
    assert reader.texts("#caveats li") == ([] if host else ["Missing: rank 0 left no record."])


def test_a_cut_trace_opens_on_its_time(reader, stepping_page, tmp_path):
    with ranktrace.open(stepping_page.with_suffix(".h5")) as trace:
        ranktrace.cut(trace, tmp_path / "cut.h5", time=(0.05, 0.07))
    assert reader.open(page_of(tmp_path / "cut.h5")).view() == (50 * MS, 70 * MS)
    reader.page.keyboard.press("0")
    assert reader.tip(*reader.point(100 * MS, 0, "Not recorded"))[0].startswith("not recorded: mpi")


def test_a_page_that_was_cut_short_says_so(window, stepping_page, tmp_path):
    page = tmp_path / "short.html"
    page.write_bytes(stepping_page.read_bytes().split(b'id="block-events">')[0])
    window.page.goto(page.as_uri())
    assert "copied whole" in window.text("header")


def test_a_kernel_of_pytorch_has_its_python_lines(reader, tmp_path):
    reader.open(page_of(PYTORCH, tmp_path / "torch.html"))
    reader.search("xmma_gemm")
    reader.details("xmma_gemm")
    stack = reader.texts("#details .stack li")
    assert stack[:3] == ["aten::addmm ", "aten::linear ", "Block.forward pytorch-stacks.py:14"]
    reader.page.get_by_role("button", name="Show all").click()
    assert len(reader.texts("#details .stack li")) > 5 * len(stack)


def test_the_shipped_trace_has_ipc_arrows_and_hot_lines(reader, tmp_path):
    reader.open(page_of(JACOBI, tmp_path / "jacobi.html"))
    assert reader.texts("#found li")[0].startswith("Rank 2 keeps")
    reader.search("cudaIpcOpenMemHandle")
    reader.page.get_by_role("button", name="IPC from cudaIpcGetMemHandle").click()
    assert reader.details("cudaIpcGetMemHandle")["action"] == "get"
    reader.turn_to("Hot lines")
    assert reader.texts("#hot-lines tbody tr:first-child td")[3].startswith("stencil.h:")
