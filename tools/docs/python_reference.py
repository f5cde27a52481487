"""The package's signatures and docstrings as a page of the reference.

A docstring is Markdown. Its sections `Args:` and `Attributes:`, in Google's style, become tables.
"""

import importlib
import inspect
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

MODULES = ("isorand", "isorand.torch", "isorand.dask")
LINE_WIDTH = 100
SECTION = re.compile(r"^(Args|Attributes):\n((?:    .*\n?)+)", re.MULTILINE)
HEADINGS = {"Args": "Argument", "Attributes": "Attribute"}


def _table(section: re.Match[str]) -> str:
    rows = [f"| {HEADINGS[section[1]]} | Meaning |", "|---|---|"]
    for item in re.split(r"\n(?=    \S)", section[2]):
        names, _, meaning = " ".join(item.split()).partition(": ")
        rows.append(f"| {', '.join(f'`{name}`' for name in names.split(', '))} | {meaning} |")
    return "\n".join(rows) + "\n"


def _prose(thing: Any) -> str:
    text = SECTION.sub(_table, inspect.getdoc(thing) or "")
    text = re.sub(r"(?<=\d)\*\*(?=\d)", "^", text)  # two powers would make what lies between them bold
    return re.sub(r"docs/[\w-]+\.md", lambda page: f"[{page[0]}](../../{page[0]})", text)


def _signature(name: str, function: Any) -> str:
    """Without the annotations, which a type checker reads better than a person."""
    parameters = [own for own in inspect.signature(function).parameters.values() if own.name != "self"]
    words = str(inspect.Signature([own.replace(annotation=own.empty) for own in parameters]))[1:-1].split(", ")
    lines = [f"{name}("]
    for word in words:
        if len(lines[-1]) + len(word) > LINE_WIDTH:
            lines.append("    ")
        lines[-1] += word + ", "
    return "```python\n" + "\n".join(line.rstrip() for line in lines).removesuffix(",") + ")\n```"


def public_names(module: ModuleType) -> list[str]:
    own = (name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__)
    return [name for name in getattr(module, "__all__", None) or own if not name.startswith("_")]


def public_members(cls: type) -> dict[str, Any]:
    """The methods and properties that isorand gave it."""
    bases = [base for base in reversed(cls.__mro__) if base.__module__.startswith("isorand")]
    members = {name: value for base in bases for name, value in vars(base).items() if not name.startswith("_")}
    return {name: value for name, value in sorted(members.items()) if callable(value) or isinstance(value, property)}


def _class_parts(name: str, cls: type) -> Iterator[str]:
    if issubclass(cls, BaseException):
        yield f"A kind of `{cls.__base__.__name__}`."  # type: ignore[union-attr]
    elif "Args:" in (cls.__doc__ or ""):  # users make it themselves
        yield _signature(name, cls)
    yield _prose(cls)
    for member, value in public_members(cls).items():
        yield f"#### {cls.__name__}.{member}"
        if callable(value):
            yield _signature(member, value)
        yield _prose(value)


def package_page() -> str:
    parts = ["# The Python package"]
    for module in map(importlib.import_module, MODULES):
        parts += [f"## {module.__name__}", _prose(module)]
        for name in sorted(public_names(module), key=lambda name: (name[0].isupper(), name)):
            value, full_name = getattr(module, name), f"{module.__name__}.{name}"
            parts.append(f"### {full_name}")
            is_class = isinstance(value, type)
            parts += _class_parts(full_name, value) if is_class else [_signature(full_name, value), _prose(value)]
    return "\n\n".join(parts) + "\n"
