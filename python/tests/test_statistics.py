"""`bootstrap` and `permutation_test`: against the command, and a function against the built-in statistic."""

import json
import math
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from support import ROOT, assert_same_results, command, same_bits

import isorand
from isorand import bootstrap, permutation_test
from isorand._stats import library
from isorand._stats.options import defaults_of

DATASETS = ROOT / "tests" / "datasets"
X, Y, Z = (isorand.normal(n, seed=n, dtype="f64", mean=5) for n in (30, 41, 17))
FEW = {"seed": 3, "n_resamples": 499, "fuse": False}  # test_tracing.py has the functions that are fused
FEW_FOR_INTERVALS = FEW | {"confidence_level": 0.8}
OMISSIONS = ("design", "n_omitted")


def mean(x, axis):
    return x.mean(axis)


def mean_diff(x, y, axis):
    return x.mean(axis) - y.mean(axis)


def f_oneway(*groups, axis):
    everything = np.concatenate(groups, axis)
    within = sum(group.var(axis) * group.shape[axis] for group in groups)
    rows = everything.shape[axis]
    return (everything.var(axis) * rows - within) / (len(groups) - 1) / (within / (rows - len(groups)))


def assert_close_results(a, b):
    names = ["statistic", "confidence_interval", "standard_error", "bias", "bootstrap_distribution"]
    for name in names if hasattr(a, "bias") else ["statistic", "pvalue", "null_distribution", "count_less"]:
        np.testing.assert_allclose(getattr(a, name), getattr(b, name), rtol=1e-9, atol=1e-12, err_msg=name)


def test_results_are_the_commands():
    cars, mice = (pd.read_csv(DATASETS / name) for name in ("mtcars.csv", "mouse.csv"))
    groups = [part.value for _, part in mice.groupby("group", sort=False)]
    by_group = "mouse.csv --columns value --group group"
    for data, statistic, options, arguments in [
        (
            (cars.mpg,),
            "quantile",
            {"q": 0.3, "strata": cars.hp > 0, "method": "bca"},
            "mtcars.csv --columns mpg --q 0.3",
        ),
        ((cars.mpg,), "std", {"cluster": cars.hp}, "mtcars.csv --columns mpg --cluster hp"),
        (
            (cars.mpg,),
            "mean",
            {"strata": cars.am, "method": "basic"},
            "mtcars.csv --columns mpg --strata am --method basic",
        ),
        (cars[["mpg", "wt"]], "pearson", {"profile": "philox"}, "mtcars.csv --columns mpg,wt --profile philox"),
        ((cars.mpg, cars[["wt", "hp"]]), "ols", {}, "mtcars.csv --columns mpg,wt,hp"),
        (groups, "ratio", {"alternative": "less"}, f"{by_group} --alternative less"),
    ]:
        file, *rest = arguments.split()
        expected = json.loads(
            command("bootstrap", DATASETS / file, *rest, "--statistic", statistic, "--seed=3", "--json")
        )
        result = bootstrap(data, statistic, seed=3, **options)
        for name in ("statistic", "standard_error", "bias", "n_invalid", "tie_rule", "device"):
            assert np.all(getattr(result, name) == expected[name]), (statistic, name)
        np.testing.assert_equal(result.acceleration, np.array(expected["acceleration"], float))
        assert same_bits(result.confidence_interval, np.array(list(expected["confidence_interval"].values()), float))
    file, *rest = by_group.split()
    expected = json.loads(
        command("permutation-test", DATASETS / file, *rest, "--statistic=welch_t", "--seed=3", "--json")
    )
    result = permutation_test(groups, "welch_t", rng=3)
    for name in ("statistic", "pvalue", "exact", "count_less", "count_greater", "n_total", "tie_rule"):
        assert getattr(result, name) == expected[name], name


def test_a_function_gets_the_draws_of_the_built_in_bootstrap():
    random = np.random.default_rng(4)
    for turn in range(24):
        design = ("one", "independent", "paired")[turn % 3]
        outer = ((), (2, 3))[turn // 12]
        lengths = {"one": [37], "independent": [31, 44], "paired": [35, 35]}[design]
        data = [random.normal(size=(*outer, n)) for n in lengths]
        clusters = [random.integers(12, size=n) + 12 * j for j, n in enumerate(lengths)]
        labels = {"cluster": clusters} if turn // 3 % 2 else {}
        labels |= {"strata": [np.array(["b", "a", "c"])[own % 3] for own in clusters]} if turn // 6 % 2 else {}
        options = {name: own if design == "independent" else own[0] for name, own in labels.items()}
        options |= FEW_FOR_INTERVALS | {"axis": -1, "paired": design == "paired", "substream": turn}
        function = mean if design == "one" else mean_diff
        assert_close_results(bootstrap(data, function, **options), bootstrap(data, function.__name__, **options))


@pytest.mark.parametrize("n_resamples", [499, math.inf])
@pytest.mark.parametrize(
    ("count", "function", "kind"),
    [
        (2, mean_diff, "independent"),
        (3, f_oneway, "independent"),
        (1, mean, "samples"),
        (2, mean_diff, "samples"),
    ],
)
def test_a_function_gets_the_draws_of_the_built_in_test(count, function, kind, n_resamples):
    sizes = {"independent": [5, 3, 2], "samples": [9, 9]}[kind]
    data = [
        isorand.normal((2, n if n_resamples > 499 else 7 * n), seed=j, dtype="f64") for j, n in enumerate(sizes[:count])
    ]
    options = {
        "permutation_type": kind,
        "n_resamples": n_resamples,
        "seed": 1,
        "alternative": "less",
        "axis": 1,
        "fuse": False,
    }
    ours, built_in = permutation_test(data, function, **options), permutation_test(data, function.__name__, **options)
    assert ours.exact == built_in.exact == (n_resamples > 499)
    np.testing.assert_allclose(ours.null_distribution, built_in.null_distribution, rtol=1e-9, atol=1e-12)
    assert same_bits(ours.pvalue, built_in.pvalue)


@pytest.mark.filterwarnings("ignore:pvalue_is_bound")
def test_the_draws_are_the_documented_windows():
    seen = []

    def record(*samples, axis):
        seen.append(np.stack(samples, -2))
        return samples[0].sum(axis)

    bootstrap((np.arange(9),), record, method="basic", **FEW)
    assert same_bits(seen[1][:, 0], isorand.bootstrap_indices(9, seed=3, replicates=499))
    permutation_test([np.arange(9)] * 3, record, permutation_type="pairings", **FEW)
    assert same_bits(seen[3].reshape(-1, 9), isorand.permutation(9, seed=3, replicates=3 * 499))
    permutation_test(np.arange(3).repeat(9).reshape(3, 9), record, permutation_type="samples", **FEW)
    assert same_bits(seen[5].swapaxes(1, 2).reshape(-1, 3), isorand.permutation(3, seed=3, replicates=9 * 499))


def test_batches_are_bounded_and_change_nothing():
    sizes = []

    def noting(x, axis):
        sizes.append(x.size)
        return x.mean(axis)

    x = isorand.normal(2000, seed=1, dtype="f64")
    whole = bootstrap((x,), noting, **FEW)
    assert max(sizes) <= 2**17
    sizes.clear()
    assert_same_results(whole, bootstrap((x,), noting, batch=7, **FEW))
    assert max(sizes) == 7 * 2000


def test_data_comes_in_many_forms():
    expected = bootstrap((X,), "mean", **FEW)
    series = pd.Series(X, index=range(100, 130))
    for data in (
        X,
        X.tolist(),
        [X.tolist()],
        series,
        (series.astype("Float64"),),
        series.to_frame(),
        (X.astype(object),),
    ):
        assert_same_results(bootstrap(data, "mean", **FEW), expected)
    gap = np.append(np.nan, X)
    for sample in (
        gap,
        [None, *X],
        pd.Series([pd.NA, *X]),
        pd.Series(gap, dtype="Float64"),
        np.ma.masked_equal(np.append(0, X), 0),
    ):
        assert_same_results(bootstrap((sample,), "mean", nan_policy="omit", **FEW), expected, but=OMISSIONS)
    assert bootstrap((list("aabbbcccdddddd"),), lambda x: np.mean(x == "d"), **FEW).statistic == 6 / 14


def test_each_slice_along_axis_is_its_own_result():
    a, b = isorand.normal((3, 20, 2), seed=1), isorand.normal((25, 1), seed=2)
    intervals, tests = (
        bootstrap((a, b), "mean_diff", axis=1, **FEW),
        permutation_test((a, b), "welch_t", axis=-2, **FEW),
    )
    assert (intervals.bootstrap_distribution.shape, tests.null_distribution.shape) == ((3, 2, 499), (499, 3, 2))
    alone = (a[2, :, 1], b[:, 0])
    assert intervals.confidence_interval.low[2, 1] == bootstrap(alone, "mean_diff", **FEW).confidence_interval.low
    assert tests.pvalue[2, 1] == permutation_test(alone, "welch_t", **FEW).pvalue
    assert "[2, 1]" in repr(intervals) and "p-value, two-sided" in repr(tests)


def test_float32_ties_are_those_of_the_numbers_written():
    tenths = [np.array(values, np.float32) for values in ([0.1, 0.2, 0.7], [0.3, 0.0, 0.7, 0.4])]
    whole = permutation_test([np.rint(10 * sample) for sample in tenths], "mean_diff")
    assert permutation_test(tenths, "mean_diff").count_less == whole.count_less
    assert permutation_test(tenths, lambda x, y: x.sum()).count_less == whole.count_less


def test_missing_values():
    x, y = X.copy(), Y[:30].copy()
    x[4], y[9] = np.nan, np.nan
    complete, labels = np.isfinite(x + y), np.arange(30) // 2
    for statistic in ("mean_diff", mean_diff):
        with pytest.raises(ValueError, match=r"data\[1\] has a missing value at index 9"):
            bootstrap((X, y), statistic)
        omitted = bootstrap((x, y), statistic, paired=True, cluster=labels, nan_policy="omit", **FEW)
        assert_same_results(
            omitted,
            bootstrap((x[complete], y[complete]), statistic, paired=True, cluster=labels[complete], **FEW),
            but=OMISSIONS,
        )
        separate = permutation_test((x, y), statistic, nan_policy="omit", **FEW)
        assert_same_results(
            separate, permutation_test((np.delete(x, 4), np.delete(y, 9)), statistic, **FEW), but=OMISSIONS
        )
        assert omitted.n_omitted == separate.n_omitted == 2
        with pytest.warns(isorand.StatisticsWarning, match="undefined_statistic"):
            assert np.isnan(permutation_test((x, y), statistic, nan_policy="propagate", **FEW).pvalue)
    assert bootstrap((x,), np.nanmean, nan_policy="propagate", **FEW).n_invalid == 0


@pytest.mark.parametrize("statistic", ["mean", mean])
def test_flags_warn_and_say_where(statistic):
    with pytest.warns(isorand.StatisticsWarning, match="degenerate") as caught:
        result = bootstrap(([[2.0] * 30, X],), statistic, axis=1, **FEW)
    assert caught[0].filename == __file__
    assert result.flags == ("degenerate",) and result.flagged("degenerate").tolist() == [True, False]
    assert result.confidence_interval.low[0] == result.confidence_interval.high[0] == 2
    assert "degenerate" in repr(result)


def test_a_functions_undefined_replicates_are_counted_and_left_out():
    with pytest.warns(isorand.StatisticsWarning, match="invalid_replicates"):
        result = bootstrap((X,), lambda x: np.nan if x[0] == X[1] else x.mean(), method="percentile", **FEW)
    assert result.n_invalid == (isorand.bootstrap_indices(30, seed=3, replicates=499)[:, 0] == 1).sum() > 0
    np.testing.assert_allclose(
        result.confidence_interval, np.nanquantile(result.bootstrap_distribution, [0.025, 0.975])
    )


@pytest.mark.parametrize("statistic", ["median", np.std, mean])
def test_going_on_from_a_result_equals_one_longer_run(statistic):
    rounded = Y.round(1)
    first = bootstrap((rounded,), statistic, substream=2, **FEW)
    longer = bootstrap((rounded,), statistic, n_resamples=500, bootstrap_result=first, fuse=False)
    assert_same_results(longer, bootstrap((rounded,), statistic, substream=2, **FEW | {"n_resamples": 999}))
    basic = bootstrap((rounded,), statistic, n_resamples=0, bootstrap_result=first, method="basic", fuse=False)
    assert_same_results(basic, bootstrap((rounded,), statistic, substream=2, method="basic", **FEW))


def test_a_studentized_interval_goes_on_from_any_method():
    first = bootstrap((Y,), "mean", **FEW)
    longer = bootstrap((Y,), "mean", method="studentized", n_resamples=500, bootstrap_result=first)
    assert_same_results(longer, bootstrap((Y,), "mean", method="studentized", seed=3, n_resamples=999))


def test_any_source_of_a_seed_gives_a_result_that_its_seed_repeats():
    sources = [None, -5, np.random.default_rng(1), np.random.RandomState(1), np.random.SeedSequence(2)]
    sources += [isorand.Generator(1, profile=profile) for profile in ("v1", "xoshiro", "torch-cpu")]
    results = [
        permutation_test((X, Y), "mean_diff", n_resamples=99, rng=source) for source in [*sources, None, sources[2]]
    ]
    assert len({result.seed for result in results}) == len(results)
    for result in results:
        assert_same_results(result, permutation_test((X, Y), "mean_diff", n_resamples=99, random_state=result.seed))


@pytest.mark.parametrize("statistic", ["mean_diff", mean_diff])
def test_devices_agree_and_are_named(statistic):
    expected = bootstrap((X, Y), statistic, **FEW)
    for device in ("oracle", "opencl:0"):
        result = bootstrap((X, Y), statistic, device=device, **FEW)
        assert (expected.device, result.device) == ("cpu", device)
        assert same_bits(result.bootstrap_distribution, expected.bootstrap_distribution)


@pytest.mark.parametrize("statistic", ["mean_diff", mean_diff])
def test_a_distribution_need_not_be_kept(statistic):
    data = np.stack([X, X**2], 1), np.stack([Y, Y**2], 1)
    for call, name in ((bootstrap, "bootstrap_distribution"), (permutation_test, "null_distribution")):
        result, kept = (call(data, statistic, keep_distribution=keeps, **FEW) for keeps in (False, None))
        assert getattr(result, name) is None and getattr(kept, name).size == 2 * 499
        setattr(kept, name, None)
        assert_same_results(result, kept)


def test_a_functions_ties_do_not_depend_on_what_is_kept(monkeypatch):
    tenths = [isorand.integer(n, low=365, high=376, seed=n) for n in (7, 8)]
    expected = permutation_test(tenths, "mean_diff")
    monkeypatch.setattr("isorand._stats.function_job.MAX_KEPT_VALUES", 100)
    with ThreadPoolExecutor(2) as pool:
        for options in ({}, {"batch": 77}, {"keep_distribution": False}, {"executor": pool}):
            result = permutation_test([sample / 10 for sample in tenths], mean_diff, fuse=False, **options)
            assert (result.count_less, result.count_greater) == (expected.count_less, expected.count_greater)


@pytest.mark.parametrize("shape", [(40, 64), (600, 33), (21, 1030)])
def test_wide_input_gives_the_same_in_any_layout_with_one_copy(shape):
    table = isorand.integer(shape, high=99, seed=1)
    options = {"n_resamples": 19, "seed": 1, "keep_distribution": False}
    with warnings.catch_warnings(action="ignore"):
        columns = np.ascontiguousarray(table.T, float)
        expected = permutation_test((columns[:, :9], columns[:, 9:]), "mean_diff", axis=1, **options)
        tracemalloc.start()
        result = permutation_test((table[:9], table[9:]), "mean_diff", **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert_same_results(result, expected)
    assert peak < columns.nbytes + 8 * shape[0] + 120 * shape[1] + 16_000


@pytest.mark.parametrize("call", [bootstrap, permutation_test])
def test_every_option_of_the_command_that_the_library_reads_is_a_keyword(call):
    kind = library.BOOTSTRAP_ANALYSIS if call is bootstrap else library.PERMUTATION_ANALYSIS
    defaults = {name: default for name, default in defaults_of(kind).items() if name not in ("statistic", "contrast")}
    assert len(defaults) > 8
    assert_same_results(call((X, Y), "mean_diff", **defaults | {"seed": 1}), call((X, Y), "mean_diff", seed=1))


def test_adjusted_p_values_are_of_all_the_slices_or_refused():
    x, y = isorand.normal((2, 20, 6), seed=1, dtype="f64")
    for statistic in ("mean_diff", mean_diff, lambda x, y, axis: x.mean(axis) - np.median(y, axis)):
        result = permutation_test((x, y), statistic, adjust="max-t", seed=1, n_resamples=199)
        maxima = np.abs(result.null_distribution).max(1, keepdims=True)
        np.testing.assert_allclose(result.adjusted_pvalue, (1 + (maxima >= abs(result.statistic)).sum(0)) / 200)
        assert "adjusted p-value" in repr(result)
    with pytest.raises(ValueError, match="adjust needs the slices in one analysis"):
        permutation_test((x, y), "mean_diff", permutation_type="samples", adjust="bh")


def test_progress(capsys):
    bootstrap((X,), "mean", progress=True, **FEW)
    out, err = capsys.readouterr()
    assert out == "" and "#" * 30 + "] 100%" in err
    told = []
    bootstrap((X,), mean, batch=100, progress=lambda *counts: told.append(counts), **FEW)
    assert told == [(done, 529) for done in (100, 200, 300, 400, 499, 529)]
    with pytest.raises(ZeroDivisionError):
        bootstrap((X,), "mean", progress=lambda done, total: 1 / 0)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: bootstrap((), "mean"), ValueError, "one or more samples"),
        (lambda: bootstrap((X,), "mode"), ValueError, "unknown statistic 'mode'"),
        (lambda: bootstrap((X,), 3), TypeError, "a name"),
        (lambda: bootstrap((X,), "quantile"), ValueError, "go together"),
        (lambda: bootstrap((X,), "pearson"), ValueError, "two paired columns"),
        (lambda: bootstrap((X, Y), "pearson"), ValueError, r"\[30, 41\]"),
        (lambda: bootstrap(([1.0],), "mean"), ValueError, "at least 2"),
        (lambda: bootstrap(([np.nan],), mean, nan_policy="omit"), ValueError, "without its missing"),
        (lambda: bootstrap((X, []), mean_diff), ValueError, r"data\[1\] is empty"),
        (lambda: bootstrap((X, [1.0]), mean_diff), ValueError, "sample 2 has 1 row"),
        (lambda: bootstrap(([1, 2, np.inf],), "mean"), ValueError, "row 3 is infinite"),
        (lambda: bootstrap((["a", "b"],), "mean"), TypeError, "real numbers"),
        (lambda: bootstrap((X,), "mean", axis=1), ValueError, "axis must be a whole number from -1 to 0"),
        (lambda: bootstrap((np.ones((9, 2)), np.ones((9, 3))), "mean_diff"), ValueError, "do not broadcast"),
        (lambda: bootstrap((np.ones((9, 0)),), "mean"), ValueError, "is empty"),
        (lambda: bootstrap((X,), "mean", method="t"), ValueError, "use one of BCa"),
        (lambda: bootstrap((X,), "mean", confidence_level=95), ValueError, "between 0 and 1"),
        (lambda: bootstrap((X,), "mean", n_resamples=1.5), ValueError, "whole number"),
        (lambda: bootstrap((X,), "mean", n_resamples=10**9), ValueError, "limit"),
        (lambda: bootstrap((X,), "mean", methd="basic"), TypeError, "'methd'; did you mean 'method'"),
        (lambda: bootstrap((X,), "mean", confidence_level=[0.9]), TypeError, "one number"),
        (lambda: bootstrap((X,), "mean", seed=1, rng=1), TypeError, "only one"),
        (lambda: bootstrap((X,), mean, profile="jax"), ValueError, "v1, philox"),
        (lambda: bootstrap((X,), "mean", cluster="id"), TypeError, "needs a frame"),
        (lambda: bootstrap((X,), "mean", cluster=[1, 2]), ValueError, "30 labels"),
        (lambda: bootstrap((X,), "mean", strata=[None, *"a" * 29]), ValueError, "missing label"),
        (
            lambda: bootstrap((X,), mean, cluster=np.arange(30) // 3, strata=np.arange(30) % 2),
            ValueError,
            "drawn whole",
        ),
        (lambda: bootstrap((X,), lambda x, axis: x.mean()), ValueError, "must reduce along axis"),
        (lambda: bootstrap((X,), lambda x: "a"), TypeError, "must return real numbers"),
        (lambda: bootstrap((X,), "mean", bootstrap_result=3), ValueError, "earlier result"),
        (lambda: bootstrap((X,), "mean", executor=4), TypeError, "Dask Client"),
        (lambda: permutation_test((X,), mean), ValueError, "two groups or more"),
        (lambda: permutation_test((X, Y, Z), "mean_diff"), ValueError, "takes two groups"),
        (lambda: permutation_test((X, Y), "mean_diff", n_resamples=math.inf), ValueError, "the limit is 10000000000"),
        (lambda: permutation_test((X, Y), mean_diff, n_resamples=math.inf), ValueError, "the limit is 10000000000"),
        (lambda: permutation_test((X, Y), mean_diff, n_resamples=10**13), ValueError, "limit of 10"),
    ],
)
def test_refusals_name_their_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_test_of_several_values_has_them_last_as_in_scipy():
    data = np.array([1.0, 2, 3, 4]), np.array([2.0, 5, 6, 9])

    def both(a, b, axis, place=-1):
        return np.stack([a.mean(axis) - b.mean(axis), a.max(axis)], place)

    for batch in (None, 2):
        assert permutation_test(data, both, batch=batch).pvalue.tolist() == [1 / 7, 1 / 7]
        with pytest.raises(ValueError, match="last in a test"):
            permutation_test(data, lambda a, b, axis: both(a, b, axis, 0), batch=batch)


def test_what_would_be_lost_silently_raises():
    with pytest.raises(ValueError, match="subtract a common value"):
        permutation_test((2**60 + np.arange(5), 2**60 + 10 + np.arange(5)), "mean_diff")
    with pytest.raises(ValueError, match="missing label"):
        bootstrap(([1, 2, 3, 4, 5, 6],), "mean", cluster=["a", np.nan, "b", np.nan, "c", "c"])
    for words in (pd.Series(["a", "b", None, "a"]), ["a", "b", np.nan, "a"]):
        with pytest.raises(ValueError, match="missing value at index 2"):
            bootstrap((words,), lambda a: np.mean(a == "a"))
        assert bootstrap((words,), lambda a: np.mean(a == "a"), nan_policy="omit", seed=1).statistic == 2 / 3
    assert bootstrap(([1, 2, pd.NA, 6],), "mean", nan_policy="omit", seed=1).statistic == 3
