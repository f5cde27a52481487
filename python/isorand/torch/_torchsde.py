"""The Brownian paths of torchsde, through which the SDE samplers of diffusers and k-diffusion draw.

torchsde seeds a generator for each node of a tree, so a block would see only draws that are not its own. In v1 a path
that is made in a block answers from `isorand.brownian` instead. Other profiles keep the tree, and serve its nodes.
"""

import functools
import importlib.util
import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .. import _core
from ._draws import Start
from ._mode import DrawMode, check_not_recorded, open_modes
from ._randn import randn
from ._tensors import check_batch, items_of, open_tensor


def fill_brownian(result: torch.Tensor, starts: list[Start], start: float, end: float) -> torch.Tensor:
    """W(end) - W(start). Several starts are dealt along the first axis."""
    check_not_recorded()
    tensor, memory = open_tensor(result, torch.float32, "v1")
    outs = items_of(memory, len(starts)) if len(starts) > 1 else [memory]
    for out, (seed, substream, row) in zip(outs, starts, strict=True):
        _core.brownian(out=out, seed=seed, substream=substream, start=start, end=end, offset=row * math.prod(out.shape))
    return result if tensor is result else result.copy_(tensor)


class _Path(NamedTuple):
    """Takes the place of the root's values in a BrownianInterval, which has no room for another attribute."""

    starts: list[Start]


def _starts_for(mode: DrawMode, entropy: Any) -> list[Start]:
    """A sampler with no seed draws one number to be its entropy. That call of each seed names the item's path."""
    if mode.last_number is not None and entropy == mode.last_number[0].item():
        return mode.last_number[1]
    return [Start(_core.seed_bits(entropy), 0, 0)]


def _refuse(what: str) -> None:
    raise NotImplementedError(f"in a noise block of profile v1, torchsde's Brownian motion {what}")


def _wrap_init(original: Callable[..., None]) -> Callable[..., None]:
    signature = inspect.signature(original)

    def init(*args: Any, **kwargs: Any) -> None:
        if not (modes := open_modes()):
            return original(*args, **kwargs)
        mode, given = modes[-1], signature.bind(*args, **kwargs).arguments
        if given.get("entropy") is None:  # torchsde would take it from NumPy's global generator
            given["entropy"] = torch.randint(2**63 - 1, (), device="cpu").item()
        if mode.profile != "v1":
            return original(**given)
        if given.get("W") is not None or given.get("H") is not None:
            _refuse("cannot be given its end, as W, H or w1")
        if given.get("levy_area_approximation", "none") != "none":
            _refuse("has no Levy area; use a solver that needs none, such as euler or milstein")
        starts = _starts_for(mode, given["entropy"])
        if (size := given.get("size")) is not None:  # given these, torchsde draws nothing
            zero = torch.zeros((), dtype=given.pop("dtype", None), device=given.pop("device", None) or "cpu")
            given["W"] = given["H"] = zero.expand(given.pop("size"))
            if len(starts) > 1:
                check_batch(size, len(starts))
        original(**given)
        given["self"]._w_h = _Path(starts)

    return init


def _wrap_call(original: Callable[..., Any]) -> Callable[..., Any]:
    def call(self: Any, ta: Any, tb: Any = None, return_U: bool = False, return_A: bool = False) -> Any:
        if not isinstance(self._w_h, _Path):
            return original(self, ta, tb, return_U, return_A)
        if return_U or return_A:
            _refuse("has no Levy area")
        start, end = (self._start, ta) if tb is None else (ta, tb)
        result = torch.empty(self.shape, dtype=self.dtype, device=self.device)
        return fill_brownian(result, self._w_h.starts, float(start), float(end))

    return call


def _wrap_node(original: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    def node(size: Any, dtype: torch.dtype, device: Any, seed: Any) -> torch.Tensor:
        if not (modes := open_modes()):
            return original(size, dtype, device, seed)
        mode = modes[-1]
        if mode.profile == "v1":
            _refuse("must be made inside the block, and this one was made before it")
        if mode.tree_stream:
            profile, card = mode.tree_stream
        elif torch.device(device).type != "cpu":
            profile, card = "torch-cuda", mode.card
        else:
            profile, card = "torch-cpu-legacy" if mode.profile == "torch-cpu-legacy" else "torch-cpu", None
        return randn(size, seed=int(seed), dtype=dtype, device=device, profile=profile, card=card)

    return node


def install() -> None:
    """Imports torchsde if it is there, since a pipeline may do so only inside the block."""
    if importlib.util.find_spec("torchsde") is None:
        return
    from torchsde._brownian import brownian_interval

    interval = brownian_interval.BrownianInterval
    for owner, name, wrap in (
        (interval, "__init__", _wrap_init),
        (interval, "__call__", _wrap_call),
        (brownian_interval, "_randn", _wrap_node),
    ):
        original = getattr(owner, name)
        setattr(owner, name, torch.compiler.disable(functools.wraps(original)(wrap(original))))
