"""A public header as a page of the reference: an entry for each comment and the declarations that follow it.

It relies on the headers' layout, which clang-format keeps: what belongs to the top level starts in the first column.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

SECTION = re.compile(r"/\* -+ (.*) -+ \*/")
PLUMBING = re.compile(r"^#if.*?^#endif[^\n]*|^#include[^\n]*|^#define ISORAND_API[^\n]*", re.DOTALL | re.MULTILINE)
DECLARED = re.compile(
    r"^(?:ISORAND_API|static inline)[^(;]*?(\w+)\(|^#define (\w+)|^(?:typedef .*|\}) (isorand_\w+);", re.MULTILINE
)
CONSTANT = re.compile(r"\bISORAND_(?!API\b)\w+")
NAME_IN_PROSE = re.compile(r"`[^`]*`|docs/[\w-]+\.md|\b(?:isorand_|ISORAND_)\w+(?:\*|\(\))?|\w+\.h\b|[<*_]")


class Entry(NamedTuple):
    comment: str
    code: str

    @property
    def names(self) -> list[str]:
        return ["".join(found) for found in DECLARED.findall(self.code)]

    @property
    def constants(self) -> list[str]:
        bare = re.sub(r"/\*.*?\*/", "", self.code, flags=re.DOTALL)
        return list(dict.fromkeys(CONSTANT.findall(bare))) if re.match(r"(typedef )?enum", bare) else []


def _entries(text: str) -> Iterator[Entry]:
    """A comment or a declaration after an empty line starts an entry, and so does any comment at the top level."""
    for piece in re.split(r"\n\n+(?=\S)|\n(?=/\*)", text.strip()):
        comment, code = piece.split("*/", 1) if piece.startswith("/*") else ("", piece)
        yield Entry(comment and comment + "*/", code.strip("\n"))


def _as_markdown(found: re.Match[str]) -> str:
    word = found[0]
    if word.startswith("docs/"):
        return f"[{word}](../../{word})"
    if len(word) == 1:
        return "&lt;" if word == "<" else "\\" + word
    return word if word.startswith("`") else f"`{word}`"


def _prose(comment: str) -> str:
    lines = [line.removeprefix(" *").strip() for line in comment[2:-2].splitlines()]
    return NAME_IN_PROSE.sub(_as_markdown, "\n".join(lines))


def _heading(entry: Entry) -> str:
    """Every name that the entry declares can be linked to."""
    anchors = "".join(f'<a name="{name}"></a>' for name in entry.names + entry.constants)
    title = ", ".join(entry.names) or " to ".join(dict.fromkeys([entry.constants[0], entry.constants[-1]]))
    return f"{anchors}\n\n### {title}"


def header_page(name: str, text: str) -> str:
    unguarded = re.sub(r"^#ifndef (\w+)\n#define \1\n|^#endif\s*\Z", "", text, flags=re.MULTILINE)
    parts = [f"# C: {name}", f"```c\n#include <isorand/{name}>\n```"]
    for entry in _entries(PLUMBING.sub("", unguarded)):
        if section := SECTION.fullmatch(entry.comment):
            parts.append(f"## {section[1]}")
        elif not entry.code:
            parts.append(_prose(entry.comment))
        else:
            parts += [_heading(entry), _prose(entry.comment), f"```c\n{entry.code}\n```"]
    return "\n\n".join(parts).replace("ISORAND_API ", "") + "\n"
