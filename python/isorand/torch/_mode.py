"""Sees each operator that PyTorch runs in a block, and serves it, lets it pass or refuses it."""

import enum
import weakref
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch.fx._symbolic_trace import _get_is_fx_tracing
from torch.overrides import enable_reentrant_dispatch
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack
from torch.utils._pytree import tree_leaves

from .._interop import is_traced
from . import _operators
from ._draws import Draws, Start
from ._source import Place, Source
from ._tensors import card_of

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


class _Kind(enum.Enum):
    QUIET = enum.auto()  # never draws
    SERVED = enum.auto()
    COMPOSITE = enum.auto()  # is made of others, and arrives whole only in inference mode
    REFUSED = enum.auto()  # a distribution that isorand does not have
    TAGGED = enum.auto()  # may draw inside its kernel, as attention does
    FOREIGN = enum.auto()  # another library's, or one that runs functions; it might do anything
    RECOMPUTED = enum.auto()  # how compiled checkpointing saves and restores the state around a draw


@cache
def _kind_of(operator: Any) -> _Kind:
    if isinstance(operator, torch._ops.HigherOrderOperator):
        return (
            _Kind.RECOMPUTED if operator.name() in ("run_and_save_rng_state", "run_with_rng_state") else _Kind.FOREIGN
        )
    if operator.namespace != "aten":
        return _Kind.QUIET if operator.namespace in ("isorand", "prim", "profiler") else _Kind.FOREIGN
    if torch.Tag.nondeterministic_seeded not in operator.tags:
        return _Kind.QUIET
    if _operators.is_served(operator):
        return _Kind.SERVED
    if torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), _COMPOSITE):
        return _Kind.COMPOSITE
    names = {argument.name for argument in operator._schema.arguments}
    return _Kind.REFUSED if names & {"generator", "p"} else _Kind.TAGGED


def _is_switched_off(given: dict[str, Any]) -> bool:
    """Whether the arguments of attention, dropout or a recurrent layer say that it draws nothing."""
    return any(given.get(name) == 0 for name in ("dropout", "dropout_p", "train", "training"))


def _is_captured() -> bool:
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def check_not_recorded() -> None:
    if is_traced(torch) or _get_is_fx_tracing() or _is_captured():
        _refuse_recording()


def _refuse_recording() -> None:
    raise NotImplementedError(
        "a trace or a CUDA graph cannot record a noise block's draw, since each replay would repeat it; "
        "draw the noise outside it and pass it in"
    )


def _was_called_under_jit_trace() -> bool:
    """The tracer pauses while an operator runs, but the dispatcher remembers how it was entered."""
    with enable_reentrant_dispatch():
        return bool(torch._C._dispatch_tls_is_dispatch_key_included(torch._C._dispatch_key_parse("Tracer")))


def run_watched(name: object, devices: Iterable[torch.device], run: Callable[[], Any]) -> Any:
    """Runs what we cannot see into, and raises if it moved one of PyTorch's own generators."""
    accelerators = [device for device in devices if device.type not in ("cpu", "meta") and not _is_captured()]

    def states() -> list[bytes]:
        others = (torch.get_device_module(device).get_rng_state(device) for device in accelerators)
        return [state.numpy().tobytes() for state in (torch.default_generator.get_state(), *others)]

    before = states()
    result = run()
    if states() != before:
        raise NotImplementedError(f"{name} drew from PyTorch's own generator, where a noise block cannot serve it")
    return result


class Snapshot(NamedTuple):
    calls: int
    places: list[Place]
    is_lost: bool


class DrawMode(TorchDispatchMode):  # type: ignore[misc]
    """A block's seeds and where they stand. PyTorch carries the mode into the threads that run `backward`."""

    supports_higher_order_operators = True

    def __init__(self, seeds: list[Any], substream: Any, device: Any, profile: str, card: Any) -> None:
        super().__init__()
        self.profile = profile.lower()
        self.card = card_of(torch.device(device)) if card is None and self.profile == "torch-cuda" else card
        self.family: weakref.WeakValueDictionary[int, Source] = weakref.WeakValueDictionary()
        self.sources = [Source(device, self.family, seed, substream, profile, self.card) for seed in seeds]
        self.calls = 0  # only ever rises
        self.is_lost = False  # a state from elsewhere was restored
        self.last_number: tuple[torch.Tensor, list[Start]] | None = None  # the last 0-dimensional draw
        self.guarded_shape: torch.Size | None = None  # noise of this shape may not come from another generator
        self.tree_stream: tuple[str, Any] | None = None  # the profile and card of torchsde's trees, if not by device

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """The mode is then off while code compiles, and sees the operators that the compiled code calls."""
        return True

    def snapshot(self) -> Snapshot:
        return Snapshot(self.calls, [source.place for source in self.sources], self.is_lost)

    def restore(self, snapshot: Snapshot | None) -> None:
        self.is_lost = snapshot is None or snapshot.is_lost
        for source, place in zip(self.sources, snapshot.places if snapshot else (), strict=False):
            source.return_to(place)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kind, kwargs = _kind_of(func), kwargs or {}
        if kind is _Kind.QUIET:
            return func(*args, **kwargs)
        if kind is _Kind.RECOMPUTED:
            with self:
                return func.py_kernels[torch._C.DispatchKey.BackendSelect](*args, **kwargs)
        if torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) and not _get_is_fx_tracing():
            return func(*args, **kwargs)  # only shapes are wanted
        if kind is _Kind.FOREIGN:
            return self._run_opaque(func, args, kwargs)

        given = _operators.by_name(func, args, kwargs)
        generator = given.get("generator")
        if _is_switched_off(given):
            return func(*args, **kwargs)
        if generator is not None and generator._cdata not in self.family:
            return self._check_stranger(func(*args, **kwargs))
        if kind is _Kind.SERVED:
            return self._serve(func, given, self.sources if generator is None else [self.family[generator._cdata]])
        if kind is _Kind.COMPOSITE:
            with self:
                return func._op_dk(_COMPOSITE, *args, **kwargs)
        if kind is _Kind.TAGGED and not _is_captured():
            return self._run_opaque(func, args, kwargs)
        raise NotImplementedError(f"a noise block cannot serve {func}; give it a torch.Generator of its own")

    def _check_stranger(self, result: Any) -> Any:
        if isinstance(result, torch.Tensor) and result.shape == self.guarded_shape:
            raise NotImplementedError(
                "this sampler draws its noise from a generator of its own, which isorand cannot serve; "
                "if it wraps another sampler, put isorand's node between the two"
            )
        return result

    def _run_opaque(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        leaves = tree_leaves((args, kwargs))
        if any(isinstance(leaf, torch.Generator) and leaf._cdata in self.family for leaf in leaves):
            raise NotImplementedError(f"a noise block's generator cannot serve {func}")
        devices = {leaf.device for leaf in leaves if isinstance(leaf, torch.Tensor)}
        return run_watched(func, devices, lambda: func(*args, **kwargs))

    def _serve(self, func: Any, given: dict[str, Any], sources: list[Source]) -> Any:
        check_not_recorded()
        if _was_called_under_jit_trace():
            _refuse_recording()
        if self.is_lost and given.get("generator") is None:
            raise NotImplementedError(
                "set_rng_state was given a state that this noise block did not save, so it cannot go back there; "
                "save the state, or run the checkpointed forward pass, inside the block, and do not copy it"
            )
        draws = Draws(sources)
        starts = draws.starts()
        result = _operators.serve(draws, func, given)
        self.calls += 1
        if isinstance(result, torch.Tensor) and result.dim() == 0 and not result.is_meta:
            self.last_number = result.clone(), starts
        return result


def open_modes() -> list[DrawMode]:
    """Those of this thread's blocks, the innermost last."""
    return [mode for mode in _get_current_dispatch_mode_stack() if isinstance(mode, DrawMode)]
