"""Classes with text labels, and scikit-learn's metrics."""

import functools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from support import assert_same_results

import isorand
from isorand import bootstrap, permutation_test

FEW = {"seed": 3, "n_resamples": 499, "confidence_level": 0.8}
KINDS = np.array(["spam", "ham", "eggs"])
TRUTH = isorand.integer(120, high=3, seed=1)
GUESS, OTHER = (np.where(isorand.bernoulli(120, p=0.7, seed=seed), TRUTH, TRUTH[::-1]) for seed in (2, 3))
SCORE = (isorand.normal(120, seed=4, dtype="f64") + (TRUTH == 0)).round(1)
BRIEF = {"seed": 3, "n_resamples": 19, "method": "basic", "confidence_level": 0.5}


def test_text_classes_are_numbered_alike_in_all_columns():
    expected = bootstrap((TRUTH, GUESS, OTHER), "macro_f1", **FEW)
    frame = pd.DataFrame({"truth": KINDS[TRUTH], "a": pd.Categorical(KINDS[GUESS]), "b": KINDS[OTHER]})
    for data in (frame, pl.from_pandas(frame), [2**60 + column for column in (TRUTH, GUESS, OTHER)]):
        assert_allclose(bootstrap(data, "macro_f1", **FEW).confidence_interval, expected.confidence_interval, 1e-13)
    with pytest.raises(ValueError, match="mix text and numbers"):
        bootstrap((TRUTH, TRUTH.astype(str)), "accuracy")


def test_the_positive_class_of_text_is_never_guessed():
    with pytest.raises(ValueError, match="needs pos_label="):
        bootstrap((KINDS[TRUTH], SCORE), "auc")
    with pytest.raises(ValueError, match="did you mean 'spam'"):
        bootstrap((KINDS[TRUTH], SCORE), "auc", pos_label="Spam")
    assert_same_results(
        bootstrap((KINDS[TRUTH], SCORE), "auc", pos_label="spam", **FEW), bootstrap((TRUTH == 0, SCORE), "auc", **FEW)
    )


@pytest.mark.parametrize(
    ("metric", "data", "is_fused"),
    [
        (metrics.roc_auc_score, (KINDS[np.minimum(TRUTH, 1)], SCORE), True),
        (metrics.average_precision_score, (1 + (TRUTH > 0), SCORE), True),
        (metrics.accuracy_score, (KINDS[TRUTH], KINDS[GUESS]), True),
        (metrics.cohen_kappa_score, (TRUTH, GUESS), True),
        (metrics.f1_score, (TRUTH == 0, GUESS == 0), True),
        (functools.partial(metrics.f1_score, pos_label="ham"), (KINDS[TRUTH % 2], KINDS[GUESS % 2]), True),
        (functools.partial(metrics.f1_score, average="macro"), (TRUTH, GUESS), True),
        (functools.partial(metrics.f1_score, average="weighted"), (TRUTH, GUESS), False),
        (functools.partial(metrics.cohen_kappa_score, weights="linear"), (TRUTH, GUESS), False),
    ],
)
def test_scikit_learns_metrics_are_known_and_paired(metric, data, is_fused):
    result = bootstrap(data, metric, **BRIEF)
    expected = [
        metric(*(column[rows] for column in data)) for rows in isorand.bootstrap_indices(120, replicates=19, seed=3)
    ]
    assert_allclose(result.bootstrap_distribution, expected, rtol=1e-12)
    assert (result.fused, result.paired) == (is_fused, True)


def test_a_difference_of_two_models_metrics_is_fused():
    def gain(truth, a, b):
        return metrics.accuracy_score(truth, a) - metrics.accuracy_score(truth, b)

    data = TRUTH, GUESS, OTHER
    result = bootstrap(data, gain, paired=True, **FEW)
    assert result.fused and result.confidence_interval == bootstrap(data, "accuracy", **FEW).confidence_interval


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("metric", [metrics.f1_score, metrics.average_precision_score, metrics.roc_auc_score])
def test_a_resample_without_positives_gets_scikit_learns_value(metric):
    truth = np.arange(12) < 2
    rows = isorand.bootstrap_indices(12, replicates=19, seed=0)
    assert truth[rows[:3]].any(1).all() and not truth[rows].any(1).all()  # only the later resamples lack one
    result = bootstrap((truth, truth), metric, **BRIEF | {"seed": 0})
    assert_allclose(result.bootstrap_distribution, [metric(truth[own], truth[own]) for own in rows])
    again = bootstrap((truth, truth), metric, bootstrap_result=result, **BRIEF | {"n_resamples": 0})
    assert_same_results(again, result)


@pytest.mark.filterwarnings("ignore::isorand.StatisticsWarning")
def test_a_function_of_three_samples_has_all_three_swapped():
    def gain(truth, a, b):
        return metrics.accuracy_score(truth, a) - metrics.accuracy_score(truth, b)

    result = permutation_test([TRUTH] * 3, gain, permutation_type="samples", n_resamples=3, seed=1)
    assert not result.fused  # though its first resamples have the values of the library's test of two models


def test_a_metric_that_is_not_fused_is_paired_too():
    truth, guess = isorand.normal((2, 20), seed=1)
    result = bootstrap((truth, guess), metrics.mean_absolute_error, n_resamples=99, confidence_level=0.5, seed=1)
    assert result.paired and not result.fused
