"""Frames of any library, columns that lie on a GPU, and formulas."""

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from support import assert_same_results, same_bits

import isorand
from isorand import bootstrap, permutation_test

FEW = {"seed": 3, "n_resamples": 499, "confidence_level": 0.8}
USER = isorand.integer(300, high=60, seed=1)
COLUMNS = {
    "user": 2**60 + USER,
    "arm": np.array(["old", "new", "held out"])[USER % 3],
    "views": isorand.integer(300, low=5, high=20, seed=2),
    "clicks": isorand.integer(300, high=5, seed=3) + (USER % 3 == 1),
    "time spent": isorand.uniform(300, seed=4, dtype="f64"),
}
FRAME = pd.DataFrame(COLUMNS)
DESIGN = {"group": "arm", "groups": ["new", "old"], "cluster": "user"}
NEW, OLD = (FRAME[FRAME.arm == arm] for arm in ("new", "old"))
NAMES = ("design", "groups", "name")


def each_kind_of_frame(frame):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    yield from (frame, frame.convert_dtypes(), frame.convert_dtypes(dtype_backend="pyarrow"), pl.from_arrow(table))
    yield from (pa.concat_tables([table[:100], table[100:]]), table.to_batches()[0], table.to_pydict())


def test_every_kind_of_frame_gives_the_result_of_its_samples():
    expected = bootstrap((NEW.clicks, OLD.clicks), "mean_diff", cluster=(NEW.user, OLD.user), **FEW)
    for frame in (
        *each_kind_of_frame(FRAME),
        COLUMNS,
        FRAME.to_records(index=False),
        FRAME.astype({"arm": "category"}),
    ):
        result = bootstrap(frame, "mean_diff", columns="clicks", **DESIGN, **FEW)
        assert_same_results(result, expected, but=NAMES)
        assert result.groups == ("new", "old")


def test_nulls_are_missing_in_every_kind_of_frame():
    gappy = FRAME.astype({"user": "Int64", "clicks": "Int64"})
    rows = NEW.index[:3]
    gappy.loc[rows[0], "user"] = gappy.loc[rows[1], "clicks"] = gappy.loc[rows[2], "arm"] = None
    gappy.loc[FRAME.arm == "held out", "user"] = None  # those rows are not chosen, so they are not missed
    expected = bootstrap(FRAME.drop(rows), "mean_diff", columns="clicks", **DESIGN, **FEW)
    for frame in each_kind_of_frame(gappy):
        result = bootstrap(frame, "mean_diff", columns="clicks", nan_policy="omit", **DESIGN, **FEW)
        assert_same_results(result, expected, but=("design", "n_omitted"))
        assert result.n_omitted == 3
    with pytest.raises(ValueError, match=f"column 'clicks' has a missing value at index {rows[1]};"):
        bootstrap(FRAME.assign(clicks=gappy.clicks), "mean_diff", columns="clicks", **DESIGN)


def test_groups_stand_in_order_of_first_appearance():
    for frame in each_kind_of_frame(FRAME):
        result = permutation_test(frame, "f_oneway", columns="views", group="arm", n_resamples=99, seed=1)
        assert result.groups == tuple(FRAME.arm.unique())


def test_a_function_gets_a_sample_for_each_group():
    options = {"columns": "clicks", **DESIGN, **FEW}
    result = bootstrap(FRAME, lambda new, old: new.mean() - old.mean(), fuse=False, **options)
    assert_allclose(result.confidence_interval, bootstrap(FRAME, "mean_diff", **options).confidence_interval)


def test_each_column_has_its_own_result():
    alone = bootstrap(FRAME, "median_diff", columns="time spent", method="basic", **DESIGN, **FEW)
    for frame in each_kind_of_frame(FRAME):
        result = bootstrap(frame, "median_diff", each=True, method="basic", **DESIGN, **FEW)
        assert result.labels == ("views", "clicks", "time spent")
        assert same_bits(result.bootstrap_distribution[2], alone.bootstrap_distribution)
    lifts = bootstrap(FRAME, "mean(x)", each=True, contrast="lift", **DESIGN, **FEW)
    assert lifts.bias[1] == bootstrap(FRAME, "mean(clicks)", contrast="lift", **DESIGN, **FEW).bias
    with pytest.raises(TypeError, match="column 'arm' holds"):
        bootstrap(FRAME, "mean", each=True)


def test_columns_are_independent_samples_unless_a_design_names_whole_rows():
    two = FRAME[["views", "clicks", "user"]]
    assert not bootstrap(two.drop(columns="user"), "mean_diff", **FEW).paired
    paired = bootstrap((two.views, two.clicks), "mean_diff", paired=True, cluster=two.user, **FEW)
    assert_same_results(bootstrap(two, "mean_diff", cluster="user", **FEW), paired)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"cluster": "users"}, ValueError, "cluster names the column 'users'.*did you mean 'user'"),
        ({"columns": "zzz"}, ValueError, "it has 'user', 'arm'"),
        ({"columns": None, "group": None, "groups": None}, TypeError, "column 'arm' holds.*columns= chooses"),
        ({"groups": ["new", "Old"]}, ValueError, "no row is in the group 'Old'; did you mean 'old'"),
        ({"groups": ["new", "new"]}, ValueError, "twice"),
        ({"groups": None}, ValueError, "takes two groups, and the data has 3"),
        ({"group": None}, ValueError, "group=, which is not given"),
        ({"cluster": "views"}, ValueError, "not independent"),
        ({"statistic": np.mean}, ValueError, "give a formula"),
        ({"data": FRAME.rename(columns={"views": "clicks"})}, ValueError, "has 2 of that name"),
        ({"data": pl.LazyFrame(COLUMNS)}, TypeError, r"collect\(\)"),
        ({"data": (FRAME.clicks,)}, ValueError, "are for a frame"),
        ({"data": COLUMNS | {"user": USER[:9]}}, ValueError, "cluster must be 300 labels"),
        ({"data": FRAME[:0]}, ValueError, "no row is in the group 'new'"),
        ({"pos_label": 1}, ValueError, "statistic of classes"),
    ],
)
def test_refusals_name_their_cause(options, error, words):
    with pytest.raises(error, match=words):
        bootstrap(**{"data": FRAME, "statistic": "mean_diff", "columns": "clicks", **DESIGN} | options)


# ---- Columns on a GPU. These fakes have what the frameworks document, and refuse what they refuse. ----


class OnDevice:
    def __init__(self, values):
        self._values = np.asarray(values)
        self.shape, self.ndim = self._values.shape, self._values.ndim

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        raise AssertionError("it was read an element at a time")

    def __array__(self, dtype=None, copy=None):
        raise TypeError("no implicit copy to the host")


class Tensor(OnDevice):
    is_on_host = False

    def detach(self):
        return self

    def cpu(self):
        copy = Tensor(self._values)
        copy.is_on_host = True
        return copy

    def is_floating_point(self):
        return self._values.dtype.kind in "fV"

    def element_size(self):
        return self._values.itemsize

    def float(self):
        return Tensor(self._values.astype("f4")).cpu()

    def numpy(self, force=False):
        assert self.is_on_host and self._values.dtype != ml_dtypes.bfloat16
        return self._values


class CupyArray(OnDevice):
    __cuda_array_interface__ = property(lambda self: {"version": 3})

    def get(self):
        return self._values


class JaxArray(OnDevice):
    __cuda_array_interface__ = CupyArray.__cuda_array_interface__

    def __array__(self, dtype=None, copy=None):
        return self._values


class OnlyDLPack:
    def __init__(self, values):
        self._values = np.asarray(values)

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, dl_device=None, **options):
        assert dl_device == (1, 0)
        return self._values.__dlpack__(**options)


@pytest.mark.parametrize("kind", [Tensor, CupyArray, JaxArray, OnlyDLPack])
def test_columns_on_a_gpu_are_accepted(kind):
    x, user = COLUMNS["time spent"], COLUMNS["user"]
    for statistic in ("mean", lambda x: np.sort(x)[99:200].mean()):
        expected = bootstrap((x,), statistic, cluster=user, **FEW)
        assert_same_results(bootstrap((kind(x),), statistic, cluster=kind(user), **FEW), expected)
    expected = bootstrap((x,), "mean", cluster=user, **FEW)
    assert_same_results(bootstrap(kind(x), "mean", cluster=user, **FEW), expected)
    assert_same_results(bootstrap({"x": kind(x), "user": kind(user)}, "mean", cluster="user", **FEW), expected)
    if kind in (Tensor, JaxArray):
        short = x.astype(ml_dtypes.bfloat16)
        assert_same_results(bootstrap((kind(short),), "mean", **FEW), bootstrap((short.astype("f4"),), "mean", **FEW))


# ---- Formulas ----


def rate(rows):
    return rows.clicks.sum() / rows.views.sum()


@pytest.mark.parametrize(
    ("contrast", "expected"),
    [(None, rate(NEW) - rate(OLD)), ("ratio", rate(NEW) / rate(OLD)), ("lift", rate(NEW) / rate(OLD) - 1)],
)
def test_a_formula_compares_two_groups(contrast, expected):
    results = [
        bootstrap(frame, "sum(clicks) / sum(views)", contrast=contrast, **DESIGN, **FEW)
        for frame in each_kind_of_frame(FRAME.assign(unused=np.nan))
    ]
    assert results[0].statistic == pytest.approx(expected, rel=1e-14) and not results[0].fused
    for result in results[1:]:
        assert_same_results(result, results[0])


def test_a_formula_names_a_frames_columns_or_a_tuples_samples():
    rows = isorand.bootstrap_indices(300, replicates=499, seed=3)
    spent, views = COLUMNS["time spent"], COLUMNS["views"]
    for data, formula in ((FRAME, "mean(`time spent` * views)"), ((spent, views), "mean(x * y)")):
        result = bootstrap(data, formula, paired=None if data is FRAME else True, **FEW)
        assert_allclose(result.bootstrap_distribution, (spent * views)[rows].mean(1), rtol=1e-13)
    apart = bootstrap((spent, views[:50]), "mean(x) - mean(y)", **FEW)
    assert_allclose(apart.confidence_interval, bootstrap((spent, views[:50]), "mean_diff", **FEW).confidence_interval)
    slices = bootstrap((np.stack([spent, views], 1),), "mean(x) / std(x)", **FEW)
    assert slices.standard_error[1] == bootstrap((views,), "mean(x) / std(x)", **FEW).standard_error


@pytest.mark.parametrize(
    ("data", "formula", "words"),
    [
        (FRAME, "sum(click) / sum(views)", "'click'.*'clicks'"),
        (FRAME, "sum(clicks) /", "position|character"),
        ((USER, USER), "mean(x * y)", "pair"),
        ((USER,), "mean(views)", "views"),
    ],
)
def test_a_mistake_in_a_formula_is_named(data, formula, words):
    with pytest.raises(ValueError, match=words):
        bootstrap(data, formula)


def test_strata_may_cross_columns():
    frame = FRAME[["clicks", "arm"]].assign(busy=(FRAME.views > 10).astype("boolean").mask(FRAME.index == 7))
    crossed = (frame.arm + frame.busy.astype("string")).tolist()
    expected = bootstrap((frame.clicks,), "mean", strata=crossed, nan_policy="omit", **FEW)
    assert (expected.n_strata, expected.n_omitted) == (6, 1)
    for kind in each_kind_of_frame(frame):
        assert_same_results(expected, bootstrap(kind, "mean", strata=["arm", "busy"], nan_policy="omit", **FEW), NAMES)
    with pytest.raises(ValueError, match="only strata may cross"):
        bootstrap(frame, "mean", cluster=["arm", "busy"])


def test_the_usual_slips_with_a_frame_are_told_what_would_work():
    two = FRAME[["views", "clicks"]]
    for call, advice in (
        (lambda: bootstrap(two, "median"), "each=True"),
        (lambda: bootstrap(two, lambda frame: frame.views.mean()), "not with the frame"),
        (lambda: bootstrap(two, np.mean), "not with the frame"),
        (lambda: bootstrap(FRAME.groupby("arm").clicks, "mean"), "group="),
        (lambda: bootstrap(FRAME.set_index("user"), "mean(clicks)", cluster="user"), "reset_index"),
        (lambda: permutation_test(two, "mean_diff", paired=True), "permutation_type='samples'"),
    ):
        with pytest.raises((TypeError, ValueError), match=advice):
            call()


def test_numpys_mean_takes_poisson_weights():
    named, function = (bootstrap((FRAME.views,), mean, resampling="poisson", **FEW) for mean in ("mean", np.mean))
    assert function.confidence_interval == named.confidence_interval
