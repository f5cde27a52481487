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
    """A standard error, bias and confidence interval, whose bits depend on the data, options and seed alone.

    The arguments up to `rng` are those of `scipy.stats.bootstrap`. `data` is a sequence of samples, or a frame.
    `statistic` is a name such as "median", a formula such as "sum(clicks) / sum(views)", or a function. A function that
    a formula can say runs as that formula, unless `fuse` is False.

    `seed` is the same as `rng`; without either, one is drawn and kept in the result. `cluster`, `strata` and `group`
    are a label for each row, or the name of a frame's column; for independent samples the first two are a list of
    labels for each. `groups` chooses and orders the groups, `columns` a frame's columns, and `each` gives a result for
    each of those. `pos_label` is the positive class. `nan_policy` is "raise", "omit" or "propagate". `executor` is a
    `concurrent.futures` executor or a Dask `Client`. `progress` is True for a bar, or a function of (done, total).

    Every option of `isorand bootstrap --help` is a keyword too, with underscores for its hyphens.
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
    study = Study(request, data, statistic, layout, Calling(vectorized, batch, fuse), pos_label)
    keeps_values = keep_distribution is None or bool(keep_distribution)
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
    """A p-value, whose bits depend on the data, options and seed alone. It is exact if `n_resamples` allows.

    The arguments up to `rng` are those of `scipy.stats.permutation_test`, and the later ones are as in `bootstrap`.
    `permutation_type` is by default the first of "independent", "samples" and "pairings" that the statistic takes.
    The null distribution is kept up to 2**27 values, unless `keep_distribution` says otherwise.

    Every option of `isorand permutation-test --help` is a keyword too, with underscores for its hyphens.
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
