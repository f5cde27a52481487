#!/usr/bin/env python3
"""Times the block bootstrap beside arch and NumPy, on one thread. It needs the package arch.

NumPy runs our algorithm for a mean: it draws the blocks of many replicates at once, and reads them from running sums.
"""

import os

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from arch.bootstrap import StationaryBootstrap
from numpy.typing import NDArray
from race import Clock, Run, processor_clock, race, repeated, report

import isorand

Array = NDArray[Any]
SHAPES = ((100, 5, 9999), (1000, 2, 9999), (5000, 20, 1999), (100_000, 50, 199), (1_000_000, 200, 49))  # rows, L, B
STATISTICS: dict[str, Callable[[Array], Any]] = {
    "mean": np.mean,
    "mean(x) / std(x)": lambda x: x.mean() / x.std(ddof=1),
    "median": np.median,
}


def with_numpy(x: Array, length: int, replicates: int) -> Array:
    rows, rng, means = len(x), np.random.default_rng(1), []
    running, blocks = np.cumsum(np.r_[0, x, x]), int(rows / length + 6 * (rows / length) ** 0.5)
    batch = max(1, 2**14 // blocks)
    for first in range(0, replicates, batch):
        shape = (min(batch, replicates - first), blocks)
        ends = np.minimum(rng.geometric(1 / length, shape).cumsum(1), rows)
        starts = rng.integers(rows, size=shape)
        means.append((running[starts + np.diff(ends, prepend=0)] - running[starts]).sum(1) / rows)
    return np.quantile(np.concatenate(means), [0.025, 0.975])


def main() -> None:
    warnings.simplefilter("ignore")
    isorand.set_num_threads(1)
    for rows, length, replicates in SHAPES:
        x = isorand.normal(rows, seed=1, dtype="f64")
        for name, function in STATISTICS.items():
            calls: dict[str, Callable[[], object]] = {
                "isorand": partial(isorand.bootstrap, (x,), name, block=length, n_resamples=replicates, seed=1),
                "arch": partial(StationaryBootstrap(length, x, seed=1).conf_int, function, replicates, "percentile"),
            }
            if name == "mean":
                calls["NumPy"] = partial(with_numpy, x, length, replicates)
            runs: dict[str, tuple[Run, Clock]] = {who: (repeated(call), processor_clock) for who, call in calls.items()}
            seconds = race(runs, turns=2, turn_seconds=0.05)
            report(f"{name}, {rows} rows, L = {length}, B = {replicates}", seconds, 1e3, "ms")


if __name__ == "__main__":
    main()
