"""Print how long Chromium takes to open the report of a large generated trace, beside that of a
tiny one, and what writing each costs. No figure changes the exit status."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import analyses
import report_pages
from large_trace import generate
from ranktrace import terminal

# By the page's own clock, which begins when the browser is asked for the file. A frame later,
# what the page has painted is on the screen.
WATCH = """window.opened = new Promise((resolve) => {
    new MutationObserver(() => {
        if (document.body?.dataset.state !== "ready") return;
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() / 1000)));
    }).observe(document, {subtree: true, attributeFilter: ["data-state"]});
})"""


def opening(page):
    """The seconds until the first view is on the screen, in a browser that has never seen it."""
    with report_pages.chromium() as browser:
        reader = report_pages.Reader(browser)
        reader.page.add_init_script(WATCH)
        return reader.open(page).page.evaluate("window.opened")


def report(folder, jobs, rounds):
    print(f"{'generated events':>16}{'ranks':>7}{'writing':>10}{'memory':>10}{'page':>10}", end="")
    print(f"{'opening':>10}{'slowest':>10}{'over the first':>16}")
    baseline, warming = None, analyses.trace_of(folder, 1000)
    for events, ranks in jobs:
        path = folder / f"generated-{events}-on-{ranks}.h5"
        if not path.exists():
            generate(path.with_suffix(".partial"), events, ranks).rename(path)
        writing, peak = analyses.measure("report", warming, [path], 1)
        page = path.with_suffix(".html")
        seconds = [opening(page) for _ in range(rounds)]
        median = statistics.median(seconds)
        baseline = baseline or median
        sizes = f"{terminal.size(peak):>10}{page.stat().st_size / 1e6:7.1f} MB"
        times = f"{median:8.2f} s{max(seconds):8.2f} s{median / baseline:16.1f}"
        print(f"{events:16,}{ranks:7,}{writing:8.1f} s{sizes}{times}", flush=True)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    flag = parser.add_argument
    flag("--events", type=int, default=10_000_000, metavar="N", help="default: %(default)s")
    flag("--ranks", type=int, action="append", metavar="N", help="default: 16, and 1000")
    flag("--rounds", type=int, default=5, metavar="N", help="default: %(default)s")
    flag("--folder", type=Path, help="keep the traces here, and use them again")
    arguments = parser.parse_args(argv)
    ranks = arguments.ranks or [16, 1000]
    if min(arguments.events, arguments.rounds, *ranks) < 1:
        parser.error("--events, --ranks and --rounds must be at least 1")
    if lacking := report_pages.lacking():
        sys.exit(lacking)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.folder or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        report(folder, [(1000, 16), *((arguments.events, n) for n in ranks)], arguments.rounds)


if __name__ == "__main__":
    main()
