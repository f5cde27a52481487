"""Makes `torch.get_rng_state` and `set_rng_state` save and restore the open blocks too, as checkpointing needs."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import torch

from ._mode import DrawMode, Snapshot, open_modes

# By the state's storage, which stays the same when autograd saves the tensor.
_SAVED: weakref.WeakKeyDictionary[Any, dict[DrawMode, Snapshot]] = weakref.WeakKeyDictionary()


def _saving(get_rng_state: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    def get(*args: Any, **kwargs: Any) -> torch.Tensor:
        state = get_rng_state(*args, **kwargs)
        if modes := open_modes():
            _SAVED[state.untyped_storage()] = {mode: mode.snapshot() for mode in modes}
        return state

    return get


def _restoring(set_rng_state: Callable[..., None]) -> Callable[..., None]:
    def set_(new_state: Any, *args: Any, **kwargs: Any) -> None:
        saved = _SAVED.get(new_state.untyped_storage(), {}) if isinstance(new_state, torch.Tensor) else {}
        modes = open_modes()
        if any(mode not in modes and mode.calls != snapshot.calls for mode, snapshot in saved.items()):
            raise NotImplementedError(
                "this state was saved in a noise block that has drawn since and is now closed; "
                "with checkpointing, call backward() inside the block"
            )
        set_rng_state(new_state, *args, **kwargs)
        for mode in modes:
            mode.restore(saved.get(mode))

    return set_


def install() -> None:
    """For good, since a state may be restored after its block has ended. Without a block they only pass through."""
    for module in (torch, torch.random, torch.cuda, torch.cuda.random, torch.mps, torch.xpu):
        for name, wrap in (("get_rng_state", _saving), ("set_rng_state", _restoring)):
            original = getattr(module, name)
            setattr(module, name, torch.compiler.disable(functools.wraps(original)(wrap(original))))
