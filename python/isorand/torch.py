"""Noise for PyTorch that depends on neither batch size, precision nor device. docs/diffusion.md is the guide."""

import math
import operator
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from . import _core
from ._array import LARGE_BYTES
from ._catalog import ops
from ._generator import Generator
from ._interop import Memory, memory_of, torch_place

__all__ = ["noise", "randn", "randn_like"]

_CPU = torch.device("cpu")


@cache
def _is_serial(profile: str) -> bool:
    return any(row.profile == profile.lower() and row.op == "normal" and row.access == "serial" for row in ops())


def _card_of(device: torch.device) -> int | None:
    """The thread count that fixes PyTorch's layout on a CUDA device."""
    if device.type != "cuda" or torch.version.hip:
        return None
    facts = torch.cuda.get_device_properties(device)
    return int(facts.multi_processor_count * (facts.max_threads_per_multi_processor // 256) * 256)


def _each(numbers: Any) -> list[Any] | None:
    """The numbers of a list, array or tensor, or None if it is only one."""
    numbers = numbers.tolist() if hasattr(numbers, "tolist") else numbers
    return list(numbers) if isinstance(numbers, Sequence) else None


def _open(result: torch.Tensor, profile: str) -> tuple[torch.Tensor, Memory]:
    """The tensor to fill, and where it lies: the contiguous `result`, or one that must then be copied to it."""
    tensor, dtype, is_cpu = result, result.dtype, result.is_cpu
    ours, stream = (None, 0) if is_cpu or not result.is_cuda or _is_serial(profile) else torch_place(torch, result)
    # The f64 normals of v1 are a stream of their own, so the noise is the f32 one, widened.
    is_widened = dtype is torch.float64 and profile.lower() == "v1"
    if is_widened or not (is_cpu or ours):
        dtype = torch.float32 if is_widened else dtype
        tensor = torch.empty(result.shape, dtype=dtype, device=result.device if ours else _CPU)
    address = tensor.data_ptr()
    if not ours and (size_bytes := tensor.nbytes) >= LARGE_BYTES:
        _core.advise(address, size_bytes)
    return tensor, memory_of((address, tensor.shape, None, dtype, ours, stream, None, None))


def _items(whole: Memory, count: int) -> list[Memory]:
    """Each item of a batch."""
    if not whole.shape or whole.shape[0] != count:
        raise ValueError(f"{count} seeds or substreams need a first axis of {count}, not shape {tuple(whole.shape)}")
    shape = whole.shape[1:]
    step = math.prod(shape) * whole.dtype.itemsize
    return [memory_of((whole.address + item * step, shape, *whole[2:])) for item in range(count)]


def _deal(whole: Memory, seed: Any, substream: Any) -> Iterable[tuple[Memory, Any, Any]]:
    """Each array to fill, with its seed and substream."""
    seeds, substreams = _each(seed), _each(substream)
    counts = {len(numbers) for numbers in (seeds, substreams) if numbers is not None}
    if len(counts) > 1:
        raise ValueError(f"the lists of seeds and substreams have different lengths, {sorted(counts)}")
    outs = _items(whole, *counts) if counts else [whole]
    return zip(outs, seeds or [seed] * len(outs), substreams or [substream] * len(outs), strict=True)


def randn(
    *size: Any,
    seed: Any,
    substream: Any = 0,
    dtype: torch.dtype | None = None,
    device: torch.device | str | int | None = None,
    profile: str = "v1",
    card: str | int | None = None,
    position: int = 0,
    requires_grad: bool = False,
) -> torch.Tensor:
    """Standard normal noise. With a list of seeds, item i of the batch is the noise of seed i alone.

    Give each step a `substream` of its own; that too may be a list. `profile="torch-cpu"` and `"torch-cuda"` give the
    noise of PyTorch's own seeds, the second for the `card` named, or else for the device's.
    """
    result = torch.empty(size[0] if len(size) == 1 else size, dtype=dtype, device=device)
    tensor, whole = _open(result, profile)
    if card is None and profile == "torch-cuda":
        card = _card_of(result.device)
    if type(seed) is int and type(substream) is int:
        _core.normal(out=whole, seed=seed, substream=substream, profile=profile, card=card, position=position)
    else:
        for out, own_seed, own_substream in _deal(whole, seed, substream):
            _core.normal(out=out, seed=own_seed, substream=own_substream, profile=profile, card=card, position=position)
    if tensor is not result:
        result.copy_(tensor)
    return result.requires_grad_() if requires_grad else result


def _laid_out_like(model: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    if model.is_contiguous():
        return values
    return torch.empty_like(model, dtype=values.dtype, device=values.device).copy_(values)


def randn_like(
    input: torch.Tensor,
    *,
    dtype: torch.dtype | None = None,
    device: torch.device | str | int | None = None,
    requires_grad: bool = False,
    **options: Any,
) -> torch.Tensor:
    """`randn` with the shape, type, device and memory format of `input`. The format changes no value."""
    values = randn(
        input.shape, dtype=dtype or input.dtype, device=input.device if device is None else device, **options
    )
    return _laid_out_like(input, values).requires_grad_(requires_grad)


class _Source(torch.Generator):  # type: ignore[misc]
    """One seed's successive calls. In v1, call k is substream k on; other profiles move as their library does.

    It is the generator that a pipeline is given, so `manual_seed` starts it again.
    """

    def start(self, seed: Any, substream: Any, profile: str, card: str | int | None) -> "_Source":
        self.stream = Generator(seed, substream=substream, profile=profile, card=card)
        self.first = self.substream = operator.index(substream)
        self.card = card
        super().manual_seed(self.stream.seed)
        return self

    def manual_seed(self, seed: int) -> "_Source":
        return self.start(seed, self.first, self.stream.profile, self.card)

    def fill(self, out: Memory) -> None:
        if self.stream.profile == "v1":
            _core.normal(out=out, seed=self.stream.seed, substream=self.substream)
            self.substream += 1
        else:
            self.stream.standard_normal(out=out)


class noise(TorchFunctionMode):  # type: ignore[misc]
    """Within this block, `torch.randn` and `torch.randn_like` on this thread take their noise from isorand.

    It gives a generator for a diffusers pipeline, or with a list of seeds a list of them:

        with isorand.torch.noise(seed=[1, 2, 3, 4], device="cuda") as generator:
            images = pipeline(prompts, generator=generator).images

    A call with no generator is served too. One with another generator is left to PyTorch. `device` is where the
    pipeline should ask for its noise, and changes no value.
    """

    def __init__(
        self,
        seed: Any,
        *,
        substream: int = 0,
        device: torch.device | str = "cpu",
        profile: str = "v1",
        card: str | int | None = None,
    ) -> None:
        super().__init__()
        seeds = _each(seed)
        if seeds == []:
            raise ValueError("the list of seeds is empty")
        if card is None and profile == "torch-cuda":
            card = _card_of(torch.device(device))
        self._is_batch, self._profile = seeds is not None, profile
        self._sources = [_Source(device).start(one, substream, profile, card) for one in seeds or [seed]]

    def __enter__(self) -> Any:
        super().__enter__()
        return list(self._sources) if self._is_batch else self._sources[0]

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if kwargs is None:
            kwargs = {}
        if func is not torch.randn and func is not torch.randn_like and "generator" not in kwargs:
            return func(*args, **kwargs)
        generator = kwargs.get("generator")
        owner = next((source for source in self._sources if source is generator), None)
        if func is torch.randn or func is torch.randn_like:
            if owner or generator is None:
                return self._serve([owner] if owner else self._sources, func, args, kwargs)
        elif owner:
            name = getattr(func, "__name__", func)
            raise NotImplementedError(f"isorand's generator serves torch.randn and torch.randn_like, not {name}")
        return func(*args, **kwargs)

    def _serve(self, sources: list[_Source], func: Any, args: Any, kwargs: dict[str, Any]) -> torch.Tensor:
        """PyTorch reads the arguments, by making the same tensor empty."""
        options = {name: value for name, value in kwargs.items() if name not in ("generator", "requires_grad")}
        blank: torch.Tensor = (torch.empty if func is torch.randn else torch.empty_like)(*args, **options)
        tensor, whole = _open(blank.contiguous(), self._profile)
        for source, out in zip(sources, _items(whole, len(sources)) if len(sources) > 1 else [whole], strict=True):
            source.fill(out)
        if tensor is not blank:
            blank.copy_(tensor)
        return blank.requires_grad_(kwargs.get("requires_grad", False))
