"""Noticing a function that needs pairs, when two samples of one length reach it unpaired."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._results import StatisticsWarning
from .function_job import FunctionJob, epsilon_of
from .fusing import agree


def _quietly(job: FunctionJob, samples: list[NDArray[Any]]) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        return job.function.of_copies(samples)


def _depends_on_the_order(job: FunctionJob) -> bool:
    first, *others = job.samples
    reordered = [_quietly(job, [moved, *others]) for moved in (first[..., ::-1], np.roll(first, 1, axis=-1))]
    theirs = np.array([job.observed.ravel()] * len(reordered), np.float64)
    ours = np.array([values.ravel() for values in reordered], np.float64)
    return not agree(ours, theirs, epsilon_of(job.observed, *job.samples))


def check_pairs(job: FunctionJob, was_asked: bool) -> None:
    """`was_asked` says that the caller chose independent samples, and did not merely get them by default.

    A function that fails on samples of different lengths combines their rows. If it also changes when one sample is
    reordered, as a correlation does and the mean of x - y does not, then resampling them apart means nothing.
    """
    lengths = job.table.lengths
    if len(lengths) < 2 or len(set(lengths)) > 1 or lengths[0] < 3 or (was_asked and not job.needs_jackknife):
        return
    try:
        _quietly(job, [job.samples[0][..., 1:], *job.samples[1:]])
        return
    except Exception as error:
        cause = error
    problem = f"{job.function.name} needs samples of one length, so their rows seem to be paired"
    if job.is_test:
        advice = (
            "say permutation_type='pairings' to test an association, 'samples' to swap within pairs, "
            "or 'independent' if they are not"
        )
    else:
        advice = (
            "say paired=True; or if they are not, say paired=False and method='percentile', which needs no jackknife"
        )
    if job.needs_jackknife or _depends_on_the_order(job):
        raise ValueError(f"{problem}; {advice}") from cause
    warnings.warn(f"{problem}, but they are taken as independent; {advice}", StatisticsWarning, stacklevel=4)
