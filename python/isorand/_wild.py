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
    """The test of one coefficient. It shares `flags`, `seed` and the like with `BootstrapResult`.

    Attributes:
        estimate, standard_error: The coefficient, and its cluster-robust standard error.
        statistic: Its t against the value `null`.
        pvalue, exact: The p-value, and whether every pattern of weights was visited.
        confidence_interval: The furthest values of `null` that the test accepts.
        null_distribution: The replicates' values of t, or None if they were not kept.
        distribution, n_clusters: The kind of weights, and the number of clusters.
    """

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
    """Tests one coefficient of the regression of y on X by the restricted wild cluster bootstrap.

    It gives a p-value and an interval, as a `WildBootstrapResult`, and suits few or unequal clusters.
    docs/wild-bootstrap.md is the guide.

    Args:
        y: The response, or the name of its column in the frame `X`.
        X: One predictor, a matrix with a column for each, or a frame. An intercept is added.
        cluster: A label for each row, or the name of a column. The rows of a cluster share a weight.
        absorb: Labels as for `cluster`. Each level of this factor gets an intercept of its own.
        test: The name or the position of the predictor to test, by default the first.
        null: Its coefficient under the null hypothesis, by default 0.
        distribution: The weights: "rademacher", or "webb", which is the default below 12 clusters.
        n_resamples: The number of replicates, by default 9999. If that covers all the patterns of weights, each is
            visited once.
        exact: True visits every pattern of weights.
        columns: The frame's predictors. By default they are all the columns that no other argument names.
        confidence_level, nan_policy, keep_distribution: As in `bootstrap`.
        seed, rng, random_state, substream, profile, device, executor, progress: As in `bootstrap`.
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
