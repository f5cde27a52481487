"""The values of each kind of draw. Each method is one call of every source, and fills the tensor it is given."""

from functools import cache
from typing import Any, NamedTuple

import torch

from .._catalog import ops
from .._types import TYPES
from ._arithmetic import fma, pick
from ._source import Source
from ._tensors import CPU, check_layout, follows_pytorch, items_of, normal_type, open_tensor

_UNLESS_GIVEN = {"uniform": {"low": 0, "high": 1}, "normal": {"mean": 0, "std": 1}}
_SHORT_NAMES = {getattr(torch, facts.name): short for short, facts in TYPES.items()} | {torch.bool: "u8"}
_DIGITS = {torch.float16: 11, torch.bfloat16: 8, torch.float32: 24, torch.float64: 53}


class Start(NamedTuple):
    """Which array of v1 a source's call reads, and which row of it."""

    seed: int
    substream: int
    row: int


@cache
def _options_of(profile: str, op: str, dtype: torch.dtype) -> tuple[str, ...]:
    for row in ops():
        if (row.profile, row.op, row.dtype) == (profile, op, _SHORT_NAMES.get(dtype)):
            return row.options
    raise NotImplementedError(f"profile {profile} has no {op} draw in {dtype}")


def _place_for_f64(result: torch.Tensor) -> torch.device:
    return result.device if result.is_cuda else CPU


def _whole_numbers_of(dtype: torch.dtype) -> tuple[int, int]:
    """The least and the greatest of the run that a type holds."""
    if dtype in _DIGITS:
        return -(2 ** _DIGITS[dtype]), 2 ** _DIGITS[dtype]
    if dtype.is_floating_point or dtype.is_complex:
        raise NotImplementedError(f"a noise block draws no whole numbers in {dtype}")
    return (0, 1) if dtype is torch.bool else (torch.iinfo(dtype).min, min(torch.iinfo(dtype).max, 2**63 - 1))


class Draws:
    """With several sources, a tensor is dealt to them along its first axis."""

    def __init__(self, sources: list[Source]) -> None:
        self.sources, self.profile = sources, sources[0].profile
        self.is_v1 = self.profile == "v1"

    def starts(self) -> list[Start]:
        return [Start(source.initial_seed(), source.substream, source.row) for source in self.sources]

    def _fill(self, op: str, result: torch.Tensor, dtype: torch.dtype, **parameters: Any) -> torch.Tensor:
        """Draws the operation in `dtype`, and converts it to the result's."""
        options = _options_of(self.profile, op, dtype)
        for name, default in _UNLESS_GIVEN.get(op, {}).items():
            if name in parameters and name not in options and parameters.pop(name) != default:
                raise NotImplementedError(f"the {op} draw of profile {self.profile} takes no {name}")
        check_layout(result, self.profile)
        tensor, memory = open_tensor(result, dtype, self.profile)
        if len(self.sources) == 1 or result.dim() == 0:
            # Every source counts the call, and the first one's value stays.
            calls = [(source, memory) for source in reversed(self.sources)]
        else:
            calls = list(zip(self.sources, items_of(memory, len(self.sources)), strict=True))
        for source, out in calls:
            source.draw(op, out, **parameters)
        return result if tensor is result else result.copy_(tensor)

    def _make(self, op: str, shape: Any, dtype: torch.dtype, device: torch.device) -> torch.Tensor:
        return self._fill(op, torch.empty(shape, dtype=dtype, device=device), dtype)

    def _refuse_unless_v1(self, what: str) -> None:
        if not self.is_v1:
            raise NotImplementedError(f"profile {self.profile} has no {what}; v1 has")

    def normal(self, result: torch.Tensor, mean: Any = 0.0, std: Any = 1.0) -> None:
        mean_varies, std_varies = isinstance(mean, torch.Tensor), isinstance(std, torch.Tensor)
        if not ((std >= 0).all() if std_varies else std >= 0):
            raise ValueError("a normal draw needs a std of 0 or more")
        dtype = normal_type(result.dtype, self.profile)
        if not (mean_varies or std_varies) and (dtype is result.dtype or (mean, std) == (0, 1)):
            self._fill("normal", result, dtype, mean=mean, std=std)
        elif self.is_v1:
            _options_of(self.profile, "normal", dtype)
            device, working = _place_for_f64(result), torch.promote_types(result.dtype, torch.float32)
            std, mean = (torch.as_tensor(value, dtype=working, device=device) for value in (std, mean))
            result.copy_(fma(self._make("normal", result.shape, torch.float32, device), std, mean))
        elif std_varies:  # PyTorch's own steps
            self._fill("normal", result, dtype).mul_(std).add_(mean)
        else:
            self._fill("normal", result, dtype, std=std).add_(mean)

    def uniform(self, result: torch.Tensor, low: float = 0.0, high: float = 1.0) -> None:
        if low == high:  # PyTorch allows it, and not every profile does
            self._fill("uniform", result, result.dtype).fill_(low)
        else:
            self._fill("uniform", result, result.dtype, low=low, high=high)

    def integer(self, result: torch.Tensor, low: int = 0, high: int | None = None) -> None:
        """Without `high`, up to the greatest that the type holds."""
        least, greatest = _whole_numbers_of(result.dtype)
        high = greatest + 1 if high is None else high
        if low < least or high - 1 > greatest or high - low == 2**64:
            raise NotImplementedError(f"a noise block cannot draw from {low} to below {high} in {result.dtype}")
        dtype = torch.int32 if result.dtype is torch.int32 else torch.int64
        if high < 2**63:
            self._fill("integer", result, dtype, low=low, high=high)
        else:  # the library's bounds are signed, and only their distance matters
            check_layout(result, self.profile)
            shifted = torch.empty(result.shape, dtype=dtype, device=result.device)
            result.copy_(self._fill("integer", shifted, dtype, low=low - 1, high=high - 1).add_(1))

    def any_integer(self, result: torch.Tensor) -> None:
        """`random_()` with no bounds."""
        if follows_pytorch(self.profile) and result.dtype in (torch.int32, torch.uint32):  # PyTorch has another rule
            raise NotImplementedError(f"profile {self.profile} needs the bounds of random_() in {result.dtype}")
        self.integer(result)

    def permutation(self, result: torch.Tensor) -> None:
        if len(self.sources) > 1:
            raise NotImplementedError("randperm cannot be dealt to a list of seeds; give it one of their generators")
        if result.numel() - 1 > _whole_numbers_of(result.dtype)[1]:
            raise ValueError(f"{result.dtype} cannot hold an order of {result.numel()} things")
        if result.numel() > 0:
            self._fill("permutation", result, torch.int64)
        else:
            self.count_call()

    def bernoulli(self, result: torch.Tensor, p: Any) -> None:
        if not isinstance(p, torch.Tensor):
            if result.dtype is torch.float64 and follows_pytorch(self.profile):  # PyTorch has another rule
                self._refuse_unless_v1("bernoulli draw in torch.float64")
            self._fill("bernoulli", result, torch.bool, p=p)
            return
        self._refuse_unless_v1("bernoulli draw with a tensor of probabilities")
        device = _place_for_f64(result)
        p = p.to(device).double().expand(result.shape)
        if not ((p >= 0) & (p <= 1)).all():
            raise ValueError("a bernoulli draw needs probabilities from 0 to 1")
        result.copy_(self._make("uniform", result.shape, torch.float64, device) < p)

    def multinomial(self, result: torch.Tensor, weights: torch.Tensor, replacement: bool) -> None:
        self._refuse_unless_v1("multinomial draw")
        if weights.dim() not in (1, 2) or not weights.is_floating_point() or result.shape[-1] == 0:
            raise ValueError("multinomial needs one or two axes of floating-point weights, and at least one sample")
        weights = weights.to(CPU).to(torch.float64, memory_format=torch.contiguous_format, copy=True)
        if not (weights >= 0).all() or not weights.sum(-1).isfinite().all():
            raise ValueError("multinomial needs weights that are finite and not negative")
        needed = 1 if replacement else result.shape[-1]
        if ((weights >= torch.finfo(torch.float64).tiny).sum(-1) < needed).any():
            raise ValueError(f"multinomial needs at least {needed} of each row's weights to be above 0")
        # PyTorch takes two axes at most, so a batch of sequences comes with each item's rows one after another.
        shape, items = result.shape, len(self.sources)
        if len(shape) == 2 and shape[0] % items == 0:
            shape = (items, result.numel() // items)
        uniforms = self._make("uniform", shape, torch.float64, CPU).view(result.shape)
        result.copy_(pick(weights, uniforms, replacement))

    def count_call(self) -> None:
        """For a tensor with no values. v1 counts it like any other, and the libraries do not move."""
        for source in self.sources:
            source.substream += self.is_v1
