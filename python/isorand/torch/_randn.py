"""`randn` and `randn_like`, and the operator by which tracers and compilers record them."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch._C import (
    _are_functorch_transforms_active,
    _is_torch_function_mode_enabled,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch.compiler import is_compiling

from .. import _core
from .._interop import is_traced
from ._tensors import CPU, card_of, check_layout, each, items_of, normal_type, open_tensor

Shape = Sequence[int] | None


def _fill(
    result: torch.Tensor, seed: Any, substream: Any, profile: str, card: Any, position: int, whole: Shape, corner: Shape
) -> torch.Tensor:
    tensor, memory = open_tensor(result, normal_type(result.dtype, profile), profile)
    if card is None and profile.lower() == "torch-cuda":
        card = card_of(result.device)
    if type(seed) is int and type(substream) is int and whole is None and corner is None:
        _core.normal(out=memory, seed=seed, substream=substream, profile=profile, card=card, position=position)
    else:
        for out, request in _deal(memory, seed, substream, whole, corner):
            _core.normal(out=out, profile=profile, card=card, position=position, **request)
    return result if tensor is result else result.copy_(tensor)


def _deal(memory: Any, seed: Any, substream: Any, whole: Shape, corner: Shape) -> list[tuple[Any, dict[str, Any]]]:
    """Each array to fill, with its seed, its substream and the block of it that is wanted."""
    seeds, substreams = each(seed), each(substream)
    block = {name: shape for name, shape in (("whole", whole), ("corner", corner)) if shape is not None}
    counts = {len(numbers) for numbers in (seeds, substreams) if numbers is not None}
    if not counts:
        return [(memory, {"seed": seed, "substream": substream, **block})]
    if len(counts) > 1:
        raise ValueError(f"the lists of seeds and substreams have different lengths, {sorted(counts)}")
    items = items_of(memory, *counts)
    block = _block_of_an_item(block, memory.shape)
    starts = zip(items, seeds or [seed] * len(items), substreams or [substream] * len(items), strict=True)
    return [(item, {"seed": own_seed, "substream": own_substream, **block}) for item, own_seed, own_substream in starts]


def _block_of_an_item(block: dict[str, Any], shape: Sequence[int]) -> dict[str, Any]:
    """Each item is an array of its own, so the batch's axis only has to fit."""
    if "whole" not in block:
        return block  # the library refuses a corner alone
    whole, corner = block["whole"], block.get("corner", [0] * len(shape))
    if not len(shape) == len(each(whole) or ()) == len(each(corner) or ()) or not 0 <= corner[0] <= whole[0] - shape[0]:
        raise ValueError(f"a block of shape {tuple(shape)} at corner {corner} does not lie in a whole of {whole}")
    return {"whole": whole[1:], "corner": corner[1:]}


# The operator takes its shape, type and device from a blank tensor, and its seeds and substreams as tensors, so that a
# graph can follow all of them from call to call.
torch.library.define(
    "isorand::randn",
    "(Tensor blank, Tensor seed, Tensor substream, str profile, str? card, SymInt position, "
    "SymInt[]? whole, SymInt[]? corner) -> Tensor",
)


def _run(blank: torch.Tensor, seed: Any, substream: Any, profile: str, card: str | None, *rest: Any) -> torch.Tensor:
    threads_or_name = int(card) if card and card.isdigit() else card
    return _fill(blank.new_empty(blank.shape), seed.tolist(), substream.tolist(), profile, threads_or_name, *rest)


torch.library.impl("isorand::randn", "default", _run)
torch.library.register_fake("isorand::randn", lambda blank, *request: blank.new_empty(blank.shape))


def _as_tensor(numbers: Any, name: str) -> torch.Tensor:
    if isinstance(numbers, torch.Tensor):
        return numbers
    if isinstance(numbers, int | torch.SymInt):
        if not -(2**63) <= numbers < 2**64:
            raise ValueError(f"{name} {numbers} does not fit in 64 bits")
        return torch.full((), numbers - 2**64 if numbers >= 2**63 else numbers, dtype=torch.int64, device=CPU)
    if (several := each(numbers)) is None:
        return _as_tensor(operator.index(numbers), name)
    return torch.stack([_as_tensor(one, name) for one in several]) if several else torch.empty(0, device=CPU)


def _is_recorded() -> bool:
    """Whether anything may be watching PyTorch's operators. It would miss a write to a tensor's memory."""
    return bool(
        is_compiling()
        or _len_torch_dispatch_stack()
        or _are_functorch_transforms_active()
        or _is_tracing()
        or (_is_torch_function_mode_enabled() and is_traced(torch))
    )


def randn(
    *size: Any,
    seed: Any,
    substream: Any = 0,
    dtype: torch.dtype | None = None,
    device: torch.device | str | int | None = None,
    profile: str = "v1",
    card: str | int | None = None,
    position: int = 0,
    whole: Shape = None,
    corner: Shape = None,
    requires_grad: bool = False,
) -> torch.Tensor:
    """Standard normal noise. With a list of seeds, item i of the batch is the noise of seed i alone.

    Give each step a `substream` of its own; that too may be a list. `profile="torch-cpu"` and `"torch-cuda"` give the
    noise of PyTorch's own seeds, the second for the `card` named, or else for the device's. With `whole`, the result is
    the block at `corner` of the noise of that shape.
    """
    result = torch.empty(size[0] if len(size) == 1 else size, dtype=dtype, device=device)
    if _is_recorded():
        start = _as_tensor(seed, "seed"), _as_tensor(substream, "substream")
        name = None if card is None else str(card)
        result = torch.ops.isorand.randn(result, *start, profile, name, position, whole, corner)
    else:
        _fill(result, seed, substream, profile, card, position, whole, corner)
    return result.requires_grad_() if requires_grad else result


def randn_like(
    input: torch.Tensor,
    *,
    dtype: torch.dtype | None = None,
    device: torch.device | str | int | None = None,
    profile: str = "v1",
    requires_grad: bool = False,
    **options: Any,
) -> torch.Tensor:
    """`randn` with the shape, type, device and memory format of `input`. The format changes no value."""
    dtype, device = dtype or input.dtype, input.device if device is None else device
    result = randn(input.shape, dtype=dtype, device=device, profile=profile, **options)
    if not input.is_contiguous():
        laid_out = torch.empty_like(input, dtype=dtype, device=device)
        check_layout(laid_out, profile)
        result = laid_out.copy_(result)
    return result.requires_grad_() if requires_grad else result
