"""Going on from an earlier bootstrap, which must be of the same study."""

import numbers
import zlib
from typing import Any, NamedTuple

import numpy as np

from .._results import BootstrapResult
from .function_job import FunctionJob, epsilon_of
from .fusing import agree
from .job import Replicates, Values
from .library import BOOTSTRAP_ANALYSIS
from .options import Options, defaults_of, read_count, read_seed, setting
from .planning import Plan
from .study import Study

REPLAYED = 16
STREAM_OPTIONS = ("seed", "substream", "profile")
# These change no replicate's meaning.
FREE_OPTIONS = {*STREAM_OPTIONS, "n_resamples", "method", "confidence_level", "alternative", "nan_policy"}


class Origin(NamedTuple):
    """What a result keeps of its study, as a plain tuple."""

    data: int  # a checksum, like the next
    design: int
    options: Options
    first_of_seed: int  # the replicates before this one came from another seed


def origin_of(plan: Plan, first_of_seed: int) -> Origin:
    data = design = 0
    for job in plan.jobs:
        data, table = job.checksum(data), job.table
        design = zlib.crc32(str(table.lengths).encode(), design)
        for role, codes in enumerate((table.cluster, table.strata, table.group)):
            if codes is not None:  # how the labels are numbered does not matter
                design = zlib.crc32(bytes([role]) + np.packbits(codes[1:] != codes[:-1]).tobytes(), design)
    kind, options, _ = plan.jobs[0].request
    defaults = defaults_of(kind)
    fixed = {
        name: text.lower() for name, text in options.items() if name not in FREE_OPTIONS and text != defaults[name]
    }
    return Origin(data, design, fixed, first_of_seed)


def _distribution_of(result: Any) -> Values:
    distribution = getattr(result, "bootstrap_distribution", None)
    if distribution is None or np.ndim(distribution) == 0:
        raise ValueError("bootstrap_result must be an earlier result, with its bootstrap_distribution kept")
    return np.asarray(distribution, np.float64)


def _by_replicate(result: Any, plan: Plan) -> Values:
    distribution = _distribution_of(result)
    if distribution.shape[:-1] != plan.shape:
        raise ValueError(f"bootstrap_result has a statistic of shape {distribution.shape[:-1]}, and this {plan.shape}")
    return distribution.reshape(plan.results, -1).T


def _difference_of_origins(then: Origin, now: Origin) -> str | None:
    if then.data != now.data:
        return "its data is another"
    if then.design != now.design:
        return "its pairing, groups, clusters or strata are others"
    if ("statistic" in then.options) == ("statistic" in now.options):  # a function has only its values to go by
        for name in then.options | now.options:
            if (a := then.options.get(name)) != (b := now.options.get(name)):
                return f"its {name} is {a or 'the default'}, and this one's {b or 'the default'}"
    return None


def _difference_of_values(result: BootstrapResult, plan: Plan, first_of_seed: int) -> str | None:
    values = _by_replicate(result, plan)
    last = range(max(first_of_seed, len(values) - REPLAYED), len(values))
    job = plan.jobs[0]
    is_function = isinstance(job, FunctionJob)
    epsilon = epsilon_of(*job.table.samples, *[job.observed] if is_function else [])
    with np.errstate(all="ignore"):
        replayed = plan.values_of(last)
        if agree(replayed, values[last.start :], epsilon):
            return None
        is_random = is_function and not agree(plan.values_of(last), replayed, epsilon)
    if is_random and result.name == plan.name:
        return None
    return f"this statistic and design do not give its replicates, which are of {result.name}"


def _check_same_study(result: BootstrapResult, plan: Plan, then: Origin | None) -> None:
    """`plan` has the result's seed."""
    difference = then and _difference_of_origins(then, origin_of(plan, 0))
    if difference := difference or _difference_of_values(result, plan, then.first_of_seed if then else 0):
        raise ValueError(f"bootstrap_result is of another study: {difference}")


def options_after(result: Any, source: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The options of the one longer run. Only a seed given as a number replaces that of our own result."""
    count = defaults_of(BOOTSTRAP_ANALYSIS)["n_resamples"] if given["n_resamples"] is None else given["n_resamples"]
    count = read_count("n_resamples", int(count) if isinstance(count, str) else count, 0)
    options: dict[str, Any] = {"n_resamples": _distribution_of(result).shape[-1] + count}
    if not isinstance(result, BootstrapResult) or (count and isinstance(source, numbers.Integral)):
        return options | {"seed": read_seed(source)}
    return options | {name: getattr(result, name) for name in STREAM_OPTIONS if not count or given.get(name) is None}


def resume(result: Any, study: Study, plan: Plan) -> tuple[Replicates | None, int]:
    """The earlier replicates, and the first replicate that the plan's seed gives.

    There are none if they must be computed again, for the further numbers that some methods need of each.
    """
    if result is None:
        return None, 0
    values = _by_replicate(result, plan)
    by_value = Replicates(values if plan.scale is None else values / plan.scale, None, None)
    if not isinstance(result, BootstrapResult):
        return by_value, len(values)
    then = Origin(*result._origin) if result._origin else None
    stream = {name: str(getattr(result, name)) for name in STREAM_OPTIONS}
    is_same_stream = all(setting(BOOTSTRAP_ANALYSIS, study.request.options, name) == stream[name] for name in stream)
    _check_same_study(result, plan if is_same_stream else study.plan(stream), then)
    if plan.jobs[0].extras:
        return None, 0
    first_of_seed = len(values) if not is_same_stream else then.first_of_seed if then else 0
    if result._exact and not isinstance(plan.jobs[0], FunctionJob):
        return Replicates(result._exact[0], None, result._exact[1]), first_of_seed
    return by_value, first_of_seed
