"""Default settings give the right answer, or refuse and say why."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_same_results

import isorand
from isorand import bootstrap, permutation_test

FEW = {"seed": 3, "n_resamples": 299}
ignores_flags = pytest.mark.filterwarnings("ignore::isorand.StatisticsWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(12)


def gap(x, y, axis):
    return x.mean(axis) - y.mean(axis)


def correlation(x, y):
    return np.corrcoef(x, y)[0, 1]


# ---- Ties ----


@pytest.mark.parametrize("offset", [0, 365, 10**6])
def test_a_function_finds_the_ties_of_the_numbers_written(rng, offset):
    for tenths in offset + rng.integers(0, 11, (12, 2, 6)):
        assert permutation_test(tenths / 10, gap, fuse=False).pvalue == permutation_test(tenths, "mean_diff").pvalue


def test_float32_data_ties_in_a_function_that_computes_in_float64(rng):
    def wide_gap(x, y, axis):
        return x.mean(axis, np.float64) - y.mean(axis, np.float64)

    for tenths in rng.integers(0, 11, (12, 2, 6)):
        assert (
            permutation_test(np.float32(tenths / 10), wide_gap).pvalue == permutation_test(tenths, "mean_diff").pvalue
        )


def test_each_slice_has_its_own_tolerance(rng):
    tenths = rng.integers(0, 11, (2, 6, 20)) + np.arange(20) % 2 * 10**6
    assert_array_equal(
        permutation_test(tenths / 10, gap, fuse=False).pvalue, permutation_test(tenths, "mean_diff").pvalue
    )


def test_ties_leave_the_sampling_error_of_offset_data(rng):
    start = 1.7e9 + rng.uniform(0, 3600, 20_000)
    end = start + rng.normal(1e-3, 2e-6, len(start))
    got, want = bootstrap((end, start), "mean_diff", paired=True, **FEW), bootstrap((end - start,), "mean", **FEW)
    assert_allclose(got.confidence_interval, want.confidence_interval, rtol=0, atol=0.05 * want.standard_error)


def test_a_float32_functions_replicates_are_not_all_ties(rng):
    pressure = rng.normal(101325, 10, 400).astype("f4")
    result = bootstrap((pressure,), lambda x, axis: x.mean(axis), fuse=False, **FEW)
    assert_allclose(result.standard_error, 0.5, rtol=0.2)


# ---- Statistics ----


def test_equal_means_are_no_evidence_of_a_difference(rng):
    groups = rng.normal(size=(3, 30))
    result = permutation_test(groups - groups.mean(1, keepdims=True) * 0.9, "f_oneway", **FEW)
    assert result.alternative == "greater" and result.pvalue > 0.9


@ignores_flags
@pytest.mark.parametrize("statistic", ["ratio", lambda x, y, axis: x.mean(axis) / y.mean(axis)])
def test_a_ratio_is_of_means_and_its_infinite_replicates_are_ranked(statistic):
    events = np.arange(200) < 24, np.arange(100) < 2
    with np.errstate(divide="ignore"):
        result = bootstrap(events, statistic, method="percentile", fuse=False, **FEW)
    assert result.statistic == 6 and result.n_invalid == 0
    assert 1 < result.confidence_interval.low < 3 and result.confidence_interval.high == math.inf


def test_a_handful_of_valid_replicates_gives_no_interval():
    def of_distinct_rows(x):
        return x.mean() if len(set(x)) >= 9 else np.nan

    with pytest.warns(isorand.StatisticsWarning) as caught:
        result = bootstrap((np.arange(10.0),), of_distinct_rows, **FEW)
    assert np.isnan(result.confidence_interval).all() and any("mostly_invalid" in str(w.message) for w in caught)


@ignores_flags
@pytest.mark.parametrize("statistic", ["mean", lambda x, axis: (x / 4).sum(axis)])
def test_huge_values_have_a_finite_error(statistic):
    assert np.isfinite(bootstrap(([1e308, 1.7e308, -1e308, 1.5e308],), statistic, fuse=False, **FEW).standard_error)


def test_pairings_reorder_every_sample_of_a_function(rng):
    def page(*rows):
        return sum(np.dot(row, [1, 2, 3]) for row in rows)

    data, options = [rng.permutation(3) for _ in range(3)], {"permutation_type": "pairings", "alternative": "greater"}
    ours, theirs = permutation_test(data, page, **options), scipy.stats.permutation_test(data, page, **options)
    assert (ours.n_total, ours.pvalue) == (6**3, pytest.approx(theirs.pvalue))


# ---- Missing values ----


def gappy(rng, *shape):
    return np.where(rng.random(shape) < 0.06, np.nan, rng.normal(size=shape))


def assert_each_slice_is_alone(call, data, statistic, **options):
    whole = call(data, statistic, nan_policy="omit", axis=-1, **FEW, **options)
    for place in np.ndindex(data[0].shape[:-1]):
        alone = call([sample[place] for sample in data], statistic, nan_policy="omit", **FEW, **options)
        for name in ("statistic", "standard_error", "bias", "pvalue", "n_total", "n_rows", "n_omitted", "exact"):
            if hasattr(alone, name):
                own = np.broadcast_to(getattr(whole, name), whole.statistic.shape)[place]
                assert_allclose(own, getattr(alone, name), rtol=1e-12, atol=1e-15, err_msg=name)
        if call is bootstrap:
            assert_allclose([end[place] for end in whole.confidence_interval], alone.confidence_interval, rtol=1e-12)
        else:
            values = whole.null_distribution[(slice(None), *place)]
            assert_allclose(values[: alone.n_total], alone.null_distribution, rtol=1e-12, atol=1e-15)
            assert np.isnan(values[alone.n_total :]).all()


@ignores_flags
@pytest.mark.parametrize(
    ("count", "statistic", "options"),
    [
        (1, "median", {}),
        (1, np.std, {}),
        (1, np.mean, {"cluster": np.arange(20) // 2}),
        (1, lambda x: x.std(), {}),
        (1, lambda x, axis: np.ptp(x, axis), {"strata": np.arange(20) % 2, "fuse": False}),
        (2, "mean_diff", {}),
        (2, gap, {"fuse": False}),
        (2, "pearson", {}),
        (2, correlation, {"paired": True}),
        (2, gap, {"paired": True, "fuse": False}),
    ],
)
def test_omit_gives_each_slice_the_interval_that_it_would_have_alone(rng, count, statistic, options):
    assert_each_slice_is_alone(bootstrap, gappy(rng, count, 2, 3, 20), statistic, **options)


@ignores_flags
@pytest.mark.parametrize("rows", [6, 20])
@pytest.mark.parametrize("kind", ["independent", "samples"])
@pytest.mark.parametrize("statistic", ["mean_diff", gap])
def test_omit_gives_each_slice_the_test_that_it_would_have_alone(rng, statistic, kind, rows):
    assert_each_slice_is_alone(permutation_test, gappy(rng, 2, 9, rows), statistic, permutation_type=kind, fuse=False)


@ignores_flags
def test_omit_keeps_a_functions_own_axes_in_their_places(rng):
    x = gappy(rng, 20, 5)
    expected = np.stack([np.nanmin(x, 0), np.nanmax(x, 0)])
    options = FEW | {"nan_policy": "omit"}
    assert_array_equal(bootstrap((x,), lambda x: (x.min(), x.max()), **options).statistic, expected)
    last = permutation_test((x, x), lambda x, y, axis: np.stack([x.min(axis), y.max(axis)], -1), **options)
    assert_array_equal(last.statistic, expected.T)


def test_omit_drops_whole_rows_for_a_function_that_mixes_the_columns(rng):
    def mean_length(points, axis):
        return np.hypot(points[0], points[1]).mean(axis)

    points = gappy(rng, 40, 2)
    result = bootstrap((points,), mean_length, nan_policy="omit", **FEW)
    assert result.statistic == pytest.approx(np.nanmean(np.hypot(*points.T))) and result.n_omitted > 0


@pytest.mark.parametrize(
    ("statistic", "paired"), [("mean_diff", False), ("mean_diff", True), (gap, True), (gap, False)]
)
def test_an_empty_slice_costs_the_others_nothing(rng, statistic, paired):
    x, y = rng.normal(size=(2, 30, 3))
    x[:, 1] = np.nan
    options = FEW | {"paired": paired, "confidence_level": 0.8}
    with pytest.warns(isorand.StatisticsWarning, match="undefined_statistic"):
        result = bootstrap((x, y), statistic, nan_policy="omit", **options)
    assert result.flagged("undefined_statistic").tolist() == np.isnan(result.statistic).tolist() == [False, True, False]
    assert result.standard_error[2] == bootstrap((x[:, 2], y[:, 2]), statistic, **options).standard_error


# ---- Labels ----

IDS = [2**60 + 1, 2**60 + 1, 2**60 + 2, 2**60 + 2, 2**60 + 3, 2**61, None]


@ignores_flags
@pytest.mark.parametrize(
    "labels",
    [
        IDS,
        [*IDS[:-1], np.nan],
        np.array(IDS, object),
        np.ma.masked_equal([*IDS[:-1], 0], 0),
        pd.array(IDS, dtype="Int64"),
        pd.Series(IDS, dtype="uint64[pyarrow]"),
        pd.Categorical(pd.array(IDS, dtype="Int64")),
        pl.Series(IDS),
        pl.Series(["b", "b", "a", "a", "c", "d", None], dtype=pl.Categorical),
        pl.Series([2.5, 2.5, 1, 1, 0, 7, np.nan]),
        pa.array(IDS),
        pa.chunked_array([["b", "b", "a"], ["a", "c", "d", None]]).dictionary_encode(),
        pa.array([2.5, 2.5, 1, 1, 0, 7, np.nan]),
        [1, 1.0, "1", "1", (1, 2), (1, 3), pd.NA],
        np.array([1, 1, 2, 2, 3, 4, "NaT"], "datetime64[ns]"),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_labels_are_compared_as_given(rng, labels):
    x = rng.normal(size=7)
    result = bootstrap((x,), "mean", cluster=labels, nan_policy="omit", **FEW)
    assert (result.n_clusters, result.n_omitted) == (4, 1)
    assert result.standard_error == bootstrap((x[:6],), "mean", cluster=[0, 0, 1, 1, 2, 3], **FEW).standard_error
    with pytest.raises(ValueError, match="missing label at index 6"):
        bootstrap((x,), "mean", cluster=labels)


@ignores_flags
def test_large_labels_of_two_samples_stay_apart_whatever_their_types(rng):
    first, second = np.int64(2**60) + np.arange(4), np.uint64(2**60 + 4) + np.arange(4, dtype=np.uint64)
    assert bootstrap(rng.normal(size=(2, 4)), "mean_diff", cluster=(first, second), **FEW).n_clusters == 8


@pytest.mark.parametrize("statistic", ["mean_diff", gap])
def test_clusters_that_two_samples_share_are_not_drawn_apart(rng, statistic):
    user = np.arange(30).repeat(2)
    for other in (user, user.astype(float), [*range(100, 159), 29]):
        with pytest.raises(ValueError, match=r"not independent.*pair them"):
            bootstrap(rng.normal(size=(2, 60)), statistic, cluster=(user, other))
    with pytest.raises(ValueError, match="paired=True"):
        bootstrap(rng.normal(size=(2, 60)), statistic, cluster=user)


# ---- Pairs ----


def test_a_function_that_needs_pairs_says_so(rng):
    data = rng.normal(size=(2, 30))
    for options in ({}, {"method": "percentile"}, {"paired": False}):
        with pytest.raises(ValueError, match=r"correlation needs samples of one length.*paired=True"):
            bootstrap(data, correlation, **options)
    with pytest.raises(ValueError, match="permutation_type='pairings'"):
        permutation_test(data, correlation)
    with pytest.warns(isorand.StatisticsWarning, match="taken as independent"):
        permutation_test(data, lambda x, y: np.mean(x - y), **FEW)
    assert not bootstrap(data, correlation, paired=False, method="percentile", **FEW).paired
    assert not permutation_test(data, correlation, permutation_type="independent", **FEW).paired
    assert not bootstrap(data, gap, fuse=False, **FEW).paired


# ---- Going on ----


@ignores_flags
@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({}, {"statistic": "median"}, "its statistic is mean"),
        ({}, {"statistic": lambda x: np.sort(x)[3]}, "do not give its replicates"),
        ({"statistic": lambda x: np.sort(x)[3]}, {"statistic": lambda x: np.sort(x)[4]}, "do not give its replicates"),
        ({"statistic": np.std}, {"statistic": "std"}, "do not give its replicates"),
        ({"statistic": "quantile", "q": 0.5}, {"statistic": "quantile", "q": 0.501}, "its q is 0.5,"),
        ({}, {"data": (np.arange(20.0) + 100,)}, "its data"),
        ({"statistic": "median"}, {"statistic": "median", "data": ([*range(19), 1000],)}, "its data"),
        ({}, {"cluster": np.arange(20) // 2}, "clusters or strata"),
        ({"strata": np.arange(20) % 2}, {"strata": np.arange(20) % 3}, "do not give its replicates"),
        ({"strata": np.arange(20) % 2}, {"strata": np.arange(20) % 3, "seed": 9}, "do not give its replicates"),
        ({"keep_distribution": False}, {}, "bootstrap_distribution kept"),
    ],
)
def test_going_on_from_another_study_is_refused(before, after, words):
    study = {"data": (np.arange(20.0),), "statistic": "mean"}
    earlier = bootstrap(**study | FEW | before)
    with pytest.raises(ValueError, match=words):
        bootstrap(**study | after, bootstrap_result=earlier)


@ignores_flags
def test_going_on_from_the_same_study_is_not(rng):
    x, labels = rng.normal(size=20), np.arange(20) // 2
    earlier = bootstrap((x,), "mean", cluster=labels, **FEW)
    longer = bootstrap(x.tolist(), np.mean, cluster=[f"c{9 - j}" for j in labels], bootstrap_result=earlier, rng=rng)
    assert_array_equal(
        longer.confidence_interval,
        bootstrap((x,), "mean", cluster=labels, seed=3, n_resamples=299 + 9999).confidence_interval,
    )
    mixed = bootstrap((x,), "mean", cluster=labels, bootstrap_result=earlier, seed=4, n_resamples=2)
    assert_same_results(bootstrap((x,), "mean", cluster=labels, bootstrap_result=mixed, seed=5, n_resamples=0), mixed)

    def noisy(x):
        return x.mean() + rng.normal(0, 1e-3)

    assert bootstrap((x,), noisy, bootstrap_result=bootstrap((x,), noisy, **FEW), n_resamples=1).n_resamples == 300
