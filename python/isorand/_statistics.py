"""`bootstrap` and `permutation_test`, with the arguments of their namesakes in scipy.stats.

None always stands for the library's default, and a keyword that is not named here goes to the library as it is.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ._progress import Progress
from ._results import BootstrapResult, PermutationTestResult
from ._stats import continuing
from ._stats.job import MAX_KEPT_VALUES, Request
from ._stats.library import BOOTSTRAP_ANALYSIS, PERMUTATION_ANALYSIS
from ._stats.options import read_options, read_seed, seed_source
from ._stats.pieces import bootstrap_of_pieces, comes_in_pieces
from ._stats.reading import Layout
from ._stats.receipts import OTHER_REPLICATES, Draft
from ._stats.running import run_plan
from ._stats.study import Calling, Study


def bootstrap(
    data: Any,
    statistic: str | Callable[..., Any],
    *,
    n_resamples: int | None = None,
    batch: int | None = None,
    vectorized: bool | None = None,
    paired: bool | None = None,
    axis: int = 0,
    confidence_level: float | None = None,
    alternative: str | None = None,
    method: str | None = None,
    bootstrap_result: Any = None,
    rng: Any = None,
    random_state: Any = None,
    seed: Any = None,
    substream: int | None = None,
    profile: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    group: Any = None,
    groups: Iterable[Any] | None = None,
    columns: Any = None,
    each: bool = False,
    pos_label: Any = None,
    q: float | None = None,
    nan_policy: str | None = None,
    keep_distribution: bool | None = None,
    fuse: bool = True,
    device: Any = "auto",
    executor: Any = None,
    progress: Progress = False,
    **options: Any,
) -> BootstrapResult:
    """Gives a statistic's standard error, bias and confidence interval, as a `BootstrapResult`.

    Every bit of the result depends on the data, the options and the seed alone. The arguments up to `rng` are those of
    `scipy.stats.bootstrap`, and None takes the library's default. docs/python-statistics.md is the guide.

    Args:
        data: A sequence of samples, such as `(x,)` or `(x, y)`; or a frame of pandas, Polars or Arrow, or a dict.
            With `resampling="poisson"`, also a Dask frame or an iterator of frames (docs/large-data.md).
        statistic: A name such as "median", a formula such as "sum(clicks) / sum(views)", or a function of the samples.
        n_resamples: The number of replicates, by default 9999.
        batch: The most resamples that a function gets in one call. It changes no value.
        vectorized: Whether a function takes `axis`. By default its signature decides.
        paired: Whether the samples' rows belong together, and so are drawn together.
        axis: The axis along which the rows lie. There is a result for each slice along the others.
        confidence_level: The interval's level, by default 0.95.
        alternative: "two-sided", or "less" or "greater" for an interval that is open at one end.
        method: "BCa", "percentile", "basic", "expanded" or "studentized". The default suits the design, as
            docs/statistics.md says.
        bootstrap_result: An earlier result of the same study, to which this call adds its replicates.
        seed, rng, random_state: Three names for a whole number, or for a generator to draw one from. Without any, a
            seed is drawn, and kept in the result.
        substream: The number of an independent sequence under the same seed.
        profile: The stream of the draws, "v1" or "philox".
        cluster: A frame's column, or a label for each row. The rows of a cluster are drawn together. Independent
            samples take a list of labels each.
        strata: Labels as for `cluster`, or a list of columns to cross. Each stratum is resampled by itself.
        group: A frame's column, or a label for each row, that splits the rows into the groups to be compared.
        groups: The labels of the groups to use, in order. By default all are used, as they first appear.
        columns: The frame's columns of values. By default they are all those that no other argument names.
        each: Whether to give a result for each of those columns, from the same draws.
        pos_label: The positive class, for a statistic such as "auc" or "f1".
        q: The level of the statistic "quantile".
        nan_policy: What to do with a missing value: "raise", which is the default, "omit" or "propagate".
        keep_distribution: False leaves the replicates out of the result, which saves memory.
        fuse: Whether a function that a formula can say may run as that formula, inside the library.
        device: A name from `devices()`, or "auto". It changes no value.
        executor: A `concurrent.futures` executor or a Dask `Client`, over which to split the replicates, or a Dask
            frame's partitions.
        progress: True for a bar, or a function that is called with `(done, total)`.
        options: The analysis's other options, such as `contrast`, `trim` and `block`. `isorand bootstrap --help` lists
            them, with hyphens for the underscores.
    """
    source = seed_source(seed, rng, random_state)
    options |= {"n_resamples": n_resamples, "confidence_level": confidence_level, "alternative": alternative}
    options |= {"method": method, "substream": substream, "profile": profile, "q": q, "nan_policy": nan_policy}
    if bootstrap_result is None:
        options["seed"] = read_seed(source)
    else:
        options |= continuing.options_after(bootstrap_result, source, options)
    request = Request(BOOTSTRAP_ANALYSIS, read_options(BOOTSTRAP_ANALYSIS, options), str(device))
    layout = Layout(axis, paired, cluster, strata, group, groups, columns, each)
    keeps_values = keep_distribution is None or bool(keep_distribution)
    if comes_in_pieces(data):
        if bootstrap_result is not None:
            raise ValueError("bootstrap_result needs the rows in memory; a longer run starts with the same replicates")
        merged = bootstrap_of_pieces(request, data, statistic, layout, pos_label, executor, progress)
        kept = merged.values.T.reshape(*merged.shape, -1) if keeps_values else None
        more = {"fused": False, "formula": None, "labels": merged.labels, "_source": merged.source}
        return BootstrapResult(merged.fields, merged.shape, bootstrap_distribution=kept, **more)
    study = Study(request, data, statistic, layout, Calling(vectorized, batch, fuse), pos_label)
    for plan in study.plans():
        if plan.needs_all_valid and bootstrap_result is not None and not getattr(bootstrap_result, "fused", False):
            continue  # the earlier replicates may hold the function's stopgaps
        earlier, first_of_seed = continuing.resume(bootstrap_result, study, plan)
        fields, values, tallies = run_plan(plan, keeps_values, earlier, executor, progress)
        if not plan.needs_all_valid or not np.any(fields["n_invalid"]):
            break
    if isinstance(bootstrap_result, BootstrapResult) and earlier is not None and n_resamples == 0:
        fields["device"] = bootstrap_result.device
    if first_of_seed:
        fields["_receipt"] = tuple(Draft(*fields["_receipt"])._replace(obstacle=OTHER_REPLICATES))
    distribution = None
    if values is not None:
        distribution = (values if plan.scale is None else values * plan.scale).T.reshape(*plan.shape, len(values))
    return BootstrapResult(
        fields,
        plan.shape,
        bootstrap_distribution=distribution,
        fused=plan.formula is not None,
        formula=plan.formula,
        labels=study.labels,
        _source=study.source,
        _exact=None if values is None or tallies is None else (values, tallies),
        _origin=None if values is None else tuple(continuing.origin_of(plan, first_of_seed)),
    )


def permutation_test(
    data: Any,
    statistic: str | Callable[..., Any],
    *,
    permutation_type: str | None = None,
    vectorized: bool | None = None,
    n_resamples: float | None = None,
    batch: int | None = None,
    alternative: str | None = None,
    axis: int = 0,
    rng: Any = None,
    random_state: Any = None,
    seed: Any = None,
    substream: int | None = None,
    profile: str | None = None,
    exact: bool | None = None,
    cluster: Any = None,
    strata: Any = None,
    group: Any = None,
    groups: Iterable[Any] | None = None,
    columns: Any = None,
    each: bool = False,
    pos_label: Any = None,
    q: float | None = None,
    nan_policy: str | None = None,
    keep_distribution: bool | None = None,
    fuse: bool = True,
    device: Any = "auto",
    executor: Any = None,
    progress: Progress = False,
    **options: Any,
) -> PermutationTestResult:
    """Gives a statistic's p-value, as a `PermutationTestResult`. The test is exact if `n_resamples` allows.

    Every bit of the result depends on the data, the options and the seed alone. The arguments up to `rng` are those of
    `scipy.stats.permutation_test`, and None takes the library's default. docs/python-statistics.md is the guide.

    Args:
        data, statistic: As in `bootstrap`.
        permutation_type: "independent" moves rows between the samples, "samples" swaps the values within each row, and
            "pairings" reorders one sample against the other. The default is the first that the statistic takes.
        n_resamples: The number of replicates, by default 9999. If there are no more arrangements than that, each is
            visited once.
        alternative: "two-sided", "less" or "greater". The default is the first, except for a statistic such as
            "f_oneway", of which only large values count.
        exact: True visits every arrangement, as `n_resamples=np.inf` does.
        cluster: Labels as in `bootstrap`. Whole clusters move.
        strata: Labels as in `bootstrap`. Rows move only within their stratum.
        keep_distribution: Whether the result holds the null distribution. By default it does, up to 2**27 values.
        vectorized, batch, axis, fuse, nan_policy: As in `bootstrap`.
        group, groups, columns, each, pos_label, q: As in `bootstrap`.
        seed, rng, random_state, substream, profile, device, executor, progress: As in `bootstrap`.
        options: The analysis's other options, such as `contrast` and `adjust`. `isorand permutation-test --help` lists
            them, with hyphens for the underscores.
    """
    options |= {"permutation_type": permutation_type, "n_resamples": n_resamples, "alternative": alternative}
    options |= {"substream": substream, "profile": profile, "exact": exact, "q": q, "nan_policy": nan_policy}
    options["seed"] = read_seed(seed_source(seed, rng, random_state))
    request = Request(PERMUTATION_ANALYSIS, read_options(PERMUTATION_ANALYSIS, options), str(device))
    layout = Layout(axis, None, cluster, strata, group, groups, columns, each)
    study = Study(request, data, statistic, layout, Calling(vectorized, batch, fuse), pos_label)
    plan = study.plan()

    if keep_distribution is None:
        keep_distribution = plan.jobs[0].replicates * plan.results <= MAX_KEPT_VALUES
    fields, values, _ = run_plan(plan, bool(keep_distribution), None, executor, progress)
    distribution = None
    if values is not None:
        distribution = (values if plan.scale is None else values * plan.scale).reshape(len(values), *plan.shape)
    return PermutationTestResult(
        fields,
        plan.shape,
        null_distribution=distribution,
        fused=plan.formula is not None,
        formula=plan.formula,
        labels=study.labels,
        _source=study.source,
    )
