"""The values that a traced function computes with. Each holds the text of a formula.

A formula computes in float64, and NumPy in its operands' types. So a symbol also follows the type that NumPy would
give, and an operation is refused wherever the two could differ by more than rounding.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np

MAX_TEXT = 10_000
COMPARISON, SUM, PRODUCT, POWER, ATOM = range(5)  # how tightly a formula's outermost operator binds


class UntraceableError(Exception):
    """The function does something that a formula cannot say."""


def refuse(*arguments: Any, **options: Any) -> NoReturn:
    raise UntraceableError


class Rows(NamedTuple):
    """The rows that an array has a value for. Only arrays of the same rows can be combined."""

    name: str  # of a column that has them
    most: int  # in any resample
    is_batched: bool  # the real array may have more axes, before that of the rows
    mask: str | None = None  # the formula that selects some of them


class Named(NamedTuple):
    """A statistic of the library that equals a symbol."""

    name: str
    columns: tuple[str, ...]
    options: tuple[tuple[str, float], ...] = ()
    divides_by_n: bool = False  # where the library divides by n - 1
    pos_label: Any = None
    has_stopgap: bool = False  # the function gives a number where the library finds the statistic undefined


class Form(NamedTuple):
    """All that is known of a symbol, or of a constant."""

    text: str
    binding: int
    dtype: Any  # NumPy's; or int or float for a Python number, which takes on the other operand's type
    bound: float = math.inf  # of a whole number's magnitude
    is_exact: bool = True  # NumPy and the formula give the very same value
    rows: Rows | None = None  # None for a single number
    is_column: bool = False
    named: Named | None = None
    was_float32: bool = False  # before it was given another type

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class Symbol:
    """It offers a function only what an array does, so its one attribute is private; `form_of` reads that."""

    __slots__ = ("_form",)
    __array_ufunc__ = None  # NumPy's scalars then leave arithmetic to us
    __bool__ = __iter__ = __array__ = refuse

    def __init__(self, form: Form) -> None:
        if len(form.text) > MAX_TEXT:
            refuse()
        self._form = form


def form_of(value: Any) -> Form:
    if isinstance(value, Symbol):
        return value._form
    if not isinstance(value, int | float | np.bool_ | np.integer | np.floating) or not math.isfinite(value):
        refuse()
    dtype = value.dtype if isinstance(value, np.generic) else np.dtype(bool) if isinstance(value, bool) else type(value)
    text = repr(float(value)).removesuffix(".0")
    return Form(text, COMPARISON if text.startswith("-") else ATOM, dtype, abs(float(value)))


def call(name: str, *forms: Form) -> str:
    return f"{name}({', '.join(form.text for form in forms)})"


def checked(form: Form) -> Symbol:
    """Refuses a whole number that could overflow, and the floats that are not modelled."""
    dtype = np.dtype(form.dtype)
    if dtype.kind in "iu" and form.bound > min(np.iinfo(dtype).max, 2**53):
        refuse()
    if dtype.kind not in "biu" and dtype not in (np.float32, np.float64):
        refuse()
    return Symbol(form._replace(bound=1) if dtype.kind == "b" else form)


def operands(ufunc: np.ufunc, *values: Any) -> tuple[list[Form], Form]:
    """The forms of a ufunc's inputs, and that of its output without the text."""
    forms = [form_of(value) for value in values]
    for form in forms:
        if (kind := np.dtype(form.dtype).kind) not in "biuf" or (kind in "iu" and form.bound > 2**53):
            refuse()
    *inputs, output = ufunc.resolve_dtypes((*(form.dtype for form in forms), None))
    for place, (value, dtype) in enumerate(zip(values, inputs, strict=True)):
        if dtype == np.float32 and not isinstance(value, Symbol):  # x > 0.1 compares with float32's 0.1
            forms[place] = form_of(np.float32(value))
        own = forms[place]
        if output.kind == "b" and dtype == np.float64 and own.rows and (own.was_float32 or own.dtype == np.float32):
            forms[place] = own._replace(text=f"{own.within(SUM)} + 0", binding=SUM)  # a bare column compares as float32
    shapes = {form.rows for form in forms if form.rows}
    has_reduced = any(isinstance(value, Symbol) and not form.rows for value, form in zip(values, forms, strict=True))
    if len(shapes) > 1 or (shapes and has_reduced):  # rows of two samples, or a reduction inside a reduction
        refuse()
    is_exact = all(form.is_exact for form in forms) and output != np.float32
    return forms, Form("", ATOM, output, math.inf, is_exact, shapes.pop() if shapes else None)


def _infix(ufunc: np.ufunc, sign: str, binding: int, bound: Callable[[float, float], float]) -> Callable[..., Symbol]:
    def apply(left: Any, right: Any) -> Symbol:
        (a, b), result = operands(ufunc, left, right)
        wraps = sign == "-" and result.dtype.kind == "u"
        is_logical_or = sign == "+" and result.dtype.kind == "b"
        if wraps or is_logical_or or (binding == COMPARISON and not result.is_exact):
            refuse()
        text = f"{a.within(max(binding, SUM))} {sign} {b.within(binding + 1)}"
        named = _contrast(sign, a.named, b.named) if a.named and b.named else None
        return checked(result._replace(text=text, binding=binding, bound=bound(a.bound, b.bound), named=named))

    return apply


_CONTRASTS = {("mean", "-"): "mean_diff", ("median", "-"): "median_diff", ("mean", "/"): "ratio"}


def _contrast(sign: str, a: Named, b: Named) -> Named | None:
    """Two means make mean_diff, and one metric of two models makes that metric of three columns."""
    if a._replace(columns=()) != b._replace(columns=()):
        return None
    if (a.name, sign) in _CONTRASTS:
        return Named(_CONTRASTS[a.name, sign], a.columns + b.columns)
    compares_models = sign == "-" and len(a.columns) == len(b.columns) == 2 and a.columns[0] == b.columns[0]
    return a._replace(columns=(*a.columns, b.columns[1])) if compares_models else None


add = _infix(np.add, "+", SUM, operator.add)
subtract = _infix(np.subtract, "-", SUM, operator.add)
multiply = _infix(np.multiply, "*", PRODUCT, operator.mul)
divide = _infix(np.divide, "/", PRODUCT, operator.mul)
less = _infix(np.less, "<", COMPARISON, max)
less_equal = _infix(np.less_equal, "<=", COMPARISON, max)
greater = _infix(np.greater, ">", COMPARISON, max)
greater_equal = _infix(np.greater_equal, ">=", COMPARISON, max)
equal = _infix(np.equal, "==", COMPARISON, max)
not_equal = _infix(np.not_equal, "!=", COMPARISON, max)


def _function(ufunc: np.ufunc, name: str, rounds_alike: bool) -> Callable[..., Symbol]:
    def apply(value: Any) -> Symbol:
        (a,), result = operands(ufunc, value)
        return checked(result._replace(text=call(name, a), bound=a.bound, is_exact=result.is_exact and rounds_alike))

    return apply


absolute = _function(np.absolute, "abs", True)
sqrt = _function(np.sqrt, "sqrt", True)
log = _function(np.log, "log", False)
exp = _function(np.exp, "exp", False)


def negative(value: Any) -> Symbol:
    (a,), result = operands(np.negative, value)
    if result.dtype.kind == "u":
        refuse()
    return checked(result._replace(text=f"-{a.within(ATOM)}", binding=COMPARISON, bound=a.bound))


def power(base: Any, exponent: Any) -> Symbol:
    is_constant = not isinstance(exponent, Symbol)
    (a, b), result = operands(np.power, base, exponent)
    if is_constant and exponent == 2 and result.dtype == a.dtype:
        return multiply(base, base)
    is_whole = result.dtype.kind != "f"
    if is_whole and not (is_constant and 0 <= exponent <= 64):
        refuse()
    text, bound = f"{a.within(ATOM)} ** {b.within(ATOM)}", a.bound**b.bound if is_whole else math.inf
    return checked(result._replace(text=text, binding=POWER, bound=bound, is_exact=False))


def retyped(value: Any, dtype: Any) -> Symbol:
    """A conversion that loses nothing."""
    form = form_of(value)
    if not np.can_cast(form.dtype, dtype, "safe"):
        refuse()
    return checked(form._replace(was_float32=form.was_float32 or form.dtype == np.float32, dtype=dtype))


def truth(value: Any) -> Symbol:
    return value if isinstance(value, Symbol) and form_of(value).dtype == np.bool_ else not_equal(value, 0)


def logical_not(value: Any) -> Symbol:
    return equal(value, 0)


def logical_and(left: Any, right: Any) -> Symbol:
    return multiply(truth(left), truth(right))


def logical_or(left: Any, right: Any) -> Symbol:
    return greater(add(retyped(truth(left), np.dtype(np.int64)), truth(right)), 0)


def where(condition: Any, chosen: Any, otherwise: Any) -> Symbol:
    """A value that is not finite spoils its row even where it is not chosen, and the check on the data shows that."""
    is_met = truth(condition)
    if form_of(is_met).rows is None:
        refuse()
    return add(multiply(is_met, chosen), multiply(logical_not(is_met), otherwise))


def maximum(left: Any, right: Any) -> Symbol:
    return where(greater(left, right), left, right)


def minimum(left: Any, right: Any) -> Symbol:
    return where(less(left, right), left, right)


def clip(value: Any, low: Any = None, high: Any = None) -> Any:
    raised = value if low is None else maximum(value, low)
    return raised if high is None else minimum(raised, high)


def select(value: Symbol, mask: Any) -> Symbol:
    """x[mask]. It would flatten a batch of resamples."""
    form, chooser = form_of(value), form_of(mask)
    if (
        not form.rows
        or form.rows != chooser.rows
        or form.rows.mask
        or form.rows.is_batched
        or chooser.dtype != np.bool_
    ):
        refuse()
    return Symbol(form._replace(rows=form.rows._replace(mask=chooser.within(POWER)), is_column=False))
