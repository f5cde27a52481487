"""A statistic of the library, which draws and adds in one pass."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._progress import Report
from . import library
from .job import Computed, Job, Replicates, Request, Share, TableFields, Values
from .options import Statistic
from .table import Table, sample_names

TILE_COLUMNS, TILE_ROWS = 1024, 32
NO_BUFFERS = Replicates(None, None, None)


def check_numbers(table: Table, statistic: Statistic) -> None:
    for number, sample in enumerate(table.samples):
        if sample.dtype.kind not in "biuf":
            hint = "" if table.names is None else "; columns= chooses the columns of values"
            raise TypeError(
                f"{statistic.name} needs real numbers, and {table.name_of(number)} holds {sample.dtype}{hint}"
            )
    check_whole_numbers(table)


def check_whole_numbers(table: Table) -> None:
    """Values are read as float64, which past 2**53 may round away much of what tells them apart."""
    wide = [sample for sample in table.samples if sample.dtype.kind in "iu" and sample.itemsize == 8 and sample.size]
    ends = [int(end) for sample in wide for end in (sample.min(), sample.max())]
    if ends and (largest := max(map(abs, ends))) > 2**53 and 0 < (spread := max(ends) - min(ends)) < largest >> 32:
        raise ValueError(
            f"whole numbers near {largest} that lie within {spread} of each other lose their differences as float64; "
            "subtract a common value first"
        )


def _copy(source: NDArray[Any], target: Values) -> None:
    """NumPy transposes a whole column at a time. That is quick only while the column's cache lines all stay."""
    rows, step_bytes = source.shape[-1], source.strides[-1]
    if source.ndim != 2 or len(source) < TILE_ROWS or abs(step_bytes) <= 8 or (rows <= 512 and step_bytes % 512):
        target[...] = source
        return
    height = TILE_ROWS * max(1, TILE_COLUMNS // len(source))
    for column in range(0, len(source), TILE_COLUMNS):
        for row in range(0, rows, height):
            tile = slice(column, column + TILE_COLUMNS), slice(row, row + height)
            target[tile] = source[tile]


def _end_to_end(samples: list[NDArray[Any]]) -> Values:
    """The samples as contiguous columns of float64, in one copy at most."""
    first = samples[0]
    if len(samples) == 1 and first.dtype == np.float64 and first.flags.c_contiguous and first.flags.aligned:
        return first
    if first.ndim == 1:
        return np.concatenate(samples, dtype=np.float64, casting="unsafe")
    block, start = np.empty((*first.shape[:-1], sum(sample.shape[-1] for sample in samples))), 0
    for sample in samples:
        _copy(sample, block[..., start : start + sample.shape[-1]])
        start += sample.shape[-1]
    return block


class LibraryJob(Job):
    """The slices of lone columns share one analysis and its draws. Paired samples must have no slices."""

    def __init__(self, table: Table, request: Request, statistic: Statistic) -> None:
        super().__init__(table, request)
        self.statistic = statistic
        self.shape = (len(table.samples),) if statistic.has_coefficients else table.slices
        self.is_f32 = all(sample.dtype.kind == "f" and sample.itemsize <= 4 for sample in table.samples)
        self.blocks = tuple(map(_end_to_end, [[each] for each in table.samples] if table.paired else [table.samples]))

    def __getstate__(self) -> dict[str, Any]:
        """The blocks hold the values, so only the samples' shapes need to travel."""
        shapes = [np.empty(sample.shape, "V0") for sample in self.table.samples]
        rows = self.table.source_rows if self.table.is_keyed else None
        return super().__getstate__() | {"table": self.table._replace(samples=shapes, source_rows=rows)}

    def describe(self) -> TableFields:
        table = self.table
        slices, is_formula = math.prod(table.slices), self.statistic.is_formula
        flags = (library.EACH if slices > 1 else 0) | (library.FROM_F32 if self.is_f32 else 0)
        names = table.names or (sample_names(len(table.samples)) if is_formula else None)
        if len(table.samples) > len(self.blocks):  # the samples are the groups of one column
            group_names = names if is_formula else table.group_names or names
            return self._table_fields(slices, flags, self.blocks, None, group_names)
        if slices > 1:
            names = table.slice_names or (names * slices if names and is_formula else None)
        return self._table_fields(slices * len(self.blocks), flags, self.blocks, names, table.group_names)

    def _numbers(self) -> list[Values]:
        return list(self.blocks)

    def first_observed(self) -> float:
        """The statistic of the first slice, which needs no replicate."""
        first = LibraryJob(self.table.keep_slices(0), self.request, self.statistic) if self.table.slices else self
        return first.open().observed()

    def work(self, first: int, keeps_values: bool) -> Share:
        return Share(range(first, self.replicates), range(0), keeps_values or not self.is_test)

    def compute(self, share: Share, is_shard: bool = False, report: Report = None) -> Computed:
        first, count = share.replicates.start, len(share.replicates)
        replicates = self.blank(count, share.keeps_values)
        device = self.open().run(self.request.device, is_shard, first, count, replicates, report)
        return Computed(count, replicates, None, device)

    def summarise(self, computed: Computed) -> None:
        self.open().summarise(computed.size, computed.replicates)

    def complete(self, keeps_values: bool, report: Report) -> Computed:
        replicates = self.blank(self.replicates, True) if keeps_values else NO_BUFFERS
        device = self.open().complete(self.request.device, replicates, report)
        return Computed(self.replicates, replicates, None, device)
