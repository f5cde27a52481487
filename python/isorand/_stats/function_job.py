"""A statistic that is a Python function. It gets the library's draws, a bounded batch at a time."""

import functools
import inspect
import itertools
import math
import types
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._progress import Report
from . import library
from .job import MAX_KEPT_VALUES, Computed, Job, Replicates, Request, Share, TableFields, Values
from .table import Table

BATCH_VALUES = 1 << 17  # in one batch of resamples, so that they and their indices stay in the cache
PILOT_REPLICATES, PILOT_STEP = 4096, 256
F64_EPSILON = float(np.finfo(np.float64).eps)

Indices: TypeAlias = NDArray[np.int64]


class Function(NamedTuple):
    function: Callable[..., Any]
    vectorized: bool
    batch: int | None

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def __call__(self, samples: list[NDArray[Any]]) -> NDArray[Any]:
        """The statistic along the last axis. Unless it is vectorized, any axes of its own come first."""
        if self.vectorized:
            return np.asarray(self.function(*samples, axis=-1))
        outer = samples[0].shape[:-1]
        rows = zip(*(sample.reshape(math.prod(outer), sample.shape[-1]) for sample in samples), strict=True)
        results = np.asarray([self.function(*row) for row in rows])
        return np.moveaxis(results, 0, -1).reshape(results.shape[1:] + outer)

    def of_copies(self, samples: list[NDArray[Any]]) -> NDArray[Any]:
        """A function may sort or change its arguments."""
        return self([sample.copy() for sample in samples])

    def slice_of_results(self, shape: tuple[int, ...], slices: tuple[int, ...], is_test: bool) -> Indices | None:
        """Which slice each result is of; or None for a function that mixes the slices."""
        numbers = np.arange(math.prod(slices)).reshape(slices)
        own_axes = len(shape) - len(slices)
        if is_test and self.vectorized:
            numbers = numbers.reshape(slices + (1,) * own_axes)
        fits = own_axes >= 0 and (shape[: len(slices)] if is_test and self.vectorized else shape[own_axes:]) == slices
        return np.broadcast_to(numbers, shape).ravel() if fits else None


def _has_axis(function: Callable[..., Any]) -> bool:
    try:
        return "axis" in inspect.signature(function).parameters
    except ValueError:  # some built-in functions have no signature
        return False


_numpy_has_axis = functools.cache(_has_axis)  # a signature takes longer to read than a small study to run


def takes_axis(function: Callable[..., Any]) -> bool:
    if type(function) is types.FunctionType and not function.__dict__:  # it wraps no other
        code = function.__code__
        return "axis" in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return _numpy_has_axis(function) if type(function) is type(np.mean) else _has_axis(function)


def epsilon_of(*arrays: NDArray[Any]) -> float:
    """Of the coarsest floats among them, and of float64 at least."""
    return max([F64_EPSILON, *(float(np.finfo(array.dtype).eps) for array in arrays if array.dtype.kind == "f")])


def _conditions(sample: NDArray[Any]) -> Values:
    """max|x| / sd(x) of each slice, or 1 where that is not defined."""
    conditions = np.ones(math.prod(sample.shape[:-1]))
    if sample.dtype.kind in "biuf":
        library.measure_conditions(np.ascontiguousarray(sample, np.float64), conditions)
    return conditions


def _as_numbers(sample: NDArray[Any]) -> Values:
    """What is no real number, such as a word, stands for itself by the checksum of its text."""
    if sample.dtype.kind in "biuf":
        return np.ascontiguousarray(sample, np.float64)
    checksums = [zlib.crc32(str(item).encode(errors="backslashreplace")) for item in sample.ravel().tolist()]
    return np.array(checksums, np.float64).reshape(sample.shape)


class Units(NamedTuple):
    """An isorand_units."""

    width: int
    rows: Indices | None
    unit_starts: Indices | None
    group_ends: Indices


class FunctionJob(Job):
    """As in SciPy, a bootstrap's replicates lie along the last axis but one, and a test's along the first."""

    def __init__(self, table: Table, request: Request, function: Function) -> None:
        super().__init__(table, request)
        self.function, self.samples = function, table.samples
        self.scheme = request.options["permutation_type"].lower() if self.is_test else "bootstrap"
        self._conditions: Values | None = None
        self._spreads: Values | None = None

    def observe(self) -> None:
        """Checks the design, and calls the function on the data. This comes before any work."""
        width, *lists = self.open().units()
        arrays: list[Any] = [text and np.frombuffer(text, np.uint32).astype(np.int64) for text in lists]
        self.units = Units(width, *arrays)
        fitting = max(1, BATCH_VALUES // sum(sample.size for sample in self.samples))
        self.batch = 1 if self.table.cluster is not None else self.function.batch or fitting
        self.observed = self.function.of_copies(self.samples)
        if self.observed.dtype.kind not in "biuf":
            raise TypeError(f"the statistic must return real numbers, not {self.observed.dtype}")
        self.shape = self.observed.shape
        if self.observed.ndim >= self.samples[0].ndim:  # one resample shows which axis is which; some batches would not
            self._values([sample[..., np.newaxis, :].copy() for sample in self.samples])

    def describe(self) -> TableFields:
        table = self.table
        if str(self.request.options.get("block")).lower() == "auto":  # the library chooses the length from the values
            return self._fields_with_values()
        count = len(table.samples) if table.paired else 1
        return self._table_fields(count, 0, None, None, None if table.paired else table.group_names or table.names)

    def _numbers(self) -> list[Values]:
        return [np.ascontiguousarray(sample, np.float64) for sample in self.samples if sample.dtype.kind in "biuf"]

    def _fields_with_values(self) -> TableFields:
        samples = [_as_numbers(sample) for sample in self.samples]
        blocks = samples if self.table.paired else [np.concatenate(samples, axis=-1)]
        slices = math.prod(self.table.slices)
        flags = library.EACH if slices > 1 else 0
        return self._table_fields(slices * len(blocks), flags, tuple(blocks), None, None)

    def receipt(self) -> str:
        """The library may not have seen the values, so it is shown them now."""
        return self.open().receipt(self._fields_with_values())

    # ---- Ties ----

    def _own(self) -> tuple[int, float, Values, Values, Values | None]:
        """The fields of an isorand_own_statistic. The conditions also allow for data coarser than the result."""
        is_whole, epsilon = self.observed.dtype.kind != "f", epsilon_of(self.observed)
        if self._conditions is None:
            is_pooled = self.scheme in ("independent", "samples") and all(s.dtype.kind in "biuf" for s in self.samples)
            columns = [np.concatenate(self.samples, axis=-1)] if is_pooled else self.samples
            conditions = functools.reduce(np.maximum, map(_conditions, columns))
            if self.shape != self.table.slices:
                slice_of = self.function.slice_of_results(self.shape, self.table.slices, self.is_test)
                conditions = np.full(self.results, conditions.max()) if slice_of is None else conditions[slice_of]
            self._conditions = conditions * (epsilon_of(self.observed, *self.samples) / epsilon)
        observed = self.observed.astype(np.float64).ravel()
        return self.results, 0.0 if is_whole else epsilon, observed, self._conditions, self._spreads

    def _pilot_spreads(self) -> Values:
        """The standard deviations of the first replicates, added up in fixed steps so that no batch changes them."""
        sums, centre = np.zeros((3, self.results)), None
        with np.errstate(all="ignore"):
            for first in range(0, min(PILOT_REPLICATES, self.replicates), PILOT_STEP):
                values = self.values_of(range(first, min(first + PILOT_STEP, self.replicates)))
                is_finite = np.isfinite(values)
                centre = values[is_finite.argmax(axis=0), np.arange(self.results)] if centre is None else centre
                deviations = np.where(is_finite, values - centre, 0)
                sums += is_finite.sum(axis=0), deviations.sum(axis=0), (deviations * deviations).sum(axis=0)
            spreads = np.sqrt((sums[2] - sums[1] ** 2 / sums[0]) / (sums[0] - 1))
        return np.where(np.isfinite(spreads), spreads, 0.0)

    # ---- Resamples ----

    def _values(self, resamples: list[NDArray[Any]]) -> Values:
        """A row of results for each resample along the last axis but one."""
        count, axis = resamples[0].shape[-2], len(self.shape)
        if self.is_test and self.samples[0].ndim > 1:
            resamples = [np.moveaxis(resample, -2, 0) for resample in resamples]
            axis -= self.samples[0].ndim - 1
        if self.is_test and self.function.vectorized:
            axis = 0
        results = self.function(resamples)
        expected = (*self.shape[:axis], count, *self.shape[axis:])
        if results.shape != expected:
            raise ValueError(
                f"the statistic gave shape {results.shape} for {count} resamples, where {expected} was expected; "
                "it must reduce along axis, and put any axis of its own first in a bootstrap and last in a test; "
                "or be given vectorized=False"
            )
        return (np.moveaxis(results, axis, 0) if axis else results).reshape(count, -1)

    def _rows_of(self, units: Indices) -> Indices:
        """The rows of some clusters, end to end."""
        rows, starts = self.units.rows, self.units.unit_starts
        assert starts is not None
        sizes = starts[units + 1] - starts[units]
        ends = np.cumsum(sizes)
        places = np.repeat(starts[units + 1] - ends, sizes) + np.arange(ends[-1])
        return places if rows is None else rows[places]

    def groups(self) -> Iterator[tuple[int, int]]:
        """Where each group's units start and end."""
        return itertools.pairwise([0, *self.units.group_ends.tolist()])

    def _rows_by_group(self, entries: Indices) -> list[Indices]:
        """The rows that take each group's places, numbered through all the groups."""
        if self.units.unit_starts is not None:
            return [self._rows_of(entries[0, a:b])[np.newaxis] for a, b in self.groups()]
        if (rows := self.units.rows) is not None:  # each place keeps its stratum
            entries[:, rows] = rows[entries]
        return [entries[:, a:b] for a, b in self.groups()]

    def _gather(self, rows_by_group: list[Indices]) -> list[NDArray[Any]]:
        """The resamples that take these rows, each from its own sample."""
        if self.table.paired:
            return [np.take(sample, rows_by_group[0], axis=-1) for sample in self.samples]
        return [
            np.take(sample, rows - span.start if span.start else rows, axis=-1)
            for sample, rows, span in zip(self.samples, rows_by_group, self.table.spans, strict=True)
        ]

    def _resampler(self) -> Callable[[Indices], list[NDArray[Any]]]:
        samples = self.samples
        spans = list(itertools.pairwise(itertools.accumulate((sample.shape[-1] for sample in samples), initial=0)))
        if not self.is_test:
            return lambda entries: self._gather(self._rows_by_group(entries))
        if self.scheme == "pairings":
            return lambda entries: [
                np.take(sample, entries[:, a:b] - a, axis=-1) for sample, (a, b) in zip(samples, spans, strict=True)
            ]
        if len(samples) == 1:
            signed = samples[0].astype(np.float64) if samples[0].dtype.kind in "bu" else samples[0]
            samples = [signed, -signed]
        pool = np.concatenate(samples, axis=-1)
        if self.scheme == "independent":
            return lambda entries: [np.take(pool, rows, axis=-1) for rows in self._rows_by_group(entries)]
        return lambda entries: [np.take(pool, entries[:, a:b], axis=-1) for a, b in spans]

    def _without(self, units: Indices, group: tuple[int, int]) -> Indices:
        """For each of some units of a group, the rest of its rows."""
        if self.units.unit_starts is not None:
            return np.sort(self._rows_of(np.setdiff1d(np.arange(*group), units)))[np.newaxis]
        rows = units if self.units.rows is None else self.units.rows[units]
        places = np.arange(group[0], group[1] - 1)
        return places + (places >= rows[:, np.newaxis])

    def _jackknife(self, units: range, report: Report, done: int) -> Values:
        values = np.empty((len(units), self.results))
        whole = [np.arange(span.start, span.stop) for span in self.table.spans[: len(self.table.lengths)]]
        unit = first = units.start
        for number, group in enumerate(self.groups()):
            while unit < (end := min(group[1], units.stop, (unit // self.batch + 1) * self.batch)):
                rows: list[Indices] = [np.broadcast_to(own, (end - unit, len(own))) for own in whole]
                rows[number] = self._without(np.arange(unit, end), group)
                values[unit - first : end - first] = self._values(self._gather(rows))
                unit = end
                if report:
                    report(done + unit - first)
        return values

    # ---- The job ----

    def work(self, first: int, keeps_values: bool) -> Share:
        """Ties are judged against the spread of all the values, unless there are too many to hold."""
        holds_all = not self.is_test or self.replicates * self.results <= MAX_KEPT_VALUES
        if not holds_all and self._spreads is None:
            self._spreads = self._pilot_spreads()
        units = range(int(self.units.group_ends[-1]) if self.needs_jackknife else 0)
        return Share(range(first, self.replicates), units, keeps_values or holds_all)

    def compute(self, share: Share, is_shard: bool = False, report: Report = None) -> Computed:
        first, count, device = share.replicates.start, len(share.replicates), self.request.device
        values, _, tallies = self.blank(count, share.keeps_values)
        own = None if self._spreads is None else self._own()
        resample, space = self._resampler(), np.empty((min(self.batch, count), self.units.width), np.int64)
        for done in range(0, count, self.batch):
            entries = space[: count - done]
            device = self.open().fill_draws(self.request.device, is_shard, first + done, len(entries), entries)
            results = self._values(resample(entries))
            if own:
                library.own_tally(
                    own, len(results), Replicates(np.array(results, np.float64, order="C"), None, tallies)
                )
            if values is not None:
                values[done : done + len(results)] = results
            if report:
                report(done + len(results))
        jackknife = self._jackknife(share.units, report, count) if share.units else None
        return Computed(count, Replicates(values, None, tallies if own else None), jackknife, device)

    def summarise(self, computed: Computed) -> None:
        self.open().summarise_own(self._own(), computed.size, computed.replicates, computed.jackknife)
