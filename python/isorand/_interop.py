"""What the extension asks of Python: a type's facts, new arrays, and where another library's array lies."""

import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy import empty as numpy_empty

from . import _core
from ._array import DEFAULT_STREAM, DLPACK_COPIED, DLPACK_CPU, DLPACK_CUDA, DLPACK_READ_ONLY, Array
from ._types import TYPES, describe_type

__all__ = [
    "Array",
    "Memory",
    "current_cuda_device",
    "describe_memory",
    "describe_type",
    "exchange_of_plain_tensor",
    "numpy_empty",
]

DLPACK_PINNED, DLPACK_MANAGED = 3, 13


class Memory(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in bytes; None is row-major
    dtype: Any
    device: str | None = None  # that owns CUDA memory; None for the host's
    stream: int = 0
    finish: Callable[[], object] | None = None  # called once a fill is queued
    owner: object = None


# Makes a Memory from a tuple of all its fields, in a third of the time.
memory_of: Callable[[tuple[Any, ...]], Memory] = partial(tuple.__new__, Memory)


def describe_memory(array: Any, for_writing: bool) -> Memory:
    """Where an array lies. The extension reads most of NumPy's by itself."""
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor):
        return _of_tensor(torch, array, for_writing)
    if isinstance(array, Array):
        return Memory(array._address, array.shape, None, array.dtype, array._cuda, DEFAULT_STREAM)
    if isinstance(array, np.ndarray):
        _check_writable(for_writing and not array.flags.writeable)
        return Memory(array.ctypes.data, array.shape, array.strides, array.dtype)
    try:
        interface = array.__cuda_array_interface__
    except (AttributeError, TypeError):
        if hasattr(array, "__dlpack__"):
            return _of_dlpack(array, for_writing)
        raise TypeError(
            f"expected a NumPy, PyTorch, CuPy or DLPack array of one of isorand's types, not {type(array).__name__}"
        ) from None
    # Before version 3 the interface names no stream, so its memory may not be ready. JAX's is version 2.
    if interface.get("version", 0) < 3 and hasattr(array, "__dlpack__"):
        return _of_dlpack(array, for_writing)
    return _of_cuda_interface(array, interface, for_writing)


def _check_writable(refused: bool) -> None:
    if refused:
        raise ValueError("out is read-only")


def current_cuda_device() -> str:
    """What "cuda" means, as it does to PyTorch and CuPy: the thread's current card. Asking starts neither of them."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and not torch.version.hip and torch.cuda.is_initialized():
        return f"cuda:{torch.cuda.current_device()}"
    try:
        return f"cuda:{cupy.cuda.runtime.getDevice() if cupy else 0}"
    except RuntimeError:  # CuPy found no card; opening one will say why
        return "cuda:0"


@cache
def torch_device(torch: Any, index: int) -> str | None:
    """Our name for one of PyTorch's CUDA devices, or None if we cannot write to it."""
    if torch.version.hip:
        return None
    if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
        raise _core.DeviceError("isorand cannot open a device while a CUDA graph is captured; fill one tensor before")
    try:
        return _core.open_device(f"cuda:{index}")
    except _core.DeviceError as error:
        warnings.warn(f"isorand will generate on the CPU and copy, because {error}", RuntimeWarning, stacklevel=2)
        return None


def torch_place(torch: Any, tensor: Any) -> tuple[str | None, int]:
    """Our name for a CUDA tensor's device, if we can write to it, and PyTorch's current stream there."""
    device = torch_device(torch, index := tensor.get_device())
    return device, torch._C._cuda_getCurrentRawStream(index) if device else 0  # the public way is slower than a fill


def is_traced(torch: Any) -> bool:
    """Whether `torch.jit.trace` or `make_fx` is recording. They see PyTorch's operators, and no other write."""
    if torch._C._is_tracing():
        return True
    is_watched = torch._C._len_torch_dispatch_stack() or torch._C._is_torch_function_mode_enabled()
    tracer = sys.modules.get("torch.fx.experimental.proxy_tensor") if is_watched else None
    return tracer is not None and tracer.get_proxy_mode() is not None


def exchange_of_plain_tensor(tensor: Any, for_writing: bool) -> object:
    """DLPack's table of C functions, if the extension may reach a tensor by it and needs nothing more; or else None."""
    torch = sys.modules.get("torch")
    if not torch or type(tensor) is not torch.Tensor:
        return None
    if not tensor.is_cpu or tensor.requires_grad or tensor.is_neg() or is_traced(torch):
        return None
    if for_writing:
        torch._C._increment_version((tensor,))
    return getattr(tensor, "__dlpack_c_exchange_api__", None)


def _of_tensor(torch: Any, tensor: Any, for_writing: bool) -> Memory:
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise TypeError("expected a dense tensor, not a sparse or nested one")
    if for_writing and tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError("out requires grad; fill it under torch.no_grad()")
    if for_writing and is_traced(torch):
        raise NotImplementedError("a trace cannot record a fill of out; use isorand.torch.randn, which it records")
    is_plain = type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__ and not tensor.is_neg()
    is_cpu, is_contiguous = tensor.is_cpu, tensor.is_contiguous()
    device, stream = torch_place(torch, tensor) if is_plain and not is_cpu and tensor.is_cuda else (None, 0)
    if is_plain and (is_contiguous if device else is_cpu):
        if for_writing:
            torch.autograd.graph.increment_version(tensor)
        strides = None if is_contiguous else tuple(tensor.itemsize * step for step in tensor.stride())
        return memory_of((tensor.data_ptr(), tensor.shape, strides, tensor.dtype, device, stream, None, None))
    stage = tensor.new_empty(tensor.shape) if device else torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")
    if not for_writing:
        stage.copy_(tensor.detach())
    return Memory(stage.data_ptr(), stage.shape, None, stage.dtype, device, stream, partial(tensor.copy_, stage), stage)


def _of_cuda_interface(array: Any, interface: dict[str, Any], for_writing: bool) -> Memory:
    address, read_only = interface["data"]
    _check_writable(for_writing and read_only)
    if interface.get("mask") is not None:
        raise TypeError("expected a CUDA array without a mask")
    cupy = sys.modules.get("cupy")
    if cupy and isinstance(array, cupy.ndarray) and not array.flags.c_contiguous:
        stage = cupy.empty_like(array, order="C") if for_writing else cupy.ascontiguousarray(array)
        memory = _of_cuda_interface(stage, stage.__cuda_array_interface__, for_writing)
        return memory._replace(finish=partial(cupy.copyto, array, stage), owner=stage)
    strides, stream = interface.get("strides"), interface.get("stream")
    dtype = array.dtype if interface["typestr"][1] == "V" else np.dtype(interface["typestr"])  # bfloat16 has no letter
    # With no stream named, we cannot know which will read the array next.
    finish = None if stream else partial(_core.wait, "auto", DEFAULT_STREAM)
    shape = tuple(interface["shape"])
    return Memory(address, shape, tuple(strides) if strides else None, dtype, "auto", stream or DEFAULT_STREAM, finish)


def _of_dlpack(array: Any, for_writing: bool) -> Memory:
    kind, number = array.__dlpack_device__()
    if kind not in (DLPACK_CPU, DLPACK_PINNED, DLPACK_CUDA, DLPACK_MANAGED):
        raise TypeError(f"the array is on DLPack device type {int(kind)}, and isorand reaches host and CUDA memory")
    device = f"cuda:{number}" if kind in (DLPACK_CUDA, DLPACK_MANAGED) else None
    stream = DEFAULT_STREAM if device else None
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # the specification's way to meet a producer from before version 1
        capsule = array.__dlpack__(stream=stream)
    address, shape, steps, dlpack_type, flags = _core.inspect_dlpack(capsule)
    # JAX's arrays are immutable, but come in the older capsule, which cannot say so.
    is_immutable = bool(flags & (DLPACK_READ_ONLY | DLPACK_COPIED)) or type(array).__module__.startswith("jax")
    _check_writable(for_writing and is_immutable)
    dtype = next((facts.name for facts in TYPES.values() if facts.dlpack == dlpack_type), None)
    if dtype is None:
        raise TypeError(f"isorand has no type of DLPack's kind {dlpack_type[0]} and {dlpack_type[1]} bits")
    strides = tuple(step * dlpack_type[1] // 8 for step in steps) if steps else None
    finish = partial(_core.wait, device, DEFAULT_STREAM) if device else None
    return Memory(address, shape, strides, dtype, device, DEFAULT_STREAM, finish, capsule)
