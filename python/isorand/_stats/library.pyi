"""analysis.h, call for call. The extension makes this module; its sources are statistics.c and analysis*.c."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._progress import Report
from .job import Replicates, TableFields, Values

BOOTSTRAP_ANALYSIS: int
PERMUTATION_ANALYSIS: int
WILD_ANALYSIS: int
ONE_SAMPLE: int
PAIRED: int
EACH: int
FROM_F32: int
UNDEFINED_STATISTIC: int
PVALUE_IS_BOUND: int
FIELD_REAL: int
FIELD_COUNT: int
FIELD_TRUTH: int

_Statistic: TypeAlias = tuple[str | None, int, int, bool, bool, bool]
_Own: TypeAlias = tuple[int, float, Values, Values, Values | None]  # results, epsilon, observed, conditions, spreads

def parameter_at(kind: int, index: int, /) -> tuple[str, str | None, str | None] | None:
    """The name, the default, and the first of the choices."""

def check_options(kind: int, options: dict[str, str], /) -> _Statistic: ...
def formula_columns(formula: str, names: tuple[str, ...], /) -> bytearray:
    """Whether it uses each."""

def flag_at(bit: int, /) -> tuple[str, str] | None:
    """The name and the warning."""

def measure_conditions(columns: Values, conditions: Values, /) -> None: ...
def own_tally(own: _Own, count: int, replicates: Replicates, /) -> None: ...
def label_keys(labels: tuple[Any, ...], spell: Callable[[Any], str | float], /) -> bytearray:
    """`spell` is for a label that is not a float, text, bytes or an integer of 63 bits."""

def sum_piece(table: TableFields, options: dict[str, str], device: str, is_shard: bool, /) -> tuple[bytes, str | None]:
    """A saved partial result, and the device that drew its weights."""

def merge_partials(partials: list[bytes], /) -> bytes: ...
def summarise_partial(partial: bytes, /) -> tuple[Analysis, bytearray]:
    """The summary, and its replicates."""

class Analysis:
    """A call that takes a device gives the name of the one that ran. A shard takes one thread."""

    def __init__(self, kind: int, table: TableFields, options: dict[str, str], /) -> None: ...
    def size(self) -> tuple[int, int, bool]:
        """The replicates, the extras of each, and whether a function needs a jackknife."""

    def observed(self) -> float:
        """The first result of the data itself; NaN with EACH."""

    def complete(self, device: str, replicates: Replicates, report: Report, /) -> str: ...
    def run(
        self, device: str, is_shard: bool, first: int, count: int, replicates: Replicates, report: Report, /
    ) -> str: ...
    def summarise(self, count: int, replicates: Replicates, /) -> None: ...
    def fields(self, results: int, real_type: Callable[[float], Any], /) -> list[tuple[str, str | None, int, int, Any]]:
        """Each field's name, parent, type, list length and value.

        Where each result has its own, the value is a list of texts or a bytearray of numbers. With 0 for `results`,
        every value is the first result's.
        """

    def receipt(self, own_data: TableFields | None, /) -> str:
        """As JSON."""

    def units(self) -> tuple[int, bytes | None, bytes | None, bytes]:
        """The width, and the 32-bit rows, unit_starts and group_ends."""

    def fill_draws(self, device: str, is_shard: bool, first: int, count: int, entries: NDArray[np.int64], /) -> str: ...
    def summarise_own(self, own: _Own, count: int, replicates: Replicates, jackknife: Values | None, /) -> None: ...
