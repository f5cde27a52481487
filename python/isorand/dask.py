"""Lazy Dask arrays whose chunks are blocks of one request, so that the chunks change no value.

Each function takes the arguments of its namesake in isorand, less `out`, and Dask's `chunks`.
"""

import math
from collections.abc import Callable
from typing import Any

import dask.array
import numpy as np
from dask.base import tokenize
from numpy.typing import NDArray

from . import _core

__all__ = ["bernoulli", "bits", "bootstrap_indices", "brownian", "dense", "integer", "normal", "permutation", "uniform"]


class _Request:
    """Makes a block from the index of its corner. Dask would look inside a tuple or a dictionary."""

    def __init__(self, op: str, shape: tuple[int, ...], dtype: Any, options: dict[str, Any]) -> None:
        self.op, self.shape, self.dtype, self.options = op, shape, dtype, options

    def __call__(self, block_info: dict[Any, Any]) -> NDArray[Any]:
        spans = block_info[None]["array-location"]
        block = np.empty([end - start for start, end in spans], self.dtype)
        make: Callable[..., Any] = getattr(_core, self.op)
        if "replicates" in self.options:
            replicates = self.options["replicates"][slice(*spans[0])] if len(spans) == 2 else None
            make(out=block, **self.options | {"replicates": replicates})
            return block
        if self.options.get("offset") or self.options.get("total"):
            return self._fill_from_window(block, spans)
        own_corner = self.options.get("corner")
        corner = np.add([start for start, _ in spans], 0 if own_corner is None else own_corner, dtype=object)
        whole = self.shape if self.options.get("whole") is None else self.options["whole"]
        make(out=block, **self.options | {"whole": whole, "corner": corner, "offset": None, "total": None})
        return block

    def _fill_from_window(self, block: NDArray[Any], spans: list[tuple[int, int]]) -> NDArray[Any]:
        """A window starts anywhere in its stream, so it is no block of an array, and goes a run at a time."""
        cut = max((axis for axis, length in enumerate(block.shape) if length < self.shape[axis]), default=0)
        steps = [math.prod(self.shape[axis + 1 :]) for axis in range(len(spans))]
        corner = int(self.options.get("offset") or 0)
        corner += sum(start * step for (start, _), step in zip(spans, steps, strict=True))
        for index in np.ndindex(block.shape[:cut]):
            offset = corner + sum(place * step for place, step in zip(index, steps, strict=False))
            window: Any = (*index, ...)
            getattr(_core, self.op)(out=block[window], **self.options | {"offset": offset})
        return block


def _lazy(op: str, size: Any, chunks: Any, options: dict[str, Any]) -> Any:
    if options.get("out") is not None:
        raise TypeError("a Dask array is made lazily, so it takes no out")
    shape, dtype = _core.resolve(op, size, **options)
    if dtype is None:
        raise TypeError("NumPy has no bfloat16 of its own; give dtype=ml_dtypes.bfloat16")
    if isinstance(chunks, str) and chunks == "auto":  # whole rows, so that a block is one window
        limit = dask.utils.parse_bytes(dask.config.get("array.chunk-size")) // dtype.itemsize
        chunks = tuple(
            max(1, min(length, limit // max(1, math.prod(shape[j + 1 :])))) for j, length in enumerate(shape)
        )
        chunks = (*chunks[:-1], -1) if op in ("permutation", "bootstrap_indices") else chunks
    if op in ("permutation", "bootstrap_indices"):
        given = options.get("replicates")
        options = options | {"replicates": given if given is None or isinstance(given, range) else range(given)}
        chunks = (chunks, -1)[-len(shape) :] if isinstance(chunks, int | np.integer) else chunks
    chunks = dask.array.core.normalize_chunks(chunks, shape, dtype=dtype)
    if "replicates" in options and len(chunks[-1]) > 1:
        raise ValueError("a block holds whole replicates; cut only the first axis")
    return dask.array.map_blocks(
        _Request(op, shape, dtype, options),
        name=f"isorand-{op}-{tokenize(op, chunks, dtype, options)}",
        chunks=chunks,
        dtype=dtype,
        meta=np.empty((0,) * len(shape), dtype),
    )


def bits(shape: Any, *, chunks: Any = "auto", **options: Any) -> Any:
    """Random words."""
    return _lazy("bits", shape, chunks, options)


def uniform(shape: Any, *, chunks: Any = "auto", **options: Any) -> Any:
    """Uniform values."""
    return _lazy("uniform", shape, chunks, options)


def dense(shape: Any, *, chunks: Any = "auto", **options: Any) -> Any:
    """Uniform values in which every float can occur."""
    return _lazy("dense", shape, chunks, options)


def normal(shape: Any, *, chunks: Any = "auto", **options: Any) -> Any:
    """Normal values."""
    return _lazy("normal", shape, chunks, options)


def integer(shape: Any, *, chunks: Any = "auto", **options: Any) -> Any:
    """Whole numbers."""
    return _lazy("integer", shape, chunks, options)


def bernoulli(shape: Any, *, chunks: Any = "auto", **options: Any) -> Any:
    """Ones and zeros."""
    return _lazy("bernoulli", shape, chunks, options)


def brownian(shape: Any, *, chunks: Any = "auto", **options: Any) -> Any:
    """The change of Brownian paths between two times."""
    return _lazy("brownian", shape, chunks, options)


def bootstrap_indices(n: int, *, chunks: Any = "auto", **options: Any) -> Any:
    """A row of indices for each of `replicates`. A whole number of `chunks` counts rows."""
    return _lazy("bootstrap_indices", n, chunks, options)


def permutation(n: int, *, chunks: Any = "auto", **options: Any) -> Any:
    """An order for each of `replicates`. A whole number of `chunks` counts rows."""
    return _lazy("permutation", n, chunks, options)
