"""One seed, the same bits on every device: random arrays, bootstraps and permutation tests. Not for cryptography.

`isorand.torch` and `isorand.dask` import their frameworks, and so are loaded on first use.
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
