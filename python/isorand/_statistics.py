"""`bootstrap` and `permutation_test`, with the arguments of their namesakes in scipy.stats."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ._built_in import BuiltIn, by_name, recognise
from ._callable import Function
from ._data import Table, choose, make_table, read_count, read_samples, read_seed
from ._progress import reporting
from ._results import BootstrapResult, ConfidenceInterval, PermutationTestResult, fields_of
from ._shards import Share, compute
from ._study import INDEPENDENT, RESAMPLE, Job, Study, Tallies, Values

METHODS = ("BCa", "percentile", "basic")
ALTERNATIVES = ("two-sided", "less", "greater")
PERMUTATION_TYPES = ("independent", "samples", "pairings")
MAX_BOOTSTRAP_RESAMPLES = 10**8
MAX_PERMUTATION_RESAMPLES = 10**12
MAX_KEPT_VALUES = 2**27


def _name_of(statistic: Any) -> str | None:
    if not isinstance(statistic, str) and not callable(statistic):
        raise TypeError(f"statistic must be a name, such as 'mean', or a function, not {statistic!r}")
    return statistic.lower() if isinstance(statistic, str) else None


def _make_job(table: Table, statistic: Any, q: Any, vectorized: Any, batch: Any, draws: Study, device: Any) -> Job:
    if vectorized not in (True, False, None):
        raise ValueError(f"vectorized must be True, False or None, not {vectorized!r}")
    batch = None if batch is None else read_count("batch", batch, 1)
    name = _name_of(statistic)
    if name is None and q is not None:
        raise ValueError("q is the level of the statistic 'quantile'; give a function its own with functools.partial")
    named = recognise(statistic, table, draws.scheme) if name is None else by_name(name, q)
    if named is not None:
        return BuiltIn(table, named, draws, str(device))
    return Function(table, statistic, vectorized, batch, draws, str(device))


def _earlier_replicates(result: Any, job: Job) -> tuple[Values, Tallies | None]:
    if not hasattr(result, "bootstrap_distribution"):
        raise ValueError("bootstrap_result must be an earlier result, with a bootstrap_distribution")
    distribution = np.asarray(result.bootstrap_distribution, np.float64)
    if distribution.shape[:-1] != job.shape or distribution.ndim == 0:
        raise ValueError(f"bootstrap_result has a statistic of shape {distribution.shape[:-1]}, and this {job.shape}")
    if isinstance(result, BootstrapResult) and result._exact and isinstance(job, BuiltIn):
        return result._exact
    return distribution.reshape(math.prod(job.shape), -1).T / job.scale, None


def bootstrap(
    data: Any,
    statistic: str | Callable[..., Any],
    *,
    n_resamples: int = 9999,
    batch: int | None = None,
    vectorized: bool | None = None,
    paired: bool = False,
    axis: int = 0,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    method: str = "BCa",
    bootstrap_result: Any = None,
    rng: Any = None,
    random_state: Any = None,
    seed: Any = None,
    substream: int = 0,
    profile: str = "v1",
    cluster: Any = None,
    strata: Any = None,
    q: float | None = None,
    nan_policy: str = "raise",
    device: Any = "auto",
    executor: Any = None,
    progress: bool | Callable[[int, int], object] = False,
) -> BootstrapResult:
    """A standard error, bias and confidence interval, whose bits depend on the data, options and seed alone.

    The arguments up to `rng` are those of `scipy.stats.bootstrap`. `statistic` is a function, or one of the names
    mean, var, std, median, quantile (with `q`), min, max, mean_diff, median_diff, ratio, pearson and ols.

    `seed` is the same as `rng`; without either, one is drawn and kept in the result. `cluster` and `strata` are a label
    for each row, or for independent samples a list of them for each. `nan_policy` is "raise", "omit" or "propagate".
    `executor` is a `concurrent.futures` executor or a Dask `Client`. `progress` is True for a bar, or a function of
    (done, total).
    """
    how = (choose("method", method, METHODS), float(confidence_level), choose("alternative", alternative, ALTERNATIVES))
    if not 0 < how[1] < 1:
        raise ValueError(f"confidence_level {confidence_level} must lie between 0 and 1, such as 0.95")
    if paired not in (True, False):
        raise ValueError(f"paired must be True or False, not {paired!r}")
    count = read_count("n_resamples", n_resamples, 1 if bootstrap_result is None else 0)
    if count > MAX_BOOTSTRAP_RESAMPLES:
        raise ValueError(f"n_resamples {count} is past the bootstrap's limit of 10**8; it keeps every replicate")
    if isinstance(bootstrap_result, BootstrapResult) and seed is None and rng is None and random_state is None:
        seed, substream, profile = bootstrap_result.seed, bootstrap_result.substream, bootstrap_result.profile

    name = _name_of(statistic)
    samples = read_samples(data, axis, is_regression=name == "ols")
    table = make_table(samples, paired or name in ("pearson", "ols"), nan_policy, cluster, strata)
    draws = Study(RESAMPLE, profile, read_seed(seed, rng, random_state), substream)
    job = _make_job(table, statistic, q, vectorized, batch, draws, device)

    earlier = None if bootstrap_result is None else _earlier_replicates(bootstrap_result, job)
    first = len(earlier[0]) if earlier else 0
    units = range(job.jackknife_units if METHODS[how[0]] == "BCa" else 0)
    with reporting(progress, count + len(units)) as report:
        computed = compute(job, Share(range(first, first + count), units, True), executor, report)
    assert computed.values is not None
    values = np.concatenate([earlier[0], computed.values]) if earlier else computed.values
    values = np.ascontiguousarray(values)
    tallies = computed.tallies if not earlier else None if earlier[1] is None else computed.tallies + earlier[1]

    records = job.intervals(values, tallies, computed.jackknife, how)
    distribution = values
    if job.scale != 1:
        distribution = values * job.scale
        for figure in ("statistic", "standard_error", "bias", "low", "high"):
            records[figure] *= job.scale
    fields = fields_of(records, job.shape)
    return BootstrapResult(
        confidence_interval=ConfidenceInterval(fields.pop("low"), fields.pop("high")),
        bootstrap_distribution=distribution.T.reshape(*job.shape, len(values)),
        name=job.name,
        method=METHODS[how[0]],
        confidence_level=how[1],
        alternative=ALTERNATIVES[how[2]],
        n_resamples=len(values),
        seed=draws.seed,
        substream=substream,
        profile=profile,
        device=computed.device
        if count or not isinstance(bootstrap_result, BootstrapResult)
        else bootstrap_result.device,
        _exact=(values, tallies) if tallies is not None and isinstance(job, BuiltIn) else None,
        **fields,
    )


def permutation_test(
    data: Any,
    statistic: str | Callable[..., Any],
    *,
    permutation_type: str | None = None,
    vectorized: bool | None = None,
    n_resamples: float = 9999,
    batch: int | None = None,
    alternative: str = "two-sided",
    axis: int = 0,
    rng: Any = None,
    random_state: Any = None,
    seed: Any = None,
    substream: int = 0,
    profile: str = "v1",
    nan_policy: str = "raise",
    keep_distribution: bool | None = None,
    device: Any = "auto",
    executor: Any = None,
    progress: bool | Callable[[int, int], object] = False,
) -> PermutationTestResult:
    """A p-value, whose bits depend on the data, options and seed alone. It is exact if `n_resamples` allows.

    The arguments up to `rng` are those of `scipy.stats.permutation_test`, and the later ones are as in `bootstrap`.
    `statistic` is a function, or one of the names mean_diff, median_diff, welch_t, f_oneway, mean and pearson.
    `permutation_type` is "independent" by default; for "mean" it is "samples", and for "pearson" "pairings".
    The null distribution is kept up to 2**27 values, unless `keep_distribution` says otherwise.
    """
    side = choose("alternative", alternative, ALTERNATIVES)
    if permutation_type is None:
        permutation_type = {"mean": "samples", "pearson": "pairings"}.get(_name_of(statistic) or "", "independent")
    scheme = INDEPENDENT + choose("permutation_type", permutation_type, PERMUTATION_TYPES)
    count = 2**64 if n_resamples == math.inf else read_count("n_resamples", n_resamples, 1)

    table = make_table(read_samples(data, axis), scheme != INDEPENDENT, nan_policy)
    draws = Study(scheme, profile, read_seed(seed, rng, random_state), substream)
    job = _make_job(table, statistic, None, vectorized, batch, draws, device)
    if exact := count >= job.arrangements:
        job.make_exact()
        count = job.arrangements
    if count > MAX_PERMUTATION_RESAMPLES:
        raise ValueError(f"n_resamples {count} is past the limit of 10**12")
    keeps = count * math.prod(job.shape) <= MAX_KEPT_VALUES if keep_distribution is None else keep_distribution

    with reporting(progress, count) as report:
        computed = compute(job, Share(range(count), range(0), keeps), executor, report)
    return PermutationTestResult(
        null_distribution=None if computed.values is None else computed.values.reshape(count, *job.shape),
        exact=exact,
        name=job.name,
        alternative=ALTERNATIVES[side],
        n_resamples=count,
        seed=draws.seed,
        substream=substream,
        profile=profile,
        device=computed.device,
        **fields_of(job.p_values(computed.tallies, side), job.shape),
    )
