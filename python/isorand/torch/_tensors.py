"""How a tensor is filled, whole or an item at a time, on any of PyTorch's devices."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch

from .. import _core
from .._array import LARGE_BYTES
from .._catalog import ops
from .._interop import Memory, memory_of, torch_place

CPU = torch.device("cpu")


@cache
def _is_serial(profile: str) -> bool:
    return any(row.profile == profile.lower() and row.access == "serial" for row in ops())


def follows_pytorch(profile: str) -> bool:
    return profile.lower().startswith("torch-")


def card_of(device: torch.device) -> int | None:
    """The thread count that fixes PyTorch's layout on a CUDA device."""
    if device.type != "cuda" or torch.version.hip:
        return None
    facts = torch.cuda.get_device_properties(device)
    return int(facts.multi_processor_count * (facts.max_threads_per_multi_processor // 256) * 256)


def check_layout(result: torch.Tensor, profile: str) -> None:
    if follows_pytorch(profile) and not result.is_contiguous():
        raise NotImplementedError(
            f"PyTorch fills a tensor that is not contiguous by another rule, which {profile} does not have; "
            "draw a contiguous tensor, or use v1"
        )


def each(numbers: Any) -> list[Any] | None:
    """The numbers of a list, array or tensor, or None if it is only one."""
    numbers = numbers.tolist() if hasattr(numbers, "tolist") else numbers
    return list(numbers) if isinstance(numbers, Sequence) else None


def normal_type(dtype: torch.dtype, profile: str) -> torch.dtype:
    """The type that normals are drawn in. Those of v1 in f64 are a stream of their own, so the f32 ones are widened."""
    return torch.float32 if dtype is torch.float64 and profile.lower() == "v1" else dtype


def open_tensor(result: torch.Tensor, dtype: torch.dtype, profile: str) -> tuple[torch.Tensor, Memory]:
    """A tensor of `dtype` to fill, and where it lies: `result` itself, or one that must then be copied to it."""
    tensor, is_cpu = result, result.is_cpu
    ours, stream = (None, 0) if is_cpu or not result.is_cuda or _is_serial(profile) else torch_place(torch, result)
    is_plain = type(result).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    if not (is_plain and (is_cpu or ours) and dtype is result.dtype and result.is_contiguous()):
        tensor = torch.empty(result.shape, dtype=dtype, device=result.device if ours else CPU)
    address = tensor.data_ptr()
    if not ours and (size_bytes := tensor.nbytes) >= LARGE_BYTES:
        _core.advise(address, size_bytes)
    return tensor, memory_of((address, tensor.shape, None, dtype, ours, stream, None, None))


def check_batch(shape: Sequence[int], count: int) -> None:
    if not shape or shape[0] != count:
        raise ValueError(f"{count} seeds or substreams need a first axis of {count}, not shape {tuple(shape)}")


def items_of(batch: Memory, count: int) -> list[Memory]:
    check_batch(batch.shape, count)
    shape = batch.shape[1:]
    step = math.prod(shape) * batch.dtype.itemsize
    return [memory_of((batch.address + item * step, shape, *batch[2:])) for item in range(count)]
