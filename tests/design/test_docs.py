"""The links of the README and the pages lead somewhere, and their commands are accepted."""

import re
import shlex

import pytest

from ranktrace import flags, installation
from traced_jobs import RANKTRACE, ROOT, execute

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_has_its_file_and_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme] == []


def examples():
    """The words after `ranktrace` in each indented command. A synopsis has brackets or capitals."""
    for page in PAGES:
        text = page.read_text().replace("\\\n", " ")
        for line in re.findall(r"^    (?:[$\w].*? )?ranktrace ([a-z][^#\n]*)", text, re.M):
            if not re.search(r"\[|\|| [A-Z]{3,}\b", line):
                yield shlex.split(re.split(r" (?:&&|>) ", line)[0])


def test_the_flags_of_every_recording_are_accepted(tmp_path):
    runs = [words for words in examples() if words[0] == "run"]
    assert len(runs) > 20
    for words in runs:
        result = execute([RANKTRACE, *words[: words.index("--")], "--", "true"], tmp_path)
        assert (result.returncode, result.stderr) == (0, ""), words


def test_the_flags_of_every_analysis_are_accepted(capsys):
    parser = flags.parser()
    analyses = [words for words in examples() if words[0] not in installation.RECORDER_COMMANDS]
    assert len(analyses) > 5
    for words in analyses:
        try:
            parser.parse_args(words)
        except SystemExit:
            pytest.fail(f"{words}: {capsys.readouterr().err}")
