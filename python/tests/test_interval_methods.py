"""Studentized and expanded intervals, against their definitions in NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from references import resampled_rows
from scipy import stats

from isorand import bootstrap

pytestmark = pytest.mark.filterwarnings("ignore::isorand.StatisticsWarning")
ROWS = 36
X, Y = np.random.default_rng(1).lognormal(size=(2, ROWS))


def weighted_covariance(w, x, y):
    return (w @ ((x - w @ x / w.sum()) * (y - w @ y / w.sum()))) / (w.sum() - 1)


# Each as a smooth function of the rows' weights.
STATISTICS = {
    "mean": (1, lambda w, x, y: w @ x / w.sum()),
    "ratio": (2, lambda w, x, y: w @ x / (w @ y)),
    "mean_diff": (2, lambda w, x, y: w @ (x - y) / w.sum()),
    "std": (1, lambda w, x, y: weighted_covariance(w, x, x) ** 0.5),
    "pearson": (
        2,
        lambda w, x, y: (
            weighted_covariance(w, x, y) / (weighted_covariance(w, x, x) * weighted_covariance(w, y, y)) ** 0.5
        ),
    ),
    "log(mean(x)) + sum(x * y) / sum(y)": (2, lambda w, x, y: np.log(w @ x / w.sum()) + w @ (x * y) / (w @ y)),
}


def value_and_error(function, rows, size, stratum_sizes):
    """The delta method by complex steps: a unit of `size` rows has the influence of a change in its weight."""
    units = np.eye(len(rows) // size).repeat(size, 1)
    influences = np.array([function(1 + 1e-20j * unit, X[rows], Y[rows]).imag * 1e20 for unit in units])
    strata = np.split(influences, np.cumsum(stratum_sizes)[:-1])
    return function(np.ones(len(rows)), X[rows], Y[rows]), sum(len(s) * s.var(ddof=1) for s in strata) ** 0.5


@pytest.mark.parametrize(
    ("size", "stratum_sizes"), [(1, [36]), (3, [12]), (2, [7, 11])], ids=["rows", "clusters", "strata"]
)
@pytest.mark.parametrize("name", STATISTICS)
def test_a_studentized_interval_uses_the_delta_methods_errors(name, size, stratum_sizes):
    columns, function = STATISTICS[name]
    design = {"seed": 2} | ({"cluster": np.arange(ROWS) // size} if size > 1 else {})
    if len(stratum_sizes) > 1:
        design["strata"] = np.arange(2).repeat(np.multiply(stratum_sizes, size))
    observed, error = value_and_error(function, np.arange(ROWS), size, stratum_sizes)
    values, errors = np.transpose(
        [value_and_error(function, r, size, stratum_sizes) for r in resampled_rows(ROWS, 41, **design)]
    )
    result = bootstrap((X, Y)[:columns], name, paired=True, method="studentized", n_resamples=41, **design)
    expected = observed - error * np.quantile((values - observed) / errors, [0.975, 0.025])
    assert_allclose(result.confidence_interval, expected, rtol=1e-8)


def test_an_offset_costs_a_studentized_interval_no_accuracy():
    x = np.round(X * 64) / 64
    plain, far = (bootstrap((x + offset,), "std", method="studentized", seed=1) for offset in (0, 2.0**40))
    assert_allclose(far.confidence_interval, plain.confidence_interval, rtol=1e-12)


def test_resamples_that_do_not_vary_leave_a_studentized_interval_open():
    result = bootstrap((np.arange(20) < 2,), "mean", method="studentized", seed=1)
    assert (result.confidence_interval.high, result.flags) == (np.inf, ("unbounded_interval",))


def test_two_groups_are_studentized_by_welchs_error():
    seen = []

    def pivot(x, y):
        seen.append(np.hypot(stats.sem(x), stats.sem(y)))
        return (x.mean() - y.mean() - (X.mean() - Y[:9].mean())) / seen[-1]

    options = {"n_resamples": 99, "seed": 1}
    pivots = bootstrap((X, Y[:9]), pivot, method="percentile", vectorized=False, fuse=False, **options)
    result = bootstrap((X, Y[:9]), "mean_diff", method="studentized", **options)
    expected = result.statistic - np.hypot(stats.sem(X), stats.sem(Y[:9])) * np.array(pivots.confidence_interval)[::-1]
    assert_allclose(result.confidence_interval, expected, rtol=1e-10)


@pytest.mark.parametrize("statistic", ["median", "mean(x) / quantile(x, 0.9)", lambda x: np.sort(x)[3]])
def test_what_has_no_delta_method_is_refused(statistic):
    with pytest.raises(ValueError, match="studentized"):
        bootstrap((X,), statistic, method="studentized", seed=1)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("clusters", [2, 3, 4, 11, 200, 2001, 2002, 5000])
def test_an_expanded_interval_is_bcas_widened_by_students_t(clusters, level):
    x = np.random.default_rng(clusters).normal(size=2 * clusters)
    options = {"cluster": np.arange(2 * clusters) // 2, "confidence_level": level, "n_resamples": 99, "seed": 1}
    plain, default = bootstrap((x,), "mean", method="BCa", **options), bootstrap((x,), "mean", **options)
    tail = (1 + level) / 2
    factor = (clusters / (clusters - 1)) ** 0.5 * stats.t.ppf(tail, clusters - 1) / stats.norm.ppf(tail)
    assert default.method == "expanded"
    assert_allclose(
        default.confidence_interval - x.mean(), factor * (plain.confidence_interval - x.mean()), rtol=1e-9, atol=1e-13
    )
