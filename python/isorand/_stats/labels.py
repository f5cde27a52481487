"""Labels of groups, clusters, strata and classes, numbered as they are given: none passes through a float."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .arrays import gaps_in, is_missing, on_host

Codes: TypeAlias = NDArray[np.int64]
MISSING = -1


class Numbered(NamedTuple):
    codes: Codes  # for each row, its label's place in `distinct()`, or MISSING
    distinct: Callable[[], Sequence[Any]]  # it may list labels that no row has


def _number_objects(items: Iterable[Any]) -> Numbered:
    places: dict[Any, int] = {}
    codes = np.array([places.setdefault(item, len(places)) for item in items], np.int64)
    codes[np.array([is_missing(label) for label in places], bool)[codes]] = MISSING
    return Numbered(codes, lambda: list(places))


def _number_array(array: NDArray[Any]) -> Numbered:
    if array.dtype == object:
        return _number_objects(array)
    if array.dtype.kind in "iu" and array.size:
        least, most = int(array.min()), int(array.max())
        if most - least < len(array) and most < 2**63:  # they are numbers already, and need no sort
            return Numbered(array.astype(np.int64) - least, lambda: range(least, most + 1))
    distinct, codes = np.unique(array, return_inverse=True)
    codes[gaps_in(array)] = MISSING
    return Numbered(codes, (lambda: list(distinct)) if array.dtype.kind in "mM" else distinct.tolist)


def _number_arrow(column: Any) -> Numbered:
    encoded = column.dictionary_encode()
    encoded = encoded.combine_chunks() if hasattr(encoded, "combine_chunks") else encoded
    codes = encoded.indices.cast("int64").fill_null(MISSING).to_numpy()
    is_gap = np.append(np.asarray(encoded.dictionary.is_null(nan_is_null=True)), True)
    return Numbered(np.where(is_gap[codes], MISSING, codes), encoded.dictionary.to_pylist)


def _number_polars(column: Any) -> Numbered:
    column = column.fill_nan(None) if column.dtype.is_float() else column
    distinct = column.drop_nulls().unique()
    codes = column.replace_strict(distinct, type(column)(np.arange(len(distinct))), default=MISSING)
    return Numbered(codes.to_numpy().astype(np.int64), distinct.to_list)


def number(column: Any) -> Numbered:
    """Raises TypeError for what is no list of labels."""
    column = on_host(column)
    if isinstance(column, str | bytes) or len(getattr(column, "shape", [0])) != 1:
        raise TypeError("expected one label for each row")
    if hasattr(column, "factorize"):  # pandas
        codes, distinct = column.factorize()
        return Numbered(codes.astype(np.int64, copy=False), distinct.tolist)
    if hasattr(column, "dictionary_encode"):
        return _number_arrow(column)
    if type(column).__module__.startswith("polars"):
        return _number_polars(column)
    if not hasattr(column, "__array__"):
        return _number_objects(column)
    numbered = _number_array(np.asarray(column))
    if isinstance(column, np.ndarray) and hasattr(column, "mask"):
        numbered.codes[np.broadcast_to(column.mask, column.shape)] = MISSING
    return numbered


def join(parts: list[Numbered]) -> Numbered:
    """The rows end to end, with one number for labels that are equal."""
    if len(parts) == 1:
        return parts[0]
    places: dict[Any, int] = {}
    joined = []
    for part in parts:
        renumbered = [places.setdefault(label, len(places)) for label in part.distinct()]
        joined.append(np.array([*renumbered, MISSING], np.int64)[part.codes])
    return Numbered(np.concatenate(joined), lambda: list(places))


def cross(parts: list[Numbered]) -> Numbered:
    """A label for each combination of the parts' labels. It is missing where any of them is."""
    combinations, codes = np.unique(np.stack([part.codes for part in parts], axis=1), axis=0, return_inverse=True)
    is_missing_one = (combinations == MISSING).any(axis=1)
    return Numbered(np.where(is_missing_one[codes], MISSING, codes).ravel(), lambda: range(len(combinations)))


def in_order_of_appearance(codes: Codes) -> list[int]:
    """The codes that some row has."""
    first_rows = np.full(codes.max(initial=0) + 2, len(codes))  # the last is for MISSING
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    present = np.flatnonzero(first_rows[:-1] < len(codes))
    order: list[int] = present[np.argsort(first_rows[present])].tolist()
    return order


def below_count(codes: Codes) -> NDArray[np.uint32]:
    """The library's form: each code is below the number of rows."""
    return (np.unique(codes, return_inverse=True)[1] if codes.max(initial=-1) >= len(codes) else codes).astype(
        np.uint32
    )
