"""Simulates the coverage of intervals and the size of tests, for the table of designs in docs/quality.md.

Seeds are fixed, so a run repeats exactly. Each line states the range that its rate must lie in, and the exit status is
1 if one is more than three standard errors outside it. A line marked "flawed" ignores its design, and must do badly.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal, special, stats

import isorand

Array = NDArray[Any]
Trial = Callable[[np.random.Generator], bool]
Line = tuple[str, Trial, float, float]
RESAMPLES = 999


def covers(truth: float, rng: np.random.Generator, data: Any, statistic: str, **options: Any) -> bool:
    low, high = isorand.bootstrap(data, statistic, n_resamples=RESAMPLES, seed=rng, **options).confidence_interval
    return bool(low <= truth <= high)


def rejects(rng: np.random.Generator, data: Any, statistic: str, **options: Any) -> bool:
    """Whether any column's p-value is at most 5%."""
    result = isorand.permutation_test(data, statistic, n_resamples=199, seed=rng, keep_distribution=False, **options)
    return bool(np.min(result.adjusted_pvalue if "adjust" in options else result.pvalue) <= 0.05)


# ---- Intervals ----


def series(rows: int, memory: float, options: dict[str, Any], rng: np.random.Generator) -> bool:
    values = signal.lfilter([1], [1, -memory], rng.standard_normal(200 + rows))[200:]
    return covers(0, rng, (values,), "mean", **options)


def skewed_mean(method: str, rng: np.random.Generator) -> bool:
    return covers(1, rng, (rng.exponential(size=20),), "mean", method=method)


def lift(by_user: bool, rng: np.random.Generator) -> bool:
    """Users differ in their rates and in their numbers of visits. The new arm's rate is a tenth higher."""
    user = np.arange(200).repeat(1 + rng.geometric(0.2, 200))
    views = 1 + rng.poisson(5, len(user))
    clicks = rng.binomial(views, 0.9 * rng.beta(2, 8, 200)[user] * np.where(user % 2, 1, 1.1))
    design = {"group": user % 2, "contrast": "lift", "cluster": user if by_user else None}
    return covers(0.1, rng, {"clicks": clicks, "views": views}, "sum(clicks) / sum(views)", **design)


def metric(name: str, models: int, truth_of_metric: float, rng: np.random.Generator) -> bool:
    """A positive's score is normal around 1, and a negative's around 0. A guess is positive above a half."""
    truth = rng.random(200) < 0.3
    scores = truth + np.sqrt(0.5) * (rng.standard_normal(200) + rng.standard_normal((models, 200)))
    answers = scores if name in ("auc", "average_precision") else scores > 0.5
    return covers(truth_of_metric if models == 1 else 0, rng, (truth, *answers), name)


def true_metrics() -> dict[str, float]:
    right, recalls = float(special.ndtr(0.5)), (np.arange(100_000) + 0.5) / 100_000
    guessed = 0.3 * right + 0.7 * (1 - right)
    chance = 0.3 * guessed + 0.7 * (1 - guessed)
    f1 = 0.6 * right / (0.3 + guessed)
    return {
        "auc": float(special.ndtr(np.sqrt(0.5))),
        "average_precision": np.mean(0.3 * recalls / (0.3 * recalls + 0.7 * special.ndtr(special.ndtri(recalls) - 1))),
        "accuracy": right,
        "f1": f1,
        "macro_f1": (f1 + 1.4 * right / (1.7 - guessed)) / 2,
        "kappa": (right - chance) / (1 - chance),
    }


def spearman(rng: np.random.Generator) -> bool:
    x, noise = rng.standard_normal((2, 50))
    return covers(6 / np.pi * np.arcsin(0.3), rng, (x, 0.6 * x + 0.8 * noise), "spearman")


def trimmed_mean(rng: np.random.Generator) -> bool:
    return covers(0, rng, (rng.standard_t(2, 50),), "trimmed_mean", trim=0.2)


def intervals() -> Iterator[Line]:
    for rows, memory, least in (200, 0.5, 0.86), (2000, 0.5, 0.92), (2000, 0.9, 0.88):
        for kind in "stationary", "circular":
            trial = partial(series, rows, memory, {"block": "auto", "block_type": kind})
            yield f"mean of an AR(1) of {memory}, {rows:,} rows, automatic {kind} blocks", trial, least, 0.96
    yield "flawed: an AR(1) of 0.5, 2,000 rows, without blocks", partial(series, 2000, 0.5, {}), 0, 0.8
    yield "mean of 20 exponential rows, studentized", partial(skewed_mean, "studentized"), 0.935, 0.96
    yield "mean of 20 exponential rows, BCa", partial(skewed_mean, "BCa"), 0.89, 0.96
    yield "lift of a click-through rate, 200 users as clusters", partial(lift, True), 0.935, 0.965
    yield "flawed: the same without clusters", partial(lift, False), 0, 0.85
    for name, truth in true_metrics().items():
        yield f"`{name}` of 200 rows", partial(metric, name, 1, truth), 0.93, 0.965
        yield f"`{name}` of 200 rows, the difference of two models", partial(metric, name, 2, truth), 0.92, 0.965
    yield "`spearman` of 50 rows", spearman, 0.935, 0.965
    yield "`trimmed_mean` of 50 rows with heavy tails", trimmed_mean, 0.92, 0.965


# ---- Tests ----


def many_columns(correlation: float, options: dict[str, Any], rng: np.random.Generator) -> bool:
    table = np.sqrt(correlation) * rng.standard_normal((20, 1))
    table = table + np.sqrt(1 - correlation) * rng.standard_normal((20, 100))
    return rejects(rng, (table[:8], table[8:]), "welch_t", **options)


def sites(respected: bool, rng: np.random.Generator) -> bool:
    """Sites with higher values also treat more of their patients."""
    site = np.arange(4).repeat(15)
    group = np.arange(60) % 15 >= 3 + 3 * site
    values = {"value": site / 2 + rng.standard_normal(60)}
    return rejects(rng, values, "mean_diff", group=group, strata=site if respected else None)


def schools(respected: bool, rng: np.random.Generator) -> bool:
    school = np.arange(16).repeat(rng.integers(2, 20, 16))
    values = {"value": rng.standard_normal(16)[school] / 2 + rng.standard_normal(len(school))}
    return rejects(rng, values, "mean_diff", group=school % 2, cluster=school if respected else None)


def tests() -> Iterator[Line]:
    for correlation in 0, 0.7:
        trial = partial(many_columns, correlation, {"adjust": "max-t"})
        yield f"any of 100 columns with a correlation of {correlation}, max-T", trial, 0.05, 0.05
    yield "any of 100 columns with a correlation of 0.7, `bh`", partial(many_columns, 0.7, {"adjust": "bh"}), 0, 0.05
    yield "flawed: the same without adjustment", partial(many_columns, 0.7, {}), 0.2, 1
    yield "patients within 4 sites that treat unequal shares", partial(sites, True), 0.05, 0.05
    yield "flawed: the same without strata", partial(sites, False), 0.1, 1
    yield "16 schools of 2 to 19 pupils as clusters", partial(schools, True), 0.05, 0.05
    yield "flawed: the same without clusters", partial(schools, False), 0.1, 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10_000, help="for each line")
    samples = parser.parse_args().samples
    warnings.simplefilter("ignore", isorand.StatisticsWarning)
    isorand.set_num_threads(1)
    passed = True
    for heading, lines in ("95% interval | Covers", intervals()), ("Test of a true null at 5% | Rejects", tests()):
        print(f"\n| {heading} |\n|---|--:|")
        for name, trial, least, most in lines:
            rng = np.random.default_rng(1)
            count = sum(trial(rng) for _ in range(samples))
            fits = min(stats.binom.cdf(count, samples, least), stats.binom.sf(count - 1, samples, most)) > 0.00135
            print(f"| {name} | {count / samples:.1%}{'' if fits else ' (out of range)'} |", flush=True)
            passed &= fits
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
