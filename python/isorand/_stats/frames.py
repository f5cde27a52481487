"""Tables with named columns: those of pandas, Polars and Arrow, a dict of arrays, and NumPy's records."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import as_array
from .options import suggestion

LISTED_COLUMNS = 12


class Frame:
    def __init__(self, source: Any, names: list[Any]) -> None:
        self.source, self.names = source, names
        self._places: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            self._places.setdefault(str(name), []).append(place)

    def at(self, place: int) -> Any:
        return self.source.iloc[:, place] if hasattr(self.source, "iloc") else self.source[self.names[place]]

    def matrix(self, places: list[int]) -> NDArray[Any]:
        """Columns of numbers, as the rows of one array."""
        if hasattr(self.source, "iloc"):  # pandas takes far longer over a column than over a block of them
            chosen = self.source.iloc[:, places]
            if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in chosen.dtypes):
                return np.asarray(chosen).T
        elif type(self.source).__module__.startswith("polars"):
            chosen = self.source[:, places]
            if {str(dtype) for dtype in set(chosen.dtypes)} in ({"Float64"}, {"Float32"}):
                return np.asarray(chosen.to_numpy(order="fortran")).T
        columns = [as_array(self.at(place)) for place in places]
        for place, column in zip(places, columns, strict=True):
            if column.dtype.kind not in "biuf":
                raise TypeError(
                    f"each= needs real numbers, and column {self.names[place]!r} holds {column.dtype}; "
                    "columns= chooses the columns of values"
                )
            if column.ndim != 1 or column.shape != columns[0].shape:
                raise ValueError(
                    f"each= needs columns of one length, and {self.names[place]!r} has shape {column.shape}"
                )
        return np.stack(columns)

    def refuse_other_order(self, column: Any, role: str) -> None:
        """Rows go by position, where pandas would match a series to the frame by its index."""
        if not (hasattr(self.source, "iloc") and hasattr(column, "iloc")):
            return
        ours, theirs = self.source.index, column.index
        if len(ours) == len(theirs) and not ours.equals(theirs) and ours.isin(theirs).all():
            raise ValueError(
                f"{role} has the frame's index in another order; match their rows with .reindex(frame.index), "
                "or give .to_numpy() to take them as they stand"
            )

    def place_of(self, name: Any, role: str) -> int:
        """`role` says in a message what named the column."""
        places = self._places.get(str(name), [])
        if len(places) == 1:
            return places[0]
        if places:
            raise ValueError(f"{role} names the column {name!r}, and the frame has {len(places)} of that name")
        some = ", ".join(map(repr, self.names[:LISTED_COLUMNS])) + (", ..." if self.names[LISTED_COLUMNS:] else "")
        hint = suggestion(name, self.names) or f"; it has {some}"
        if name is not None and name in getattr(getattr(self.source, "index", None), "names", ()):
            hint = "; it is in the index, which reset_index() turns into columns"
        raise ValueError(f"{role} names the column {name!r}, which the frame lacks{hint}")


def is_dask_frame(data: Any) -> bool:
    """Or a series."""
    return hasattr(type(data), "map_partitions") and hasattr(type(data), "dtypes")


def frame_of(data: Any) -> Frame | None:
    if isinstance(data, tuple | list):
        return None
    if isinstance(data, np.ndarray):
        return Frame(data, list(data.dtype.names)) if data.dtype.names else None
    if isinstance(data, Mapping):
        return Frame(data, list(data))
    if is_dask_frame(data):
        raise TypeError("only a bootstrap with resampling='poisson' takes a Dask frame; compute() the columns needed")
    if not hasattr(type(data), "columns"):
        return None
    if hasattr(type(data), "collect"):
        raise TypeError("data is a lazy frame; collect() the columns that the statistic needs")
    return Frame(data, list(data.column_names if hasattr(type(data), "column_names") else data.columns))
