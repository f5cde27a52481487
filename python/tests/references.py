"""Slow and obvious forms of the definitions in docs/statistics.md, which share no code with the library."""

import numpy as np

import isorand


def resampled_rows(rows, replicates, **design):
    """The rows of each replicate, as a function of the caller's is given them."""
    seen = []

    def record(numbers):
        seen.append(numbers.astype(int))
        return numbers.mean()

    options = {"n_resamples": replicates, "method": "percentile", "vectorized": False, "fuse": False}
    result = isorand.bootstrap((np.arange(float(rows)),), record, **options, **design)
    drawn = seen[-replicates:]
    assert [numbers.mean() for numbers in drawn] == list(result.bootstrap_distribution)
    return drawn


def acceleration(function, columns, cluster=None, strata=None):
    """Efron and Tibshirani's (15.36), with each stratum as a sample and each cluster as a unit."""
    rows = len(columns[0])
    cluster = np.arange(rows) if cluster is None else cluster
    strata = np.zeros(rows) if strata is None else strata
    cubes = squares = 0
    for stratum in np.unique(strata):
        units = np.unique(cluster[strata == stratum])
        without = np.array([function(*(column[cluster != unit] for column in columns)) for unit in units])
        influence = (len(units) - 1) / len(units) * (without.mean() - without)
        cubes, squares = cubes + np.sum(influence**3), squares + np.sum(influence**2)
    return cubes / 6 / squares**1.5
