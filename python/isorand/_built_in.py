"""The library's own statistics, which draw and add in one pass."""

import functools
import math
import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._data import Table
from ._study import (
    EACH,
    ENUMERATE,
    FROM_F32,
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

_NUMPY_NAMES = {
    np.mean: "mean",
    np.average: "mean",
    np.var: "var",
    np.std: "std",
    np.median: "median",
    np.quantile: "quantile",
    np.percentile: "percentile",
    np.min: "min",
    np.amin: "min",
    np.max: "max",
    np.amax: "max",
}


class Named(NamedTuple):
    name: str
    q: float = 0.0
    ddof: int = 1


def by_name(name: str, q: Any) -> Named:
    if (q is None) == (name == "quantile"):
        raise ValueError("the statistic 'quantile' and q, its level, go together")
    return Named(name, 0.0 if q is None else float(q))


def recognise(function: Any, table: Table, scheme: int) -> Named | None:
    """The built-in statistic that a NumPy function, or a `functools.partial` of one, computes on this table."""
    options: dict[str, Any] = {}
    if isinstance(function, functools.partial) and not function.args:
        function, options = function.func, function.keywords
    name = next((name for known, name in _NUMPY_NAMES.items() if known is function), None)
    sample = table.samples[0]
    if name is None or len(table.samples) > 1 or sample.dtype.kind not in "biuf" or np.isinf(sample).any():
        return None
    if scheme != RESAMPLE:
        return Named(name) if scheme == SAMPLES and name == "mean" and not options else None
    if name in ("var", "std"):
        # Clusters give replicates of different sizes, which no one factor takes from n - 1 to n.
        ddof = options.get("ddof", 0)
        fits = set(options) <= {"ddof"} and (ddof == 1 or (ddof == 0 and table.cluster is None))
        return Named(name, ddof=ddof) if fits else None
    if name in ("quantile", "percentile"):
        fits = set(options) == {"q"} and isinstance(options["q"], numbers.Real)
        return Named("quantile", float(options["q"]) / (100 if name == "percentile" else 1)) if fits else None
    return None if options else Named(name)


def _check_whole_numbers(samples: list[NDArray[Any]]) -> None:
    """Values are read as float64, which past 2**53 may round away much of what tells them apart."""
    ends = [int(end) for s in samples if s.dtype.kind in "iu" and s.itemsize == 8 for end in (s.min(), s.max())]
    largest, spread = max(map(abs, ends), default=0), max(ends, default=0) - min(ends, default=0)
    if largest > 2**53 and 0 < spread < largest >> 32:
        raise ValueError(
            f"whole numbers near {largest} that lie within {spread} of each other lose their differences as float64; "
            "subtract a common value first"
        )


class BuiltIn:
    """A Job. Lone columns share one study and its draws; paired ones take a study for each result."""

    batch = 1
    jackknife_units = 0

    def __init__(self, table: Table, named: Named, draws: Study, device: str) -> None:
        samples, rows = table.samples, sum(table.lengths)
        for sample in samples:
            if sample.dtype.kind not in "biuf":
                raise TypeError(f"{named.name} needs real numbers, and the data holds {sample.dtype}")
        _check_whole_numbers(samples)
        self.name, self.device = named.name, device
        self.shape: tuple[int, ...] = (len(samples),) if named.name == "ols" else samples[0].shape[:-1]
        self.scale = 1.0
        if len(samples) == 1:
            columns = np.ascontiguousarray(samples[0], np.float64)
        else:
            columns = np.empty((*samples[0].shape[:-1], sum(sample.shape[-1] for sample in samples)))
            np.concatenate(samples, axis=-1, out=columns)
        is_paired = table.paired and len(samples) > 1
        count = len(samples) if is_paired else math.prod(samples[0].shape[:-1])
        from_f32 = all(sample.dtype.kind == "f" and sample.itemsize <= 4 for sample in samples)
        common = draws._replace(
            flags=(EACH if count > 1 and not is_paired else 0) | (FROM_F32 if from_f32 else 0),
            column_count=count,
            rows=rows,
            group=table.group,
            cluster=table.cluster,
            strata=table.strata,
            statistic=named.name,
            q=named.q,
        )
        parts = columns.reshape(math.prod(samples[0].shape[:-1]) if is_paired else 1, count, rows)
        self.studies = [common._replace(columns=part) for part in parts]
        self.arrangements = _core.describe(self.studies[0])
        if named.ddof == 0:
            self.scale = (rows - 1) / rows if named.name == "var" else math.sqrt((rows - 1) / rows)

    def make_exact(self) -> None:
        self.studies = [study._replace(flags=study.flags | ENUMERATE) for study in self.studies]
        _core.describe(self.studies[0])

    def _parts(self, array: NDArray[Any]) -> NDArray[Any]:
        """A view with a first axis that counts studies, of an array whose first axis counts results."""
        return array.reshape(len(self.studies), -1, *array.shape[1:])

    def run(self, first: int, count: int, values: Values | None, tallies: Tallies, shard: bool, report: Report) -> str:
        total = len(self.studies)
        if total == 1:
            return _core.run(self.studies[0], self.device, shard, first, count, values, tallies, report)
        column = None if values is None else np.empty(count)
        for j, study in enumerate(self.studies):
            told = report and functools.partial(_report_share, report, j * count, total)
            device = _core.run(study, self.device, shard, first, count, column, tallies[j], told)
            if values is not None:
                values[:, j] = column
        return device

    def jackknife(self, first: int, count: int, report: Report) -> Values:
        """The library has its own, so none is ever asked for."""
        return np.empty((0, math.prod(self.shape)))

    def intervals(self, values: Values, tallies: Tallies | None, left: Values, how: IntervalOptions) -> Records:
        records = np.empty(values.shape[1], INTERVAL)
        for j, (study, results) in enumerate(zip(self.studies, self._parts(records), strict=True)):
            own = np.ascontiguousarray(self._parts(values.T)[j].T)
            _core.intervals(study, own, len(own), None if tallies is None else self._parts(tallies)[j], how, results)
        return records

    def p_values(self, tallies: Tallies, alternative: int) -> Records:
        records = np.empty(len(tallies), TEST)
        for study, own, results in zip(self.studies, self._parts(tallies), self._parts(records), strict=True):
            _core.p_values(study, own, alternative, results)
        return records


def _report_share(report: Any, before: int, parts: int, done: int) -> None:
    report((before + done) // parts)
