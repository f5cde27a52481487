"""One seed, the same bits on every device: random arrays, bootstraps and permutation tests. Not for cryptography.

docs/python.md and docs/python-statistics.md are the guides. `isorand.torch` and `isorand.dask` import their frameworks,
and so are loaded on first use. The functions that make arrays, such as `normal`, share these arguments.

Args:
    seed: A whole number from -2**63 to 2**64 - 1. It is required, unless `state` is given.
    substream: The number of an independent sequence under the same seed.
    dtype: A NumPy or PyTorch type, or a name such as "float16" or "f16". The default is that of the profile's library.
    profile: Whose numbers to make: isorand's own "v1", or another library's, as docs/seeds.md lists them.
    device: A name from `devices()`, or "auto". The default is "cpu", or the device that holds `out`.
    out: An array of NumPy, PyTorch, CuPy or DLPack to fill and return. It gives the shape and the type.
    position: Where another library's generator stands before the call.
    card: For "torch-cuda", the name of the card to imitate, such as "RTX 4090", or its thread count.
    state: For "numpy" and "xoshiro", the generator's words, in place of a seed.
    offset, total: The flat index of the first element wanted, and the whole array's length if the profile needs it.
    whole, corner: The shape of an array of which the result is a block, and the index at which that block starts.
"""

import importlib
from types import ModuleType

from ._array import Array
from ._audit import Verification, audit, verify
from ._catalog import Device, Row, devices, ops, split
from ._core import (
    DeviceError,
    UnsupportedError,
    __version__,
    bernoulli,
    bits,
    bootstrap_indices,
    brownian,
    dense,
    fold_in,
    integer,
    normal,
    permutation,
    set_num_threads,
    uniform,
)
from ._generator import Generator
from ._results import BootstrapResult, ConfidenceInterval, PermutationTestResult, StatisticsWarning
from ._statistics import bootstrap, permutation_test
from ._wild import WildBootstrapResult, wild_bootstrap

__all__ = [
    "Array",
    "BootstrapResult",
    "ConfidenceInterval",
    "Device",
    "DeviceError",
    "Generator",
    "PermutationTestResult",
    "Row",
    "StatisticsWarning",
    "UnsupportedError",
    "Verification",
    "WildBootstrapResult",
    "__version__",
    "audit",
    "bernoulli",
    "bits",
    "bootstrap",
    "bootstrap_indices",
    "brownian",
    "dense",
    "devices",
    "fold_in",
    "integer",
    "normal",
    "ops",
    "permutation",
    "permutation_test",
    "set_num_threads",
    "split",
    "uniform",
    "verify",
    "wild_bootstrap",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("dask", "torch"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
