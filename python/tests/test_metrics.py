"""The metrics of models and the statistics of ranks, against scikit-learn, SciPy and brute force."""

import functools
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from references import acceleration, resampled_rows
from scipy import stats
from sklearn import metrics

import isorand
from isorand import bootstrap, permutation_test

pytestmark = pytest.mark.filterwarnings("ignore::isorand.StatisticsWarning")
ROWS = 36
METRICS = {
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "accuracy": metrics.accuracy_score,
    "f1": metrics.f1_score,
    "macro_f1": functools.partial(metrics.f1_score, average="macro"),
    "kappa": metrics.cohen_kappa_score,
}
CLUSTER = np.arange(ROWS) * 7 % ROWS // 3
DESIGNS = {"rows": {}, "clusters in strata": {"cluster": CLUSTER, "strata": CLUSTER % 2}}


def models(name, rows=ROWS, seed=1):
    """A truth, and what two models make of it. Scores have ties."""
    rng = np.random.default_rng(seed)
    classes = 2 if name in ("auc", "average_precision", "f1") else 4
    truth = rng.permutation(rows) % classes
    if name in ("auc", "average_precision"):
        return truth, *(rng.normal(size=(2, rows)) + truth).round(1)
    return truth, *np.where(rng.random((2, rows)) < 0.6, truth, rng.integers(0, classes, (2, rows)))


def difference_of(metric):
    return lambda truth, first, second: metric(truth, first) - metric(truth, second)


def cases():
    for name, metric in METRICS.items():
        yield pytest.param(name, models(name)[:2], metric, {}, id=name)
        yield pytest.param(name, models(name), difference_of(metric), {}, id=f"{name} of two models")
    x, y = np.random.default_rng(2).lognormal(size=(2, ROWS)).round(1)
    yield pytest.param("spearman", (x, x + y), lambda x, y: stats.spearmanr(x, y).statistic, {}, id="spearman")
    for trim in 0, 0.1, 0.25, 1 / 3:
        function = functools.partial(stats.trim_mean, proportiontocut=trim)
        yield pytest.param("trimmed_mean", (x - y,), function, {"trim": trim}, id=f"trimmed_mean {trim:.2f}")


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
@pytest.mark.parametrize(("name", "columns", "function", "options"), list(cases()))
def test_replicates_and_acceleration_are_the_outside_tools(name, columns, function, options, design):
    result = bootstrap(columns, name, n_resamples=8, seed=5, method="BCa", **options, **design)
    expected = [function(*(column[rows] for column in columns)) for rows in resampled_rows(ROWS, 8, seed=5, **design)]
    assert_allclose(result.statistic, function(*columns), rtol=1e-13, atol=1e-15)
    assert_allclose(result.bootstrap_distribution, expected, rtol=1e-13, atol=1e-15)
    assert_allclose(result.acceleration, acceleration(function, columns, **design), rtol=1e-8, atol=1e-12)


def test_a_trim_cuts_as_many_rows_as_scipys():
    x = np.arange(200.0) ** 2
    for rows, trim in itertools.product(range(2, 200, 7), (0.05, 0.1, 0.2, 0.29, 0.3, 1 / 3, 0.35, 0.49, 1e-12)):
        result = bootstrap((x[:rows],), "trimmed_mean", trim=trim, n_resamples=1, seed=1, method="percentile")
        assert result.statistic == pytest.approx(stats.trim_mean(x[:rows], trim), rel=1e-14), (rows, trim)


def test_the_jackknife_of_many_small_clusters_is_close_to_the_true_one():
    truth, score, _ = models("auc", 4100)
    cluster = np.arange(4100) // 2

    def auc(truth, score):
        order = np.sort(score[truth == 0])
        positives = score[truth == 1]
        return np.mean(np.searchsorted(order, positives) + np.searchsorted(order, positives, "right")) / 2 / len(order)

    result = bootstrap((truth, score), "auc", cluster=cluster, n_resamples=9, seed=1)
    assert result.acceleration == pytest.approx(acceleration(auc, (truth, score), cluster), rel=1e-2)


@pytest.mark.parametrize("name", METRICS)
def test_two_models_are_tested_by_swapping_their_answers(name):
    truth, first, second = models(name, 6, seed=4)
    gap = difference_of(METRICS[name])
    swaps = itertools.product((False, True), repeat=6)
    null = np.array([gap(truth, np.where(swap, second, first), np.where(swap, first, second)) for swap in swaps])
    result = permutation_test((truth, first, second), name)
    assert result.exact
    assert_allclose(np.sort(result.null_distribution), np.sort(null), atol=1e-14)
    assert (result.count_less, result.count_greater) == (sum(null <= null[0] + 1e-12), sum(null >= null[0] - 1e-12))


@pytest.mark.parametrize("seed", range(4))
def test_the_rank_tests_are_exact_with_ties(seed):
    x, y = np.random.default_rng(seed).integers(0, 5, (2, 6)) + [[0], [seed]] + np.arange(6) // 5 * 9

    def u(x, y, axis):
        return stats.mannwhitneyu(x, y, axis=axis, method="asymptotic").statistic

    ours, theirs = permutation_test((x[:5], y), "mann_whitney"), stats.permutation_test((x[:5], y), u)
    assert (ours.statistic, ours.pvalue) == (theirs.statistic, pytest.approx(theirs.pvalue))
    null = np.array([np.dot(stats.rankdata(x), order) for order in itertools.permutations(stats.rankdata(y))])
    ours = permutation_test((x, y), "spearman", alternative="greater")
    assert ours.statistic == pytest.approx(stats.spearmanr(x, y).statistic)
    assert ours.pvalue == pytest.approx(np.mean(null >= null[0]))


def test_the_error_of_an_auc_is_delongs():
    truth, score, _ = models("auc", 600)
    wins = np.sign(score[truth == 1, None] - score[truth == 0]) / 2 + 0.5
    variance = sum(wins.mean(axis).var(ddof=1) / 300 for axis in (0, 1))
    assert bootstrap((truth, score), "auc", seed=1).standard_error == pytest.approx(variance**0.5, rel=0.03)


def test_a_resample_with_one_class_is_counted_and_flagged():
    truth, score = np.arange(12) < 2, np.arange(12.0) % 5
    result = bootstrap((truth, score), "auc", n_resamples=300, seed=1)
    lacking = ~truth[isorand.bootstrap_indices(12, replicates=300, seed=1)].any(1)
    assert np.array_equal(np.isnan(result.bootstrap_distribution), lacking)
    assert result.n_invalid == lacking.sum() > 0
    assert result.flagged("invalid_replicates")


@pytest.mark.parametrize(
    ("data", "name", "options", "words"),
    [
        (([1, 1, 1], [0.1, 0.2, 0.3]), "auc", {}, "only one class"),
        (([0, 0, 0], [0.1, 0.2, 0.3]), "average_precision", {}, "only one class"),
        (([0, 1, 1], [0.1, 0.2, 0.3]), "f1", {}, "scores"),
        (([1.0, 2, 3],), "trimmed_mean", {}, "trim"),
        (([1.0, 2, 3],), "trimmed_mean", {"trim": 0.5}, "below 0.5"),
        (([0, 1, 1], [0.1, 0.2, 0.3]), "auc", {"method": "studentized"}, "smooth"),
        (([0, 1, 1], [0.1, 0.2, 0.3]), "auc", {"resampling": "poisson"}, "sums"),
    ],
)
def test_what_cannot_be_answered_is_refused_with_its_cause(data, name, options, words):
    with pytest.raises(ValueError, match=words):
        bootstrap(data, name, seed=1, **options)
