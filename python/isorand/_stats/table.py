"""Samples with their labels, and the ways of cutting them down."""

import itertools
import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .arrays import gaps_in
from .keys import Keys
from .labels import Codes

Mask: TypeAlias = NDArray[np.bool_]
Places: TypeAlias = NDArray[np.intp]

COPIED_VALUES = 2**15  # at a time


def sample_names(count: int) -> tuple[str, ...]:
    """What a formula calls the samples of a tuple."""
    return ("x", "y", "z", *(f"x{number}" for number in range(4, count + 1)))[:count]


def _with_rows(sample: NDArray[Any], kept: Mask) -> NDArray[Any]:
    """Each slice is contiguous, as the library reads it, so that a wide table need not be copied again."""
    if sample.ndim != 2:
        return sample[..., kept]
    chosen, step = np.empty((len(sample), np.count_nonzero(kept)), sample.dtype), COPIED_VALUES // (len(kept) + 1) + 1
    for first in range(0, len(sample), step):
        chosen[first : first + step] = sample[first : first + step, kept]
    return chosen


class Table(NamedTuple):
    """Samples with their observations along the last axis, and all other axes alike. Those axes count its slices.

    The rows are those of the samples side by side if they are paired, and otherwise end to end.
    """

    samples: list[NDArray[Any]]
    paired: bool
    cluster: Codes | None = None
    strata: Codes | None = None
    group: Codes | None = None  # of paired rows; samples that are not paired are the groups themselves
    group_names: tuple[str, ...] | None = None
    names: tuple[str, ...] | None = None  # of the samples, if they are a frame's columns
    slice_names: tuple[str, ...] | None = None  # if the slices are
    omitted: int = 0
    source_rows: Places | None = None  # where each row stood, if some are gone
    is_keyed: bool = False  # for Poisson weights, which depend on the rows' numbers or on the next
    cluster_keys: Keys | None = None  # of each code
    first_row: int = 0  # if the table is one piece of the rows

    @property
    def slices(self) -> tuple[int, ...]:
        return self.samples[0].shape[:-1]

    @property
    def lengths(self) -> list[int]:
        return [sample.shape[-1] for sample in (self.samples[:1] if self.paired else self.samples)]

    @property
    def spans(self) -> list[slice]:
        """Each sample's rows."""
        if self.paired:
            return [slice(0, self.lengths[0])] * len(self.samples)
        return [slice(*ends) for ends in itertools.pairwise(itertools.accumulate(self.lengths, initial=0))]

    def keep_rows(self, kept: Mask, omitted: int) -> "Table":
        """`omitted` of the other rows count as missing."""
        samples = [_with_rows(sample, kept[span]) for sample, span in zip(self.samples, self.spans, strict=True)]
        cluster, strata, group = (None if codes is None else codes[kept] for codes in self[2:5])
        rows = np.flatnonzero(kept) if self.source_rows is None else self.source_rows[kept]
        return self._replace(
            samples=samples,
            cluster=cluster,
            strata=strata,
            group=group,
            omitted=self.omitted + omitted,
            source_rows=rows,
        )

    def without_rows(self) -> "Table":
        return self.keep_rows(np.zeros(sum(self.lengths), bool), 0)

    def keep_slices(self, places: Places | int) -> "Table":
        """Some slices, along one axis; or one, with none."""
        index = places if len(self.slices) == 1 else np.unravel_index(places, self.slices)
        return self._replace(samples=[sample[index] for sample in self.samples])

    def split_groups(self) -> "Table":
        """One sample with groups of rows, as a sample for each group."""
        assert self.group is not None and self.group_names is not None
        order = np.argsort(self.group, kind="stable")
        ends = np.cumsum(np.bincount(self.group, minlength=len(self.group_names)))
        samples = np.split(self.samples[0][..., order], ends[:-1], axis=-1)
        cluster, strata = (None if codes is None else codes[order] for codes in (self.cluster, self.strata))
        return Table(samples, False, cluster, strata, None, self.group_names, None, self.slice_names, self.omitted)

    def gaps(self) -> Mask | None:
        """For each slice and row, whether a value is missing; or None if none is."""
        gaps = [gaps_in(sample) for sample in self.samples]
        if not any(gap.any() for gap in gaps):
            return None
        joined: Mask = np.logical_or.reduce(gaps) if self.paired else np.concatenate(gaps, axis=-1)
        return joined.reshape(math.prod(self.slices), -1)

    def name_of(self, number: int) -> str:
        return f"data[{number}]" if self.names is None else f"column {self.names[number]!r}"

    def refuse_gaps(self) -> None:
        for number, sample in enumerate(self.samples):
            if (gaps := gaps_in(sample)).any():
                row = int(gaps.reshape(-1, gaps.shape[-1]).any(axis=0).argmax())
                raise ValueError(
                    f"{self.name_of(number)} has a missing value at index "
                    f"{row if self.source_rows is None else self.source_rows[row]}; "
                    "nan_policy='omit' drops such rows, and 'propagate' hands them to the statistic"
                ) from None

    def refuse_empty(self) -> None:
        for number, sample in enumerate(self.samples):
            if sample.size == 0:
                raise ValueError(f"{self.name_of(number)} is empty{' without its missing values' * bool(self.omitted)}")
