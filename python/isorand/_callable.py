"""A statistic that is a Python function. It gets the built-in statistics' draws, a bounded batch at a time."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._data import Table
from ._study import (
    ENUMERATE,
    INDEPENDENT,
    INTERVAL,
    RESAMPLE,
    SAMPLES,
    TEST,
    IntervalOptions,
    Records,
    Report,
    Study,
    Tallies,
    Values,
)

BATCH_VALUES = 1 << 17  # in one batch of resamples, so that they and their indices stay in the cache

Indices: TypeAlias = NDArray[np.int64]


class Draws(NamedTuple):
    """An isorand_draws and its isorand_units."""

    handle: object
    width: int
    arrangements: int
    rows: Indices | None
    unit_starts: Indices | None
    group_ends: Indices


def _takes_axis(function: Callable[..., Any]) -> bool:
    try:
        return "axis" in inspect.signature(function).parameters
    except ValueError:  # some built-in functions have no signature
        return False


class Function:
    """A Job. As in SciPy, a bootstrap's replicates lie along the last axis but one, and a test's along the first."""

    scale = 1.0

    def __init__(
        self,
        table: Table,
        function: Callable[..., Any],
        vectorized: bool | None,
        batch: int | None,
        draws: Study,
        device: str,
    ) -> None:
        self.name = getattr(function, "__name__", type(function).__name__)
        self.function, self.device = function, device
        self.vectorized = _takes_axis(function) if vectorized is None else vectorized
        self.samples, self.paired = table.samples, table.paired
        self.study = draws._replace(
            column_count=len(table.samples),
            rows=sum(table.lengths),
            group=table.group,
            cluster=table.cluster,
            strata=table.strata,
        )
        self._draws: Draws | None = None
        self.arrangements = self.draws.arrangements
        self.jackknife_units = self.draws.width
        # A copy, because a function may sort or change its arguments.
        observed = self._call([sample.copy() for sample in self.samples])
        if observed.dtype.kind not in "biuf":
            raise TypeError(f"the statistic must return real numbers, not {observed.dtype}")
        self.shape: tuple[int, ...] = observed.shape
        # A bootstrap's replicates can all lie within 100 float32 steps of each other and still be no tie.
        kind: np.dtype[Any] = np.dtype(float) if draws.scheme == RESAMPLE else observed.dtype
        epsilon = float(np.finfo(kind).eps) if kind.kind == "f" else 0.0
        self.own = (observed.size, epsilon, observed.astype(np.float64).ravel())
        if observed.ndim >= self.samples[0].ndim:  # one resample shows which axis is which; some batches would not
            self._values([sample[..., np.newaxis, :].copy() for sample in self.samples])
        fitting = max(1, BATCH_VALUES // sum(sample.size for sample in self.samples))
        self.batch = 1 if table.cluster is not None else batch or fitting

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_draws": None}

    @property
    def draws(self) -> Draws:
        if self._draws is None:
            handle, width, arrangements, *lists = _core.open_draws(self.study)
            arrays: list[Any] = [text and np.frombuffer(text, np.uint32).astype(np.int64) for text in lists]
            self._draws = Draws(handle, width, arrangements, *arrays)
        return self._draws

    def make_exact(self) -> None:
        self.study, self._draws = self.study._replace(flags=ENUMERATE), None
        self.arrangements = self.draws.arrangements

    def _call(self, samples: list[NDArray[Any]]) -> NDArray[Any]:
        """The statistic along the last axis. Unless it is vectorized, any axes of its own come first."""
        if self.vectorized:
            return np.asarray(self.function(*samples, axis=-1))
        outer = samples[0].shape[:-1]
        rows = zip(*(sample.reshape(math.prod(outer), sample.shape[-1]) for sample in samples), strict=True)
        results = np.asarray([self.function(*row) for row in rows])
        return np.moveaxis(results, 0, -1).reshape(results.shape[1:] + outer)

    def _values(self, resamples: list[NDArray[Any]]) -> Values:
        """A row of results for each resample along the last axis but one."""
        count, axis = resamples[0].shape[-2], len(self.shape)
        if self.study.scheme != RESAMPLE and self.samples[0].ndim > 1:
            resamples = [np.moveaxis(resample, -2, 0) for resample in resamples]
            axis -= self.samples[0].ndim - 1
        if self.study.scheme != RESAMPLE and self.vectorized:
            axis = 0
        results = self._call(resamples)
        expected = (*self.shape[:axis], count, *self.shape[axis:])
        if results.shape != expected:
            raise ValueError(
                f"the statistic gave shape {results.shape} for {count} resamples, where {expected} was expected; "
                "it must reduce along axis, and put any axis of its own first in a bootstrap and last in a test; "
                "or be given vectorized=False"
            )
        return np.moveaxis(results, axis, 0).reshape(count, -1)

    def _rows_of(self, units: Indices) -> Indices:
        """The rows of some clusters, end to end."""
        rows, starts = self.draws.rows, self.draws.unit_starts
        assert rows is not None and starts is not None
        sizes = starts[units + 1] - starts[units]
        ends = np.cumsum(sizes)
        return rows[np.repeat(starts[units + 1] - ends, sizes) + np.arange(ends[-1])]

    def _groups(self) -> Iterator[tuple[int, int]]:
        return itertools.pairwise([0, *self.draws.group_ends.tolist()])

    def _gather(self, rows_by_group: list[Indices]) -> list[NDArray[Any]]:
        """The resamples that take these rows, which are numbered through all the groups."""
        if self.paired:
            return [np.take(sample, rows_by_group[0], axis=-1) for sample in self.samples]
        starts = itertools.accumulate((sample.shape[-1] for sample in self.samples), initial=0)
        return [
            np.take(sample, rows - start if start else rows, axis=-1)
            for sample, rows, start in zip(self.samples, rows_by_group, starts, strict=False)
        ]

    def _resample(self, entries: Indices) -> list[NDArray[Any]]:
        if self.draws.unit_starts is not None:
            return self._gather([self._rows_of(entries[0, a:b])[np.newaxis] for a, b in self._groups()])
        rows = self.draws.rows
        if self.study.strata is not None and rows is not None:  # each place keeps its stratum
            entries[:, rows] = rows[entries]
        return self._gather([entries[:, a:b] for a, b in self._groups()])

    def _rearranger(self) -> Callable[[Indices], list[NDArray[Any]]]:
        samples = self.samples
        spans = list(itertools.pairwise(itertools.accumulate((sample.shape[-1] for sample in samples), initial=0)))
        if self.study.scheme not in (INDEPENDENT, SAMPLES):
            return lambda entries: [
                np.take(sample, entries[:, a:b] - a, axis=-1) for sample, (a, b) in zip(samples, spans, strict=True)
            ]
        if len(samples) == 1:
            signed = samples[0].astype(np.float64) if samples[0].dtype.kind in "bu" else samples[0]
            samples = [signed, -signed]
        pool = np.concatenate(samples, axis=-1)
        return lambda entries: [np.take(pool, entries[:, a:b], axis=-1) for a, b in spans]

    def run(self, first: int, count: int, values: Values | None, tallies: Tallies, shard: bool, report: Report) -> str:
        draws, device = self.draws, self.device
        gather = self._resample if self.study.scheme == RESAMPLE else self._rearranger()
        space = np.empty((min(self.batch, count), draws.width), np.int64)
        for done in range(0, count, self.batch):
            entries = space[: count - done]
            device = _core.fill_draws(draws.handle, self.device, shard, first + done, len(entries), entries)
            results = np.ascontiguousarray(self._values(gather(entries)), np.float64)
            _core.own_tally(self.own, results, len(results), tallies)
            if values is not None:
                values[done : done + len(results)] = results
            if report:
                report(done + len(results))
        return "cpu" if self.study.flags & ENUMERATE else device

    def _without(self, units: Indices, group: tuple[int, int]) -> Indices:
        """For each of some units of a group, the rest of its rows."""
        if self.draws.unit_starts is not None:
            return np.sort(self._rows_of(np.setdiff1d(np.arange(*group), units)))[np.newaxis]
        rows = units if self.draws.rows is None else self.draws.rows[units]
        places = np.arange(group[0], group[1] - 1)
        return places + (places >= rows[:, np.newaxis])

    def jackknife(self, first: int, count: int, report: Report) -> Values:
        values = np.empty((count, self.own[0]))
        starts, groups = self.draws.unit_starts, list(self._groups())
        whole = [np.arange(a, b) if starts is None else np.arange(starts[a], starts[b]) for a, b in groups]
        unit = first
        for number, group in enumerate(groups):
            while unit < (end := min(group[1], first + count, (unit // self.batch + 1) * self.batch)):
                rows: list[Indices] = [np.broadcast_to(own, (end - unit, len(own))) for own in whole]
                rows[number] = self._without(np.arange(unit, end), group)
                values[unit - first : end - first] = self._values(self._gather(rows))
                unit = end
                if report:
                    report(unit - first)
        return values

    def intervals(self, values: Values, tallies: Tallies | None, left: Values, how: IntervalOptions) -> Records:
        records = np.empty(self.own[0], INTERVAL)
        _core.own_intervals(self.draws.handle, self.own, values, len(values), left if len(left) else None, how, records)
        return records

    def p_values(self, tallies: Tallies, alternative: int) -> Records:
        records = np.empty(self.own[0], TEST)
        _core.own_p_values(self.draws.handle, self.own, tallies, alternative, records)
        return records
