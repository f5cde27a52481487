"""Which library function each operation on symbols stands in for, and the methods and operators of a symbol."""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import reductions, symbols
from .reductions import F64
from .symbols import Symbol, form_of, refuse

StandIn = Callable[..., Any]


def _as_array(value: Any, dtype: Any = None) -> Any:
    return value if dtype is None else symbols.retyped(value, F64 if dtype in (_as_float, _as_f64) else np.dtype(dtype))


def _as_f64(value: Any) -> Any:
    return symbols.retyped(value, F64) if isinstance(value, Symbol) else np.float64(value)


def _as_float(value: Any) -> Any:
    if not isinstance(value, Symbol):
        return float(value)
    return refuse() if form_of(value).rows else symbols.retyped(value, float)


def _of_one_number(operation: StandIn) -> StandIn:
    return lambda value: operation(_as_float(value))


def _builtin_sum(values: Any, /, *start: Any) -> Any:
    """Python adds an array's items in their own type."""
    if not isinstance(values, Symbol):
        return sum(values, *start)
    return reductions.total(values) if form_of(values).dtype.itemsize == 8 and not start else refuse()


def _of_truths(operation: StandIn) -> StandIn:
    """On whole numbers, & | and ~ would work on bits."""
    return lambda *values: operation(*values) if all(form_of(v).dtype == np.bool_ for v in values) else refuse()


_REDUCTIONS: dict[str, StandIn] = {
    "sum": reductions.total,
    "mean": reductions.mean,
    "var": reductions.var,
    "std": reductions.std,
    "min": reductions.least,
    "max": reductions.greatest,
}
_ORDERS: dict[str, StandIn] = {name: getattr(reductions, name) for name in ("median", "quantile", "percentile")}
_ARITHMETIC = "add subtract multiply divide power negative absolute sqrt log exp"
_CHOICES = "less less_equal greater greater_equal equal not_equal logical_and logical_or logical_not"

# The functions of NumPy whose meaning is so plain that a statistic which is one of them needs no check.
PLAIN_NUMPY: dict[str, StandIn] = {
    **_REDUCTIONS,
    **_ORDERS,
    "amin": reductions.least,
    "amax": reductions.greatest,
    "average": reductions.average,
}
METRICS: dict[str, StandIn] = {
    name: getattr(reductions, name)
    for name in ("roc_auc_score", "average_precision_score", "accuracy_score", "f1_score", "cohen_kappa_score")
}
_BY_MODULE: dict[str, dict[str, StandIn]] = {
    "numpy": {
        **PLAIN_NUMPY,
        # Data with a missing value left in it is never fused.
        **{f"nan{name}": reduction for name, reduction in (_REDUCTIONS | _ORDERS).items()},
        **{name: getattr(reductions, name) for name in ("ptp", "dot", "vecdot", "count_nonzero", "corrcoef", "cov")},
        **{name: getattr(symbols, name) for name in f"{_ARITHMETIC} {_CHOICES} where maximum minimum clip".split()},
        "square": lambda value: symbols.power(value, 2),
        "log2": lambda value: symbols.divide(symbols.log(value), math.log(2)),
        "log10": lambda value: symbols.divide(symbols.log(value), math.log(10)),
        "asarray": _as_array,
        "array": _as_array,
        "size": reductions.count,
    },
    "math": {name: _of_one_number(getattr(symbols, name)) for name in ("sqrt", "log", "exp")},
    "builtins": {
        "abs": symbols.absolute,
        "pow": symbols.power,
        "len": reductions.count,
        "min": lambda values: reductions.least(values),
        "max": lambda values: reductions.greatest(values),
    },
    "scipy.stats": {
        name: getattr(reductions, name) for name in ("pearsonr", "spearmanr", "ttest_ind", "trim_mean", "sem")
    },
    "sklearn.metrics": METRICS,
}
_ALWAYS: dict[int, StandIn] = {id(float): _as_float, id(np.float64): _as_f64, id(sum): _builtin_sum}
_ALWAYS |= {id(harmless): harmless for harmless in (range, zip, enumerate)}


def is_among(function: Any, module: str, names: dict[str, StandIn]) -> bool:
    """By identity. A module that is not imported cannot be where the function came from."""
    name = getattr(function, "__name__", None)
    return isinstance(name, str) and name in names and getattr(sys.modules.get(module), name, None) is function


def stand_in_for(function: Any) -> Any:
    """None if there is none. Given no symbol, a stand-in calls the real function."""
    if id(function) in _ALWAYS:
        return _ALWAYS[id(function)]
    name = getattr(function, "__name__", None)
    for module, names in _BY_MODULE.items() if isinstance(name, str) else ():
        if name in names and is_among(function, module, names):
            return functools.partial(_dispatch, function, names[name])
    return None


def _dispatch(real: StandIn, symbolic: StandIn, *arguments: Any, **options: Any) -> Any:
    has_symbol = any(isinstance(value, Symbol) for value in (*arguments, *options.values()))
    return (symbolic if has_symbol else real)(*arguments, **options)


class _Shape:
    __bool__ = __iter__ = __eq__ = __ne__ = refuse

    def __init__(self, array: Symbol) -> None:
        self._array = array

    def __getitem__(self, axis: Any) -> Symbol:
        return reductions.count(self._array, axis) if type(axis) is int else refuse()


def _reflected(operation: StandIn) -> StandIn:
    return lambda right, left: operation(left, right)


def _in_place(operation: StandIn) -> StandIn:
    """An array would change under its other names too."""
    return lambda left, right: refuse() if form_of(left).rows else operation(left, right)


def _give_symbols_their_methods() -> None:
    binary = {"add": symbols.add, "sub": symbols.subtract, "mul": symbols.multiply, "truediv": symbols.divide}
    binary |= {"pow": symbols.power, "matmul": reductions.dot}
    binary |= {"and": _of_truths(symbols.logical_and), "or": _of_truths(symbols.logical_or)}
    special = {"lt": symbols.less, "le": symbols.less_equal, "gt": symbols.greater, "ge": symbols.greater_equal}
    special |= {"eq": symbols.equal, "ne": symbols.not_equal, "neg": symbols.negative, "abs": symbols.absolute}
    special |= {"invert": _of_truths(symbols.logical_not), "getitem": symbols.select, "hash": refuse}
    for name, operation in binary.items():
        special |= {name: operation, f"r{name}": _reflected(operation), f"i{name}": _in_place(operation)}
    members: dict[str, Any] = {f"__{name}__": operation for name, operation in special.items()}
    members |= _REDUCTIONS | {"dot": reductions.dot, "clip": symbols.clip, "astype": _as_array, "item": _as_float}
    members |= {"size": property(reductions.count), "shape": property(_Shape)}
    for name, member in members.items():
        setattr(Symbol, name, member)


_give_symbols_their_methods()
