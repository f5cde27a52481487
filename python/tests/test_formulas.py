"""Formulas against NumPy, which evaluates the same text."""

import itertools
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from references import acceleration, resampled_rows

import isorand
from isorand import bootstrap, permutation_test

pytestmark = pytest.mark.filterwarnings("ignore::isorand.StatisticsWarning")
ROWS = 30
FRAME = dict(zip("abc", np.random.default_rng(1).lognormal(size=(3, ROWS)), strict=True))
IN_NUMPY = {
    name: getattr(np, name) for name in ["sum", "mean", "median", "quantile", "min", "max", "abs", "sqrt", "log", "exp"]
} | {
    "var": lambda x: np.var(x, ddof=1),
    "std": lambda x: np.std(x, ddof=1),
    "cov": lambda x, y: np.cov(x, y)[0, 1],
    "corr": lambda x, y: np.corrcoef(x, y)[0, 1],
}


def in_numpy(text):
    return lambda a, b, c: eval(text, IN_NUMPY | {"a": a, "b": b, "c": c})


def random_rows(rng, depth=2):
    if depth == 0:
        return rng.choice(list(FRAME))
    shapes = ["{} + {}", "({} - 0.5 * {})", "{} * {}", "({}) / (1 + abs({}))", "sqrt(abs({})) - {}", "-{} + 2 ** -a"]
    shapes += ["log(1 + ({}) ** 2) + {}", "exp(-abs({})) * {}", "(c * ({} > {}) + a)", "abs({}) ** 1.5 - -{}"]
    return rng.choice(shapes).format(random_rows(rng, depth - 1), random_rows(rng, rng.integers(depth)))


def random_formula(rng, reductions):
    parts = [rng.choice(reductions).format(random_rows(rng), random_rows(rng)) for _ in range(3)]
    shapes = ["{} + {} * {}", "{} / (2 + abs({})) - {}", "sqrt(abs({})) - {} / 3 - {}", "-{} ** 2 + {} * -{}"]
    return str(rng.choice(shapes).format(*parts))


OF_SUMS = ["sum({})", "mean({})", "var({})", "std({})", "cov({}, {})", "corr({}, {})"]
OF_ORDER = ["median({})", "quantile({}, 0.9)", "min({})", "max({})"]


@pytest.mark.parametrize("seed", range(24))
def test_a_random_formula_has_numpys_replicates_and_acceleration(seed):
    text = random_formula(np.random.default_rng(seed), OF_SUMS + OF_ORDER * (seed % 3 == 0))
    design = {"cluster": np.arange(ROWS) * 7 % ROWS // 3} if seed % 2 else {}
    function, columns = in_numpy(text), list(FRAME.values())
    result = bootstrap(FRAME, text, n_resamples=20, seed=seed, method="BCa", **design)
    expected = [function(*(x[rows] for x in columns)) for rows in resampled_rows(ROWS, 20, seed=seed, **design)]
    assert_allclose(result.bootstrap_distribution, expected, rtol=1e-10, atol=1e-11, err_msg=text)
    assert_allclose(result.acceleration, acceleration(function, columns, **design), rtol=1e-6, atol=1e-9, err_msg=text)


@pytest.mark.parametrize("contrast", ["difference", "ratio", "lift"])
@pytest.mark.parametrize("text", ["sum(a) / sum(b)", "quantile(a, 0.75) + std(b * c)", "mean(a > 0.2)"])
def test_a_contrast_is_tested_over_every_arrangement(text, contrast):
    frame = {name: column[:9].round(1) for name, column in FRAME.items()}

    def contrast_of(first):
        one, other = (in_numpy(text)(*(x[rows] for x in frame.values())) for rows in (first, ~first))
        return {"difference": one - other, "ratio": one / other, "lift": one / other - 1}[contrast]

    null = np.array([contrast_of(np.isin(range(9), first)) for first in itertools.combinations(range(9), 4)])
    result = permutation_test(frame, text, group=np.arange(9) >= 4, contrast=contrast)
    assert_allclose(np.sort(result.null_distribution), np.sort(null), atol=1e-13)
    assert (result.count_less, result.count_greater) == (sum(null <= null[0] + 1e-12), sum(null >= null[0] - 1e-12))


@pytest.mark.parametrize(
    ("text", "function", "values"),
    [
        ("log(x)", np.log, np.geomspace(5e-324, 1e308, 400)),
        ("log(x)", np.log, 1 + np.linspace(-0.4, 0.5, 400)),
        ("exp(x)", np.exp, np.linspace(-700, 709, 400)),
        ("x ** 0.3", lambda x: x**0.3, np.geomspace(1e-6, 1e6, 400)),
        ("x ** -3", lambda x: x**-3, np.linspace(-9.5, 9, 400)),
    ],
)
def test_the_elementary_functions_are_good_to_the_last_few_bits(text, function, values):
    result = bootstrap((np.tile(values, (2, 1)),), f"max({text})", n_resamples=1, method="percentile", seed=1)
    assert_allclose(result.statistic, function(values), rtol=2e-15)


@pytest.mark.parametrize("condition", ["a <= 0.1", "a == 0.1", "0.1 < a", "a >= 0.7", "a != 0.7", "a < b"])
def test_float32_is_compared_with_a_number_as_in_numpy(condition):
    a, b = np.float32([[0.1, 0.1, 0.7, 0.2, 0.7], [0.1, 0.3, 0.3, 0.3, 0.9]])
    result = bootstrap({"a": a, "b": b}, f"mean({condition})", n_resamples=9, seed=1)
    assert result.statistic == in_numpy(f"mean({condition})")(a, b, None)


def test_names_may_need_backquotes_or_differ_in_case():
    frame = {"Weight, kg": FRAME["a"], "a`b": FRAME["b"], "Größe": FRAME["c"]}
    result = bootstrap(frame, "MEAN(`weight, KG`) + mean(`a``b`) + mean(größe)", n_resamples=9, seed=1)
    assert result.statistic == pytest.approx(sum(map(np.mean, FRAME.values())))


@pytest.mark.parametrize("errors_from_zero", [0.3, 1, 2, 6, -6])
def test_a_denominator_that_reaches_zero_is_flagged(errors_from_zero):
    bottom = (FRAME["b"] - FRAME["b"].mean()) / FRAME["b"].std() * ROWS**0.5 + errors_from_zero
    frame = {"x": np.r_[FRAME["a"], bottom], "arm": np.arange(2).repeat(ROWS)}
    for result in (
        bootstrap(frame, "mean(x)", group="arm", contrast="lift", seed=1),
        bootstrap((FRAME["a"], bottom), "ratio", seed=1),
        bootstrap((FRAME["a"], bottom), "sum(x) / sum(y)", paired=True, seed=1),
    ):
        assert result.flagged("unstable_ratio") == (abs(errors_from_zero) <= 2)


def test_a_division_by_zero_is_flagged():
    frame = {"hits": np.arange(12) < 1, "tries": np.arange(12) < 2}
    result = bootstrap(frame, "sum(hits) / sum(tries)", n_resamples=200, seed=1)
    assert result.n_invalid == np.sum(isorand.bootstrap_indices(12, replicates=200, seed=1).min(1) >= 2) > 0
    assert bootstrap(frame, "sum(hits) / sum(tries > 1)", seed=1).flagged("undefined_statistic")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mean(a) + mean(bb)", "position 16 of the formula, 'bb)': there is no column 'bb'; the nearest is 'b'"),
        ("avg(a)", "no such function"),
        ("mean(a", "end of the formula"),
        ("mean(a) b", "position 9"),
        ("mean(a - mean(a))", "mixes a column with a reduction"),
        ("mean(mean(a))", "inside another"),
        ("log(a)", "reduces columns to one number"),
        ("mean(a ^ 2)", "**"),
        ("mean(a = 2)", "=="),
        ("mean(a > 1 and b > 1)", "(a > 0) * (b > 0)"),
        ("mean((a > 1) | (b > 1))", "for either"),
        ('mean("a")', "backquotes"),
        ("a / b", "reduces columns to one number"),
        ("mean(0 < a < 1)", "do not chain"),
        ("quantile(a, 99)", "from 0 to 1"),
        ("mean(log(a - a))", "log(a - a) is infinite in row 1"),
        ("mean(`a)", "never closed"),
        ("mean(" + "(" * 70 + "a" + ")" * 71, "at most 64 deep"),
        ("+".join(f"sum(a*{j})" for j in range(65)), "64 of them reductions"),
        ("mean(a)" + " " * 4096, "at most 4096 bytes"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_names_its_place_and_cause(text, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        bootstrap(FRAME, text, seed=1)
