"""Simulates how often the wild cluster bootstrap rejects a true null at 5%, for the table of docs/wild-bootstrap.md.

Seeds are fixed, so a run repeats exactly. The exit status is 1 if an ordinary design's rate is below 4% or above its
ceiling, if an interval disagrees with its test, or if the plain t test is not seen to fail where few are treated.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

import isorand

Array = NDArray[Any]
CLUSTERS = (6, 8, 12, 20, 30)
CEILINGS = (0.09, 0.085, 0.07, 0.065, 0.06)  # the method itself rejects too often with very few unequal clusters
ALPHA, ROWS_PER_CLUSTER, YEARS, REPLICATES = 0.05, 40, 8, 999


class Sample(NamedTuple):
    y: Array  # the first predictor's coefficient is 0
    x: Array
    absorb: Array | None = None


def unequal_clusters(count: int) -> Array:
    """Sizes grow geometrically, and the largest is ten times the smallest."""
    shares = np.geomspace(1, 10, count)
    return np.arange(count).repeat(np.round(shares / shares.sum() * ROWS_PER_CLUSTER * count).astype(int))


def shared(rng: np.random.Generator, labels: Array, correlation: float) -> Array:
    common = rng.normal(size=labels.max() + 1)[labels]
    values: Array = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * rng.normal(size=len(labels))
    return values


def continuous(rng: np.random.Generator, cluster: Array) -> Sample:
    x = np.column_stack([shared(rng, cluster, 0.5), shared(rng, cluster, 0.5)])
    return Sample(x[:, 1] + shared(rng, cluster, 0.3), x)


def heteroskedastic(rng: np.random.Generator, cluster: Array) -> Sample:
    x = np.column_stack([shared(rng, cluster, 0.5), shared(rng, cluster, 0.5)])
    return Sample(x[:, 1] + shared(rng, cluster, 0.3) * np.sqrt(1 + x[:, 0] ** 2), x)


def absorbed_clusters(rng: np.random.Generator, cluster: Array) -> Sample:
    """Each cluster has a slope of its own, so its rows still depend on each other."""
    x = shared(rng, cluster, 0.5)
    return Sample(0.3 * x * shared(rng, cluster, 1) + shared(rng, cluster, 0.3), x, cluster)


def absorbed_years(rng: np.random.Generator, cluster: Array) -> Sample:
    year, sample = np.arange(len(cluster)) % YEARS, continuous(rng, cluster)
    return Sample(sample.y + shared(rng, year, 1), sample.x + shared(rng, year, 1)[:, None], year)


def treated(count: Callable[[int], int]) -> Callable[[np.random.Generator, Array], Sample]:
    def make(rng: np.random.Generator, cluster: Array) -> Sample:
        clusters = cluster.max() + 1
        return Sample(shared(rng, cluster, 0.3), rng.permutation(clusters)[cluster] < count(clusters))

    return make


ORDINARY = {
    "continuous predictors": continuous,
    "errors that grow with the predictor": heteroskedastic,
    "the clusters absorbed": absorbed_clusters,
    "eight years absorbed": absorbed_years,
    "half the clusters treated": treated(lambda clusters: clusters // 2),
}
HARD = {"two clusters treated": treated(lambda _: 2), "one cluster treated": treated(lambda _: 1)}


def rates(make: Callable[[np.random.Generator, Array], Sample], clusters: int, samples: int) -> Array:
    """How often the bootstrap rejects, its interval misses 0, and t with clusters - 1 degrees of freedom rejects."""
    rng, cluster = np.random.default_rng(clusters), unequal_clusters(clusters)
    critical, counts = stats.t.isf(ALPHA / 2, clusters - 1), np.zeros(3)
    for seed in range(samples):
        y, x, absorb = make(rng, cluster)
        result = isorand.wild_bootstrap(y, x, cluster=cluster, absorb=absorb, n_resamples=REPLICATES, seed=seed)
        low, high = result.confidence_interval
        counts += [result.pvalue <= ALPHA, not low <= 0 <= high, abs(result.statistic) > critical]
    return counts / samples


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10_000, help="for each design and number of clusters")
    samples = parser.parse_args().samples
    warnings.simplefilter("ignore", isorand.StatisticsWarning)
    isorand.set_num_threads(1)
    print("| Design |", " | ".join(f"{clusters} clusters" for clusters in CLUSTERS), "|")
    print("|---" * (1 + len(CLUSTERS)) + "|")
    passed, widest_gap = True, 0.0
    for name, make in (ORDINARY | HARD).items():
        wild, missed, plain = np.transpose([rates(make, clusters, samples) for clusters in CLUSTERS])
        print(
            f"| {name} |", " | ".join(f"{w:.1%} ({p:.1%})" for w, p in zip(wild, plain, strict=True)), "|", flush=True
        )
        if name in ORDINARY:
            passed &= bool(np.all((wild > 0.04) & (wild < CEILINGS) & (missed <= wild) & (missed > wild - 0.002)))
            widest_gap = max(widest_gap, (wild - missed).max())
        else:
            passed &= bool(np.all((missed <= wild) & (plain > 0.1)))
    print(
        f"In the ordinary designs, the interval missed 0 as often as the test rejected, less at most {widest_gap:.2%}."
    )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
