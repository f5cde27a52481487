"""Columns of classes, whose labels may be text, as the numbers that the library takes."""

from typing import Any

import numpy as np

from . import labels
from .arrays import as_array
from .options import Statistic, suggestion

GREATER_LABEL = object()  # as `pos_label`: the choice of scikit-learn's roc_auc_score


def _are_small_numbers(column: Any) -> bool:
    array = as_array(column)
    return array.dtype.kind in "biuf" and not (np.abs(array.astype(np.float64)) >= 2**53).any()


def number_classes(columns: list[Any], statistic: Statistic, pos_label: Any) -> list[Any]:
    """Equal labels get one number in all columns. With `pos_label`, that class is 1 and the others are 0."""
    places = [place for place in range(len(columns)) if statistic.label_columns >> place & 1]
    if pos_label is None and all(_are_small_numbers(columns[place]) for place in places):
        return columns
    try:
        parts = [labels.number(columns[place]) for place in places]
    except TypeError:
        raise ValueError(f"the classes of {statistic.name} must be one label for each row") from None
    codes, distinct = labels.join(parts)
    listed = distinct()
    classes = {listed[code]: code for code in labels.in_order_of_appearance(codes)}
    if len({isinstance(label, str) for label in classes}) > 1:
        raise ValueError(f"the classes mix text and numbers, as in {list(classes)[:12]}; give them all as one kind")
    if pos_label is GREATER_LABEL:
        pos_label = max(classes)
    if pos_label is None and statistic.has_positive_class:
        raise ValueError(f"{statistic.name} needs pos_label=, to say which of {list(classes)[:12]} is positive")
    if pos_label is not None and pos_label not in classes:
        hint = suggestion(pos_label, classes) or f"; they are {list(classes)[:12]}"
        raise ValueError(f"pos_label {pos_label!r} is not among the classes{hint}")
    if pos_label is None and len({len(part.codes) for part in parts}) == 1:
        # The command numbers them row by row, and the last bit of a sum over classes depends on their order.
        ranks = np.full(len(listed) + 1, labels.MISSING)
        ranks[labels.in_order_of_appearance(codes.reshape(len(parts), -1).T.ravel())] = range(len(classes))
        codes = ranks[codes]
    numbers = np.where(codes == labels.MISSING, np.nan, codes if pos_label is None else codes == classes[pos_label])
    ends = np.cumsum([len(part.codes) for part in parts])
    numbered = dict(zip(places, np.split(numbers, ends[:-1]), strict=True))
    return [numbered.get(place, column) for place, column in enumerate(columns)]
