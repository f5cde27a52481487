#!/usr/bin/env python3
"""Times the wild cluster bootstrap beside wildboottest and NumPy, on one thread. It needs wildboottest and statsmodels.

isorand gives the p-value and the interval, and the peers only the p-value. wildboottest starts from a statsmodels model
that is already built, and gets a factor as its dummies. NumPy runs the same algorithm as ours, with matrix products.
"""

import os

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import statsmodels.api as sm
from numpy.typing import NDArray
from race import Clock, Run, processor_clock, race, repeated, report
from wildboottest.wildboottest import wildboottest

import isorand

Array = NDArray[Any]
WEIGHTS = {"rademacher": np.array([1.0, -1]), "webb": np.sqrt([1.5, 1, 0.5, 0.5, 1, 1.5]) * [-1, -1, -1, 1, 1, 1]}
MOST_PEER_WORK = 4e9  # wildboottest takes the square of the clusters for each replicate


class Shape(NamedTuple):
    rows: int
    predictors: int
    clusters: int
    replicates: int = 9999
    levels: int = 0  # of a factor that crosses the clusters
    distribution: str = "rademacher"

    def __str__(self) -> str:
        more = f", {self.levels} levels" * bool(self.levels) + ", Webb" * (self.distribution == "webb")
        return f"{self.rows} x {self.predictors}, {self.clusters} clusters, B = {self.replicates}{more}"


SHAPES = (
    Shape(100_000, 10, 200),
    Shape(100_000, 10, 200, distribution="webb"),
    Shape(100_000, 10, 200, levels=30),
    Shape(220, 2, 11, distribution="webb"),
    Shape(1000, 3, 50, replicates=999_999),
    Shape(2_000_000, 5, 50),
    Shape(100_000, 100, 50),
    Shape(100_000, 3, 10_000),
)


def with_numpy(y: Array, design: Array, cluster: Array, shape: Shape) -> float:
    """The normal equations, each cluster's scores, and the weights in batches that fit a cache."""
    inverse = np.linalg.inv(design.T @ design)
    beta, influence = inverse @ (design.T @ y), design @ inverse[0]
    residual = y - design @ (beta - inverse[0] * beta[0] / inverse[0, 0])
    scores, leverages = (
        np.array([np.bincount(cluster, column * factor) for column in design.T]) for factor in (residual, influence)
    )
    own, refit = inverse[0] @ scores, inverse @ scores

    def t(weights: Array) -> Array:
        new = weights * own - (weights @ refit.T) @ leverages
        values: Array = weights @ own / np.sqrt(np.einsum("ij,ij->i", new, new))
        return values

    rng, weights, observed = np.random.default_rng(1), WEIGHTS[shape.distribution], abs(t(np.ones((1, len(own)))))
    batch, extreme = max(100_000 // len(own), 16), 0
    for first in range(0, shape.replicates, batch):
        choices = rng.integers(len(weights), size=(min(batch, shape.replicates - first), len(own)), dtype=np.uint8)
        extreme += int(np.sum(abs(t(weights.take(choices))) >= observed))
    return (extreme + 1) / (shape.replicates + 1)


def contestants(shape: Shape) -> dict[str, Callable[[], float]]:
    """Each gives its p-value."""
    rng = np.random.default_rng(0)
    cluster, level = rng.integers(shape.clusters, size=shape.rows), rng.integers(shape.levels or 1, size=shape.rows)
    x = rng.normal(size=(shape.rows, shape.predictors))
    y = rng.normal(size=shape.rows) + rng.normal(size=shape.clusters)[cluster]
    design = np.column_stack([x, np.eye(shape.levels or 1)[level]])
    model = sm.OLS(y, design)
    ours: dict[str, Any] = {"absorb": level if shape.levels else None, "distribution": shape.distribution, "seed": 1}
    theirs = {"weights_type": shape.distribution, "seed": 1, "parallel": False, "show": False}
    calls: dict[str, Callable[[], float]] = {
        "isorand": lambda: isorand.wild_bootstrap(y, x, cluster=cluster, n_resamples=shape.replicates, **ours).pvalue,
        "NumPy": partial(with_numpy, y, np.asfortranarray(design), cluster, shape),
    }
    if shape.replicates * shape.clusters**2 <= MOST_PEER_WORK:
        calls["wildboottest"] = lambda: wildboottest(model, shape.replicates, cluster, "x1", **theirs)["p-value"].item()
    return calls


def main() -> None:
    warnings.simplefilter("ignore")
    isorand.set_num_threads(1)
    for shape in SHAPES:
        calls = contestants(shape)
        pvalues = [call() for call in calls.values()]
        if max(pvalues) - min(pvalues) > 4 / shape.replicates**0.5:
            raise SystemExit(f"{shape}: the contestants disagree, with p-values {pvalues}")
        runs: dict[str, tuple[Run, Clock]] = {name: (repeated(call), processor_clock) for name, call in calls.items()}
        report(shape, race(runs, turns=3, turn_seconds=0.05), 1e3, "ms")


if __name__ == "__main__":
    main()
