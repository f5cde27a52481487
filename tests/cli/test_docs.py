"""Runs the shell and C examples of the README and docs/, and holds what they print against the page.

docs/contributing.md gives the rules. A block marked `bash` builds, installs or measures, and is not run here.
"""

import os
import re
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\nprints\n\n((?:    [^\n]*\n|\n)+))?", re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\]\((?!https:)([^)#]*)#?([^)]*)\)")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    return [example for example in EXAMPLE.findall(page.read_text()) if example[0] in ("sh", "c")]


def shows(output, printed):
    parts = re.split(r"(?m)^\.\.\.$", textwrap.dedent(printed))
    return re.search(".*".join(re.escape(part.strip()) for part in parts), output, re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples(isorand, page):
    binary = Path(isorand.binary)
    Path("tests").symlink_to(ROOT / "tests")
    Path("tools").mkdir()
    Path("tools/run").symlink_to(binary)
    environment = os.environ | {"PATH": f"{binary.parent}:{os.environ['PATH']}"}
    built = binary.parents[1]
    headers = f"-I{ROOT}/include -I{built}/generated"
    build = f"cc -std=c99 -Wall -Werror {headers} example.c {built}/lib/libisorand.a -lm && ./a.out"
    for language, code, printed in examples(page):
        Path("example.c").write_text(code)
        line = ["bash", "-eo", "pipefail", "-c", code if language == "sh" else build]
        run = subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
        assert run.returncode == 0, code + run.stderr
        assert shows(run.stdout, printed), code + run.stdout


@each_page
def test_no_example_escapes(page):
    assert not re.search(r"^    (isorand |tools/|cmake |pip |cc )", EXAMPLE.sub("", page.read_text()), re.MULTILINE)
    assert {example[0] for example in EXAMPLE.findall(page.read_text())} <= {"sh", "c", "python", "bash", "cmake"}


@each_page
def test_every_link_leads_somewhere(page):
    def leads_somewhere(path, anchor):
        target = page.parent / path if path else page
        if not anchor or not target.exists():
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
        return anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

    assert not [link for link in LINK.findall(EXAMPLE.sub("", page.read_text())) if not leads_somewhere(*link)]


def test_the_readme_leads_to_every_page():
    linked = {ROOT / path for path, _ in LINK.findall((ROOT / "README.md").read_text())}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_the_architecture_names_only_files_that_exist():
    text = (ROOT / "docs/architecture.md").read_text() + (ROOT / "docs/architecture.svg").read_text()
    paths = set(re.findall(r"[`>]((?:backend|core|cpu|cuda|include|opencl|platform|python|tests|tools)/[\w./]*)", text))
    assert len(paths) > 30 and not [path for path in paths if not (ROOT / path).exists()]
