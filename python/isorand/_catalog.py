"""What the library has: its devices, its rows, and the keys of MLX and JAX."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core

# The bits of isorand_row.options, as the arguments that they allow.
_OPTIONS = (
    "substream",
    "position",
    "card",
    "state",
    "low",
    "high",
    "mean std",
    "replicates",
    "via_f32",
    "p_f64",
    "total",
)


class Device(NamedTuple):
    """A device, as `devices` lists it.

    Attributes:
        name: What the argument `device` takes.
        description, driver: The hardware, and the software that runs it.
        is_gpu, has_f64, has_subnormals: What it is and can do. It refuses a request that needs more.
        memory_bytes: The size of its memory, or 0 for the host.
    """

    name: str
    description: str
    driver: str
    is_gpu: bool
    has_f64: bool
    has_subnormals: bool
    memory_bytes: int


class Row(NamedTuple):
    """One operation of one profile in one type, as `ops` lists it.

    Attributes:
        profile, op, dtype: What it is.
        access: How an element is reached: "direct", "jump", or "serial", which runs on the CPU only.
        reproduces, fidelity: The library that it follows, and whether it is "exact" or only "close" to that.
        options: The further arguments that it takes.
    """

    profile: str
    op: str
    dtype: str
    access: str
    fidelity: str
    options: tuple[str, ...]
    reproduces: str


def devices() -> list[Device]:
    """The devices that are here. This loads the GPU drivers."""
    found: list[Device] = []
    while facts := _core.device_at(len(found)):
        found.append(Device(*facts))
    return found


def ops() -> list[Row]:
    """Every operation of every profile, in every type."""
    rows: list[Row] = []
    while facts := _core.row_at(len(rows)):
        profile, op, dtype, access, fidelity, bits, reproduces = facts
        options = tuple(word for j, name in enumerate(_OPTIONS) if bits >> j & 1 for word in name.split())
        access_name = ("direct", "jump", "serial")[access]
        rows.append(Row(profile, op, dtype, access_name, ("exact", "close")[fidelity], options, reproduces))
    return rows


def split(key: int, count: int = 2, *, profile: str) -> NDArray[np.uint64]:
    """The keys that "mlx", "jax" or "jax-legacy" splits a key into. A key is 64 bits, and serves as a seed."""
    keys = np.empty(count, np.uint64)
    _core.split(profile, key, keys)
    return keys
