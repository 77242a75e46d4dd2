"""Three ranks on one GPU, each of which opens the memory and the events of the rank to its left."""

import pytest

from everything_log import assert_none, run_everything
from traced_jobs import RANKTRACE, execute, has_gpu

pytestmark = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")

RANKS = 3
STEPS = ["ipc", "ipc_held", "ipc_twice", "ipc_freed_early"]
FREED = "freed while imported"


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    return run_everything(tmp_path_factory.mktemp("ipc"), RANKS, *STEPS)


def test_the_run_is_whole(account):
    assert_none(account.skipped())
    assert account.trace.check()["losses"].empty, account.trace["losses"].to_string()


@pytest.mark.parametrize(
    "table", ["cuda/ipc", "cuda/ipc_links", "cuda/copies", "gpu/copies", "cuda/waits"]
)
def test_rows_name_the_ranks_that_the_program_says(account, table):
    assert_none(account.differences(table))


def test_links_have_the_size_and_the_lifetime_of_the_exporters_memory(account):
    links = account.trace["cuda/ipc_links"].query("kind == 'memory'")
    shown = links.to_string()
    assert list(links.state) == ["closed", "still held", "closed", "closed", FREED] * RANKS, shown
    assert list(links.exporter) == list((links["rank"] - 1) % RANKS), shown
    assert list(links.bytes) == list((links.exporter + 1) * (2 << 20)), shown
    assert links.eval("0 < allocated_at < opened_at").all(), shown
    assert links.query("state == 'closed'").eval("opened_at < closed_at < freed_at").all(), shown
    assert links[links.state == FREED].eval("opened_at < freed_at < closed_at").all(), shown


def test_waits_name_the_exporter_twice_and_then_the_importer(account):
    waits = account.trace["cuda/waits"].query("event >= 0")
    steps = list((waits.recorded_by - waits["rank"]) % RANKS)
    assert steps == [RANKS - 1, RANKS - 1, 1] * RANKS, waits.to_string()
    assert waits.record.nunique() == len(waits), waits.to_string()


def test_memory_that_was_freed_while_imported_is_reported(account):
    assert "in 3 cases" in account.run.said[0], account.run.said
    summary = execute([RANKTRACE, "summary", "trace.h5"], account.run.folder)
    assert FREED in summary.stdout.lower(), summary.stdout + summary.stderr
    assert "leak" not in summary.stdout.lower(), summary.stdout
