"""From a call's data and labels to a table."""

import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import labels, library
from .arrays import as_array, on_host
from .classes import number_classes
from .frames import Frame, frame_of
from .keys import keys_of
from .labels import MISSING, Numbered
from .options import Statistic, suggestion
from .table import Table

LABEL_ROLES = ("cluster", "strata", "group")


class Layout(NamedTuple):
    """The arguments that say how the data is laid out."""

    axis: Any
    paired: bool | None
    cluster: Any
    strata: Any
    group: Any
    groups: Any
    columns: Any
    each: bool
    is_keyed: bool = False  # for Poisson weights
    is_piece: bool = False  # of the rows, so it may be empty or lack a group


def _along_last_axis(samples: list[NDArray[Any]], axis: Any, is_regression: bool) -> list[NDArray[Any]]:
    """The columns of a regression's matrix of predictors are samples."""
    axes = max([sample.ndim for sample in samples])
    if not isinstance(axis, int | numbers.Integral) or not -axes <= int(axis) < axes:
        raise ValueError(f"axis must be a whole number from {-axes} to {axes - 1} for these samples, not {axis!r}")
    if axes == 1:
        return samples
    if not is_regression:
        return _broadcast([np.moveaxis(each[(np.newaxis,) * (axes - each.ndim)], int(axis), -1) for each in samples])
    matrices = [np.moveaxis(sample, int(axis), -1) if sample.ndim > 1 else sample[np.newaxis] for sample in samples]
    if axes > 2 or len(matrices[0]) != 1:
        raise ValueError("a regression takes one response, and then its predictors as columns or as a matrix")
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


def _samples_of(data: Any) -> list[Any]:
    data = on_host(data)
    if "GroupBy" in type(data).__name__:
        raise TypeError("data is grouped already; give the frame itself, and name its column of groups as group=")
    if isinstance(data, str) or not hasattr(data, "__len__") or len(data) == 0:
        error = ValueError if hasattr(data, "__len__") else TypeError
        raise error("data must be a frame, or a sequence of one or more samples, such as (x,) or (x, y)")
    is_column = not isinstance(data, tuple | list | np.ndarray) and np.ndim(data) == 1
    first = None if is_column else next(iter(data))
    is_flat = type(first) is not np.ndarray and isinstance(first, numbers.Number | str | np.generic | None)
    return [data] if is_flat else list(data)


def is_name(argument: Any) -> bool:
    return isinstance(argument, str | int | np.integer)


def _named_columns(given: Any, frame: Frame | None) -> list[Any]:
    """The columns that an argument names: one, several whose labels are to be crossed, or none if it is labels."""
    if is_name(given):
        return [given]
    if frame is None or not isinstance(given, list | tuple) or not all(type(name) is str for name in given):
        return []
    return list(given) if len(given) != len(frame.at(0)) else []


def _value_columns(frame: Frame, layout: Layout, statistic: Statistic) -> list[int]:
    """The places of the columns that the statistic is of."""
    if statistic.is_formula and statistic.name and not layout.each:
        if layout.columns is not None:
            raise ValueError("a formula names its own columns; leave columns= out")
        is_used = library.formula_columns(statistic.name, tuple(map(str, frame.names)))
        return [place for place in range(len(frame.names)) if is_used[place]]
    if layout.columns is not None:
        names = [layout.columns] if is_name(layout.columns) else layout.columns
        return [frame.place_of(name, "columns") for name in names]
    taken = {
        frame.place_of(name, role) for role in LABEL_ROLES for name in _named_columns(getattr(layout, role), frame)
    }
    return [place for place in range(len(frame.names)) if place not in taken]


def used_columns(frame: Frame, layout: Layout, statistic: Statistic) -> list[int]:
    """The places of the columns of values and of labels, in order."""
    named = [(name, role) for role in LABEL_ROLES for name in _named_columns(getattr(layout, role), frame)]
    return sorted({*_value_columns(frame, layout, statistic), *(frame.place_of(name, role) for name, role in named)})


def read_labels(role: str, given: Any, frame: Frame | None, lengths: list[int]) -> Numbered:
    """Samples that are not paired have a list each, and a label that two of them use is one label."""
    if len(names := _named_columns(given, frame)) > 1:
        if role != "strata":
            raise ValueError(f"{role} takes one column, not {len(names)}; only strata may cross several")
        return labels.cross([read_labels(role, name, frame, lengths) for name in names])
    if names:
        given = names[0]
        if frame is None:
            raise TypeError(f"{role} takes a label for each row; a column's name, such as {given!r}, needs a frame")
        given = frame.at(frame.place_of(given, role))
        given = [given] * len(lengths) if len(lengths) > 1 else given
    elif frame is not None:
        frame.refuse_other_order(given, role)
    try:
        parts = [labels.number(part) for part in (given if len(lengths) > 1 else [given])]
    except TypeError:
        parts = []
    if [len(part.codes) for part in parts] == lengths:
        return labels.join(parts)
    wanted = f"a list for each sample, of lengths {lengths}" if len(lengths) > 1 else f"{lengths[0]} labels"
    hint = "; if the samples' rows go together, say paired=True" * (len(lengths) > 1 and len(set(lengths)) == 1)
    raise ValueError(f"{role} must be {wanted}: one label for each row{hint}")


def wanted_groups(groups: Any) -> list[Any] | None:
    return None if groups is None else [groups] if is_name(groups) else list(groups)


def _choose_groups(group: Numbered, wanted: list[Any] | None, is_piece: bool) -> tuple[labels.Codes, tuple[str, ...]]:
    """Each row's place among the groups, which is their count for a row of none of them; and their names."""
    distinct = group.distinct()
    present = {distinct[code]: code for code in labels.in_order_of_appearance(group.codes)}
    chosen = list(present) if wanted is None else wanted
    for label in chosen:
        if label not in present and not is_piece:
            hint = suggestion(label, present) if isinstance(label, str) else ""
            raise ValueError(f"no row is in the group {label!r}{hint or f'; the groups are {list(present)[:12]}'}")
    if len(set(chosen)) != len(chosen):
        raise ValueError(f"groups {chosen} has a group twice")
    places = np.full(len(distinct) + 1, len(chosen))
    for place, label in enumerate(chosen):
        if label in present:
            places[present[label]] = place
    places[MISSING] = MISSING
    return places[group.codes], tuple(map(str, chosen))


def refuse_missing_labels(role: str, lacks_one: NDArray[np.bool_], omits: bool) -> None:
    if not omits and lacks_one.any():
        raise ValueError(
            f"{role} has a missing label at index {lacks_one.argmax()}; every row needs one, "
            "unless nan_policy='omit' drops the row"
        )


def _with_labels(table: Table, layout: Layout, frame: Frame | None, omits: bool) -> Table:
    given = {role: own for role in LABEL_ROLES if (own := getattr(layout, role)) is not None}
    numbered = {role: read_labels(role, own, frame, table.lengths) for role, own in given.items()}
    codes = {role: own.codes for role, own in numbered.items()}
    is_chosen, group_names = np.ones(sum(table.lengths), bool), None
    if "group" in numbered:
        codes["group"], group_names = _choose_groups(numbered["group"], wanted_groups(layout.groups), layout.is_piece)
        is_chosen = codes["group"] < len(group_names)
    kept = is_chosen.copy()
    for role, own in codes.items():
        refuse_missing_labels(role, lacks_one := is_chosen & (own == MISSING), omits)
        kept &= ~lacks_one
    table = table._replace(
        cluster=codes.get("cluster"), strata=codes.get("strata"), group=codes.get("group"), group_names=group_names
    )
    if layout.is_keyed and "cluster" in numbered:
        table = table._replace(cluster_keys=keys_of(numbered["cluster"].distinct()))
    return table if kept.all() else table.keep_rows(kept, int(is_chosen.sum() - kept.sum()))


def _read_columns(columns: list[Any], statistic: Statistic, pos_label: Any) -> list[NDArray[Any]]:
    if statistic.label_columns:
        columns = number_classes(columns, statistic, pos_label)
    elif pos_label is not None:
        raise ValueError("pos_label is for a statistic of classes, such as 'f1'")
    return [array if (array := as_array(column)).ndim else array.reshape(1) for column in columns]


def _table_of(columns: list[Any], paired: bool, layout: Layout, statistic: Statistic, pos_label: Any) -> Table:
    samples = _along_last_axis(_read_columns(columns, statistic, pos_label), layout.axis, statistic.has_coefficients)
    if paired and len({sample.shape[-1] for sample in samples}) > 1:
        lengths = [sample.shape[-1] for sample in samples]
        raise ValueError(f"paired samples must have one length along axis, and these have {lengths}")
    return Table(samples, paired)


def _table_of_frame(frame: Frame, paired: bool, layout: Layout, statistic: Statistic, pos_label: Any) -> Table:
    if not (places := _value_columns(frame, layout, statistic)):
        raise ValueError("the frame has no column of values")
    names = tuple(str(frame.names[place]) for place in places)
    if layout.each:
        return Table([frame.matrix(places)], True, slice_names=names)
    has_design = bool(_named_columns(layout.cluster, frame) or _named_columns(layout.strata, frame))
    if has_design and len(places) > 1 and not (paired or statistic.is_formula or statistic.tables & library.PAIRED):
        raise ValueError(
            f"the frame's labels are of whole rows, so its columns {list(names)} are paired; say "
            "permutation_type='samples', or put independent samples in one column and name their group="
        )
    paired = paired or statistic.is_formula or has_design
    table = _table_of([frame.at(place) for place in places], paired, layout, statistic, pos_label)
    return table._replace(names=names) if len(names) == len(table.samples) else table


def read_table(data: Any, layout: Layout, statistic: Statistic, omits: bool, pos_label: Any) -> Table:
    """`omits` says whether a row without a label is dropped."""
    if layout.groups is not None and layout.group is None:
        raise ValueError("groups= chooses among the labels of group=, which is not given")
    paired = bool(layout.paired) or statistic.is_always_paired or layout.group is not None
    if (frame := frame_of(data)) is not None:
        table = _table_of_frame(frame, paired, layout, statistic, pos_label)
    elif layout.columns is not None or layout.each:
        raise ValueError("columns= and each= are for a frame; an array has a result for each slice along axis")
    else:
        table = _table_of(_samples_of(data), paired, layout, statistic, pos_label)
    if layout.cluster is not None or layout.strata is not None or layout.group is not None:
        table = _with_labels(table, layout, frame, omits)
    if not layout.is_piece:
        table.refuse_empty()
    return table._replace(is_keyed=True) if layout.is_keyed else table
