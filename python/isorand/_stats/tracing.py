"""Turning a Python function into a formula, by calling a copy of it with symbols.

The copy reaches nothing that could hold state. Each name that it uses leads to a constant, to a stand-in for a known
function, to another such copy, or to an `_Opaque`, which ends the trace when touched. So a trace has no side effect,
and a function that counts its calls, draws random numbers or reads an array of its own is never fused.
"""

import builtins
import dis
import functools
import math
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .function_job import Function
from .stand_ins import PLAIN_NUMPY, is_among, stand_in_for
from .symbols import ATOM, Form, Named, Rows, Symbol, form_of, refuse
from .table import Table, sample_names

_CONSTANTS = (int, float, bool, str, type(None), types.EllipsisType)
# A copy would lose these writes, and a handler could swallow a refusal.
_UNSAFE = "STORE_GLOBAL DELETE_GLOBAL STORE_ATTR DELETE_ATTR STORE_SUBSCR DELETE_SUBSCR STORE_SLICE PUSH_EXC_INFO"
_UNSAFE_OPCODES = {dis.opmap[name] for name in _UNSAFE.split() if name in dis.opmap}
_CELL_OPCODES = {dis.opmap["STORE_DEREF"], dis.opmap["DELETE_DEREF"]}


class _Opaque:
    __bool__ = __eq__ = __ne__ = __array__ = refuse
    __array_ufunc__ = None


class _Module:
    def __init__(self, module: types.ModuleType, world: "_World") -> None:
        self._module, self._world = module, world

    def __getattr__(self, name: str) -> Any:
        return self._world.enter(vars(self._module)[name])


def _codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes_in(constant)


class _World:
    """The counterparts of the objects that one trace reaches."""

    def __init__(self) -> None:
        self.entered: dict[int, tuple[Any, Any]] = {}

    def enter(self, value: Any) -> Any:
        if type(value) in _CONSTANTS or isinstance(value, np.number | np.bool_):
            return value
        if id(value) not in self.entered:
            self.entered[id(value)] = value, self._counterpart(value)
        return self.entered[id(value)][1]

    def _counterpart(self, value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(self.enter, value))
        if isinstance(value, types.ModuleType):
            return _Module(value, self)
        if type(value) is functools.partial:
            return functools.partial(self.enter(value.func), *self.enter(value.args), **self._named(value.keywords))
        if callable(value) and (stand_in := stand_in_for(value)) is not None:
            return stand_in
        if isinstance(value, types.FunctionType):
            return lambda *arguments, **options: self._copy(value)(*arguments, **options)
        return _Opaque()

    def _named(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.enter(value) for name, value in values.items()}

    def _copy(self, function: types.FunctionType) -> types.FunctionType:
        names: set[str] = set()
        for code in _codes_in(function.__code__):
            opcodes = set(code.co_code[::2])
            if opcodes & _UNSAFE_OPCODES or (opcodes & _CELL_OPCODES and code.co_freevars):
                refuse()
            names.update(code.co_names)
        reached = {
            name: scope[name] for scope in (vars(builtins), function.__globals__) for name in names & scope.keys()
        }
        cells = tuple(types.CellType(self.enter(cell.cell_contents)) for cell in function.__closure__ or ())
        scope: dict[str, Any] = self._named(reached) | {"__builtins__": {}}
        copy = types.FunctionType(function.__code__, scope, None, self.enter(function.__defaults__), cells)
        copy.__kwdefaults__ = self._named(function.__kwdefaults__ or {})
        return copy


def _magnitude(sample: Any) -> float:
    return float(max(-int(sample.min()), int(sample.max()))) if sample.dtype.kind in "biu" else math.inf


def _columns(table: Table, is_batched: bool, is_test: bool) -> list[Symbol]:
    names, dtypes = sample_names(len(table.samples)), [sample.dtype for sample in table.samples]
    bounds = [_magnitude(sample) for sample in table.samples]
    if is_test:  # any sample may get any other's values
        dtypes, bounds = [np.result_type(*dtypes)] * len(dtypes), [max(bounds)] * len(bounds)
    most = sum(table.lengths) * (1 if table.cluster is None else int(np.bincount(table.cluster).max()))
    return [
        Symbol(Form(name, ATOM, dtype, bound, True, Rows("x" if table.paired else name, most, is_batched), True))
        for name, dtype, bound in zip(names, dtypes, bounds, strict=True)
    ]


class Trace(NamedTuple):
    formula: str
    named: Named | None  # a statistic of the library that is the same, of all the samples in order


def _unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.func if type(function) is functools.partial and not function.args else function


def is_metric(function: Callable[..., Any]) -> bool:
    """Whether it is one of scikit-learn's metrics, which all take pairs."""
    return str(getattr(_unwrapped(function), "__module__", "")).startswith("sklearn.metrics._")


def trace(function: Function, table: Table, is_test: bool) -> Trace | None:
    try:
        columns = _columns(table, function.vectorized, is_test)
        form = form_of(_World().enter(function.function)(*columns, **({"axis": -1} if function.vectorized else {})))
    except Exception:  # whatever the cause, the function itself will show it
        return None
    if form.rows:
        return None
    is_of_all = form.named is not None and form.named.columns == sample_names(len(columns))
    return Trace(form.text, form.named if is_of_all else None)


@functools.lru_cache(maxsize=64)
def _trace_of_plain(function: Callable[..., Any], keywords: tuple[tuple[str, Any], ...]) -> Trace | None:
    called = Function(functools.partial(function, **dict(keywords)), True, None)
    traced = trace(called, Table([np.zeros(1)], True), False)
    return traced if traced and traced.named else None


def trace_if_plain(function: Callable[..., Any]) -> Trace | None:
    """One of NumPy's own reductions that is a named statistic is so for any one sample, and needs no check."""
    if not is_among(_unwrapped(function), "numpy", PLAIN_NUMPY):
        return None
    keywords = function.keywords if type(function) is functools.partial else {}
    is_constant = all(isinstance(value, int | float | str) for value in keywords.values())
    return _trace_of_plain(_unwrapped(function), tuple(keywords.items())) if is_constant else None
