"""Wide tables from Python. tests/test_columns.c compares their bits with the oracle's."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import isorand

TABLE = np.random.default_rng(1).standard_normal((300, 1000))
GROUP = np.arange(300) % 2
THIRD_GROUP = np.where(np.arange(300) == 3, 2, GROUP)
OPTIONS = {"n_resamples": 19, "seed": 1, "keep_distribution": False}

pytestmark = pytest.mark.filterwarnings("ignore::isorand.StatisticsWarning")


@pytest.mark.parametrize(
    ("make", "layout", "copies"),
    [
        (lambda: (TABLE[::2], TABLE[1::2]), {}, 1),
        (lambda: (TABLE.astype(np.float32),), {"group": GROUP}, 1),
        (lambda: (TABLE.T.copy(),), {"group": GROUP, "axis": 1}, 0),
        (lambda: (TABLE,), {"group": THIRD_GROUP, "groups": [0, 1]}, 1),
        (lambda: pd.DataFrame(TABLE).assign(group=GROUP), {"group": "group", "each": True}, 1),
    ],
)
def test_a_wide_table_is_copied_once_at_most(make, layout, copies):
    data = make()
    tracemalloc.start()
    try:
        isorand.permutation_test(data, "welch_t", **layout, **OPTIONS)
        assert tracemalloc.get_traced_memory()[1] < (copies + 0.5) * TABLE.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_polars_frame_with_nulls_gives_what_its_array_does(dtype):
    table = np.where(TABLE[:, :40] > 2.5, np.nan, TABLE[:, :40]).astype(dtype)
    options = OPTIONS | {"group": THIRD_GROUP, "groups": [0, 1], "nan_policy": "omit"}
    of_frame = isorand.permutation_test(pl.DataFrame(table).fill_nan(None), "welch_t", each=True, **options)
    of_array = isorand.permutation_test((table,), "welch_t", **options)
    assert np.array_equal(of_frame.statistic, of_array.statistic)
    assert np.array_equal(of_frame.pvalue, of_array.pvalue)
