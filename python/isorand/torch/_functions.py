"""Sees each call of PyTorch's Python interface in a block, before it is broken into operators."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch._C import _pop_torch_dispatch_stack, _push_on_torch_dispatch_stack
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ._mode import DrawMode

_Function = TypeVar("_Function", bound=Callable[..., Any])

# What models spend their calls on. None of them draws, so they can skip DrawMode, which costs more than a small kernel.
_QUIET_NAMES = """
    __getitem__ __pow__ __rdiv__ __rsub__ __rtruediv__ __setitem__ add add_ addcmul avg_pool2d baddbmm bmm cat chunk
    clone contiguous conv1d conv2d conv3d cos div exp expand flatten float gelu group_norm interpolate layer_norm
    linear matmul mean mul mul_ neg pad permute pow relu repeat reshape rms_norm rsqrt sigmoid silu sin softmax split
    squeeze stack sub tanh to transpose type_as unbind unflatten unsqueeze view
"""
_QUIET = frozenset(
    getattr(owner, name)
    for owner in (torch, torch.Tensor, functional)
    for name in _QUIET_NAMES.split()
    if callable(getattr(owner, name, None))
)

# On a CPU these ask for `bernoulli_`, but on a card they run a fused kernel, whose mask is another.
_FUSED_ON_A_CARD = frozenset(
    (functional.dropout, functional.multi_head_attention_forward, functional.scaled_dot_product_attention)
) | {torch.dropout, torch.gru, torch.lstm, torch.rnn_relu, torch.rnn_tanh}

_BERNOULLI = (torch.bernoulli, torch.Tensor.bernoulli, torch.ops.aten.bernoulli, torch.ops.aten.bernoulli.default)


def never_compiled(function: _Function) -> _Function:
    """Like `torch.compiler.disable`, but it imports the compiler only when the function is first called."""
    return cast(_Function, torch._disable_dynamo(function))


@never_compiled
def _leave_out_of_the_graph(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    return func(*args, **kwargs)


def _compile(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """What the compiler is shown in place of a call."""
    if kwargs.get("generator") is not None:  # it does the same for PyTorch's own generators, and fails on a subclass
        return _leave_out_of_the_graph(func, args, kwargs)
    if func in _BERNOULLI and len(args) <= 1 and "p" not in kwargs:  # Inductor would turn this form into an f32 rand
        if not args or "out" in kwargs:
            return _leave_out_of_the_graph(func, args, kwargs)
        return torch.empty_like(args[0]).bernoulli_(args[0].detach())
    return func(*args, **kwargs)


class FunctionMode(TorchFunctionMode):  # type: ignore[misc]
    """By being there at all, it also makes code compile again that was compiled outside, and so may draw by itself."""

    def __init__(self, draw_mode: DrawMode) -> None:
        super().__init__()
        self._draw_mode = draw_mode

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.compiler.is_compiling():
            return _compile(func, args, kwargs)
        if func in _QUIET and _is_innermost(self._draw_mode):
            _pop_torch_dispatch_stack(None)
            try:
                return func(*args, **kwargs)
            finally:
                _push_on_torch_dispatch_stack(self._draw_mode)
        if func in _FUSED_ON_A_CARD and self._draw_mode.profile == "torch-cuda":
            return self._run_without_drawing(func, args, kwargs)
        return func(*args, **kwargs)

    def _run_without_drawing(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        calls = self._draw_mode.calls
        result = func(*args, **kwargs)
        if self._draw_mode.calls != calls:
            raise NotImplementedError("profile torch-cuda has no dropout; v1 has")
        return result


def _is_innermost(mode: DrawMode) -> bool:
    depth = torch._C._len_torch_dispatch_stack()
    return bool(depth and torch._C._get_dispatch_stack_at(depth - 1) is mode)
