"""MkDocs's hooks: they add the README, the reference and the linked sources to the pages of docs/.

A page links to files as they lie in the repository, so it reads as well there as on the site. Here each link is
turned to the page that shows its file. ISORAND names the command, and the package must be importable.
"""

import os
import posixpath
import re
from pathlib import Path

from c_reference import header_page
from command_reference import command_page
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from pygments.formatters import HtmlFormatter  # type: ignore[import-untyped]
from python_reference import package_page

ROOT = Path(__file__).resolve().parents[2]
HEADERS = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("include/isorand/*.h"))
PACKAGE, COMMAND = "python/isorand/__init__.py", "tools/cli/main.c"
PLACES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    PACKAGE: "reference/python.md",
    COMMAND: "reference/command.md",
    **{header: f"reference/{Path(header).stem}.md" for header in HEADERS},
}
LANGUAGES = {".c": "c", ".h": "c", ".cl": "c", ".cu": "cuda", ".cpp": "cpp", ".py": "python", ".sh": "bash"}
CODE_OR_LINK = re.compile(r"^```.*?^```$|\]\((?!\w+:)([^)#\s]+)", re.DOTALL | re.MULTILINE)

_sources: dict[str, str] = {}  # from each page of the site to its file in the repository


def _place_of(path: str) -> str:
    """Where the site shows a file of the repository."""
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return PLACES.get(path) or f"source/{path.removesuffix('.md').replace('/.', '/_')}.md"


def _resolve(source: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), link))


def _links_of(source: str) -> list[str]:
    text = (ROOT / source).read_text() if source.endswith(".md") else ""
    return [_resolve(source, link) for link in CODE_OR_LINK.findall(text) if link]


def _page_of(path: str) -> str:
    if path == PACKAGE:
        return package_page()
    if path == COMMAND:
        return command_page(os.environ["ISORAND"])
    if (ROOT / path).is_dir():
        return "\n".join([f"# {path}/", "", *(f"- `{each.name}`" for each in sorted((ROOT / path).iterdir()))])
    text = (ROOT / path).read_text()
    if path in HEADERS:
        return header_page(Path(path).name, text)
    return text if path.endswith(".md") else f"# {path}\n\n````{LANGUAGES.get(Path(path).suffix, '')}\n{text}````\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    _sources.clear()
    _sources.update({file.src_uri: f"docs/{file.src_uri}" for file in files.documentation_pages()})
    wanted = [*PLACES, *(link for source in _sources.values() for link in _links_of(source))]
    for path in wanted:  # it grows meanwhile
        if not path.startswith("docs/") and _place_of(path) not in _sources and (ROOT / path).exists():
            _sources[_place_of(path)] = path
            files.append(File.generated(config, _place_of(path), content=_page_of(path)))
            wanted += _links_of(path)
    style = (Path(__file__).parent / "site.css").read_text() + HtmlFormatter().get_style_defs(".codehilite")
    files.append(File.generated(config, "site.css", content=style))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    place = page.file.src_uri

    def relink(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        return "](" + posixpath.relpath(_place_of(_resolve(_sources[place], found[1])), posixpath.dirname(place) or ".")

    return CODE_OR_LINK.sub(relink, markdown)
