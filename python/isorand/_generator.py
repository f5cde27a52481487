"""Successive draws, under the method names of `numpy.random.Generator`."""

import math
import operator
import os
import sys
import threading
import weakref
from collections.abc import Callable, MutableSequence, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _choice, _core
from ._array import Array

Size: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None


def fresh_seed() -> int:
    return int.from_bytes(os.urandom(8), "little")


class Generator(_core.Drawer):
    """Successive draws of any profile, under NumPy's names. It can be pickled, copied and shared between threads.

    Each method takes `dtype`, `device` and `out` as the module's functions do, and gives a scalar if it has neither
    a size nor `out`. The default type is that of the profile's library; in "v1", floats are float32.

    Args:
        seed: A whole number. Without it or `state`, one is drawn, and kept as the attribute `seed`.
        profile, substream, position, card, state: As in the functions that make arrays.
        device: The device of the draws that name none.
    """

    def __init__(
        self,
        seed: SupportsIndex | None = None,
        *,
        profile: str = "v1",
        substream: int = 0,
        position: int = 0,
        card: str | int | None = None,
        state: Sequence[int] | None = None,
        device: Any = None,
    ) -> None:
        seed = fresh_seed() if seed is None and state is None else seed
        self._handle = _core.generator_open(
            seed=seed, profile=profile, substream=substream, position=position, card=card, state=state
        )
        self._adopt(None if seed is None else _core.seed_bits(seed), device)

    def _adopt(self, seed: int | None, device: Any) -> None:
        self.seed = seed
        self.device = device
        self.profile = _core.generator_tell(self._handle)[0]
        self._lock = threading.RLock()
        _alive.add(self)

    def _recover_from_fork(self) -> None:
        """A draw that another thread was making never ends in the child, so there it has not happened."""
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._lock = threading.RLock()
            self._handle = _core.generator_restore(_core.generator_save(self._handle))  # without half-made caches

    def __getstate__(self) -> tuple[bytes, int | None, Any]:
        with self._lock:
            return _core.generator_save(self._handle), self.seed, self.device

    def __setstate__(self, state: tuple[bytes, int | None, Any]) -> None:
        self._handle = _core.generator_restore(state[0])
        self._adopt(*state[1:])

    def __repr__(self) -> str:
        return f"isorand.Generator({self.seed}, profile={self.profile!r}) at position {self.position}"

    @property
    def position(self) -> int:
        """Where it stands, in its profile's unit. Profiles that split their key stay at 0."""
        with self._lock:
            return _core.generator_tell(self._handle)[1]

    def advance(self, distance: SupportsIndex) -> "Generator":
        """Moves ahead in units of `position`; for xoshiro and numpy, by anything below 2**256."""
        steps = operator.index(distance)
        if not 0 <= steps < 2**256:
            raise ValueError(f"distance {steps} must lie from 0 to 2**256 - 1")
        with self._lock:
            _core.generator_skip(self._handle, *(steps >> shift & (2**64 - 1) for shift in (0, 64, 128, 192)))
        return self

    def _draw(self, function: Callable[..., Any], size: Any, out: Any, device: Any = None, **options: Any) -> Any:
        with self._lock:
            if size is None and out is None:
                one = function((), device=device or self.device, _generator=self._handle, **options)
                return np.asarray(one.numpy() if isinstance(one, Array) else one)[()]
            return function(size, out=out, device=device or self.device, _generator=self._handle, **options)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Size = None,
        dtype: Any = None,
        endpoint: bool = False,
        out: Any = None,
        **options: Any,
    ) -> Any:
        """Whole numbers from `low` to below `high`, or below `low` if that is the only bound."""
        low, high = (0, low) if high is None else (low, high)
        high = operator.index(high) + 1 if endpoint else high
        return self._draw(_core.integer, size, out, dtype=dtype, low=low, high=high, **options)

    def bootstrap_indices(self, n: int, replicates: int | None = None, out: Any = None, **options: Any) -> Any:
        """`n` indices below `n`, or a row of them for each of `replicates`."""
        return self._draw(_core.bootstrap_indices, operator.index(n), out, replicates=replicates, **options)

    def permutation(self, x: Any, axis: int = 0, *, out: Any = None, **options: Any) -> Any:
        """An order of `range(x)`, or a copy of an array with one axis shuffled."""
        if np.ndim(x) == 0:
            return self._draw(_core.permutation, operator.index(x), out, **options)
        array = np.asanyarray(x)
        length = array.swapaxes(0, axis).shape[0]
        return np.take(array, self._order(length, **options), axis, out)

    def choice(
        self, a: Any, size: Size = None, replace: bool = True, p: Any = None, axis: int = 0, shuffle: bool = True
    ) -> Any:
        """A sample from `range(a)`, or from an array along one axis; `p` gives each item's probability.

        The order is always random, so `shuffle` changes nothing. The result is on the host.
        """
        items = None if np.ndim(a) == 0 else np.asanyarray(a)
        length = operator.index(a) if items is None else items.swapaxes(0, axis).shape[0]
        if self.profile.startswith("mlx") and length > 2**24:
            raise ValueError(f"MLX draws integers in f32, which cannot reach each of {length} items; use v1")
        shape = () if size is None else _core.resolve("bits", size, seed=0)[0]
        with self._lock:
            indices = _choice.indices(self._on_host, length, math.prod(shape), replace, p).reshape(shape)
        if items is None:
            return int(indices) if size is None else indices
        return np.take(items, indices, axis)

    def shuffle(self, x: NDArray[Any] | MutableSequence[Any], axis: int = 0) -> None:
        """Shuffles an array's axis, or a list, in place."""
        if isinstance(x, np.ndarray):
            x[...] = self.permutation(x, axis)
        elif isinstance(x, MutableSequence) and axis == 0:
            for place, item in enumerate([x[j] for j in self._order(len(x)).tolist()]):
                x[place] = item
        else:
            raise TypeError(f"shuffle takes a NumPy array, or a list along axis 0, not {type(x).__name__}")

    def _order(self, length: int, **options: Any) -> NDArray[Any]:
        return self._on_host(_core.permutation, length, **options)

    def _on_host(self, function: Callable[..., Any], size: int, **options: Any) -> NDArray[Any]:
        made = self._draw(function, size, None, **options)
        return np.asarray(made.numpy() if isinstance(made, Array) else made)


_alive: weakref.WeakSet[Generator] = weakref.WeakSet()


def _recover_all() -> None:
    for generator in _alive:
        generator._recover_from_fork()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_recover_all)
