"""Tables with named columns: those of pandas, Polars and Arrow, a dict of arrays, and NumPy's records."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .options import suggestion

LISTED_COLUMNS = 12


class Frame(NamedTuple):
    source: Any
    names: list[Any]

    def at(self, place: int) -> Any:
        return self.source.iloc[:, place] if hasattr(self.source, "iloc") else self.source[self.names[place]]

    def place_of(self, name: Any, role: str) -> int:
        """`role` says in a message what named the column."""
        places = [place for place, own in enumerate(self.names) if own == name or str(own) == name]
        if len(places) == 1:
            return places[0]
        if places:
            raise ValueError(f"{role} names the column {name!r}, and the frame has {len(places)} of that name")
        some = ", ".join(map(repr, self.names[:LISTED_COLUMNS])) + (", ..." if self.names[LISTED_COLUMNS:] else "")
        hint = suggestion(name, self.names) or f"; it has {some}"
        raise ValueError(f"{role} names the column {name!r}, which the frame lacks{hint}")


def frame_of(data: Any) -> Frame | None:
    if isinstance(data, tuple | list):
        return None
    if isinstance(data, np.ndarray):
        return Frame(data, list(data.dtype.names)) if data.dtype.names else None
    if isinstance(data, Mapping):
        return Frame(data, list(data))
    if not hasattr(type(data), "columns"):
        return None
    if hasattr(type(data), "collect"):
        raise TypeError("data is a lazy frame; collect() the columns that the statistic needs")
    return Frame(data, list(data.column_names if hasattr(type(data), "column_names") else data.columns))
