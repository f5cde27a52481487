"""A Poisson bootstrap of rows that come in pieces: the partitions of a Dask frame, or the frames of an iterator."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._progress import Progress
from . import library
from .frames import Frame, frame_of, is_dask_frame
from .job import Fields, Request, Values, fields_of
from .library_job import LibraryJob, check_numbers
from .options import Statistic, check_options, check_switches, setting
from .partitions import reduce_partitions
from .planning import nan_policy
from .reading import Layout, is_name, read_table, used_columns, wanted_groups
from .receipts import Draft, Source
from .study import source_of_table
from .table import Table


class Sums(NamedTuple):
    """All that travels from a piece."""

    partial: bytes
    devices: frozenset[str]
    absent_groups: frozenset[str]  # of those that were asked for


class Merged(NamedTuple):
    fields: Fields
    values: Values
    shape: tuple[int, ...]
    labels: tuple[str, ...] | None
    source: Source


def comes_in_pieces(data: Any) -> bool:
    return is_dask_frame(data) or isinstance(data, Iterator)


def merge(*parts: Sums) -> Sums:
    """The order matters only to which group is the first."""
    return Sums(
        library.merge_partials([part.partial for part in parts]),
        frozenset().union(*(part.devices for part in parts)),
        frozenset.intersection(*(part.absent_groups for part in parts)),
    )


class Adder:
    """Reads a piece, and sums it. It goes to each worker."""

    def __init__(self, request: Request, statistic: Statistic, layout: Layout) -> None:
        self.request, self.statistic, self.layout = request, statistic, layout

    def table_of(self, piece: Any) -> Table:
        table = read_table(piece, self.layout, self.statistic, nan_policy(self.request) == "omit", None)
        if len(table.samples) > 1 and not table.paired:
            raise ValueError(
                f"{self.statistic.name} would take the columns {list(table.names or ())} as independent samples, and "
                "a piece holds whole rows; choose with columns=, or say paired=True"
            )
        check_numbers(table, self.statistic)
        return table

    def sum_table(self, table: Table, device: str, is_shard: bool) -> Sums:
        if nan_policy(self.request) == "raise":
            table.refuse_gaps()
        fields = LibraryJob(table, self.request, self.statistic).describe()
        partial, device_name = library.sum_piece(fields, self.request.options, device, is_shard)
        names = table.group_names if table.group_names and self.layout.groups is not None else ()
        absent = [name for code, name in enumerate(names) if not np.any(table.group == code)]
        return Sums(partial, frozenset([device_name] if device_name else []), frozenset(absent))

    def __call__(self, place: str, is_shard: bool, piece: Any, first_row: int) -> Sums:
        """`place` names the piece in a message. A shard takes one thread."""
        try:
            return self.sum_table(self.table_of(piece)._replace(first_row=first_row), self.request.device, is_shard)
        except (ValueError, TypeError) as error:
            error.args = (f"in {place}: {error}",)
            raise


def _check_request(request: Request, statistic: Any, layout: Layout, pos_label: Any) -> Statistic:
    if setting(request.kind, request.options, "resampling") != "poisson":
        raise ValueError(
            "a Dask frame or an iterator of frames needs resampling='poisson', whose weights ignore how rows are "
            "divided; for any other resampling, bring the columns into one frame in memory"
        )
    if not isinstance(statistic, str):
        raise TypeError(f"rows that come in pieces need a name or a formula, such as 'mean(x)', not {statistic!r}")
    check_switches(paired=layout.paired, each=layout.each)
    request.options["statistic"] = statistic
    chosen = check_options(request.kind, request.options)
    if chosen.label_columns or pos_label is not None:
        raise ValueError("pieces do not number classes alike; use a formula of numbers, such as 'mean(truth == guess)'")
    if layout.each:
        raise ValueError("each= needs the rows in memory; for rows that come in pieces, make a call for each column")
    for role in ("cluster", "strata", "group"):
        if getattr(layout, role) is not None and not is_name(getattr(layout, role)):
            raise TypeError(f"for rows that come in pieces, {role} must be the name of one column")
    if len(wanted_groups(layout.groups) or ()) > 2:
        raise ValueError("rows that come in pieces have two groups at most; groups= names more")
    return chosen


def _frame(piece: Any, place: str) -> Frame:
    if (frame := frame_of(piece)) is None:
        raise TypeError(f"an iterator must give frames, and {place} is of type {type(piece).__name__}")
    return frame


def _sum_iterator(pieces: Iterator[Any], add: Adder) -> tuple[Sums, Table]:
    total, first_row = None, 0
    for number, piece in enumerate(pieces):
        frame = _frame(piece, place := f"piece {number}")
        sums = add(place, False, piece, first_row)
        total = (sums, add.table_of(piece).without_rows()) if total is None else (merge(total[0], sums), total[1])
        first_row += len(frame.at(used_columns(frame, add.layout, add.statistic)[0]))
    if total is None:
        raise ValueError("the iterator gave no frames; one that has been used once is empty")
    return total


def _sum_dask_frame(frame: Any, add: Adder, executor: Any, progress: Progress) -> tuple[Sums, Table]:
    frame = frame.to_frame() if frame.ndim == 1 else frame
    names = list(frame.columns)
    frame = frame[[names[place] for place in used_columns(Frame(frame, names), add.layout, add.statistic)]]
    empty = add.table_of(frame._meta)
    add.sum_table(empty, "cpu", True)  # so that a mistake shows before any row is read
    partial_adder = functools.partial(_add_partition, add)
    return reduce_partitions(frame, partial_adder, merge, add.layout.cluster is None, executor, progress), empty


def _add_partition(add: Adder, number: int, is_alone: bool, piece: Any, first_row: int) -> Sums:
    return add(f"partition {number}", not is_alone, piece, first_row)


def bootstrap_of_pieces(
    request: Request, data: Any, statistic: Any, layout: Layout, pos_label: Any, executor: Any, progress: Progress
) -> Merged:
    layout = layout._replace(groups=wanted_groups(layout.groups), is_keyed=True, is_piece=True)
    add = Adder(request, _check_request(request, statistic, layout, pos_label), layout)
    if is_dask_frame(data):
        sums, table = _sum_dask_frame(data, add, executor, progress)
    elif executor is not None or progress:
        raise ValueError("an iterator's frames are summed as they come, with no executor= or progress=")
    else:
        sums, table = _sum_iterator(data, add)
    if sums.absent_groups:
        raise ValueError(f"no row is in the group {min(sums.absent_groups)!r}")
    summary, values = library.summarise_partial(sums.partial)
    names = table.names or ()
    shape, labels = ((len(names),), ("intercept", *names[1:])) if add.statistic.has_coefficients else ((), None)
    fields = fields_of(summary, len(labels or ()))
    fields["device"] = ", ".join(sorted(sums.devices)) or "cpu"
    fields["_receipt"] = tuple(Draft([summary.receipt(None)], None, len(names), None, False, None))
    source = source_of_table(None, table, layout, None)
    return Merged(fields, np.frombuffer(values).reshape(summary.size()[0], -1), shape, labels, source)
