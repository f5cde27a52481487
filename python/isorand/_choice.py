"""The indices behind `Generator.choice`. Sums and comparisons alone decide them, so they are the same everywhere."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core

Draw: TypeAlias = Callable[..., NDArray[Any]]  # a generator's next call of one of the module's functions
Indices: TypeAlias = NDArray[np.int64]

# A sample of more than one item in this many is cut from a permutation.
_SPARSE = 16


def indices(draw: Draw, length: int, count: int, replace: bool, p: Any) -> Indices:
    """`count` places below `length`. Nothing is drawn for a request that is refused."""
    if length < 0 or (length == 0 and count > 0):
        raise ValueError(f"there is nothing to choose from: a has {length} items")
    if not replace and count > length:
        raise ValueError(f"{count} items cannot be chosen from {length} without replacement")
    weights = None if p is None else _checked_weights(p, length, 0 if replace else count)
    if count == 0:
        return np.empty(0, np.int64)
    if weights is not None:
        return _by_weight(draw, weights, count) if replace else _distinct_by_weight(draw, weights, count)
    if replace:
        return _evenly(draw, length, count)
    if count * _SPARSE > length:
        return draw(_core.permutation, length)[:count].astype(np.int64)
    chosen = np.empty(0, np.int64)
    while len(chosen) < count:
        chosen = _first_of_each(np.append(chosen, _evenly(draw, length, count - len(chosen))))
    return chosen


def _checked_weights(p: Any, length: int, needed: int) -> NDArray[np.float64]:
    given = np.asarray(p)
    weights = np.array(given, np.float64)
    if weights.shape != (length,):
        raise ValueError(f"p has shape {weights.shape}; it needs one probability for each of the {length} items")
    if not (weights >= 0).all():
        raise ValueError(f"p[{np.argmin(weights >= 0)}] is negative or NaN")
    rounding = float(np.finfo(given.dtype if given.dtype.kind == "f" else np.float64).eps)
    if abs(weights.sum() - 1) > rounding**0.5:
        raise ValueError(f"p sums to {weights.sum()}, not 1; divide it by its sum")
    if np.count_nonzero(weights) < needed:
        raise ValueError(f"only {np.count_nonzero(weights)} items have a probability above 0, and {needed} must differ")
    return weights


def _evenly(draw: Draw, length: int, count: int) -> Indices:
    return draw(_core.integer, count, high=length, dtype="i64" if length > 2**31 else None).astype(np.int64, copy=False)


def _by_weight(draw: Draw, weights: NDArray[np.float64], count: int) -> Indices:
    shares = np.cumsum(weights)
    shares /= shares[-1]
    units = np.minimum(draw(_core.uniform, count, dtype="f64"), 1 - 2**-53)  # cuRAND's can be 1
    return np.searchsorted(shares, units, side="right")


def _distinct_by_weight(draw: Draw, weights: NDArray[np.float64], count: int) -> Indices:
    """Passing over a repeat is the same as drawing from the items that are left."""
    rounds = []
    while count > 0:
        rounds.append(_first_of_each(_by_weight(draw, weights, count)))
        weights[rounds[-1]] = 0
        count -= len(rounds[-1])
    return np.concatenate(rounds)


def _first_of_each(places: Indices) -> Indices:
    return places[np.sort(np.unique(places, return_index=True)[1])]
