"""The functions of NumPy, SciPy and scikit-learn that take rows to one number, for symbols.

Each has the leading parameters of the real one. A call with any other raises TypeError, which ends the trace.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import symbols
from .classes import GREATER_LABEL
from .symbols import ATOM, PRODUCT, Form, Named, Rows, Symbol, call, checked, form_of, refuse

F64, I64 = np.dtype(np.float64), np.dtype(np.int64)


def rows_along(axis: Any, *values: Any) -> Rows:
    """The rows that some arrays share, if `axis` is sure to be theirs."""
    rows = form_of(values[0]).rows
    if not rows or any(form_of(value).rows != rows for value in values) or isinstance(axis, Symbol):
        refuse()
    if axis != -1 and (rows.is_batched or axis not in (None, 0)):
        refuse()
    return rows


def _reduce(name: str, axis: Any, *values: Any, level: float | None = None, equals: str | None = None) -> Symbol:
    """A reduction whose value is a float. Of plain columns, it `equals` a named statistic, by default its namesake."""
    forms = [form_of(value) for value in values]
    if rows_along(axis, *values).mask:
        refuse()
    named = None
    if all(form.is_column for form in forms):
        named = Named(equals or name, tuple(form.text for form in forms), () if level is None else (("q", level),))
    text = call(name, *forms, *([] if level is None else [form_of(level)]))
    dtype = np.dtype(np.float32) if all(form.dtype == np.float32 for form in forms) else F64
    return Symbol(Form(text, ATOM, dtype, is_exact=False, named=named))


def count(value: Any, axis: Any = None) -> Symbol:
    """It is no constant: a resample of clusters has its own, and so has the jackknife."""
    rows = rows_along(axis, value)
    return Symbol(Form(f"sum({rows.mask or f'{rows.name} == {rows.name}'})", ATOM, int, rows.most, False))


def total(value: Any, axis: Any = None) -> Symbol:
    form, rows = form_of(value), rows_along(axis, value)
    dtype = {"b": I64, "i": I64, "u": np.dtype(np.uint64)}.get(form.dtype.kind, form.dtype)
    text = f"sum({form.within(PRODUCT)} * {rows.mask})" if rows.mask else call("sum", form)
    return checked(Form(text, ATOM, dtype, form.bound * rows.most, False))


def mean(value: Any, axis: Any = None) -> Symbol:
    if rows_along(axis, value).mask:
        return symbols.divide(total(value, axis), count(value, axis))
    return _reduce("mean", axis, value)


def average(value: Any, axis: Any = None, weights: Any = None) -> Symbol:
    if weights is None:
        return mean(value, axis)
    rows_along(axis, value, weights)
    return symbols.divide(dot(symbols.retyped(value, F64), weights, axis=axis), total(weights, axis))


def dot(left: Any, right: Any, *, axis: Any = None) -> Symbol:
    """Unlike a sum, it adds in the operands' own type."""
    rows_along(axis, left, right)
    products = symbols.multiply(left, right)
    dtype = form_of(products).dtype
    return refuse() if dtype.kind == "b" else checked(form_of(total(products, axis))._replace(dtype=dtype))


def vecdot(left: Any, right: Any, *, axis: Any = -1) -> Symbol:
    return dot(left, right, axis=axis)


def count_nonzero(value: Any, axis: Any = None) -> Symbol:
    return total(symbols.truth(value), axis)


def _with_ddof(unbiased: Symbol, rows: Symbol, ddof: Any, takes_root: bool) -> Symbol:
    if isinstance(ddof, Symbol):
        refuse()
    if ddof == 1:
        return unbiased
    factor = symbols.divide(symbols.subtract(rows, 1), symbols.subtract(rows, ddof) if ddof else rows)
    form = form_of(symbols.multiply(unbiased, symbols.sqrt(factor) if takes_root else factor))
    named = form_of(unbiased).named
    is_named = named and ddof == 0 and len(named.columns) == 1
    return Symbol(form._replace(named=named._replace(divides_by_n=True) if named and is_named else None))


def _dispersion(name: str) -> Callable[..., Symbol]:
    def reduce(value: Any, axis: Any = None, *, ddof: Any = 0, correction: Any = None) -> Symbol:
        ddof = ddof if correction is None else correction
        return _with_ddof(_reduce(name, axis, value), count(value, axis), ddof, name == "std")

    return reduce


var, std = _dispersion("var"), _dispersion("std")


def _extreme(name: str) -> Callable[..., Symbol]:
    def reduce(value: Any, axis: Any = None) -> Symbol:
        form = form_of(value)
        return Symbol(form_of(_reduce(name, axis, value))._replace(dtype=form.dtype, bound=form.bound))

    return reduce


least, greatest = _extreme("min"), _extreme("max")


def ptp(value: Any, axis: Any = None) -> Symbol:
    return symbols.subtract(greatest(value, axis), least(value, axis))


def median(value: Any, axis: Any = None) -> Symbol:
    return _reduce("median", axis, value)


def quantile(value: Any, q: Any, axis: Any = None, *, method: str = "linear") -> Symbol:
    return _reduce("quantile", axis, value, level=float(q)) if method == "linear" else refuse()


def percentile(value: Any, q: Any, axis: Any = None, *, method: str = "linear") -> Symbol:
    return quantile(value, float(q) / 100, axis, method=method)


class Matrix:
    """A symmetric 2 x 2 matrix, or a row of one, from which a function may take the entry off the diagonal."""

    __bool__ = __iter__ = __eq__ = __ne__ = refuse
    __array_ufunc__ = None

    def __init__(self, off_diagonal: Symbol, row: int | None = None) -> None:
        self._entry, self._row = off_diagonal, row

    def __getitem__(self, index: Any) -> Any:
        if self._row is None and type(index) is int:
            return Matrix(self._entry, index)
        return self._entry if (index if self._row is None else (self._row, index)) in ((0, 1), (1, 0)) else refuse()


def corrcoef(x: Any, y: Any) -> Matrix:
    return Matrix(_reduce("corr", None, x, y, equals="pearson"))


def cov(x: Any, y: Any, *, bias: bool = False, ddof: Any = None) -> Matrix:
    return Matrix(_with_ddof(_reduce("cov", None, x, y), count(x), 1 - bias if ddof is None else ddof, False))


# ---- SciPy ----


class TestResult:
    """A function may take the statistic from it, and not the p-value."""

    __bool__ = __iter__ = __eq__ = __ne__ = refuse

    def __init__(self, statistic: Symbol) -> None:
        self.statistic = self.correlation = statistic

    def __getitem__(self, index: Any) -> Symbol:
        return self.statistic if type(index) is int and index == 0 else refuse()


def _only_named(name: str, axis: Any, *columns: Any, pos_label: Any = None, **options: float) -> Symbol:
    """No formula says it, so it must be the whole of the function, or a contrast that the library also has."""
    forms = [form_of(column) for column in columns]
    if not all(form.is_column for form in forms):
        refuse()
    for column in columns:
        rows_along(axis, column)
    named = Named(name, tuple(form.text for form in forms), tuple(options.items()), pos_label=pos_label)
    return Symbol(Form(call(name, *forms), ATOM, F64, math.inf, False, named=named))


def pearsonr(x: Any, y: Any, *, axis: Any = 0) -> TestResult:
    return TestResult(_reduce("corr", axis, x, y, equals="pearson"))


def spearmanr(x: Any, y: Any) -> TestResult:
    rows_along(None, x, y)
    return TestResult(_only_named("spearman", None, x, y))


def ttest_ind(x: Any, y: Any, *, axis: Any = 0, equal_var: bool = True) -> TestResult:
    return refuse() if equal_var else TestResult(_only_named("welch_t", axis, x, y))


def trim_mean(x: Any, proportiontocut: Any, axis: Any = 0) -> Symbol:
    return _only_named("trimmed_mean", axis, x, trim=float(proportiontocut))


def sem(x: Any, axis: Any = 0, ddof: Any = 1) -> Symbol:
    return symbols.divide(std(x, axis, ddof=ddof), symbols.sqrt(count(x, axis)))


# ---- scikit-learn ----


def _metric(name: str, truth: Any, guess: Any, pos_label: Any = None) -> Symbol:
    rows_along(None, truth, guess)
    return _only_named(name, None, truth, guess, pos_label=pos_label)


def _zero_without_positives(metric: Symbol) -> Symbol:
    form = form_of(metric)
    return Symbol(form._replace(named=form.named and form.named._replace(has_stopgap=True)))


def roc_auc_score(y_true: Any, y_score: Any) -> Symbol:
    return _metric("auc", y_true, y_score, GREATER_LABEL)


def average_precision_score(y_true: Any, y_score: Any, *, pos_label: Any = 1) -> Symbol:
    return _zero_without_positives(_metric("average_precision", y_true, y_score, pos_label))


def accuracy_score(y_true: Any, y_pred: Any) -> Symbol:
    return _metric("accuracy", y_true, y_pred)


def f1_score(y_true: Any, y_pred: Any, *, pos_label: Any = 1, average: Any = "binary") -> Symbol:
    if average == "binary":
        return _zero_without_positives(_metric("f1", y_true, y_pred, pos_label))
    return _metric({"macro": "macro_f1", "micro": "accuracy"}[average], y_true, y_pred)


def cohen_kappa_score(y1: Any, y2: Any) -> Symbol:
    return _metric("kappa", y1, y2)
