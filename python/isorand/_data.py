"""The arguments of a statistic: samples, labels, missing values and seeds."""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._generator import Generator, fresh_seed

Labels: TypeAlias = NDArray[np.uint32] | None


class Table(NamedTuple):
    """Samples with their observations along the last axis, and all other axes alike.

    Labels are for the rows of the samples side by side if they are paired, and otherwise end to end.
    """

    samples: list[NDArray[Any]]
    paired: bool
    cluster: Labels
    strata: Labels

    @property
    def lengths(self) -> list[int]:
        return [sample.shape[-1] for sample in (self.samples[:1] if self.paired else self.samples)]

    @property
    def group(self) -> Labels:
        lengths = self.lengths
        return np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths) if len(lengths) > 1 else None


def choose(name: str, value: Any, words: Sequence[str]) -> int:
    """The place of a word in a list, in any letter case."""
    for place, word in enumerate(words):
        if isinstance(value, str) and value.lower() == word.lower():
            return place
    raise ValueError(f"unknown {name} {value!r}; use one of {', '.join(words)}")


def read_count(name: str, value: Any, least: int) -> int:
    if not isinstance(value, numbers.Real) or not math.isfinite(value) or value % 1 or value < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return operator.index(math.floor(value))


def read_seed(*given: Any) -> int:
    """The seed that `seed`, `rng` or `random_state` names. A generator is asked for one."""
    source, *others = [value for value in given if value is not None] or [fresh_seed()]
    if others:
        raise TypeError("give only one of seed, rng and random_state")
    if isinstance(source, Generator):
        if source.profile.startswith("torch"):  # it has no bits
            return int(source.integers(2**63 - 1))
        return int.from_bytes(np.asarray(source.bits(2, device="cpu")).tobytes()[:8], "little")
    if not isinstance(source, int) and type(source).__module__.startswith("numpy.random"):
        generator = source if hasattr(source, "bytes") else np.random.default_rng(source)
        return int.from_bytes(generator.bytes(8), "little")
    return _core.seed_bits(source)


def _is_missing(item: Any) -> bool:
    return item is None or type(item).__name__ == "NAType" or bool(item != item)


def _gaps_in(array: NDArray[Any]) -> NDArray[np.bool_]:
    gaps: NDArray[np.bool_] = np.vectorize(_is_missing, [bool])(array) if array.dtype == object else array != array
    return gaps


def _as_items(items: Any) -> NDArray[Any]:
    """NumPy would turn a NaN among strings into the string 'nan'."""
    array = np.asarray(items)
    if array.dtype.kind not in "US" or isinstance(items, np.ndarray):
        return array
    objects = np.asarray(items, object)
    return objects if _gaps_in(objects).any() else array


def _as_array(sample: Any) -> NDArray[Any]:
    array = _as_items(sample)
    mask = getattr(sample, "mask", False) if isinstance(sample, np.ndarray) else False
    if mask is not False and np.any(mask):
        return np.where(mask, np.nan, array)
    if array.dtype != object:
        return array
    items = np.where(_gaps_in(array), np.nan, array)
    is_numeric = all(isinstance(item, numbers.Number | np.bool_) for item in items.flat)
    return items.astype(np.float64) if is_numeric else array


def read_samples(data: Any, axis: Any, is_regression: bool = False) -> list[NDArray[Any]]:
    """Each sample with `axis` moved last. A data frame's columns are samples, and so are a matrix of predictors'."""
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        data = [data.iloc[:, j] for j in range(len(data.columns))]
    if isinstance(data, str | dict) or not hasattr(data, "__len__") or len(data) == 0:
        raise ValueError("data must be a sequence of one or more samples, such as (x,) or (x, y)")
    is_flat = isinstance(next(iter(data)), numbers.Number | str | np.generic | None)
    samples = [np.atleast_1d(_as_array(sample)) for sample in ([data] if is_flat else data)]
    axes = max(sample.ndim for sample in samples)
    if not isinstance(axis, numbers.Integral) or not -axes <= int(axis) < axes:
        raise ValueError(f"axis {axis!r} is not one of the samples' {axes}")
    if axes == 1:
        return samples
    if not is_regression:
        return [np.moveaxis(sample[(np.newaxis,) * (axes - sample.ndim)], int(axis), -1) for sample in samples]
    matrices = [np.moveaxis(sample, int(axis), -1) if sample.ndim > 1 else sample[np.newaxis] for sample in samples]
    if axes > 2 or len(matrices[0]) != 1:
        raise ValueError("ols takes one response, and then its predictors as columns or as a matrix")
    return [column for matrix in matrices for column in matrix]


def _broadcast(samples: list[NDArray[Any]]) -> list[NDArray[Any]]:
    shapes = [sample.shape[:-1] for sample in samples]
    if len(set(shapes)) == 1:
        return samples
    try:
        common = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"apart from axis, the samples have shapes {shapes}, which do not broadcast") from None
    return [np.broadcast_to(sample, (*common, sample.shape[-1])) for sample in samples]


def _read_labels(name: str, labels: Any, lengths: list[int], kept: NDArray[np.bool_] | None) -> Labels:
    """A number for each distinct label. Independent samples have labels each, and share strata but no cluster."""
    if labels is None:
        return None
    if isinstance(labels, str):
        raise TypeError(f"{name} takes a label for each row, such as frame[{labels!r}], not a column's name")
    parts = [_as_items(part) for part in (labels if len(lengths) > 1 else [labels])]
    if [part.shape for part in parts] != [(length,) for length in lengths]:
        wanted = f"a list for each sample, of lengths {lengths}" if len(lengths) > 1 else f"{lengths[0]} labels"
        raise ValueError(f"{name} must be {wanted}: one label for each row")
    column = np.concatenate(parts)
    sample_of = np.repeat(np.arange(len(lengths)), lengths)
    if kept is not None:
        column, sample_of = column[kept], sample_of[kept]
    if column.dtype == object:
        places: dict[Any, int] = {}
        codes = np.array([places.setdefault(label, len(places)) for label in column], np.int64)
        lacks_one = any(map(_is_missing, places))
    else:
        distinct, codes = np.unique(column, return_inverse=True)
        lacks_one = bool((distinct != distinct).any())
    if lacks_one:
        raise ValueError(f"{name} has a missing label; every row needs one")
    if name == "cluster" and len(lengths) > 1:
        codes = np.unique(codes * len(lengths) + sample_of, return_inverse=True)[1]
    return codes.astype(np.uint32)


def _complete_rows(samples: list[NDArray[Any]], omits: bool) -> list[NDArray[np.bool_]] | None:
    """For each sample, which rows have no missing value; or None if all do."""
    gaps = [_gaps_in(sample) if sample.dtype.kind in "fcmMO" else None for sample in samples]
    if not any(gap is not None and gap.any() for gap in gaps):
        return None
    complete: list[Any] = [
        np.ones(sample.shape[-1], bool) if gap is None else ~gap.any(axis=tuple(range(gap.ndim - 1)))
        for sample, gap in zip(samples, gaps, strict=True)
    ]
    if omits:
        return complete
    number = next(j for j, rows in enumerate(complete) if not rows.all())
    raise ValueError(
        f"data[{number}] has a missing value at index {complete[number].argmin()}; "
        "nan_policy='omit' drops such rows, and 'propagate' hands them to the statistic"
    )


def make_table(
    samples: list[NDArray[Any]], paired: bool, nan_policy: Any, cluster: Any = None, strata: Any = None
) -> Table:
    policy = choose("nan_policy", nan_policy, ("raise", "omit", "propagate"))
    samples = _broadcast(samples)
    lengths = [sample.shape[-1] for sample in samples]
    if paired and len(set(lengths)) > 1:
        raise ValueError(f"paired samples must have one length along axis, and these have {lengths}")
    complete = None if policy == 2 else _complete_rows(samples, omits=policy == 1)
    kept = None
    if complete is not None:
        kept = np.logical_and.reduce(complete) if paired else np.concatenate(complete)
        samples = [sample[..., kept if paired else rows] for sample, rows in zip(samples, complete, strict=True)]
    if (empty := next((j for j, sample in enumerate(samples) if sample.size == 0), None)) is not None:
        raise ValueError(f"data[{empty}] is empty{'' if kept is None else ' without its missing values'}")
    lengths = lengths[:1] if paired else lengths
    return Table(
        samples, paired, _read_labels("cluster", cluster, lengths, kept), _read_labels("strata", strata, lengths, kept)
    )
