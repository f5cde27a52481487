"""What a result says of itself, how it shows, and the results that users have stored."""

import html
import pickle

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
from support import ROOT, assert_same_results

import isorand
from isorand import bootstrap, permutation_test

TREATED, CONTROL = [94, 197, 16, 38, 99, 141, 23], [52, 104, 146, 10, 51, 30, 40, 27, 46]
FRAME = pd.DataFrame(isorand.normal((40, 3), seed=1, dtype="f64"), columns=["y", "<b>", "$x\x1b$"])
FRAME["arm"] = ["old", "<new>"] * 20


def test_the_results_of_version_0_1_0_open_whole():
    stored = pickle.loads((ROOT / "tests" / "stored" / "results-1.pickle").read_bytes())
    named, scaled, columns, test = (stored[name] for name in ("named", "scaled", "columns", "test"))
    assert named.confidence_interval == (-13.521428571428562, 84.06190476190474) and not named.fused
    assert columns.flagged("degenerate").tolist() == [True, False] and "degenerate" in repr(columns)
    assert (test.pvalue, test.null_distribution.shape) == (24 / 35, (35,))
    for result in stored.values():
        assert result.name in repr(result) and len(result.to_frame()) == np.size(result.statistic)

    longer = bootstrap((TREATED, CONTROL), "mean_diff", n_resamples=900, bootstrap_result=named)
    assert_same_results(longer, bootstrap((TREATED, CONTROL), "mean_diff", n_resamples=999, seed=1))
    again = bootstrap((CONTROL,), np.std, n_resamples=0, confidence_level=0.8, bootstrap_result=scaled)
    assert_same_results(scaled, again)
    with pytest.raises(ValueError, match="another study"):
        bootstrap((TREATED,), np.std, bootstrap_result=scaled)


def test_a_result_can_be_pickled_and_gone_on_from():
    result = bootstrap((CONTROL,), np.std, seed=1)
    copy = pickle.loads(pickle.dumps(result))
    assert b"isorand._stats" not in pickle.dumps(result)  # those modules are free to change
    assert_same_results(result, bootstrap((CONTROL,), np.std, n_resamples=0, bootstrap_result=copy))


def test_a_result_states_its_design():
    frame = FRAME.assign(y=FRAME.y.mask(FRAME.index == 3), user=np.arange(40) % 20, site=np.arange(40) % 4 // 2)
    options = {"group": "arm", "cluster": "user", "strata": "site", "nan_policy": "omit", "columns": "y", "seed": 1}
    for statistic in ("mean_diff", lambda x, y: np.sort(x)[3] - y.mean()):
        result = bootstrap(frame, statistic, n_resamples=999, confidence_level=0.8, **options)
        assert (result.groups, result.group_sizes, result.paired) == (("old", "<new>"), (20, 19), False)
        assert (result.n_rows, result.n_omitted, result.n_clusters, result.n_strata) == (39, 1, 20, 2)
        assert result.method == "expanded" and "20 clusters" in result.design and result.design in repr(result)


def test_a_p_value_at_the_floor_says_that_it_is_a_bound():
    for statistic in ("mean_diff", lambda x, y: np.sort(x)[5] - np.sort(y)[5]):
        with pytest.warns(isorand.StatisticsWarning, match="pvalue_is_bound"):
            result = permutation_test((FRAME.y + 50, FRAME.y), statistic, n_resamples=99, seed=1)
        assert "at most 0.02" in repr(result)
    assert "at most" not in repr(permutation_test(([7, 8, 9], [1, 2, 3]), "mean_diff"))


def test_labels_stay_text_in_a_notebook_and_a_terminal():
    result = permutation_test(FRAME, "welch_t", group="arm", each=True, seed=1)
    page = result._repr_html_()
    assert "<b>" not in page and "<new>" not in page and html.escape("<b>") in page
    assert page.count("<tr>") == 4 and f"{result.pvalue[1]:.8g}" in page
    assert "\x1b" not in repr(result) and "$x\\x1b$" in repr(result)


def test_a_frame_has_a_row_for_each_result():
    fit = bootstrap(FRAME.drop(columns="arm"), "ols", seed=1)
    frame = fit.to_frame()
    assert frame.index.tolist() == ["intercept", "<b>", "$x\x1b$"] and frame.method.tolist() == ["BCa"] * 3
    np.testing.assert_array_equal(frame[["low", "high"]].T, fit.confidence_interval)

    one = permutation_test((TREATED, CONTROL), "mean_diff", exact=True).to_frame()
    assert one[["count_greater", "group_sizes", "flags"]].values.tolist() == [[1613, (7, 9), ""]]

    cube = isorand.normal((30, 2, 3), seed=1)
    cube[:, 1, 2] = 5
    with pytest.warns(isorand.StatisticsWarning):
        frame = bootstrap((cube,), "max", method="basic", seed=1).to_frame()
    assert (frame.statistic[1, 2], frame["flags"][1, 2], frame["flags"][0, 0]) == (5, "degenerate", "")


def test_a_plot_has_the_replicates_the_statistic_and_the_interval():
    def axes():
        return matplotlib.figure.Figure().add_subplot()

    result = bootstrap(FRAME, "mean_diff", group="arm", each=True, alternative="less", seed=1)
    ax = result.plot("<b>", ax=axes())
    assert sum(bar.get_height() for bar in ax.patches) == 9999
    assert [line.get_xdata()[0] for line in ax.lines] == [result.statistic[1], result.confidence_interval.high[1]]
    with pytest.raises(ValueError, match="which element"):
        result.plot()

    ax = permutation_test((TREATED, CONTROL), "mean_diff", exact=True).plot(ax=axes())
    assert sum(bar.get_height() for bar in ax.patches) == 11440 and "0.28199" in ax.get_title()
    with pytest.raises(ValueError, match="not kept"):
        bootstrap((TREATED,), "mean", keep_distribution=False, seed=1).plot(ax=axes())


def bars_of(result):
    ax = result.plot(ax=matplotlib.figure.Figure().add_subplot())
    return ax, np.array([bar.get_height() for bar in ax.patches])


def test_a_plot_of_shares_has_no_false_spikes():
    _, heights = bars_of(bootstrap((isorand.bernoulli(400, seed=1),), "mean", n_resamples=200_000, seed=1))
    middle = heights[heights > 500]
    top = middle.argmax()
    assert heights.sum() == 200_000 and (np.diff(middle[: top + 1]) > 0).all() and (np.diff(middle[top:]) < 0).all()


def test_a_plot_of_a_ratio_leaves_far_values_out_and_says_so():
    x, y = isorand.normal((2, 12), seed=1, mean=0.6, dtype="f64")
    with pytest.warns(isorand.StatisticsWarning, match="denominator"):
        ax, heights = bars_of(bootstrap((x, y), "ratio", method="percentile", seed=1))
    assert (heights > 20).sum() > 10 and f"({9999 - round(heights.sum())} lie further out)" in ax.get_ylabel()


@pytest.mark.filterwarnings("ignore::isorand.StatisticsWarning")
@pytest.mark.parametrize("values", [[3, 3, 3], [0] * 999 + [1], [0.1, 0.2, 0.3], [1, np.nan, 2]])
def test_odd_distributions_can_be_plotted(values):
    for statistic in ("mean", "median", "max"):
        result = bootstrap((values,), statistic, nan_policy="propagate", seed=1)
        assert bars_of(result)[1].sum() >= 0.99 * np.isfinite(result.bootstrap_distribution).sum()


def test_the_title_names_the_contrast():
    lift = bootstrap(FRAME.assign(y=FRAME.y + 9), "mean(y)", group="arm", contrast="lift", seed=1)
    assert repr(lift).startswith("Bootstrap of mean(y), as the lift of old over <new>\n")
