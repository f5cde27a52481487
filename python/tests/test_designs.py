"""Blocks, tests within strata and of clusters, and adjusted p-values, against arch, SciPy and brute force."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from references import resampled_rows
from scipy import stats
from support import ROOT, command

import isorand
from isorand import bootstrap, permutation_test

pytestmark = pytest.mark.filterwarnings("ignore::isorand.StatisticsWarning")
RETURNS_FILE = ROOT / "tests/datasets/sp500_returns.csv"
RETURNS = pd.read_csv(RETURNS_FILE).percent.to_numpy()
ARCH = json.loads((ROOT / "tests/datasets/sp500_peers.json").read_text())
KINDS = ["stationary", "circular"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_automatic_length_is_archs(kind):
    for name, series in {"returns": RETURNS, "squares": RETURNS**2, "sizes": np.abs(RETURNS[:250])}.items():
        length = max(1, ARCH["lengths"][name][kind])
        result = bootstrap((series,), "mean", block="auto", block_type=kind, n_resamples=9, seed=1)
        assert result.block == pytest.approx(np.ceil(length) if kind == "circular" else length, rel=1e-9), name


@pytest.mark.parametrize("kind", KINDS)
def test_intervals_of_index_returns_are_archs(kind):
    for text, (low, high) in ARCH["intervals"][kind].items():
        result = bootstrap((RETURNS,), text, block=20, block_type=kind, n_resamples=100_000, seed=1)
        assert result.method == "percentile"
        assert_allclose(result.confidence_interval, (low, high), atol=(high - low) / 80)


def test_a_function_gets_the_automatic_length_too():
    options = {"block": "auto", "n_resamples": 20, "seed": 1}
    named, plain = bootstrap((RETURNS**2,), "mean", **options), bootstrap((RETURNS**2,), np.mean, fuse=False, **options)
    assert plain.block == named.block > 10
    assert_allclose(plain.bootstrap_distribution, named.bootstrap_distribution)


def test_a_series_of_a_few_blocks_is_flagged():
    assert [bootstrap((RETURNS[:100],), "mean", block=n, seed=1).flags for n in (20, 21)] == [(), ("few_blocks",)]


def test_the_command_draws_the_same_blocks():
    text = command("bootstrap", RETURNS_FILE, "--statistic=std(percent)", "--block=auto", "--seed=1", "--json")
    result = bootstrap((RETURNS,), "std(x)", block="auto", seed=1)
    assert tuple(json.loads(text)["confidence_interval"].values()) == result.confidence_interval


@pytest.mark.parametrize(("kind", "length"), [("circular", 1), ("circular", 7), ("stationary", 1), ("stationary", 6.5)])
def test_blocks_are_runs_of_the_length_asked_for(kind, length):
    design = {"block": length, "block_type": kind, "seed": 3}
    rows = np.array(resampled_rows(300, 200, **design))
    breaks = np.diff(rows) % 300 != 1
    if kind == "circular":
        assert not breaks[:, np.arange(1, 300) % length != 0].any()
    assert breaks.mean() == pytest.approx(1 / length, rel=0.04)
    assert stats.chisquare(np.bincount(rows[:, 1:][breaks])).pvalue > 1e-3
    x, y = RETURNS[:300], RETURNS[300:600]
    for name, columns, expected in (
        ("mean", (x,), x[rows].mean(1)),
        ("median", (x,), np.median(x[rows], 1)),
        ("pearson", (x, y), stats.pearsonr(x[rows], y[rows], axis=1).statistic),
    ):
        result = bootstrap(columns, name, n_resamples=200, **design)
        assert_allclose(result.bootstrap_distribution, expected, rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"block": 21}, "longer than the series"),
        ({"block": 0.5}, "1 or more"),
        ({"block": "long"}, "auto"),
        ({"block": 2.5, "block_type": "circular"}, "whole"),
        ({"block_type": "circular"}, "need a block length"),
        ({"block": 3, "method": "BCa"}, "independent"),
        ({"block": 3, "cluster": np.arange(20) // 2}, "no clusters"),
    ],
)
def test_blocks_that_cannot_be_drawn_are_refused(options, words):
    with pytest.raises(ValueError, match=words):
        bootstrap((RETURNS[:20],), "mean", seed=1, **options)


def dealings(group, cluster, strata):
    """Every way to relabel the clusters' groups within each stratum, as each row's group."""
    choices = []
    for stratum in np.unique(strata):
        units, first_rows = np.unique(cluster[strata == stratum], return_index=True)
        orders = sorted(set(itertools.permutations(group[strata == stratum][first_rows])))
        choices.append([dict(zip(units, order, strict=True)) for order in orders])
    for parts in itertools.product(*choices):
        labels = {unit: label for part in parts for unit, label in part.items()}
        yield np.array([labels[unit] for unit in cluster])


TWO_GROUPS = {
    "mean_diff": lambda x, y: x.mean() - y.mean(),
    "median_diff": lambda x, y: np.median(x) - np.median(y),
    "welch_t": lambda x, y: (x.mean() - y.mean()) / np.sqrt(x.var(ddof=1) / len(x) + y.var(ddof=1) / len(y)),
    "mann_whitney": lambda x, y: np.sum(np.sign(x[:, None] - y) + 1) / 2,
    "std(x)": lambda x, y: x.std(ddof=1) - y.std(ddof=1),
}


def designs():
    for name, function in TWO_GROUPS.items():
        for design in ["strata"], ["cluster"], ["strata", "cluster"]:
            yield pytest.param(name, function, 2, design, id=f"{name} {' '.join(design)}")
    yield pytest.param("f_oneway", lambda *samples: stats.f_oneway(*samples).statistic, 3, ["strata"], id="f_oneway")


@pytest.mark.parametrize(("name", "function", "groups", "design"), list(designs()))
def test_rows_move_inside_strata_and_with_their_clusters(name, function, groups, design):
    rng = np.random.default_rng(5)
    cluster = rng.permutation(np.arange(8).repeat(rng.integers(1, 4, 8) if "cluster" in design else 1))
    strata = cluster // 5 if "strata" in design else 0 * cluster
    frame = {
        "x": rng.normal(size=len(cluster)).round(1),
        "group": cluster % groups,
        "cluster": cluster,
        "strata": strata,
    }

    def statistic(group):
        return function(*(frame["x"][group == label] for label in range(groups)))

    null, observed = np.array([*map(statistic, dealings(frame["group"], cluster, strata))]), statistic(frame["group"])
    options = {"columns": None if "(" in name else "x", "group": "group", "groups": range(groups)} | {
        label: label for label in design
    }
    result = permutation_test(frame, name, **options)
    assert result.exact
    assert_allclose(np.sort(result.null_distribution), np.sort(null), atol=1e-12)
    assert (result.count_less, result.count_greater) == (sum(null <= observed + 1e-9), sum(null >= observed - 1e-9))
    drawn = [permutation_test(frame, name, n_resamples=len(null) - 1, seed=s, **options) for s in range(40)]
    values, counts = np.unique(np.round([r.null_distribution for r in drawn], 8) + 0, return_counts=True)
    all_values, all_counts = np.unique(np.round(result.null_distribution, 8) + 0, return_counts=True)
    assert_array_equal(values, all_values)
    assert stats.chisquare(counts, all_counts * counts.sum() / len(null)).pvalue > 1e-4


def test_a_clusters_signs_change_together():
    cluster = np.arange(7).repeat([1, 2, 3, 1, 2, 3, 2])
    x = np.random.default_rng(1).normal(0.4, 1, 14)
    null = np.array([np.mean(x * np.take(signs, cluster)) for signs in itertools.product((1, -1), repeat=7)])
    result = permutation_test((x,), "mean", cluster=cluster, alternative="greater")
    assert (result.n_total, result.count_greater) == (128, sum(null >= null[0]))


def test_a_function_gets_the_same_dealings_within_strata():
    x, y = RETURNS[:30], RETURNS[30:52]
    options = {"strata": (np.arange(30) % 3, np.arange(22) % 4), "n_resamples": 50, "seed": 1}
    plain = permutation_test((x, y), TWO_GROUPS["mean_diff"], fuse=False, **options)
    assert_allclose(plain.null_distribution, permutation_test((x, y), "mean_diff", **options).null_distribution)


def test_groups_that_cannot_be_dealt_are_refused():
    x, y = RETURNS[:4], RETURNS[4:8]
    with pytest.raises(ValueError, match="none can move"):
        permutation_test((x, y), "mean_diff", strata=([0, 0, 1, 1], [2, 2, 3, 3]))
    with pytest.raises(ValueError, match="cluster"):
        permutation_test((x, y), "mean_diff", cluster=([0, 0, 1, 1], [1, 2, 3, 3]))


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("keeps", [True, False])
def test_max_t_is_westfall_and_youngs_single_step(alternative, keeps):
    table = np.random.default_rng(1).poisson(2, (9, 90)) + 3 * (np.arange(9)[:, None] < 4) * (np.arange(90) < 5)
    table[:, 50] = 3
    splits = [np.isin(range(9), first) for first in itertools.combinations(range(9), 4)]
    with np.errstate(all="ignore"):
        t = np.array([np.apply_along_axis(lambda x, s=s: TWO_GROUPS["welch_t"](x[s], x[~s]), 0, table) for s in splits])
    t = {"two-sided": np.abs(t), "less": -t, "greater": t}[alternative]
    expected = np.where(np.isnan(t[0]), np.nan, np.mean(np.nanmax(t, 1)[:, None] >= t[0] - 1e-9, 0))
    options = {"adjust": "max-t", "alternative": alternative, "keep_distribution": keeps}
    assert_allclose(permutation_test((table[:4], table[4:]), "welch_t", **options).adjusted_pvalue, expected)


RISING = np.arange(1.0, 13)
BOTH_WAYS = {"down": RISING, "up": RISING[::-1], "group": RISING > 6}
MAX_T = {"each": True, "group": "group", "adjust": "max-t"}


def test_max_t_measures_u_from_its_centre():
    result = permutation_test(BOTH_WAYS, "mann_whitney", **MAX_T)
    assert_allclose(result.adjusted_pvalue, [2 / 924] * 2)


def test_max_t_gives_no_answer_for_a_statistic_that_centres_elsewhere():
    with pytest.raises(ValueError, match="not symmetric"):
        permutation_test(BOTH_WAYS, "mean(x)", contrast="ratio", **MAX_T)
    table = np.c_[RISING, RISING[::-1]]
    for fuse in True, False:
        result = permutation_test((table[:6], table[6:]), lambda x, y: x.mean() / y.mean(), adjust="max-t", fuse=fuse)
        assert list(result.flagged("uncentred_null")) == list(np.isnan(result.adjusted_pvalue)) == [True, False]


def test_max_t_within_strata_asks_for_centred_columns_where_that_matters():
    site, group = np.arange(2).repeat(12), np.r_[RISING > 3, RISING > 9]
    within = isorand.normal((24, 9), seed=1, dtype="f64") + 3 * group[:, None]
    within -= np.array([within[site == s].mean(0) for s in range(2)])[site]
    frame = pd.DataFrame(within + 9 * site[:, None])
    options = {"each": True, "strata": site, "adjust": "max-t", "n_resamples": 999, "seed": 1}
    with pytest.raises(ValueError, match="subtract each stratum's mean"):
        permutation_test(frame, "welch_t", group=group, **options)
    assert permutation_test(pd.DataFrame(within), "welch_t", group=group, **options).adjusted_pvalue.max() < 0.05
    assert permutation_test(frame, "welch_t", group=np.arange(24) % 2, **options).n_strata == 2


def test_strata_of_one_unit_are_flagged():
    flags = [bootstrap((RETURNS[:30],), "mean", strata=np.arange(30) < n, seed=1).flags for n in (1, 2)]
    assert flags == [("single_unit_strata",), ()]


def test_labels_and_columns_that_could_be_read_two_ways_are_refused():
    frame = pd.DataFrame({"a": RETURNS[:12], 1: RISING, 2: RETURNS[12:24], "c": np.arange(12) // 2})
    with pytest.raises(ValueError, match="another order"):
        bootstrap(frame[::-1], "mean(a)", cluster=frame.c)
    with pytest.raises(ValueError, match="another order"):
        isorand.wild_bootstrap(frame.a, frame[::-1], columns=[1], cluster="c")
    with pytest.raises(ValueError, match="name and another's position"):
        isorand.wild_bootstrap("a", frame, columns=[1, 2], cluster="c", test=1)
    with pytest.raises(ValueError, match="are paired"):
        permutation_test(frame, "mean_diff", columns=["a", 2], strata="c")


def test_max_t_of_one_sample_changes_signs():
    table = isorand.normal((8, 40), seed=1, mean=0.5, dtype="f64")
    means = np.abs(np.array([*itertools.product((1, -1), repeat=8)]) @ table) / 8
    result = permutation_test((table,), "mean", adjust="max-t")
    assert_allclose(result.adjusted_pvalue, np.mean(means.max(1)[:, None] >= means[0] - 1e-12, 0))


def test_benjamini_and_hochbergs_pvalues_are_scipys():
    table = isorand.normal((24, 60), seed=1, dtype="f64") + (np.arange(24)[:, None] < 12) * np.linspace(0, 1.5, 60)
    table[:, 7] = 1
    result = permutation_test((table[:12], table[12:]), "welch_t", adjust="bh", n_resamples=999, seed=1)
    assert np.isnan(result.adjusted_pvalue[7])
    assert_allclose(np.delete(result.adjusted_pvalue, 7), stats.false_discovery_control(np.delete(result.pvalue, 7)))
