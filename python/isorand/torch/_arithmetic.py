"""Steps that must round the same way on every device, from operators that IEEE 754 pins down."""

import torch

_LOW_24_BITS = 2**24 - 1


def _sum_and_error(a: torch.Tensor, b: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The rounded sum, and exactly what it lacks (Knuth's TwoSum). An infinite sum lacks nothing."""
    total = a + b
    share_of_b = total - a
    return total, ((a - (total - share_of_b)) + (b - share_of_b)).nan_to_num_(0.0, 0.0, 0.0)


def _sum_rounded_to_odd(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """An inexact sum goes to the neighbour whose last bit is set, so that a later rounding is as if the only one."""
    total, error = _sum_and_error(a, b)
    is_inexact = error != 0
    went_outward = is_inexact & (error.signbit() != total.signbit())
    return ((total.view(torch.int64) - went_outward.long()) | is_inexact).view(torch.float64)


def fma(z: torch.Tensor, std: torch.Tensor, mean: torch.Tensor) -> torch.Tensor:
    """z * std + mean, rounded once to the type of `std`, f32 or f64. z is f32.

    PyTorch fuses on some devices and not on others. This is the emulation of Boldo and Melquiond (2008).
    """
    z, mean = z.double(), mean.double()
    if std.dtype is torch.float32:
        return _sum_rounded_to_odd(z * std.double(), mean).float()
    high = (std.view(torch.int64) & ~_LOW_24_BITS).view(torch.float64)  # so that both products are exact
    product, product_error = _sum_and_error(z * high, z * (std - high).nan_to_num_(0.0))
    total, total_error = _sum_and_error(mean, product)
    return total + _sum_rounded_to_odd(total_error, product_error)


def pick(weights: torch.Tensor, uniforms: torch.Tensor, replacement: bool) -> torch.Tensor:
    """For each uniform of a row, the first index whose running sum of weights exceeds the row's total times it.

    Both are f64 and on the CPU, where `cumsum` adds in order. `weights` is used up.
    """
    if replacement:
        sums = weights.cumsum(-1)
        return torch.searchsorted(sums, sums[..., -1:] * uniforms, right=True)
    picks = []
    for column in uniforms.split(1, -1):
        picks.append(pick(weights, column, replacement=True))
        weights.scatter_(-1, picks[-1], 0.0)
    return torch.cat(picks, -1)
