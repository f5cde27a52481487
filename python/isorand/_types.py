"""The element types, as isorand, NumPy, PyTorch and DLPack each name them."""

from typing import Any, NamedTuple

import numpy as np


class ElementType(NamedTuple):
    code: int  # an isorand_dtype
    is_bool: bool
    numpy: np.dtype[Any] | None
    name: str
    dlpack: tuple[int, int]  # its kind and bits


TYPES = {
    short: ElementType(code, name == "bool", None if name == "bfloat16" else np.dtype(name), name, dlpack)
    for short, code, name, dlpack in (
        ("bool", 1, "bool", (6, 8)),
        ("u8", 1, "uint8", (1, 8)),
        ("u16", 2, "uint16", (1, 16)),
        ("u32", 3, "uint32", (1, 32)),
        ("u64", 4, "uint64", (1, 64)),
        ("i32", 5, "int32", (0, 32)),
        ("i64", 6, "int64", (0, 64)),
        ("f16", 7, "float16", (2, 16)),
        ("bf16", 8, "bfloat16", (4, 16)),
        ("f32", 9, "float32", (2, 32)),
        ("f64", 10, "float64", (2, 64)),
    )
}
_BY_NAME = TYPES | {facts.name: facts for facts in TYPES.values()}


def describe_type(dtype: Any) -> ElementType:
    """The type behind a name, a NumPy or PyTorch type, or ml_dtypes' bfloat16."""
    name = str(dtype).removeprefix("torch.")
    if name in _BY_NAME and not isinstance(dtype, np.dtype):
        return _BY_NAME[name]
    try:
        known = np.dtype(dtype)
    except (TypeError, ValueError):
        pass
    else:
        name = str(known)
        if name in _BY_NAME:
            return _BY_NAME[name]._replace(numpy=known)
    names = ", ".join(facts.name for facts in TYPES.values())
    raise TypeError(f"isorand has no type {name}; it has {names}, in the machine's own byte order")
