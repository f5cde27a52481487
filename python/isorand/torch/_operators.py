"""PyTorch's random operators: which draw each one asks for, and the tensor that it goes to.

One draw has many forms, such as `normal`, `normal_`, `normal.out`, `randn` and `randn_like`. They name their arguments
alike, so each kind has one function here, which reads them by name.
"""

from collections.abc import Callable
from typing import Any

import torch

from ._draws import Draws
from ._tensors import follows_pytorch

Arguments = dict[str, Any]
Server = Callable[[Draws, torch.Tensor, Arguments], Any]

_TENSOR_OPTIONS = ("dtype", "layout", "device", "pin_memory", "memory_format")


def _normal(draws: Draws, result: torch.Tensor, given: Arguments) -> None:
    draws.normal(result, given.get("mean", 0.0), given.get("std", 1.0))


def _uniform(draws: Draws, result: torch.Tensor, given: Arguments) -> None:
    draws.uniform(result, given.get("from", 0.0), given.get("to", 1.0))


def _randint(draws: Draws, result: torch.Tensor, given: Arguments) -> None:
    low, high = given.get("low", 0), int(given["high"])
    if "out" in given and (low, high) == (-(2**63), 2**63 - 1):  # how Inductor seeds a generator of its own
        raise NotImplementedError("this code was compiled with Inductor's fallback_random off; leave that option out")
    draws.integer(result, low, high)


def _random(draws: Draws, result: torch.Tensor, given: Arguments) -> None:
    if "to" in given:
        draws.integer(result, given.get("from", 0), given["to"])
    else:
        draws.any_integer(result)


def _randperm(draws: Draws, result: torch.Tensor, given: Arguments) -> None:
    draws.permutation(result)


def _bernoulli(draws: Draws, result: torch.Tensor, given: Arguments) -> None:
    draws.bernoulli(result, given.get("p", given["self"]))


def _multinomial(draws: Draws, result: torch.Tensor, given: Arguments) -> None:
    draws.multinomial(result, given["self"], given["replacement"])


def _dropout(draws: Draws, mask: torch.Tensor, given: Arguments) -> tuple[torch.Tensor, torch.Tensor]:
    """What a GPU or a compiler makes of dropout. Otherwise PyTorch asks for `bernoulli_`, with these same values."""
    values, p = given["input"], given["p"]
    if follows_pytorch(draws.profile):
        raise NotImplementedError(f"profile {draws.profile} has no dropout; v1 has")
    if p in (0, 1) or mask.numel() == 0:
        return values * (1 - p), mask.fill_(p == 0)
    draws.bernoulli(mask, 1 - p)
    factors = mask.to(torch.promote_types(values.dtype, torch.float32)).div_(1 - p)
    return (values * factors).to(values.dtype), mask


_SERVERS: dict[str, Server] = {
    "bernoulli": _bernoulli,
    "multinomial": _multinomial,
    "native_dropout": _dropout,
    "normal": _normal,
    "rand": _uniform,
    "randint": _randint,
    "randn": _normal,
    "random": _random,
    "randperm": _randperm,
    "uniform": _uniform,
}


def _kind_of(operator: Any) -> str:
    name: str = operator.overloadpacket.__name__
    return name.removesuffix("_").removesuffix("_like").removesuffix("_functional")


def is_served(operator: Any) -> bool:
    has_several_outs = sum(argument.is_out for argument in operator._schema.arguments) > 1
    return operator.namespace == "aten" and _kind_of(operator) in _SERVERS and not has_several_outs


def by_name(operator: Any, args: tuple[Any, ...], kwargs: Arguments) -> Arguments:
    """Every argument, with the defaults that the dispatcher leaves out."""
    declared = operator._schema.arguments
    defaults = {argument.name: argument.default_value for argument in declared if argument.has_default_value()}
    return defaults | {argument.name: value for argument, value in zip(declared, args, strict=False)} | kwargs


def _blank(operator: Any, given: Arguments) -> torch.Tensor:
    """The tensor that PyTorch would have filled."""
    kind = _kind_of(operator)
    if operator.overloadpacket.__name__.endswith("_"):
        return given["self"]
    options = {name: given[name] for name in _TENSOR_OPTIONS if given.get(name) is not None}
    if isinstance(options.get("dtype"), int):  # the default of randint and randperm, as the schema spells it
        options["dtype"] = torch.int64
    model = next((value for value in given.values() if isinstance(value, torch.Tensor)), None)
    if kind == "native_dropout":
        return torch.empty_like(model, dtype=torch.bool)

    if "size" in given or "n" in given:
        shape = given["size"] if "size" in given else (given["n"],)
    elif kind == "multinomial":
        shape, options = (*given["self"].shape[:-1], given["num_samples"]), {"dtype": torch.int64}
    elif "self" in given:
        shape = given["self"].shape
    else:
        shape = torch.broadcast_shapes(*(getattr(given[name], "shape", ()) for name in ("mean", "std")))

    if "out" in given:
        return given["out"] if given["out"].shape == tuple(shape) else given["out"].resize_(shape)
    if model is None:
        return torch.empty(shape, **options)
    if "self" in given and kind != "multinomial":
        return torch.empty_like(model, **options)
    return model.new_empty(shape, **options)


def serve(draws: Draws, operator: Any, given: Arguments) -> Any:
    """What the operator returns."""
    result = _blank(operator, given)
    if result.layout is not torch.strided or result.is_nested:
        raise NotImplementedError(f"a noise block serves {operator} for dense tensors, not sparse or nested ones")
    kind = _kind_of(operator)
    if result.is_meta:
        draws.count_call()
        return (torch.empty_like(given["input"]), result) if kind == "native_dropout" else result
    return _SERVERS[kind](draws, result, given) or result
