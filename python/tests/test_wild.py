"""The wild cluster bootstrap, against whole refits in NumPy, exact fractions, and the answers of two other tools."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import ROOT, assert_same_results, command, same_bits

import isorand
from isorand import wild_bootstrap

DATASETS = ROOT / "tests" / "datasets"
PEERS = json.loads((DATASETS / "grunfeld_peers.json").read_text())
WEIGHTS = {"rademacher": np.array([1.0, -1]), "webb": np.sqrt([1.5, 1, 0.5, 0.5, 1, 1.5]) * [-1, -1, -1, 1, 1, 1]}
pytestmark = pytest.mark.filterwarnings("ignore:pvalue_is_bound")


def weights_of(result):
    """The draws as docs/wild-bootstrap.md defines them: a row for each replicate."""
    count, clusters, weights = result.n_resamples, result.n_clusters, WEIGHTS[result.distribution]
    if result.exact:
        return weights[np.arange(count)[:, None] // len(weights) ** np.arange(clusters) % len(weights)]
    stream = {"seed": result.seed, "substream": result.substream}
    if result.distribution == "webb":
        return weights[np.asarray(isorand.integer((count, clusters), high=6, **stream))]
    words, place = np.asarray(isorand.bits((count, -(-clusters // 32)), **stream)), np.arange(clusters)
    return weights[words[:, place // 32] >> place % 32 & 1]


class Refit:
    """Tests the first column by fitting every replicate from its rows."""

    def __init__(self, y, x, cluster, absorb=None):
        constants = np.ones(len(y)) if absorb is None else pd.get_dummies(absorb).to_numpy(float)
        self.y, self.design, self.cluster = y, np.c_[x, constants], pd.factorize(cluster)[0]
        self.inverse, clusters = np.linalg.pinv(self.design), self.cluster.max() + 1
        self.members = np.eye(clusters)[self.cluster]
        self.factor = clusters / (clusters - 1) * (len(y) - 1) / (len(y) - np.linalg.matrix_rank(self.design))

    def t(self, y, null):
        scores = ((y - y @ self.inverse.T @ self.design.T) * self.inverse[0]) @ self.members
        return (y @ self.inverse[0] - null) / np.sqrt(self.factor * (scores**2).sum(-1))

    def replicates(self, weights, null):
        rest, shifted = self.design[:, 1:], self.y - null * self.design[:, 0]
        residual = shifted - rest @ np.linalg.lstsq(rest, shifted, rcond=None)[0]
        return self.t(self.y + residual * (weights[:, self.cluster] - 1), null)

    def pvalue(self, weights, null, exact):
        extreme = np.sum(abs(self.replicates(weights, null)) >= abs(self.t(self.y, null)) * (1 - 1e-9))
        return (extreme + (not exact)) / (len(weights) + (not exact))


def make_data(seed, clusters=13, rows=150, predictors=3):
    rng = np.random.default_rng(seed)
    shares = rng.lognormal(size=clusters)
    cluster = rng.permutation(np.r_[np.arange(2 * clusters) // 2, rng.choice(clusters, rows, p=shares / shares.sum())])
    x = rng.normal(size=(len(cluster), predictors)) + rng.normal(size=(clusters, predictors))[cluster]
    return x.sum(1) + rng.normal(size=clusters)[cluster] + rng.normal(size=len(x)) * (1 + abs(x[:, 0])), x, cluster


@pytest.mark.parametrize("distribution", WEIGHTS)
@pytest.mark.parametrize("factor", ["none", "clusters", "inside", "few", "many", "mixed"])
@pytest.mark.parametrize("clusters", [4, 9, 70])
def test_every_figure_is_that_of_refits(clusters, factor, distribution):
    y, x, cluster = make_data(clusters, clusters, rows=450)
    row = np.arange(len(y))
    factors = {"clusters": cluster, "inside": 2 * cluster + row % 2, "few": row % 3, "many": row % 101}
    absorb = (factors | {"none": None, "mixed": np.where(cluster % 2, cluster, -1 - row % 2)})[factor]
    options = {"distribution": distribution, "n_resamples": 599, "confidence_level": 0.8, "seed": 5, "substream": 2}
    got = wild_bootstrap(y, x[:, ::-1], cluster=cluster, absorb=absorb, test=2, null=0.9, **options)
    refit, weights = Refit(y, x, cluster, absorb), weights_of(got)
    assert got.exact == (len(WEIGHTS[distribution]) ** clusters <= 599)
    assert_allclose([got.estimate, got.statistic], [refit.inverse[0] @ y, refit.t(y, 0.9)], rtol=1e-10)
    assert_allclose(got.standard_error, (got.estimate - 0.9) / got.statistic, rtol=1e-12)
    assert_allclose(got.null_distribution, refit.replicates(weights, 0.9), rtol=1e-9, atol=1e-10)
    assert got.pvalue == refit.pvalue(weights, 0.9, got.exact)
    for end in got.confidence_interval:
        inside, outside = (got.estimate + (end - got.estimate) * share for share in (1 - 1e-6, 1 + 1e-6))
        assert refit.pvalue(weights, inside, got.exact) > 0.2 >= refit.pvalue(weights, outside, got.exact)


def test_clusters_past_a_run_of_the_cpu():
    y, x, cluster = make_data(1, 1061, rows=9, predictors=1)
    for distribution in WEIGHTS:
        got = wild_bootstrap(y, x, cluster=cluster, distribution=distribution, n_resamples=39, seed=1)
        assert_allclose(got.null_distribution, Refit(y, x, cluster).replicates(weights_of(got), 0), atol=1e-9)


@pytest.mark.parametrize("case", PEERS["cases"], ids=lambda case: f"{case['test']}-{case['absorb']}-{case['null']}")
def test_grunfeld_against_statsmodels_and_wildboottest(case):
    panel = pd.read_csv(DATASETS / "grunfeld.csv")
    options = {name: case[name] for name in ("test", "absorb", "null")} | {"columns": ["value", "capital"]}
    got = wild_bootstrap("invest", panel, cluster="firm", distribution="rademacher", **options)
    for name in "estimate", "standard_error", "statistic":
        assert_allclose(getattr(got, name), case[name], rtol=1e-8)
    assert_allclose(np.sort(got.null_distribution)[1024::127], case["rademacher_order_statistics"], rtol=1e-7)
    assert got.n_extreme == case["rademacher_beyond"] + 2  # wildboottest leaves the two ties to its rounding
    assert got.pvalue - 2 / 2048 <= case["rademacher_pvalue"] <= got.pvalue
    webb = wild_bootstrap("invest", panel, cluster="firm", n_resamples=99_999, seed=1, **options)
    assert webb.distribution == "webb"
    assert abs(webb.pvalue - case["webb_pvalue"]) < 5 * np.sqrt(webb.pvalue * (1 - webb.pvalue) / 90_000)


def test_the_interval_reaches_past_a_gap_in_the_accepted_nulls():
    """With few clusters, the p-value can dip below the level and rise again."""
    gaps = 0
    for seed in 2, 5, 26, 32:  # found by a search
        y, x, cluster = make_data(seed, 6, rows=20)
        refit, got = Refit(y, x, cluster), wild_bootstrap(y, x, cluster=cluster, distribution="rademacher")
        weights, nulls = weights_of(got), got.estimate + got.standard_error * np.geomspace(0.3, 60, 120)
        pvalues = np.array([refit.pvalue(weights, null, True) for null in nulls])
        for alpha in 0.05, 0.1, 0.2, 0.3:
            options = {"distribution": "rademacher", "confidence_level": 1 - alpha}
            high = wild_bootstrap(y, x, cluster=cluster, **options).confidence_interval.high
            assert (pvalues[nulls > high] <= alpha).all()
            assert refit.pvalue(weights, high - 1e-7 * got.standard_error, True) > alpha
            gaps += (pvalues[nulls < high] <= alpha).any()
    assert gaps >= 4


@pytest.mark.parametrize("level", [0.9, 0.95, 0.99])
def test_a_p_value_equal_to_alpha_rejects(level):
    y, x, cluster = make_data(2, 40)
    options = {"cluster": cluster, "n_resamples": 999, "seed": 3, "confidence_level": level}
    for end, outward in zip(wild_bootstrap(y, x, **options).confidence_interval, (-1e-9, 1e-9), strict=True):
        inside, outside = (wild_bootstrap(y, x, null=end + step, **options).pvalue for step in (-outward, outward))
        assert (inside, outside) == (round(1.001 - level, 3), round(1 - level, 3))


def exact_counts(tenths, treated, cluster, clusters):
    """A difference of two means, in fractions: the patterns at least as extreme, those that tie, and the undefined."""
    x = [Fraction(int(own)) - Fraction(int(treated.sum()), len(treated)) for own in treated]

    def squares(y):
        slope, mean = sum(a * b for a, b in zip(x, y, strict=True)) / sum(a * a for a in x), sum(y) / len(y)
        scores = [0] * clusters
        for own, a, b in zip(cluster, x, y, strict=True):
            scores[own] += a * (b - mean - slope * a)
        return slope**2, sum(score**2 for score in scores)

    residual = [int(own) - Fraction(int(tenths.sum()), len(tenths)) for own in tenths]
    top, bottom = squares(residual)
    patterns = [
        squares([-r if bits >> own & 1 else r for own, r in zip(cluster, residual, strict=True)])
        for bits in range(2**clusters)
    ]
    valid = [(a, b) for a, b in patterns if a or b]
    return (
        sum(a * bottom >= top * b for a, b in valid),
        sum(a * bottom == top * b for a, b in valid),
        2**clusters - len(valid),
    )


@pytest.mark.filterwarnings("ignore:invalid_replicates")
def test_ties_are_those_of_the_decimals():
    cluster, more_ties, undefined = np.arange(6).repeat(2), 0, 0
    treated = cluster < 3
    samples = [np.array([1, 1, 0, 0, 0, 1]).repeat(2), *np.random.default_rng(0).integers(0, 3, (12, 12))]
    for tenths in samples:
        extreme, ties, invalid = exact_counts(tenths, treated, cluster.tolist(), 6)
        more_ties, undefined = more_ties + (ties > 2), undefined + invalid
        for offset in 0, 10**4, 10**10:
            got = wild_bootstrap((tenths + offset) / 10, treated, cluster=cluster, distribution="rademacher")
            assert (got.n_extreme, got.n_invalid) == (extreme, invalid)
            assert got.pvalue == extreme / (64 - invalid)
    assert more_ties >= 5 and undefined > 0


@pytest.mark.parametrize("null", [30, -1e9, 1e60])
def test_equal_weights_tie_at_any_null(null):
    y, x, cluster = make_data(3, 6)
    x[:, 1] += 1e6 * x[:, 2]
    assert wild_bootstrap(y, x, cluster=cluster, null=1e3 * null, distribution="rademacher").n_extreme == 2
    assert wild_bootstrap(y, x, cluster=cluster, null=1e3 * null, exact=True).n_extreme == 6
    x[cluster >= 4, 0] = 0.1  # two clusters whose weights do not matter
    got = wild_bootstrap(
        y, x[:, 0], cluster=cluster, absorb=cluster, null=1e3 * null, distribution="rademacher", confidence_level=0.8
    )
    assert got.n_extreme == 8


def test_a_test_that_cannot_reject_has_no_ends():
    y, x, cluster = make_data(4, 5)
    with pytest.warns(isorand.StatisticsWarning, match="unbounded_interval"):
        got = wild_bootstrap(y, x, cluster=cluster, distribution="rademacher")
    assert got.confidence_interval == (-np.inf, np.inf)
    assert np.isfinite(wild_bootstrap(y, x, cluster=cluster).confidence_interval).all()


def test_units_offsets_and_idle_columns_change_nothing():
    y, x, cluster = make_data(5)
    y, x = (np.round(1024 * own) / 1024 for own in (y, x))
    options = {"cluster": cluster, "seed": 1, "n_resamples": 999}
    plain = wild_bootstrap(y, x, **options)
    for moved in (y + 2.0**40, x - 2.0**35), (y * 2.0**900, x * 2.0**900), (y * 2.0**-1000, x * 2.0**-1000):
        got = wild_bootstrap(*moved, **options)
        assert same_bits(got.null_distribution, plain.null_distribution) and got.estimate == plain.estimate
    idle = np.c_[np.ones(len(y)), x[:, 1] / 3, x[:, 1] / 7 - x[:, 2], x]
    got = wild_bootstrap(y, idle, test=3, **options)
    assert (got.n_dropped, got.pvalue) == (3, plain.pvalue) and "3 dropped as collinear" in got.design
    assert_allclose(got.confidence_interval, plain.confidence_interval, rtol=1e-9)


def test_an_ill_conditioned_trend_is_kept():
    y, x, cluster = make_data(6)
    year = np.arange(len(y)) % 20.0
    raw, centred = (
        wild_bootstrap(y, np.c_[x, t, t**2, t**3], cluster=cluster, seed=1) for t in (year + 1990, year - 10)
    )
    assert (raw.n_dropped, raw.pvalue) == (0, centred.pvalue)
    assert_allclose(raw.confidence_interval, centred.confidence_interval, rtol=1e-6)


@pytest.mark.parametrize("distribution", WEIGHTS)
def test_devices_and_executors_give_the_same_bits(distribution):
    y, x, cluster = make_data(7, 37)
    options = {"cluster": cluster, "absorb": np.arange(len(y)) % 4, "distribution": distribution, "seed": 9}
    base = wild_bootstrap(y, x, n_resamples=700, device="oracle", **options)
    for device in isorand.devices():
        got = wild_bootstrap(y, x, n_resamples=700, device=device.name, **options)
        assert got.device == device.name
        assert_same_results(base, got, but=["device"])
    with ThreadPoolExecutor(3) as executor:
        assert_same_results(base, wild_bootstrap(y, x, n_resamples=700, executor=executor, **options), but=["device"])
    assert same_bits(wild_bootstrap(y, x, n_resamples=99, **options).null_distribution, base.null_distribution[:99])
    assert_same_results(base, pickle.loads(pickle.dumps(base)))


def test_missing_values():
    y, x, cluster = make_data(8)
    year, cluster = np.arange(len(y)) % 4.0, cluster.astype(float)
    y[cluster == cluster[0]] = x[5, 1] = year[7] = np.nan
    options = {"cluster": cluster, "absorb": year, "seed": 1}
    kept = ~np.isnan(y + x.sum(1) + year)
    clean = wild_bootstrap(y[kept], x[kept], cluster=cluster[kept], absorb=year[kept], seed=1)
    got = wild_bootstrap(y, x, nan_policy="omit", **options)
    assert_same_results(clean, got, but=["n_omitted", "design"])
    assert (got.n_omitted, got.n_clusters) == ((~kept).sum(), 12)
    with pytest.raises(ValueError, match="absorb has a missing label at index 7"):
        wild_bootstrap(y, x, **options)
    with pytest.raises(ValueError, match="'y' has a missing value at index 0"):
        wild_bootstrap(y, x, cluster=cluster)
    with pytest.warns(isorand.StatisticsWarning, match="undefined_statistic"):
        got = wild_bootstrap(y, x, cluster=cluster, nan_policy="propagate")
    assert np.isnan([got.statistic, got.estimate, got.pvalue, *got.confidence_interval, *got.null_distribution]).all()


def test_refusals_name_their_cause():
    y, x, cluster = make_data(9, 30)
    lone = np.where(cluster == 0, x[:, 0], 0)
    for words, changes in {
        "one cluster": {"cluster": np.zeros(len(y))},
        "predictor 0, is collinear": {"X": np.c_[0.1 * x[:, 0] + 0.7 * x[:, 1], x]},
        "predictor 2, is collinear": {"X": np.c_[(x[:, :2] + 1e9), x[:, 0] - x[:, 1]], "test": 2},
        "'c', is collinear": {
            "X": dict(zip("abc", np.float32([x[:, 0], x[:, 1], x[:, 0] + x[:, 1]]), strict=True)),
            "y": np.float32(y),
            "test": "c",
        },
        "constant within each level": {"X": np.c_[cluster / 7, x], "absorb": cluster},
        "constant, like the intercept": {"X": np.c_[np.full(len(y), 0.1), x]},
        "fits the response exactly": {"y": x @ [0.1, 0.2, 0.3] + 5},
        "varies in only one cluster": {"X": lone, "absorb": cluster},
        "standard error of predictor 0 is 0": {"X": cluster % 2, "cluster": cluster % 2},
        "4 rows are too few for 3 predictors": {"y": y[:4], "X": x[:4], "cluster": range(4)},
        "is infinite": {"y": np.r_[np.inf, y[1:]]},
        r"2\^30 patterns": {"exact": True},
        r"limit of 10\^8": {"n_resamples": 10**8 + 1},
        "position from 0 to 2": {"test": 3},
        "or one of a, b": {"X": {"a": x[:, 0], "b": x[:, 1]}, "test": "c"},
        "one of rademacher, webb": {"distribution": "mammen"},
        "y has 210 rows": {"X": x[1:]},
        "one label for each row": {"cluster": cluster[1:]},
        "at least one predictor": {"X": x[:, :0]},
        "beyond the range of a double": {"y": y * 1e300, "X": x * 1e-300},
    }.items():
        with pytest.raises(ValueError, match=words):
            wild_bootstrap(**{"y": y, "X": x, "cluster": cluster} | changes)
    with pytest.raises(TypeError, match="absorb= takes a factor"):
        wild_bootstrap(y, {"a": x[:, 0], "b": cluster.astype(str)}, cluster=cluster)


def test_too_many_scores_are_refused_before_they_are_made():
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=(2, 60_000))
    with pytest.raises(ValueError, match="GiB of scores"):
        wild_bootstrap(y, x, cluster=np.arange(60_000) // 3, absorb=rng.integers(0, 15_000, 60_000))


def test_a_name_that_is_a_number_is_given_as_text():
    y, x, cluster = make_data(10)
    frame = pd.DataFrame(x, columns=[7, 0, 9])
    for test, column in ("7", 0), ("0", 1), (np.int64(2), 2):
        assert (
            wild_bootstrap(y, frame, cluster=cluster, test=test).estimate
            == wild_bootstrap(y, x, cluster=cluster, test=column).estimate
        )


@pytest.mark.parametrize("absorb", [None, "firm", "year"])
def test_the_command_equals_python(absorb):
    path = DATASETS / "grunfeld.csv"
    line = ["wild-bootstrap", path, "--columns", "invest,value,capital", "--cluster", "firm", "--test", "capital"]
    line += ["--null", "-0.1", "--seed", 4, *(["--absorb", absorb] if absorb else [])]
    options = {"columns": ["value", "capital"], "test": "capital", "null": -0.1, "seed": 4}
    got = wild_bootstrap("invest", pd.read_csv(path), cluster="firm", absorb=absorb, **options)
    fields = json.loads(command(*line, "--json"))
    assert tuple(fields.pop("confidence_interval").values()) == got.confidence_interval
    assert (fields.pop("columns")[0], int(fields.pop("seed")), fields.pop("substream")) == ("invest", 4, "0")
    assert tuple(fields.pop("flags")) == got.flags
    assert fields.pop("receipt")["result_digest"] == got.receipt["result_digest"]
    assert fields == {name: getattr(got, name) for name in fields}
    assert f"{got.estimate:.10g}".encode() in command(*line)
    assert command(*line[:4], status=2) == b""
