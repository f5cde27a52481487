"""A study as the extension takes it, and what every way of computing one offers."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._data import Labels

RESAMPLE, INDEPENDENT, SAMPLES, PAIRINGS = range(4)  # isorand_scheme
EACH, ENUMERATE, FROM_F32 = 1, 2, 4


def _layout(reals: str, counts: str) -> np.dtype[np.void]:
    fields: list[Any] = [(name, "f8") for name in reals.split()] + [(name, "u8") for name in counts.split()]
    return np.dtype([*fields, ("flags", "u4"), ("tie_rule", "u4"), ("reserved", "u8", 4)])


# isorand_interval and isorand_test
INTERVAL = _layout("statistic standard_error bias low high bias_correction acceleration", "n_invalid")
TEST = _layout("statistic pvalue", "count_less count_greater n_total n_invalid")

Values: TypeAlias = NDArray[np.float64]  # a row of results for each replicate
Tallies: TypeAlias = NDArray[np.uint64]  # an isorand_tally for each result
Records: TypeAlias = NDArray[np.void]
Report: TypeAlias = Callable[[int], object] | None  # is told how many are done
IntervalOptions: TypeAlias = tuple[int, float, int]  # method, confidence level, alternative


class Study(NamedTuple):
    scheme: int
    profile: str
    seed: int
    substream: int
    flags: int = 0
    column_count: int = 0
    rows: int = 0
    group: Labels = None
    cluster: Labels = None
    strata: Labels = None
    statistic: str | None = None
    columns: NDArray[np.float64] | None = None
    q: float = 0.0


class Job(Protocol):
    """Data, a statistic and its draws. It can be pickled, and any range of its replicates computed alone."""

    name: str
    shape: tuple[int, ...]  # of the statistic
    scale: float  # from the values to the statistic that was asked for
    batch: int  # a range should start at a multiple of this
    arrangements: int
    jackknife_units: int  # how many rows of `jackknife` BCa needs

    def make_exact(self) -> None: ...
    def run(self, first: int, count: int, values: Values | None, tallies: Tallies, shard: bool, report: Report) -> str:
        """Fills `values`, adds to `tallies`, and names the device. A shard takes one thread."""

    def jackknife(self, first: int, count: int, report: Report) -> Values: ...
    def intervals(self, values: Values, tallies: Tallies | None, left: Values, how: IntervalOptions) -> Records: ...
    def p_values(self, tallies: Tallies, alternative: int) -> Records: ...


def offset(report: Report, start: int) -> Report:
    return None if report is None else lambda done: report(start + done)
