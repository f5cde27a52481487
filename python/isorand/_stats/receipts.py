"""Receipts. The library writes that of each job; this joins them, and adds what only Python knows."""

import json
from typing import Any, NamedTuple, TypeAlias

Source: TypeAlias = dict[str, Any]  # the names of the columns that were read, as the command's options

SHARED = ("format", "version", "library", "analysis")
OBSTACLE = "command_cannot_replay"
OTHER_REPLICATES = "it goes on from replicates that its own seed and options do not give"


class Draft(NamedTuple):
    """What a result keeps, as a plain tuple, until its receipt is asked for."""

    texts: list[str]  # of each job
    places: list[list[int]] | None  # of each job's columns, if there are several jobs
    columns: int
    function: str | None
    is_rescaled: bool
    obstacle: str | None


def source_of(columns: Any, **labels: Any) -> Source:
    """Labels count if they are a column's name, or a column that knows its own."""
    source = {"columns": columns} if columns else {}
    for role, given in labels.items():
        if given is not None and (name := name_of(given)):
            source[role] = name
    return source


def name_of(column: Any) -> str | None:
    name = column if isinstance(column, str | int) else getattr(column, "name", None)
    return str(name) if isinstance(name, str | int) and name != "" else None


def assemble(draft: Draft, source: Source) -> dict[str, Any]:
    parts = [json.loads(text) for text in draft.texts]
    receipt: dict[str, Any] = parts[0]
    obstacle = receipt.pop(OBSTACLE, draft.obstacle)
    if draft.places is not None:
        receipt = {key: receipt[key] for key in SHARED} | {"columns": draft.columns, "parts": []}
        for part, places in zip(parts, draft.places, strict=True):
            own = {key: value for key, value in part.items() if key not in SHARED and key != OBSTACLE}
            receipt["parts"].append(own | {"places": list(places)})
    if draft.function:
        receipt["function"] = draft.function
    if draft.is_rescaled:
        receipt["rescaled"] = True
    if draft.function and parts[0]["options"]["statistic"] is None:
        obstacle = (
            f"its statistic is the Python function {draft.function}, which was not traced to a formula, and a receipt "
            "holds no code; call it again in Python with the receipt's options, and compare the digests"
        )
    if obstacle:
        receipt[OBSTACLE] = obstacle
    return receipt | {"source": {key: list(own) if type(own) is tuple else own for key, own in source.items()}}
