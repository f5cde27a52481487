"""Runs the shell and C examples of the README and docs/, and holds what they print against the page.

A block marked `bash` builds, installs or measures. docs/testing.md says which test does each of those.
"""

import os
import re
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\nprints\n\n((?:    [^\n]*\n|\n)+))?", re.DOTALL | re.MULTILINE)


def examples(page):
    return [example for example in EXAMPLE.findall(page.read_text()) if example[0] in ("sh", "c")]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples(isorand, page):
    binary = Path(isorand.binary)
    Path("tests").symlink_to(ROOT / "tests")
    Path("tools").mkdir()
    Path("tools/run").symlink_to(binary)
    environment = os.environ | {"PATH": f"{binary.parent}:{os.environ['PATH']}"}
    build = f"cc -std=c99 -Wall -Werror -I{ROOT}/include example.c {binary.parents[1]}/lib/libisorand.a -lm && ./a.out"
    for language, code, printed in examples(page):
        Path("example.c").write_text(code)
        line = ["bash", "-eo", "pipefail", "-c", code if language == "sh" else build]
        run = subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
        assert run.returncode == 0, code + run.stderr
        assert textwrap.dedent(printed).strip() in run.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_escapes_and_every_link_leads_somewhere(page):
    prose = EXAMPLE.sub("", page.read_text())
    assert not re.search(r"^    (isorand|tools/|cmake|pip|cc) ", prose, re.MULTILINE)
    assert {example[0] for example in EXAMPLE.findall(page.read_text())} <= {"sh", "c", "python", "bash", "cmake"}
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
