"""The direction of includes between the folders of src, as the table in docs/design.md gives it."""

import re

import pytest

from traced_jobs import ROOT

ROWS = re.findall(
    r"^\| `src/(\w+)` \|[^|]*\|([^|]*)\|$", (ROOT / "docs/design.md").read_text(), re.M
)
ORDER = [folder for folder, _ in ROWS]
HEADERS_OF = {
    "MPI": r"pmpi/|mpi\.h|mpi_functions\.h",
    "CUDA": r"cupti|cuda|driver_types|nvtx|nccl",
    "HDF5": r"hdf5|H5",
}
HEADERS_OF["CUPTI"] = HEADERS_OF["CUDA"]
# These libraries must stay out of the traced process, so only a helper program has them.
ONLY_IN = {HEADERS_OF["HDF5"]: "merge/writer", r"elfutils/|dwarf\.h|gelf\.h": "stack/symbolizer"}


def includes(folder):
    files = [path for path in (ROOT / "src" / folder).rglob("*") if path.suffix in (".c", ".h")]
    assert files
    return [
        (str(file.relative_to(ROOT / "src")), header)
        for file in files
        for header in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', file.read_text(), re.M)
    ]


def test_the_table_has_every_folder():
    assert sorted(ORDER) == sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir())


@pytest.mark.parametrize(("folder", "unknown"), ROWS, ids=ORDER)
def test_a_folder_includes_only_from_above_and_nothing_that_it_may_not_know(folder, unknown):
    barred = [r"\.\.", *(f"{below}/" for below in ORDER[ORDER.index(folder) + 1 :])]
    barred += [headers for name, headers in HEADERS_OF.items() if name in unknown]
    assert [pair for pair in includes(folder) if re.match("|".join(barred), pair[1])] == []


@pytest.mark.parametrize(("headers", "helper"), ONLY_IN.items(), ids=ONLY_IN.values())
def test_only_a_helper_has_its_library(headers, helper):
    users = [file for file, header in includes("") if re.match(f"{headers}|{helper}/", header)]
    assert {file.rpartition("/")[0] for file in users} == {helper}
