"""Simulates how often the Poisson bootstrap's 95% interval holds the truth, for the table of docs/large-data.md.

The rows go through partial results, in two pieces that cut across the clusters. In brackets is the percentile interval
of the ordinary bootstrap, on the same samples. Seeds are fixed, so a run repeats exactly. The exit status is 1 if an
interval that has no warning covers under 93% or over 97%, or is more than 1.5 points from the ordinary one.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import isorand

UNITS = (10, 30, 100, 1000)  # in each group
REPLICATES = 999


class Sample(NamedTuple):
    columns: dict[str, NDArray[Any]]
    statistic: str
    truth: float
    design: dict[str, Any]


def normal_mean(units: int, rng: np.random.Generator) -> Sample:
    return Sample({"x": rng.normal(size=units)}, "mean(x)", 0, {})


def skewed_mean(units: int, rng: np.random.Generator) -> Sample:
    return Sample({"x": rng.exponential(size=units)}, "mean(x)", 1, {})


def correlation(units: int, rng: np.random.Generator) -> Sample:
    x, noise = rng.normal(size=(2, units))
    return Sample({"x": x, "y": 0.6 * x + 0.8 * noise}, "corr(x, y)", 0.6, {})


def clustered_mean(units: int, rng: np.random.Generator) -> Sample:
    user = rng.permutation(np.arange(units).repeat(rng.geometric(0.25, units)))
    x = rng.normal(size=units)[user] + rng.normal(size=len(user))
    return Sample({"x": x, "user": user}, "mean(x)", 0, {"cluster": "user"})


def lift(units: int, rng: np.random.Generator) -> Sample:
    """Users differ in their rates and in their numbers of visits. The new arm's rate is a tenth higher."""
    user = rng.permutation(np.arange(2 * units).repeat(rng.geometric(0.25, 2 * units)))
    views = 1 + rng.poisson(5, len(user))
    clicks = rng.binomial(views, 0.9 * rng.beta(2, 8, 2 * units)[user] * np.where(user % 2, 1.1, 1))
    design = {"cluster": "user", "group": "arm", "groups": [1, 0], "contrast": "lift"}
    columns = {"clicks": clicks, "views": views, "user": user, "arm": user % 2}
    return Sample(columns, "sum(clicks) / sum(views)", 0.1, design)


def total(units: int, rng: np.random.Generator) -> Sample:
    """The number of units is itself random, as Poisson weights suppose and the ordinary bootstrap does not."""
    return Sample({"x": rng.exponential(size=max(rng.poisson(units), 2))}, "sum(x)", units, {})


DESIGNS = {
    "mean of normal rows": normal_mean,
    "mean of exponential rows": skewed_mean,
    "correlation of 0.6": correlation,
    "mean, with unequal clusters": clustered_mean,
    "lift of a ratio, clustered by user": lift,
    "total of a random number of rows": total,
}


def rates(make: Callable[[int, np.random.Generator], Sample], units: int, samples: int) -> NDArray[Any]:
    """How often the Poisson interval covers, how often the ordinary one does, and how often the first warns."""
    rng, counts = np.random.default_rng(units), np.zeros(3)
    for seed in range(samples):
        columns, statistic, truth, design = make(units, rng)
        options: dict[str, Any] = {"n_resamples": REPLICATES, "seed": seed, "method": "percentile", **design}
        cuts = zip(*(np.array_split(column, 2) for column in columns.values()), strict=True)
        pieces = (dict(zip(columns, cut, strict=True)) for cut in cuts)
        poisson = isorand.bootstrap(pieces, statistic, resampling="poisson", **options)
        intervals = poisson.confidence_interval, isorand.bootstrap(columns, statistic, **options).confidence_interval
        counts += [*(low <= truth <= high for low, high in intervals), "few_poisson_units" in poisson.flags]
    return counts / samples


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=2000, help="for each design and number of units")
    samples = parser.parse_args().samples
    warnings.simplefilter("ignore", isorand.StatisticsWarning)
    isorand.set_num_threads(1)
    print("| Statistic |", " | ".join(f"{units:,} units" for units in UNITS), "|")
    print("|---" * (1 + len(UNITS)) + "|")
    passed = True
    for name, make in DESIGNS.items():
        poisson, ordinary, warned = np.transpose([rates(make, units, samples) for units in UNITS])
        cells = (f"{own:.1%} ({other:.1%})" for own, other in zip(poisson, ordinary, strict=True))
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
        is_right = (abs(poisson - 0.95) < 0.02) & ((abs(poisson - ordinary) < 0.015) | (make is total))
        passed &= bool(np.all(is_right | (warned == 1)) and warned[-1] == 0)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
