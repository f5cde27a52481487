"""An array that NumPy cannot hold: one on a GPU, or one of bfloat16."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._types import describe_type

DLPACK_CPU, DLPACK_CUDA = 1, 2
DLPACK_READ_ONLY, DLPACK_COPIED = 1, 2
DEFAULT_STREAM = 1  # CUDA's legacy default stream, as DLPack and the CUDA array interface number it
LARGE_BYTES = 4 << 20  # from here on, huge pages pay


class Array:
    """A row-major array for `torch.from_dlpack`, `cupy.from_dlpack` or `jax.dlpack.from_dlpack`, which copy nothing.

    Its memory lasts as long as it or any of those does. On a GPU it is filled on the default stream.
    """

    def __init__(self, shape: tuple[int, ...], dtype: Any, device: str) -> None:
        self._type = describe_type(dtype)
        self.shape = shape
        self.dtype = self._type.name
        self.size = math.prod(shape)
        self.nbytes = self.size * self._type.dlpack[1] // 8
        self.device = _core.open_device(device)
        self._cuda = self.device if self.device.startswith("cuda") else None
        if self.nbytes > sys.maxsize:
            raise MemoryError(f"out of memory for {self.nbytes} bytes")
        self._memory, self._address = _core.allocate(self._cuda or "cpu", self.nbytes)
        if not self._cuda and self.nbytes >= LARGE_BYTES:
            _core.advise(self._address, self.nbytes)

    def __repr__(self) -> str:
        return f"isorand.Array(shape={self.shape}, dtype={self.dtype!r}, device={self.device!r})"

    def __reduce__(self) -> Any:
        raise TypeError("an isorand.Array cannot be pickled or copied; hand it to a framework, or use its numpy()")

    def numpy(self) -> NDArray[Any]:
        """A copy in host memory. NumPy has no bfloat16, so that is widened, exactly, to float32."""
        copy = np.empty(self.shape, np.uint16 if self.dtype == "bfloat16" else self.dtype)
        _core.read(self._memory, copy.ctypes.data)
        if self.dtype != "bfloat16":
            return copy
        wide = copy.astype(np.uint32)
        wide <<= 16
        return wide.view(np.float32)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("NumPy can have an isorand.Array only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DLPACK_CUDA, int(self._cuda.partition(":")[2])) if self._cuda else (DLPACK_CPU, 0)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        place = self.__dlpack_device__()
        wanted = place if dl_device is None else tuple(dl_device)
        if wanted == (DLPACK_CPU, 0) and (copy or (wanted != place and copy is None)):
            host = Array(self.shape, self.dtype, "cpu")
            _core.read(self._memory, host._address)
            return host._capsule(max_version, DLPACK_COPIED)
        if wanted != place or copy:
            raise BufferError(f"{self!r} can be shared where it is, or copied to the CPU")
        if self._cuda and stream not in (None, DEFAULT_STREAM, -1):
            _core.wait(self._cuda, DEFAULT_STREAM)
        return self._capsule(max_version, 0)

    def _capsule(self, max_version: tuple[int, int] | None, flags: int) -> Any:
        versioned = max_version is not None and max_version[0] >= 1
        return _core.to_dlpack(self._memory, self.shape, self._type.dlpack, self.__dlpack_device__(), versioned, flags)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self._cuda or self.dtype == "bfloat16":
            raise AttributeError("the CUDA array interface has no host memory and no bfloat16; use DLPack")
        return {
            "version": 3,
            "shape": self.shape,
            "strides": None,
            "typestr": np.dtype(self.dtype).str,
            "data": (self._address if self.size else 0, False),
            "stream": DEFAULT_STREAM,
        }
