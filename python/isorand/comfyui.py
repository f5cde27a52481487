"""Two nodes for ComfyUI: the first noise, and the noise that a sampler adds. docs/comfyui.md is the guide.

They fit ComfyUI 0.3.64 and 0.33.0, and follow the draws of the later. Nothing of ComfyUI's is imported.
"""

import copy
import inspect
import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ._generator import Generator
from .torch import noise, randn
from .torch._draws import Draws, Start
from .torch._tensors import CPU, card_of, follows_pytorch
from .torch._torchsde import fill_brownian

__all__ = ["NODE_CLASS_MAPPINGS", "NODE_DISPLAY_NAME_MAPPINGS"]

PROFILES = ["v1", "torch-cpu", "torch-cuda", "a1111"]
_CATEGORY = "sampling/custom_sampling/isorand"
_SEEDS = 2**64

Latent = dict[str, Any]
NoiseSampler = Callable[[Any, Any], torch.Tensor]


def _parts_of(samples: Any) -> list[torch.Tensor]:
    """A latent of video and sound, say, is nested."""
    return list(samples.unbind()) if samples.is_nested else [samples]


def _indices_of(latent: Latent | None, batch_size: int) -> list[int] | None:
    if latent is None or latent.get("batch_index") is None:
        return None
    indices = [operator.index(index) for index in latent["batch_index"]]
    if len(indices) != batch_size or min(indices) < 0:
        raise ValueError(f"batch_index must hold an index from 0 up for each of {batch_size} items, and is {indices}")
    return indices


@dataclass(frozen=True)
class _Stream:
    """The two inputs that both nodes have."""

    profile: str
    card: str | int | None

    @classmethod
    def read(cls, profile: str, card: str) -> "_Stream":
        if profile not in PROFILES:
            raise ValueError(f"unknown profile {profile!r}; the nodes take {', '.join(PROFILES)}")
        name = card.strip()
        own = card_of(torch.device("cuda")) if not name and torch.cuda.is_available() else None
        stream = cls(profile, int(name) if name.isdecimal() else name or own)
        if profile == "torch-cuda":
            Generator(0, profile=profile, card=stream.card).standard_normal()  # a missing or unknown card fails now
        return stream

    def block(self, seed: int, batch_size: int, indices: list[int] | None, first_call: int = 0) -> noise:
        """A block in which each item follows its own index, in the profiles that keep items apart."""
        if self.profile == "a1111":
            block = noise([(seed + index) % _SEEDS for index in indices or range(batch_size)], profile="a1111")
            for source in block._mode.sources:
                source._stream.advance(first_call)
        elif self.profile == "v1":
            block = noise([seed] * batch_size if indices else seed, substream=first_call)
            for source, index in zip(block._mode.sources, indices or [0], strict=True):
                source.row = index
        else:
            block = noise(seed, profile=self.profile, card=self.card if self.profile == "torch-cuda" else None)
        return block


def _first_noise(block: noise, shapes: Sequence[torch.Size], indices: list[int] | None) -> list[torch.Tensor]:
    """Each part's noise in f32, as the block's next calls."""
    draws = Draws(block._mode.sources)

    def draw(*shape: int) -> torch.Tensor:
        draws.normal(result := torch.empty(shape, dtype=torch.float32, device=CPU))
        return result

    if not follows_pytorch(draws.profile):  # an item is one row, which holds its parts end to end
        lengths = [math.prod(shape[1:]) for shape in shapes]
        columns = draw(shapes[0][0], sum(lengths)).split(lengths, dim=1)
        return [part.reshape(shape).contiguous() for part, shape in zip(columns, shapes, strict=True)]
    if indices is None:
        return [draw(*shape) for shape in shapes]
    parts = []
    for shape in shapes:  # ComfyUI draws an item for each index from 0 up, wanted or not
        drawn = (draw(*shape[1:]) for _ in range(max(indices) + 1))
        items = {index: item for index, item in enumerate(drawn) if index in indices}
        parts.append(torch.stack([items[index] for index in indices]))
    return parts


@dataclass(frozen=True)
class Noise:
    """ComfyUI's NOISE."""

    seed: int
    stream: _Stream

    def generate_noise(self, input_latent: Latent) -> Any:
        samples = input_latent["samples"]
        parts = _parts_of(samples)
        indices = _indices_of(input_latent, len(parts[0]))
        drawn = _first_noise(self.stream.block(self.seed, len(parts[0]), indices), [p.shape for p in parts], indices)
        drawn = [values.to(part.dtype) for values, part in zip(drawn, parts, strict=True)]
        return type(samples)(drawn) if samples.is_nested else drawn[0]


def _brownian_sampler(x: torch.Tensor, seed: int, indices: list[int] | None) -> NoiseSampler:
    starts = [Start(seed, 0, row) for row in indices or [0]]

    def sample(sigma: Any, sigma_next: Any) -> torch.Tensor:
        start, end = float(sigma), float(sigma_next)
        step = fill_brownian(torch.empty(x.shape, dtype=torch.float32, device=x.device), starts, start, end)
        # A card would multiply by the reciprocal of a number, and so round otherwise. It divides by a tensor.
        return step.div_(step.new_tensor(math.sqrt(abs(end - start)) or 1)).to(x.dtype)

    return sample


class _SamplerFunction:
    """Stands in for a KSAMPLER's function, and runs that in a noise block."""

    def __init__(self, sampler: Any, stream: _Stream, latent: Latent | None) -> None:
        self.function, self.stream, self.latent = sampler.sampler_function, stream, latent
        self.__name__ = getattr(self.function, "__name__", repr(self.function))
        if re.search("dpm_(fast|adaptive)", self.__name__):
            raise NotImplementedError("dpm_fast and dpm_adaptive hide their generators; choose another sampler")
        self.takes_noise_sampler = "noise_sampler" in inspect.signature(self.function).parameters
        self.is_sde = bool(re.search("dpmpp_.*sde", self.__name__))
        self.redraws_for_inpainting = bool(sampler.inpaint_options.get("random"))

    def __call__(self, model: Any, x: torch.Tensor, sigmas: Any, extra_args: Any = None, **options: Any) -> Any:
        seed = (extra_args or {}).get("seed")
        if seed is None:
            raise ValueError("the sampler was given no seed; connect it to SamplerCustom or SamplerCustomAdvanced")
        indices = _indices_of(self.latent, len(x))
        block = self._block(model, x, seed, indices)
        with block as generator:
            if self.redraws_for_inpainting:
                model.noise = self._inpainting_noise(x, seed).to(model.noise)
            if self.takes_noise_sampler and (sampler := self._noise_sampler(x, seed, indices, generator)):
                options["noise_sampler"] = sampler
            default_seed = torch.initial_seed()
            samples = self.function(model, x, sigmas, extra_args=extra_args, **options)
        drew_directly = block._mode.calls > 0 and not self.takes_noise_sampler
        if drew_directly and follows_pytorch(self.stream.profile) and torch.initial_seed() != default_seed:
            raise NotImplementedError(f"{self.__name__} calls torch.manual_seed, which isorand does not follow; use v1")
        return samples

    def _block(self, model: Any, x: torch.Tensor, seed: int, indices: list[int] | None) -> noise:
        block = self.stream.block(seed, len(x), indices, first_call=1)
        mode, profile = block._mode, self.stream.profile
        is_for_a_card = self.__name__.endswith("_gpu") and profile != "torch-cpu"
        mode.tree_stream = ("torch-cuda", self.stream.card) if is_for_a_card else ("torch-cpu", None)
        mode.guarded_shape = x.shape
        if follows_pytorch(profile):
            # The block goes on after the first noise if one generator made both. On a CPU, ComfyUI's default one does.
            samples = self.latent["samples"] if self.latent and self.latent["samples"].is_nested else x
            first = _first_noise(block, [part.shape for part in _parts_of(samples)], indices)[0]
            if profile == "torch-cuda" and not _begins_alike(first, getattr(model, "noise", x)):
                mode.sources[0].manual_seed(seed)
        return block

    def _inpainting_noise(self, x: torch.Tensor, seed: int) -> torch.Tensor:
        if follows_pytorch(self.stream.profile):
            return randn(x.shape, seed=(seed + 1) % _SEEDS, dtype=torch.float32, device=CPU, profile="torch-cpu")
        return torch.randn(x.shape, dtype=torch.float32, device=x.device)

    def _noise_sampler(self, x: torch.Tensor, seed: int, indices: list[int] | None, given: Any) -> NoiseSampler | None:
        """None leaves an SDE sampler its own tree, whose nodes the block serves."""
        if self.is_sde:
            return _brownian_sampler(x, seed, indices) if self.stream.profile == "v1" else None
        own = given.clone_state().manual_seed((seed + 1) % _SEEDS) if self.stream.profile == "torch-cpu" else None
        return lambda sigma, sigma_next: torch.randn(x.shape, dtype=x.dtype, device=x.device, generator=own)


def _begins_alike(ours: torch.Tensor, theirs: torch.Tensor) -> bool:
    """Whether they are one noise, though one may have been rounded."""
    count = min(ours[0].numel(), theirs[0].numel(), 64)
    return bool(torch.allclose(ours[0].flatten()[:count], theirs[0].flatten()[:count].to(ours), rtol=0.01, atol=1e-6))


def _stream_inputs() -> dict[str, Any]:
    profile_tip = "v1 is isorand's own. The others give the noise of PyTorch on a CPU or a card, and of A1111's NV."
    card_tip = "The NVIDIA card that torch-cuda imitates, such as RTX 4090. Empty means this machine's."
    return {"profile": (PROFILES, {"tooltip": profile_tip}), "card": ("STRING", {"default": "", "tooltip": card_tip})}


class NoiseNode:
    DESCRIPTION = "The first noise, the same on every device. Use it in place of RandomNoise."
    CATEGORY, FUNCTION, RETURN_TYPES = _CATEGORY, "make", ("NOISE",)

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Any]:
        seed = ("INT", {"default": 0, "min": 0, "max": _SEEDS - 1, "control_after_generate": True})
        return {"required": {"noise_seed": seed, **_stream_inputs()}}

    def make(self, noise_seed: int, profile: str = "v1", card: str = "") -> tuple[Noise]:
        return (Noise(noise_seed, _Stream.read(profile, card)),)


class SamplerNode:
    DESCRIPTION = "Makes the noise that a sampler adds in its steps the same on every device."
    CATEGORY, FUNCTION, RETURN_TYPES = _CATEGORY, "wrap", ("SAMPLER",)

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Any]:
        latent = ("LATENT", {"tooltip": "The latent to be sampled, if it has a batch_index or is nested."})
        return {"required": {"sampler": ("SAMPLER",), **_stream_inputs()}, "optional": {"latent": latent}}

    def wrap(self, sampler: Any, profile: str = "v1", card: str = "", latent: Latent | None = None) -> tuple[Any]:
        if not hasattr(sampler, "sampler_function"):
            raise NotImplementedError(f"isorand wraps a KSAMPLER, as from KSamplerSelect, not {type(sampler).__name__}")
        if isinstance(sampler.sampler_function, _SamplerFunction):
            raise ValueError("this sampler already takes its noise from isorand")
        wrapped = copy.copy(sampler)  # ComfyUI caches the original, and may hand it to other nodes
        wrapped.sampler_function = _SamplerFunction(sampler, _Stream.read(profile, card), latent)
        return (wrapped,)


NODE_CLASS_MAPPINGS = {"IsorandNoise": NoiseNode, "IsorandSampler": SamplerNode}
NODE_DISPLAY_NAME_MAPPINGS = {"IsorandNoise": "Noise (isorand)", "IsorandSampler": "Sampler noise (isorand)"}
