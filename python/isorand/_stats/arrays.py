"""Samples of any library as NumPy arrays, and their missing values."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

DLPACK_CPU = 1


def is_missing(item: Any) -> bool:
    return item is None or type(item).__name__ == "NAType" or bool(item != item)


def gaps_in(array: NDArray[Any]) -> NDArray[np.bool_]:
    if array.dtype.kind in "biuSU":
        return np.zeros(array.shape, bool)
    gaps: NDArray[np.bool_] = np.vectorize(is_missing, [bool])(array) if array.dtype == object else array != array
    return gaps


def on_host(array: Any) -> Any:
    """An array that may lie on a GPU, as something that NumPy can read. Anything else is left as it is."""
    if isinstance(array, np.ndarray | list | tuple):
        return array
    if hasattr(array, "detach") and hasattr(array, "cpu"):  # PyTorch
        tensor = array.detach().cpu()
        numpy_lacks_type = tensor.is_floating_point() and tensor.element_size() < 4
        return (tensor.float() if numpy_lacks_type else tensor).numpy(force=True)
    if hasattr(array, "to_arrow") and type(array).__module__.startswith("cudf"):
        return array.to_arrow()
    if hasattr(type(array), "__cuda_array_interface__"):
        for copy_to_host in ("get", "copy_to_host"):  # CuPy, Numba
            if hasattr(array, copy_to_host):
                return getattr(array, copy_to_host)()
    if hasattr(array, "__dlpack__") and not hasattr(array, "__array__"):  # JAX's __array__ makes the copy itself
        is_here = array.__dlpack_device__()[0] == DLPACK_CPU
        return np.from_dlpack(array) if is_here else np.from_dlpack(array, device="cpu")
    return array


def _as_items(items: Any) -> NDArray[Any]:
    """NumPy would turn a NaN among strings into the string 'nan'."""
    array = np.asarray(items)
    if array.dtype.kind not in "US" or isinstance(items, np.ndarray):
        return array
    objects = np.asarray(items, object)
    return objects if gaps_in(objects).any() else array


def _is_number_or_missing(item: Any) -> bool:
    return isinstance(item, numbers.Number | np.bool_) or is_missing(item)


def as_array(sample: Any) -> NDArray[Any]:
    """Numbers have NaN for any kind of missing value."""
    if type(sample) is np.ndarray and sample.dtype.kind in "fiub":
        return sample
    sample = on_host(sample)
    array = _as_items(sample)
    if array.dtype.type.__module__ == "ml_dtypes":  # JAX's bfloat16
        return array.astype(np.float32)
    mask = getattr(sample, "mask", False) if isinstance(sample, np.ndarray) else False
    if mask is not False and np.any(mask):
        return np.where(mask, np.nan, array if array.dtype.kind in "fiub" else array.astype(object))
    if array.dtype != object or not all(map(_is_number_or_missing, array.flat)):
        return array
    return np.where(gaps_in(array), np.nan, array).astype(np.float64)
