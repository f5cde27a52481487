"""The keys of clusters' labels, on which Poisson weights depend. docs/large-data.md defines them."""

import datetime
import decimal
import numbers
import uuid
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import library
from .arrays import is_missing

Keys: TypeAlias = NDArray[np.uint64]


def _spell(label: Any) -> str | float:
    """A label that is not plain, as a CSV file would have it."""
    if is_missing(label):
        return ""  # its rows are refused or dropped
    if isinstance(label, numbers.Integral | np.bool_):
        return str(int(label))
    if isinstance(label, np.floating):
        return float(label)
    if isinstance(label, np.datetime64):
        label = label.astype("datetime64[us]").item()
    if isinstance(label, datetime.datetime):
        return label.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(label, datetime.date | decimal.Decimal | uuid.UUID):
        return str(label)
    raise TypeError(
        f"Poisson weights need cluster labels that are numbers, text, dates or UUIDs, and {label!r} is of type "
        f"{type(label).__name__}; turn the labels into text"
    )


def keys_of(labels: Sequence[Any]) -> Keys:
    if isinstance(labels, range) and labels.stop < 2**63:
        return np.arange(labels.start, labels.stop, dtype=np.int64).view(np.uint64)
    return np.frombuffer(library.label_keys(tuple(labels), _spell), np.uint64)
