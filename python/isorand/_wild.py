"""`wild_bootstrap`, and its result. Stored results name this module and their class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._progress import Progress
from ._results import ConfidenceInterval, PValueResult
from ._stats import display
from ._stats.job import Request
from ._stats.library import WILD_ANALYSIS
from ._stats.options import read_options, read_seed, seed_source
from ._stats.running import run_plan
from ._stats.wild_job import Regression, wild_plan, wild_source


class WildBootstrapResult(PValueResult):
    """The test of one coefficient. `statistic` is its cluster-robust t, and `null_distribution` the replicates' t."""

    estimate: Any
    standard_error: Any
    null: Any
    confidence_interval: ConfidenceInterval
    confidence_level: float
    distribution: str
    n_extreme: int
    n_clusters: int
    effective_clusters: Any

    def _figures(self, place: tuple[int, ...]) -> dict[str, str]:
        figures = {"estimate": self.estimate, "standard error": self.standard_error, "null": self.null}
        interval = display.cell(self.confidence_interval, place)
        texts = {label: display.cell(figure, place) for label, figure in figures.items()} | super()._figures(place)
        return texts | {f"{100 * self.confidence_level:g}% {self.method} interval": interval}

    def _axis_label(self, place: tuple[int, ...]) -> str:
        return f"t of {self.name}"

    def _headings(self) -> tuple[str, str]:
        return "Wild cluster bootstrap", self._replicates_text()


def wild_bootstrap(
    y: Any,
    X: Any,
    *,
    cluster: Any,
    absorb: Any = None,
    test: int | str | None = None,
    null: float | None = None,
    distribution: str | None = None,
    n_resamples: float | None = None,
    confidence_level: float | None = None,
    exact: bool | None = None,
    columns: Any = None,
    nan_policy: str | None = None,
    seed: Any = None,
    rng: Any = None,
    random_state: Any = None,
    substream: int | None = None,
    profile: str | None = None,
    keep_distribution: bool = True,
    device: Any = "auto",
    executor: Any = None,
    progress: Progress = False,
) -> WildBootstrapResult:
    """The restricted wild cluster bootstrap: a p-value and an interval for one coefficient of the regression of y on X.

    `X` is one predictor, a matrix with a column for each, or a frame. An intercept is added, or one for each level of
    `absorb`. `cluster` and `absorb` are a label for each row. With a frame, they and `y` may name its columns, and the
    predictors are the other columns, or those of `columns`.

    `test` is the predictor's name or position, by default the first, and `null` its coefficient under the null
    hypothesis, by default 0. `distribution` is "rademacher", or "webb", which is the default below 12 clusters. If
    `n_resamples` covers all the patterns of weights, or `exact` is True, each is visited once. The other arguments are
    as in `bootstrap`.
    """
    options = {"null": null, "distribution": distribution, "n_resamples": n_resamples, "exact": exact}
    options |= {"confidence_level": confidence_level, "nan_policy": nan_policy, "substream": substream}
    options |= {"profile": profile, "seed": read_seed(seed_source(seed, rng, random_state))}
    request = Request(WILD_ANALYSIS, read_options(WILD_ANALYSIS, options), str(device))
    regression = Regression(y, X, cluster, absorb, columns, test)
    plan = wild_plan(regression, request)
    fields, values, _ = run_plan(plan, bool(keep_distribution), None, executor, progress)
    kept: NDArray[np.float64] | None = None if values is None else values.ravel()
    return WildBootstrapResult(fields, (), null_distribution=kept, _source=wild_source(regression, plan.jobs[0]))
