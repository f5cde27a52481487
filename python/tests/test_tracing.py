"""A function runs inside the library where a formula can say it, and that never changes an answer beyond rounding."""

import functools
import math
import random

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose
from support import assert_same_results, same_bits

import isorand
from isorand import bootstrap, permutation_test

pytestmark = [pytest.mark.filterwarnings(f"ignore::{kind}") for kind in ("isorand.StatisticsWarning", "RuntimeWarning")]

X, Y, Z = np.exp(isorand.normal((3, 37), seed=1, dtype="f64") / 2)
FEW = {"seed": 3, "n_resamples": 199}
RISK_FREE = 0.02
calls = 0


def both_ways(call, data, function, rtol=1e-9, **options):
    """Gives the result with fusing allowed, which must be that without."""
    fused, plain = (call(data, function, fuse=fuse, **FEW | options) for fuse in (True, False))
    names = ["confidence_interval", "standard_error", "acceleration", "bootstrap_distribution"]
    for name in ["statistic", "n_invalid", *(names if call is bootstrap else ["null_distribution", "pvalue"])]:
        assert_allclose(getattr(fused, name), getattr(plain, name), rtol=rtol, atol=rtol / 10, err_msg=name)
    assert not plain.fused and plain.formula is None
    return fused


def sharpe(returns, axis=-1):
    excess = np.asarray(returns) - RISK_FREE
    return math.sqrt(252) * excess.mean(axis) / excess.std(axis, ddof=1)


def cohens_d(x, y):
    pooled = ((len(x) - 1) * x.var(ddof=1) + (len(y) - 1) * y.var(ddof=1)) / (len(x) + len(y) - 2)
    return float(np.mean(x) - np.mean(y)) / math.sqrt(pooled)


def rmse(x, y):
    return np.sqrt(np.mean((x - y) ** 2))


OF_PAIRS = [
    rmse,
    lambda x, y: rmse(x, y) / sharpe(y),
    lambda x, y, axis: x.sum(axis) / y.sum(axis),
    lambda x, y, axis: np.average(x, axis, weights=y),
    lambda x, y, axis: np.vecdot(x, y, axis=axis) / x.shape[axis],
    lambda x, y: np.median(x) / (x - y).std(),
    lambda x, y: np.corrcoef(np.log(x), y)[0, 1] ** 2,
    lambda x, y: np.cov(x, y)[1][0] / np.var(x, ddof=2) + np.cov(x, y, bias=True)[0, 1],
    lambda x, y: x[y > 1].mean() - x[~(y > 1) & (x < 3)].sum() / len(x[(y < 1) | (x == y)]),
    lambda x, y, axis: np.where(x > y, x, -y).mean(axis) + np.count_nonzero(np.maximum(x - 1, 0), axis),
    lambda x, y, axis: np.clip(x, 0.8, 1.5).var(axis) - np.percentile(abs(x - y), 90, axis=axis),
    lambda x, y: x @ y / x.size - (2**-x).max() - -(np.exp(y) ** 1.5).min() / (np.ptp(y) * -2),
    lambda x, y: sum(column.mean() ** power for power, column in enumerate((x, y), 1)) - (max(x) - min(y) - sum(x)),
    lambda x, y: scipy.stats.sem(np.log10(x)) / scipy.stats.pearsonr(x, y).statistic,
]


@pytest.mark.parametrize("number", range(len(OF_PAIRS)))
def test_functions_of_pairs_are_fused(number):
    design = [{}, {"cluster": np.arange(37) ** 2 % 19}, {"strata": np.arange(37) % 3}][number % 3]
    assert both_ways(bootstrap, (X, Y), OF_PAIRS[number], paired=True, **design).fused


@pytest.mark.parametrize("call", [bootstrap, permutation_test])
@pytest.mark.parametrize(
    ("function", "count"),
    [
        (cohens_d, 2),
        (lambda x, y, axis: np.mean(x, axis=axis) / np.median(y, axis=axis) - 1, 2),
        (lambda x, y, axis: sharpe(x, axis) - y.std(axis), 2),
        (lambda x, y: np.mean(x > 1) - np.mean(y > 1), 2),
        (lambda x, y: x.sum(), 2),
        (lambda *groups: sum(group.sum() ** 2 / len(group) for group in groups), 3),
    ],
)
def test_functions_of_independent_samples_are_fused(call, function, count):
    assert both_ways(call, (X, Y[:20], Z[:11])[:count], function).fused


@pytest.mark.parametrize(
    ("function", "data", "named"),
    [
        (np.mean, (X,), {"statistic": "mean"}),
        (np.amax, (X,), {"statistic": "max"}),
        (functools.partial(np.std, ddof=1), (X,), {"statistic": "std"}),
        (functools.partial(np.percentile, q=30), (X,), {"statistic": "quantile", "q": 0.3}),
        (lambda x: np.median(x), (X,), {"statistic": "median"}),
        (lambda x, y, axis: x.mean(axis) - y.mean(axis), (X, Y[:9]), {"statistic": "mean_diff"}),
        (lambda x, y, axis: x.mean(axis) / y.mean(axis), np.reshape([X, Y, Z, X], (2, 2, -1)), {"statistic": "ratio"}),
    ],
)
def test_a_function_that_is_a_named_statistic_has_its_bits(function, data, named):
    fused = both_ways(bootstrap, data, function, axis=-1)
    assert_same_results(fused, bootstrap(data, axis=-1, **named, **FEW), but=("name", "fused", "formula"))
    assert fused.fused and fused.name == (
        function.__name__ if function.__class__ is rmse.__class__ else named["statistic"]
    )


@pytest.mark.parametrize("design", [{}, {"cluster": np.arange(37) ** 2 % 13}])
@pytest.mark.parametrize("function", [np.var, np.std, functools.partial(np.var, ddof=2)])
def test_numpys_variance_divides_by_each_resamples_rows(function, design):
    assert both_ways(bootstrap, (X,), function, **design).fused


def test_a_function_has_a_studentized_interval_if_it_is_fused():
    options = FEW | {"method": "studentized"}
    for function, text in ((np.mean, "mean"), (lambda x: x.mean() / x.std(ddof=1), "mean(x) / std(x)")):
        assert (
            bootstrap((X,), function, **options).confidence_interval
            == bootstrap((X,), text, **options).confidence_interval
        )
    for function, fuse in ((np.mean, False), (scipy.stats.skew, True)):
        with pytest.raises(ValueError, match="needs a named statistic or a formula"):
            bootstrap((X,), function, fuse=fuse, **options)


def test_slices_and_their_gaps_are_fused():
    x, y = np.stack([X, Y, Z]), np.stack([Y, Z, X])
    x[1, 4] = y[2, 7] = np.nan
    for function in (rmse, lambda x, y: np.nanmean(x) - np.nanmean(y)):
        assert both_ways(bootstrap, (x, y), function, paired=True, axis=1, nan_policy="omit").fused
        assert not both_ways(bootstrap, (x, y), function, paired=True, axis=1, nan_policy="propagate").fused


@pytest.mark.parametrize("kind", ["samples", "pairings"])
def test_tests_of_pairs_keep_their_draws(kind):
    for function in (
        lambda x, y: np.mean(x) - np.mean(y),
        lambda x, y: np.corrcoef(x, y)[0, 1],
        lambda x, y: (x / y).sum(),
    ):
        both_ways(permutation_test, (X, Y), function, permutation_type=kind)
    assert both_ways(permutation_test, (X - Y,), np.mean, permutation_type=kind).fused == (kind == "samples")


def with_a_handler(x):
    try:
        return x.mean() if x.max() > X.max() - 1e-9 else x.min()
    except Exception:
        return x.mean()


def changes_its_argument(x):
    alias = x
    alias -= 1
    return x.mean()


LARGEST = X.max()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.mean() if x.max() > 1 else x.min(),  # the first resamples never take the other branch
        lambda x: max(x.mean(), 0.9),
        lambda x: x.mean() * (x.mean() > 1),
        with_a_handler,
        changes_its_argument,
        lambda x: np.average(x, weights=Y),
        lambda x, weights=Y: (x * weights).sum(),
        lambda x: x[0] + x.mean(),
        lambda x: x[1:].mean(),
        lambda x: np.median(x[x < LARGEST]),
        lambda x: np.mean(x > x.mean()),
        lambda x: np.mean(np.log(x) > 0.1),
        lambda x: np.where(x > 1, np.log(x - 1), 0).mean(),
        lambda x: x.mean() if isinstance(x, np.ndarray) else x.min(),
        lambda x: x.astype(int).mean(),
        lambda x: int(10 * x.mean()),
        lambda x: (x.mean(), x.std()),
        lambda x, axis: np.quantile(x, [0.2, 0.8], axis),
        functools.partial(np.quantile, q=0.3, method="lower"),
        scipy.stats.skew,
    ],
)
def test_what_a_formula_cannot_say_runs_as_it_is(function):
    result = bootstrap((X,), function, method="basic", **FEW)
    assert_same_results(result, bootstrap((X,), function, method="basic", fuse=False, **FEW))
    assert not result.fused


def test_a_function_that_ignores_its_axis_is_still_refused():
    with pytest.raises(ValueError, match="must reduce along axis"):
        bootstrap((X,), lambda x, axis: x.mean())


def stateful_functions():
    """Each has a new state, and changes it so rarely or so late that no check of values would see it."""
    global calls
    calls = count = 0
    seen, generator, other = [], np.random.default_rng(1), random.Random(1)
    np.random.seed(1)

    def in_a_cell(x):
        nonlocal count
        count += 1
        return x.mean() + (count > 100)

    def in_a_global(x):
        global calls
        calls += 1
        return x.mean() + (calls > 100)

    def in_an_attribute(x):
        in_an_attribute.count += 1
        return x.mean() + (in_an_attribute.count > 100)

    def in_a_list(x):
        seen.append(1)
        return x.mean() + (len(seen) > 100)

    def imported(x):
        import numpy.random

        return x.mean() + (numpy.random.random() < 0.02)

    in_an_attribute.count = 0
    return [
        *(in_a_cell, in_a_global, in_an_attribute, in_a_list, imported),
        lambda x: in_a_cell(x),
        lambda x: x.mean() + (generator.random() < 0.02),
        lambda x: x.mean() + (other.random() < 0.02),
        lambda x: x.mean() + (np.random.random() < 0.02),
    ]


@pytest.mark.parametrize("number", range(9))
def test_state_and_randomness_are_left_untouched(number):
    traced, plain = (bootstrap((X,), stateful_functions()[number], fuse=fuse, **FEW) for fuse in (True, False))
    assert not traced.fused and same_bits(traced.bootstrap_distribution, plain.bootstrap_distribution)
    assert np.ptp(traced.bootstrap_distribution - bootstrap((X,), "mean", **FEW).bootstrap_distribution) > 0.99


def test_a_constant_is_read_at_each_call(monkeypatch):
    before = bootstrap((X,), sharpe, **FEW)
    monkeypatch.setitem(globals(), "RISK_FREE", 0.5)
    after = both_ways(bootstrap, (X,), sharpe)
    assert after.fused and after.statistic < before.statistic
    assert after.formula == f"{math.sqrt(252)} * mean(x - 0.5) / std(x - 0.5)"


def whole(dtype):
    """The last row alone overflows or wraps, so that a median seldom shows it."""
    return np.array([*range(3, 11), *range(2, 10), 100], dtype), np.array([*range(8), *range(1, 9), 120], dtype)


@pytest.mark.parametrize(
    ("data", "function", "is_fused"),
    [
        (whole("i8"), lambda x, y: np.median(x * y - y**3), True),
        (whole("i1"), lambda x, y: np.median(x * y), False),
        (whole("i1"), lambda x, y: np.median(x + y), False),
        (whole("i1"), lambda x, y: np.dot(x, y > 0), False),
        (whole("i1"), lambda x, y: sum(x), False),
        (whole("i1"), lambda x, y: np.sqrt(x).mean(), False),  # in float16
        (whole("i1"), lambda x, y: x.sum() / (y * 1.5).mean(), True),
        (whole("u1"), lambda x, y: np.median(x - y), False),
        (whole("u1"), lambda x, y: np.median(x.astype(float) - y), True),
        (whole("u8"), lambda x, y: x.sum() - y.sum(), False),
        (whole("i8"), lambda x, y: np.median((x * 2**40) * (y * 2**14)), False),
        (whole("i8"), lambda x, y: np.mean(x & y), False),
        (whole("i8"), lambda x, y: np.mean(x // 2), False),
        ((X > 1, Y > 1), lambda x, y: np.mean(x + y), False),  # a logical or
        ((X > 1, Y > 1), lambda x, y: (x & y).sum() / (x | ~y).sum(), True),
    ],
)
def test_whole_numbers_are_fused_only_where_nothing_wraps(data, function, is_fused):
    assert both_ways(bootstrap, data, function, paired=True, method="basic").fused == is_fused


def test_swaps_could_wrap_what_the_data_does_not():
    x, y = np.arange(20, 40, dtype="u1"), np.arange(20, dtype="u1")
    assert not both_ways(permutation_test, (x, y), lambda x, y: np.max(x - y), permutation_type="samples").fused


@pytest.mark.parametrize(
    ("function", "is_fused"),
    [
        (lambda x, y: x.sum() / y.sum(), True),
        (lambda x, y: np.mean(x > 0.1) + np.mean(y == 0.3), True),  # float32's 0.1 is above float64's
        (lambda x, y: np.mean(x > np.float64(0.1)), True),
        (lambda x, y: np.mean(x.astype(float) > 0.1), True),
        (lambda x, y: np.median(x + y >= 0.9), False),
    ],
)
def test_float32_compares_as_in_numpy(function, is_fused):
    tenths = np.float32(isorand.integer((2, 60), high=9, seed=1) / 10)
    assert both_ways(bootstrap, tenths, function, rtol=1e-5, paired=True, method="basic").fused == is_fused


def test_data_that_the_library_refuses_runs_as_it_is():
    for sample in (np.append(X, np.inf), X.astype(np.longdouble) / 3, X + 0j):
        both_ways(bootstrap, (sample,), lambda x: np.median(abs(x)), method="basic")
    assert not bootstrap((np.append(X, np.inf),), np.median, **FEW).fused


def random_expression(chooser, depth, leaves):
    if depth == 0:
        return chooser.choice(leaves())
    a, b = (random_expression(chooser, chooser.randrange(depth), leaves) for _ in range(2))
    forms = ["({} + {})", "({} - {})", "({} * {})", "({} / (abs({}) + 1))", "(-{})", "({} ** 2)", "np.sqrt(abs({}))"]
    return chooser.choice([*forms, "({} - -0.5)", "(2 ** np.sqrt(abs({})))", "(3 - {})"]).format(a, b)


def test_random_functions_keep_their_meaning():
    chooser = random.Random(1)

    def reductions():
        rows = random_expression(chooser, 3, lambda: ["x", "y", "((x > y) * 1)"])
        return [f"np.{name}({rows} + x)" for name in ("mean", "std", "median", "max")]

    for _ in range(40):
        text = random_expression(chooser, 2, reductions)
        function = eval(f"lambda x, y: {text}", {"np": np})
        assert both_ways(bootstrap, (X, Y), function, 1e-8, paired=True, n_resamples=19, method="basic").fused, text
