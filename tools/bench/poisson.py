#!/usr/bin/env python3
"""Times the Poisson bootstrap beside SciPy's bootstrap and Poisson weights in NumPy, on one thread.

A figure is the time of a whole call with its interval, for each row and replicate. The slower peers draw fewer
replicates, and SciPy gets the best of several batch sizes. NumPy looks its weights up from 16 random bits, and then
makes one matrix product.
"""

import os

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from race import report
from scipy import stats

import isorand

Array = NDArray[Any]
OUR_DRAWS, PEER_DRAWS, TURNS = 10**9, 3 * 10**7, 3
WEIGHTS = stats.poisson(1).ppf((np.arange(2**16) + 0.5) / 2**16)


def mean(x: Array, axis: int) -> Any:
    return x.mean(axis)


def ratio(x: Array, y: Array, axis: int) -> Any:
    return x.sum(axis) / y.sum(axis)


def with_scipy(columns: tuple[Array, ...], replicates: int, batch: int) -> float:
    function = mean if len(columns) == 1 else ratio
    options = {"paired": len(columns) > 1, "method": "percentile", "n_resamples": replicates, "batch": batch}
    return float(stats.bootstrap(columns, function, rng=np.random.default_rng(1), **options).standard_error)


def with_numpy(columns: tuple[Array, ...], replicates: int) -> float:
    rows, rng = len(columns[0]), np.random.default_rng(1)
    table = np.column_stack([*columns, np.ones(rows)][:2])
    sums, step = np.zeros((replicates, 2)), max(2**16 // replicates, 4)
    for first in range(0, rows, step):
        part = table[first : first + step]
        bits = rng.bit_generator.random_raw(-(-replicates * len(part) // 4)).view(np.uint16)
        sums += WEIGHTS.take(bits[: replicates * len(part)]).reshape(replicates, -1) @ part
    values = sums[:, 0] / sums[:, 1]
    np.quantile(values, [0.025, 0.975])
    return float(values.std(ddof=1))


def with_isorand(columns: tuple[Array, ...], replicates: int, device: str) -> float:
    statistic = "mean" if len(columns) == 1 else "sum(x) / sum(y)"
    options: dict[str, Any] = {"paired": True, "n_resamples": replicates, "seed": 1, "device": device}
    return float(isorand.bootstrap(columns, statistic, resampling="poisson", **options).standard_error)


def seconds_of(call: Callable[[], float]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 77_777, 10**6])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    isorand.set_num_threads(1)
    for rows in arguments.rows:
        x, y = np.random.default_rng(0).lognormal(size=(2, rows))
        ours, theirs = (min(max(draws // rows, 30), 9999) for draws in (OUR_DRAWS, PEER_DRAWS))
        for name, columns in (("mean", (x,)), ("ratio of sums", (x, y))):
            calls = {"isorand": partial(with_isorand, columns, ours, arguments.device)}
            calls["NumPy"] = partial(with_numpy, columns, theirs)
            for batch in {max(elements // rows, 1) for elements in (2**16, 2**20)}:
                calls[f"SciPy {batch}"] = partial(with_scipy, columns, theirs, batch)
            errors = [call() for call in calls.values()]
            if max(errors) / min(errors) > 1 + 4 / theirs**0.5:
                raise SystemExit(f"the contestants disagree, with standard errors {errors}")
            best: dict[str, float] = {}
            for who, call in TURNS * list(calls.items()):
                each = seconds_of(call) / rows / (ours if who == "isorand" else theirs)
                best[who.split()[0]] = min(each, best.get(who.split()[0], each))
            report(f"{name} of {rows} rows, B = {ours}", best, 1e9, "ns")


if __name__ == "__main__":
    main()
