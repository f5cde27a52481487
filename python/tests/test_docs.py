"""Runs the Python examples of each page in order, and holds what they print against the page."""

import re
import textwrap

import diffusers
import pytest
from support import ROOT, tiny_pipeline

EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\nprints\n\n((?:    [^\n]*\n)+))?", re.DOTALL | re.MULTILINE)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if EXAMPLE.search(page.read_text())]


def test_the_pages_are_found():
    assert {"python.md", "diffusion.md"} <= {page.name for page in PAGES}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(diffusers.DDPMPipeline, "from_pretrained", lambda name: tiny_pipeline())
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for code, printed in EXAMPLE.findall(page.read_text()):
        exec(compile(code, page.name, "exec"), namespace)
        out = capsys.readouterr().out
        assert not printed or out == textwrap.dedent(printed)
