"""What every way of computing replicates has in common."""

import abc
import math
import zlib
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._progress import Report
from . import labels, library
from .options import Options
from .table import Table

Values: TypeAlias = NDArray[np.float64]  # a row for each replicate
Tallies: TypeAlias = NDArray[np.uint64]  # an isorand_tally for each result
Fields: TypeAlias = dict[str, Any]  # a member's name is "parent.name"
TableFields: TypeAlias = tuple[Any, ...]  # those of an isorand_table, in order

MAX_KEPT_VALUES = 2**27  # of a test, unless the caller wants its distribution
_NUMBER_TYPES = {library.FIELD_REAL: np.float64, library.FIELD_COUNT: np.int64, library.FIELD_TRUTH: np.int64}


class Request(NamedTuple):
    kind: int
    options: Options
    device: str


class Replicates(NamedTuple):
    values: Values | None
    extras: Values | None
    tallies: Tallies | None


class Share(NamedTuple):
    """A piece of a job's work."""

    replicates: range
    units: range  # of the jackknife
    keeps_values: bool


class Computed(NamedTuple):
    size: int  # in replicates
    replicates: Replicates
    jackknife: Values | None
    device: str


def _as_array(field_type: int, list_length: int, value: bytearray | list[Any]) -> NDArray[Any]:
    """A field that each result has its own of."""
    if isinstance(value, list):
        distinct = set(value)
        return np.full(len(value), value[0]) if len(distinct) == 1 and not list_length else np.array(value)
    numbers: NDArray[Any] = np.frombuffer(value, _NUMBER_TYPES.get(field_type, np.uint64))
    numbers = numbers.astype(bool) if field_type == library.FIELD_TRUTH else numbers
    return numbers.reshape(-1, list_length) if list_length else numbers


def fields_of(analysis: library.Analysis, results: int) -> Fields:
    """With no `results`, every field is a single value."""
    return {
        f"{parent}.{name}" if parent else name: (
            _as_array(field_type, length, value) if type(value) in (bytearray, list) else value
        )
        for name, parent, field_type, length, value in analysis.fields(results, np.float64)
    }


class Job(abc.ABC):
    """One analysis of the library. It can be pickled, and any range of its replicates computed alone."""

    shape: tuple[int, ...]  # of the statistic
    batch = 1  # a range should start at a multiple of this

    def __init__(self, table: Table, request: Request) -> None:
        self.table, self.request = table, request
        self._analysis: library.Analysis | None = None
        self._size: tuple[int, int, bool] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_analysis": None}

    def open(self) -> library.Analysis:
        """Checks and prepares the data, if that has not been done."""
        if (analysis := self._analysis) is None:
            analysis = self._analysis = library.Analysis(self.request.kind, self.describe(), self.request.options)
            self._size = analysis.size()
        return analysis

    def close(self) -> None:
        """Frees what the library has prepared, until it is needed again."""
        self._analysis = None

    @property
    def replicates(self) -> int:
        return (self._size or self.open().size())[0]

    @property
    def extras(self) -> int:
        return (self._size or self.open().size())[1]

    @property
    def needs_jackknife(self) -> bool:
        return (self._size or self.open().size())[2]

    @property
    def results(self) -> int:
        return math.prod(self.shape)

    @property
    def is_test(self) -> bool:
        return self.request.kind == library.PERMUTATION_ANALYSIS

    def _table_fields(self, count: int, flags: int, blocks: Any, names: Any, group_names: Any) -> TableFields:
        table, lengths = self.table, self.table.lengths
        group = None if table.group is None else table.group.astype(np.uint32)
        if len(lengths) > 1:
            group = np.arange(len(lengths), dtype=np.uint32).repeat(lengths)
        cluster = None if table.cluster is None else labels.below_count(table.cluster)
        strata = None if table.strata is None else labels.below_count(table.strata)
        fields = sum(lengths), count, flags, blocks, names, group, group_names, cluster, strata, table.omitted
        if not table.is_keyed:
            return fields
        if cluster is None or table.cluster_keys is None:
            rows = None if table.source_rows is None else table.source_rows.astype(np.uint64)
            return *fields, None, None, rows, table.first_row
        keys = np.zeros(int(cluster.max(initial=0)) + bool(len(cluster)), np.uint64)
        keys[cluster] = table.cluster_keys[table.cluster]
        return *fields, None, keys

    def blank(self, count: int, keeps_values: bool) -> Replicates:
        results, extras = self.results, self.extras
        return Replicates(
            np.empty((count, results)) if keeps_values else None,
            np.empty((count, extras)) if extras else None,
            np.zeros((results, 4), np.uint64),
        )

    def fields(self, is_scalar: bool) -> Fields:
        """The last summary. What each result has its own of is an array along one axis, unless `is_scalar`."""
        return fields_of(self.open(), 0 if is_scalar else self.results)

    def receipt(self) -> str:
        """Of the last summary."""
        return self.open().receipt(None)

    def checksum(self, start: int) -> int:
        """Of the numbers that the job reads."""
        for block in self._numbers():
            start = zlib.crc32(block.data, start)
        return start

    @abc.abstractmethod
    def describe(self) -> TableFields: ...

    @abc.abstractmethod
    def _numbers(self) -> list[Values]: ...

    @abc.abstractmethod
    def work(self, first: int, keeps_values: bool) -> Share:
        """All that a summary needs, from replicate `first` on."""

    @abc.abstractmethod
    def compute(self, share: Share, is_shard: bool = False, report: Report = None) -> Computed:
        """A shard takes one thread."""

    @abc.abstractmethod
    def summarise(self, computed: Computed) -> None: ...

    def complete(self, keeps_values: bool, report: Report) -> Computed:
        """Computes and summarises the whole."""
        computed = self.compute(self.work(0, keeps_values), False, report)
        self.summarise(computed)
        return computed

    def values_of(self, replicates: range) -> Values:
        values = self.compute(Share(replicates, range(0), True)).replicates.values
        assert values is not None
        return values
