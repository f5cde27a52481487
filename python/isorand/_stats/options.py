"""A call's keywords as the library's options, and what the library says of the statistic that they choose."""

import itertools
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from .. import _core
from .._generator import Generator, fresh_seed
from . import library

Options: TypeAlias = dict[str, str]
Item = TypeVar("Item")
PAIRED_TEST = "; say permutation_type='samples' to swap within pairs, or 'pairings' to test an association"


def listed(item_at: Callable[[int], Item | None]) -> Iterator[Item]:
    """The items of one of the library's lists."""
    for index in itertools.count():
        if (item := item_at(index)) is None:
            return
        yield item


@cache
def _parameters_of(kind: int) -> list[tuple[str, str | None, str | None]]:
    return list(listed(lambda index: library.parameter_at(kind, index)))


@cache
def defaults_of(kind: int) -> dict[str, str | None]:
    """Every option of a kind of analysis, with None where the default depends on the rest."""
    return {name: default for name, default, _ in _parameters_of(kind)}


def first_choice(kind: int, name: str) -> str:
    return next(first for own, _, first in _parameters_of(kind) if own == name and first)


def setting(kind: int, options: Options, name: str) -> str:
    """An option that has a fixed default, in lower case."""
    return (options.get(name) or defaults_of(kind)[name] or "").lower()


def suggestion(name: Any, known: Iterable[Any]) -> str:
    """The end of a message about an unknown name."""
    import difflib

    nearest = difflib.get_close_matches(str(name), [str(other) for other in known], 1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def _as_text(name: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float):
        return repr(float(value))
    try:
        return str(operator.index(value)) if isinstance(value, int | numbers.Integral) else repr(float(value))
    except TypeError:
        raise TypeError(f"{name} must be a word, one number, True or False, not {value!r}") from None


def read_options(kind: int, given: dict[str, Any]) -> Options:
    """None leaves the library's default."""
    known = defaults_of(kind)
    if not given.keys() <= known.keys():
        name = next(name for name in given if name not in known)
        call = "bootstrap" if kind == library.BOOTSTRAP_ANALYSIS else "permutation_test"
        hint = PAIRED_TEST if name == "paired" else suggestion(name, known)
        raise TypeError(f"{call}() got an unexpected keyword argument {name!r}{hint}")
    return {name: _as_text(name, value) for name, value in given.items() if value is not None}


def read_count(name: str, value: Any, least: int) -> int:
    if not isinstance(value, numbers.Real) or not math.isfinite(value) or value % 1 or value < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return operator.index(math.floor(value))


def check_switches(**switches: Any) -> None:
    for name, value in switches.items():
        if value not in (None, True, False):
            raise ValueError(f"{name} must be True, False or None, not {value!r}")


def seed_source(*given: Any) -> Any:
    """Whichever of `seed`, `rng` and `random_state` was given, or None."""
    sources = [value for value in given if value is not None]
    if len(sources) > 1:
        raise TypeError("give only one of seed, rng and random_state")
    return sources[0] if sources else None


def read_seed(source: Any) -> int:
    """A generator is asked for one. Each slice and shard needs the same seed, so the library is not left to draw it."""
    if source is None:
        return fresh_seed()
    if isinstance(source, Generator):
        if source.profile.startswith("torch"):  # it has no bits
            return int(source.integers(2**63 - 1))
        return int.from_bytes(np.asarray(source.bits(2, device="cpu")).tobytes()[:8], "little")
    if not isinstance(source, int) and type(source).__module__.startswith("numpy.random"):
        generator = source if hasattr(source, "bytes") else np.random.default_rng(source)
        return int.from_bytes(generator.bytes(8), "little")
    return _core.seed_bits(source)


class Statistic(NamedTuple):
    """An isorand_statistic_info. A function has no name, and a formula its text."""

    name: str | None
    tables: int
    label_columns: int
    has_positive_class: bool
    has_coefficients: bool
    is_formula: bool

    @property
    def is_always_paired(self) -> bool:
        return self.tables & ~library.ONE_SAMPLE == library.PAIRED


def check_options(kind: int, options: Options) -> Statistic:
    statistic = Statistic(*library.check_options(kind, options))
    return statistic._replace(name=options["statistic"]) if statistic.is_formula else statistic
