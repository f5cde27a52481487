"""The `noise` block: what it switches on while it is open."""

import contextlib
import functools
import threading
from typing import Any

import torch

from . import _rng_state, _torchsde
from ._functions import FunctionMode, never_compiled
from ._mode import DrawMode, open_modes, run_watched
from ._tensors import each

_installing = threading.Lock()


def _watch_graph_replays() -> None:
    """A CUDA graph that was captured outside any block replays PyTorch's own draws."""
    original = torch.cuda.CUDAGraph.replay

    @functools.wraps(original)
    def replay(graph: Any) -> Any:
        if not open_modes():
            return original(graph)
        return run_watched("a CUDA graph", [torch.device("cuda")], lambda: original(graph))

    torch.cuda.CUDAGraph.replay = replay


@functools.cache
def _install() -> None:
    """What the first block changes in PyTorch and torchsde. Outside a block, all of it only passes calls on."""
    _torchsde.install()
    _rng_state.install()
    _watch_graph_replays()


class noise:
    """Within this block, each of PyTorch's draws on this thread comes from isorand, or raises NotImplementedError.

    It gives a generator for a diffusers pipeline, or with a list of seeds a list of them:

        with isorand.torch.noise(seed=[1, 2, 3, 4], device="cuda") as generator:
            images = pipeline(prompts, generator=generator).images

    A call with no generator is served too. One with another generator is left to PyTorch.

    Args:
        seed: A whole number, or a list with one for each item of the batch.
        substream: In "v1", the substream of the first draw. Each later draw takes the next.
        device: Where the pipeline should ask for its noise. It changes no value.
        profile: "v1", or "torch-cpu" or "torch-cuda" for the noise of PyTorch's own generators.
        card: For "torch-cuda", the card to imitate. On CUDA the default is the device's own.
    """

    @never_compiled
    def __init__(
        self,
        seed: Any,
        *,
        substream: int = 0,
        device: torch.device | str = "cpu",
        profile: str = "v1",
        card: str | int | None = None,
    ) -> None:
        seeds = each(seed)
        if seeds == []:
            raise ValueError("the list of seeds is empty")
        self._is_batch = seeds is not None
        self._mode = DrawMode(seeds or [seed], substream, device, profile, card)
        self._entries: list[contextlib.ExitStack] = []

    @never_compiled
    def __enter__(self) -> Any:
        from torch._inductor import config  # takes seconds, so `randn` alone does without it

        if self._mode.calls and self._mode not in open_modes() and torch._C._current_graph_task_id() != -1:
            raise NotImplementedError(
                "a noise block that has drawn cannot be entered again by a checkpoint's recomputation; "
                "make a new block inside the checkpointed function, or keep this one open around backward()"
            )
        with _installing:
            _install()
        with contextlib.ExitStack() as entry:
            entry.enter_context(config.patch(fallback_random=True))  # or Inductor replaces and drops draws
            entry.enter_context(FunctionMode(self._mode))
            entry.enter_context(self._mode)
            self._entries.append(entry.pop_all())
        return list(self._mode.sources) if self._is_batch else self._mode.sources[0]

    @never_compiled
    def __exit__(self, *exception: Any) -> None:
        self._entries.pop().close()
