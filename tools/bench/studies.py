#!/usr/bin/env python3
"""Time whole bootstraps and permutation tests on one CPU thread, beside SciPy at its best batch (docs/performance.md).

Both give percentile intervals, because SciPy's BCa takes time in the square of the rows. At large sizes SciPy runs
fewer replicates than isorand does, and the times are for each draw.
"""

import argparse
import ctypes
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from race import Library, host_clock, repeated
from scipy import stats

Array = NDArray[Any]
RESAMPLE, INDEPENDENT, SAMPLES, PAIRINGS = range(4)
SCIPY_DRAWS = 10**7


def pearson(x: Array, y: Array, axis: int) -> Any:
    x, y = x - x.mean(axis, keepdims=True), y - y.mean(axis, keepdims=True)
    return np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))  # the axis is always the last


def mean_diff(x: Array, y: Array, axis: int) -> Any:
    return x.mean(axis) - y.mean(axis)


def ols(y: Array, *x: Array, axis: int) -> Any:
    design = np.stack([np.ones_like(y), *x], axis=-2)
    return np.moveaxis(np.linalg.solve(design @ design.mT, design @ y[..., None])[..., 0], axis, 0)


PEERS: dict[str, Callable[..., Any]] = {"mean": np.mean, "median": np.median, "pearson": pearson, "ols": ols}
PEERS |= {"mean_diff": mean_diff, "std": partial(np.std, ddof=1)}


@dataclass(frozen=True)
class Study:
    scheme: int
    statistic: str
    rows: int
    columns: int = 1
    data: str = "normal"  # or "decimal", "wide", "clusters", "each"

    def table(self) -> Array:
        rng = np.random.default_rng(1)
        x = rng.standard_normal((self.columns, self.rows))
        return (
            x.round(2)
            if self.data == "decimal"
            else x * 10 ** rng.uniform(-30, 30, x.shape)
            if self.data == "wide"
            else x
        )


def studies() -> Iterator[Study]:
    for scheme, statistic, columns in (
        (RESAMPLE, "mean", 1),
        (RESAMPLE, "median", 1),
        (RESAMPLE, "pearson", 2),
        (INDEPENDENT, "mean_diff", 1),
    ):
        yield from (Study(scheme, statistic, rows, columns) for rows in (100, 777, 10**4, 10**6))
    yield from (Study(RESAMPLE, "mean", 10**4, 1, data) for data in ("decimal", "wide", "clusters"))
    yield from (Study(RESAMPLE, "std", 10**4), Study(RESAMPLE, "ols", 10**4, 4))
    yield from (Study(SAMPLES, "mean_diff", 10**4, 2), Study(PAIRINGS, "pearson", 10**4, 2))
    yield Study(INDEPENDENT, "mean_diff", 200, 20000, "each")


def ours(library: Library, device: str, study: Study, x: Array, resamples: int) -> None:
    rows = np.arange(study.rows, dtype=np.uint32)
    labels = [rows % 2 if study.scheme == INDEPENDENT else None, rows // 10 if study.data == "clusters" else None]
    pointers = [ctypes.c_void_p(None if array is None else array.ctypes.data) for array in (x, *labels)]
    sizes = (study.columns, ctypes.c_uint64(study.rows))
    head = (device.encode(), 1, study.scheme, study.statistic.encode(), pointers[0])
    if library.c.ours_analyse(*head, *sizes, *pointers[1:], ctypes.c_uint64(resamples), int(study.data == "each")):
        raise RuntimeError(library.c.ours_error().decode())


def scipy(study: Study, x: Array, resamples: int, batch: int) -> None:
    options = {"n_resamples": resamples, "batch": batch, "vectorized": True, "axis": -1, "rng": 1}
    statistic = PEERS[study.statistic]
    if study.scheme == RESAMPLE:  # equal clusters are rows of their means
        samples = x.reshape(1, -1, 10).mean(-1) if study.data == "clusters" else x
        stats.bootstrap(tuple(samples), statistic, paired=study.columns > 1, method="percentile", **options)
    elif study.scheme == INDEPENDENT:
        stats.permutation_test((x[:, ::2].copy(), x[:, 1::2].copy()), statistic, **options)
    elif study.scheme == SAMPLES:
        stats.permutation_test((x[0] - x[1],), np.mean, permutation_type="samples", **options)
    else:
        stats.permutation_test((x[1],), partial(statistic, x[0]), permutation_type="pairings", **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build" / "release")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", default="", help="text that a study's name must contain")
    args = parser.parse_args()
    library = Library(args.build)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for study in studies():
        name = f"{'permutation' if study.scheme else 'bootstrap'} {study.statistic} {study.rows} {study.data}"
        if args.only not in name:
            continue
        x = study.table()
        draws = x.size if study.data == "each" else study.rows
        resamples, few = (
            (999 if draws >= 10**6 else 9999),
            min(9999, SCIPY_DRAWS // draws // (1 if study.scheme != SAMPLES else 40)),
        )
        runs = {0: repeated(partial(ours, library, args.device, study, x, resamples))}
        runs |= {
            b: repeated(partial(scipy, study, x, few, b)) for b in {max(1, 2**k // draws) for k in (14, 16, 18, 20)}
        }
        seconds = [{batch: host_clock(run, 1) for batch, run in runs.items()} for _ in range(2)]
        mine = min(turn.pop(0) for turn in seconds) / resamples / draws
        theirs = min(min(turn.values()) for turn in seconds) / few / draws
        print(f"{name:<40} {mine * 1e9:6.3g} ns a draw | SciPy {theirs * 1e9:.3g} ({theirs / mine:.1f}x)", flush=True)


if __name__ == "__main__":
    main()
