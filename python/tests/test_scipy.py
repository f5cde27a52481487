"""Changing the import is enough: SciPy's own examples and answers, from the SciPy that is installed."""

import doctest
import inspect
import sys
from unittest import mock

import numpy as np
import pytest
import scipy.stats
from support import assert_same_results

import isorand


def run_examples(name, function):
    """Runs a SciPy function's documented examples with `function` in its place. Gives each call and its result."""
    calls = []

    def noting(*arguments, **options):
        options["rng"] = len(calls) + 1 if "rng" in options else None  # so that both runs go on to make the same data
        calls.append((options, function(*arguments, **options)))
        return calls[-1][1]

    examples = doctest.DocTestParser().get_examples(getattr(scipy.stats, name).__doc__)
    plots = mock.MagicMock()
    plots.pyplot.subplots.return_value = (plots, plots)
    seeded = np.random.default_rng(2024)
    with (
        mock.patch.dict(sys.modules, {"matplotlib": plots, "matplotlib.pyplot": plots.pyplot}),
        mock.patch.object(scipy.stats, name, noting),
        mock.patch.object(
            np.random, "default_rng", lambda *seed: np.random.Generator(np.random.PCG64(*seed)) if seed else seeded
        ),
    ):
        namespace = {}
        for example in examples:
            exec(example.source, namespace)
    return calls


@pytest.mark.parametrize("name", ["bootstrap", "permutation_test"])
def test_every_argument_is_taken_with_its_default(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (isorand, scipy.stats))
    assert theirs.keys() <= ours.keys()
    defaults = {argument: own.default for argument, own in theirs.items() if own.default is not own.empty}
    data, call = np.random.default_rng(1).normal(size=(2, 30)), getattr(isorand, name)
    for statistic in ("mean_diff", lambda x, y, axis: np.sin(x).mean(axis) - y.std(axis)):
        assert_same_results(call(data, statistic, seed=1, **defaults), call(data, statistic, seed=1))


def test_the_bootstrap_examples_agree_within_sampling_error():
    ours, theirs = (run_examples("bootstrap", module.bootstrap) for module in (isorand, scipy.stats))
    assert len(ours) == len(theirs) > 100
    for (_, a), (_, b) in zip(ours, theirs, strict=True):
        assert a.bootstrap_distribution.shape == b.bootstrap_distribution.shape
        noise = b.standard_error / np.sqrt(b.bootstrap_distribution.shape[-1])
        assert np.all(abs(a.standard_error - b.standard_error) < 6 * noise)
        assert np.all(abs(np.subtract(a.confidence_interval, b.confidence_interval)) < 30 * noise)


def test_the_permutation_examples_agree():
    ours, theirs = (run_examples("permutation_test", module.permutation_test) for module in (isorand, scipy.stats))
    assert [result.exact for _, result in ours] == [True, False, True]
    for (_, a), (_, b) in zip(ours, theirs, strict=True):
        assert a.statistic == b.statistic
        assert a.pvalue == pytest.approx(b.pvalue, abs=1e-15 if a.exact else 0.035)


@pytest.mark.parametrize("method", ["BCa", "percentile", "basic"])
@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_either_library_makes_the_same_interval_of_the_others_replicates(method, alternative):
    def ratio(x, y, axis):
        return x.mean(axis) / y.std(axis)

    x, y = np.random.default_rng(1).exponential(size=(2, 3, 25))
    for data, statistic, paired in [((x,), np.std, False), ((x, y[:, :19]), ratio, False), ((x, y), ratio, True)]:
        options = {"axis": -1, "paired": paired, "method": method, "alternative": alternative, "confidence_level": 0.8}
        for maker, taker in ((isorand, scipy.stats), (scipy.stats, isorand)):
            made = maker.bootstrap(data, statistic, n_resamples=999, rng=1, **options)
            again = taker.bootstrap(data, statistic, n_resamples=0, bootstrap_result=made, **options)
            np.testing.assert_allclose(again.confidence_interval, made.confidence_interval, rtol=1e-9)
            np.testing.assert_allclose(again.standard_error, made.standard_error, rtol=1e-9)


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("independent", [4, 5]),
        ("independent", [2, 3, 2]),
        ("samples", [7]),
        ("samples", [6, 6]),
        ("samples", [4, 4, 4]),
        ("pairings", [5]),
        ("pairings", [4, 4]),
        ("pairings", [3, 3, 3]),
    ],
)
def test_exact_tests_equal_scipys(kind, sizes):
    def statistic(*samples, axis):
        if kind != "pairings":
            return sum((j + 1) * (sample**3).sum(axis) for j, sample in enumerate(samples))
        return np.prod(samples, 0).sum(axis) + samples[0] @ np.arange(sizes[0])

    data = [np.random.default_rng(j).integers(-5, 9, (n, 2)) for j, n in enumerate(sizes)]
    for alternative in ("two-sided", "less", "greater"):
        options = {"permutation_type": kind, "alternative": alternative, "n_resamples": np.inf}
        ours, theirs = (module.permutation_test(data, statistic, **options) for module in (isorand, scipy.stats))
        np.testing.assert_allclose(ours.pvalue, theirs.pvalue, rtol=1e-15)
    np.testing.assert_array_equal(np.sort(ours.null_distribution, 0), np.sort(theirs.null_distribution, 0))


def test_a_function_may_return_several_numbers():
    x = np.random.default_rng(1).normal(size=(3, 40))
    for statistic in (lambda x: (x.mean(), x.std()), lambda x, axis: np.stack([x.mean(axis), x.std(axis)])):
        ours = isorand.bootstrap((x,), statistic, axis=1, rng=1, n_resamples=999)
        theirs = scipy.stats.bootstrap((x,), statistic, axis=1, n_resamples=0, bootstrap_result=ours)
        assert ours.bootstrap_distribution.shape == (2, 3, 999)
        np.testing.assert_allclose(ours.confidence_interval, theirs.confidence_interval, rtol=1e-9)
