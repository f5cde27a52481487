"""Runs the Python examples of each page in order, and builds the site and the README's picture."""

import html
import inspect
import json
import re
import runpy
import shlex
import textwrap

import diffusers
import mkdocs.commands.build
import mkdocs.config
import PIL.Image
import pytest
from support import ROOT, command, tiny_pipeline

import isorand

EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\nprints\n\n((?:    [^\n]*\n)+))?", re.DOTALL | re.MULTILINE)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if EXAMPLE.search(page.read_text())]


def test_the_pages_are_found():
    assert {"python.md", "diffusion.md", "guide-ab-test.md"} <= {page.name for page in PAGES}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(diffusers.DDPMPipeline, "from_pretrained", lambda name: tiny_pipeline())
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    namespace = {"__name__": "example"}
    for code, printed in EXAMPLE.findall(page.read_text()):
        exec(compile(code, page.name, "exec"), namespace)
        out = capsys.readouterr().out
        parts = re.split(r"(?m)^\.\.\.\n", textwrap.dedent(printed))
        assert not printed or re.fullmatch(".*".join(map(re.escape, parts)), out, re.DOTALL), code + out
    if page.name == "guide-ab-test.md":  # its command reads the file that its Python wrote
        line = re.search(r"^isorand (.*)", page.read_text(), re.MULTILINE)[1]
        interval = json.loads(command(*shlex.split(line), "--json"))["confidence_interval"]
        assert (interval["low"], interval["high"]) == namespace["lift"].confidence_interval


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The build is strict, so a broken link or a page outside the navigation fails it."""
    folder = tmp_path_factory.mktemp("site")
    mkdocs.commands.build.build(mkdocs.config.load_config(str(ROOT / "mkdocs.yml"), site_dir=str(folder)))
    return folder


def test_the_reference_has_every_name_of_the_headers(site):
    for header in ROOT.glob("include/isorand/*.h"):
        code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
        names = {*re.findall(r"ISORAND_API [^(;#]*?(isorand_\w+)\(", code), *re.findall(r"\} (isorand_\w+);", code)}
        anchors = set(re.findall(r'<a name="(\w+)">', (site / "reference" / f"{header.stem}.html").read_text()))
        assert len(names) > 3 and names <= anchors, header.name


def test_the_reference_has_every_name_of_the_package_and_the_command(site):
    package = (site / "reference/python.html").read_text()
    names = [name for name in isorand.__all__ if name != "__version__"]
    names += ["torch.noise", "torch.randn", "dask.normal", "Generator.choice", "BootstrapResult.plot"]
    assert not [name for name in names if not re.search(rf"<h[34][^>]*>(isorand\.)?{name}<", package)]
    assert command("bootstrap", "--help").decode() in html.unescape(
        re.sub("<[^>]*>", "", (site / "reference/command.html").read_text())
    )


@pytest.mark.parametrize("name", ["bootstrap", "permutation_test", "wild_bootstrap", "audit", "Generator"])
def test_each_argument_is_described(name):
    function = getattr(isorand, name)
    described = re.findall(r"^    ([\w, ]+): ", inspect.getdoc(function), re.MULTILINE)
    assert set(", ".join(described).split(", ")) == set(inspect.signature(function).parameters)


def test_the_readmes_picture_is_what_its_script_draws(tmp_path):
    captions = runpy.run_path(str(ROOT / "tools/docs/overview.py"))["draw"](tmp_path / "overview.png")
    assert " 0 of the " in captions[0]
    with PIL.Image.open(ROOT / "docs/overview.png") as stored:
        assert stored.info["Description"].splitlines() == captions
