"""Running a Python function as a statistic of the library, where that is seen to give the same values."""

import math
import types

import numpy as np

from .. import _core
from . import library
from .classes import number_classes
from .function_job import Function, FunctionJob, epsilon_of
from .job import Request, Values
from .library_job import check_whole_numbers
from .options import Options, check_options
from .planning import Plan, function_plan, library_plan, nan_policy
from .symbols import Named
from .table import Table
from .tracing import Trace, trace, trace_if_plain

CHECKED_REPLICATES = 3
LARGE_ROWS = 2**18  # from here on one is checked, since each costs as much as dozens of fused ones
LEAST_UNITS = 3  # with fewer, the jackknife meets a variance of one row, which NumPy defines and the library does not
# The options under which every resample of a plain table has the same number of rows.
PLAIN_OPTIONS = {"n_resamples", "alternative", "nan_policy", "seed", "substream", "profile"}
PLAIN_OPTIONS |= {"method", "confidence_level", "permutation_type", "exact"}


def agree(ours: Values, theirs: Values, epsilon: float) -> bool:
    """Whether two arrays with a column for each result differ by no more than rounding."""
    size = np.where(np.isfinite(theirs), np.abs(theirs), 0).max(axis=0, initial=0)
    with np.errstate(invalid="ignore"):
        is_near = np.abs(ours - theirs) <= math.sqrt(epsilon) * size
    return bool((is_near | (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))).all())


def _scale_to_n(named: Named, table: Table, request: Request) -> float | Values:
    gaps = table.gaps() if nan_policy(request) == "omit" else None
    rows = table.lengths[0] if gaps is None else np.maximum((~gaps).sum(axis=-1), 1)
    factor = (rows - 1) / rows
    return np.sqrt(factor) if named.name == "std" else factor


def _named_plan(named: Named | None, table: Table, request: Request) -> Plan | None:
    """None if the library does not take it."""
    has_fixed_rows = table.cluster is None and request.options.keys() <= PLAIN_OPTIONS
    if named is None or (named.divides_by_n and not has_fixed_rows):  # then no one factor takes n - 1 to n
        return None
    options = request.options | {"statistic": named.name} | {name: repr(value) for name, value in named.options}
    try:
        statistic = check_options(request.kind, options)
        if statistic.label_columns:
            table = table._replace(samples=number_classes(table.samples, statistic, named.pos_label))
        plan = library_plan(table, request._replace(options=options), statistic)
    except (ValueError, TypeError):
        return None
    return plan._replace(scale=_scale_to_n(named, table, request)) if named.divides_by_n else plan


def _formula_plan(formula: str, table: Table, request: Request) -> Plan | None:
    """None if the library does not take it."""
    request = request._replace(options=request.options | {"statistic": formula})
    try:
        statistic = check_options(request.kind, request.options)
        return library_plan(table._replace(names=None, group_names=None), request, statistic)
    except (ValueError, TypeError):
        return None


def _reproduces(fused: Plan, job: FunctionJob) -> bool:
    """Whether the library gives the function's own values, on the data and on the first resamples."""
    if fused.shape != job.shape or fused.jobs[0].replicates != job.replicates or not np.isfinite(job.observed).all():
        return False
    first = range(min(CHECKED_REPLICATES if sum(job.table.lengths) < LARGE_ROWS else 1, job.replicates))
    observed = job.observed.astype(np.float64).ravel()
    scale = np.broadcast_to(1.0 if fused.scale is None else fused.scale, observed.shape)
    with np.errstate(all="ignore"):
        theirs = np.vstack([observed, job.values_of(first)])
    try:
        # A job of many slices has one statistic for all of them, so its first slice stands for the rest.
        for place, part in enumerate(fused.jobs):
            observed[place] = part.first_observed() * scale[place]
            if fused.places:
                part.close()
        return agree(np.vstack([observed, fused.values_of(first)]), theirs, epsilon_of(job.observed, *job.samples))
    except (ValueError, _core.UnsupportedError):
        return False


def _checked_plan(traced: Trace, plain: Plan, request: Request) -> Plan | None:
    """Each of the function's jobs in its fused form, or None unless all have one."""
    jobs, places, scale = [], [], np.ones(plain.results)
    for job, own in zip(plain.jobs, plain.places or [np.arange(plain.results)], strict=True):
        has_gaps = nan_policy(request) == "propagate" and job.table.gaps() is not None
        if has_gaps or min(end - start for start, end in job.groups()) < LEAST_UNITS:
            return None
        fused = _named_plan(traced.named, job.table, request) or _formula_plan(traced.formula, job.table, request)
        if fused is None or not _reproduces(fused, job):
            return None
        if not plain.places:
            return fused
        jobs += fused.jobs
        places += [own[inner] for _, inner in fused.parts()]
        scale[own] = 1 if fused.scale is None else fused.scale
    return Plan(plain.shape, jobs, places, None if (scale == 1).all() else scale)


def _named_after(function: Function, traced: Trace, fused: Plan) -> Plan:
    """NumPy's own functions, and partial ones, take the name of the statistic that they are."""
    has_own_name = isinstance(function.function, types.FunctionType) or fused.jobs[0].statistic.is_formula
    name, has_stopgap = function.name if has_own_name else None, bool(traced.named and traced.named.has_stopgap)
    return fused._replace(name=name, formula=traced.formula, needs_all_valid=has_stopgap)


def options_for_function(request: Request) -> Options:
    """A method that the library keeps for its own statistics is set aside, since the function may yet be fused."""
    if "method" in request.options:
        try:
            check_options(request.kind, request.options)
        except ValueError:
            return request.options | {"method": "percentile"}
    return request.options


def plan_of_function(table: Table, request: Request, function: Function, may_fuse: bool) -> Plan:
    is_test = request.kind == library.PERMUTATION_ANALYSIS
    # A function has every sample reordered in pairings, and any number swapped. The library moves one, or swaps two.
    scheme = request.options.get("permutation_type", "").lower()
    may_fuse = may_fuse and scheme != "pairings" and (scheme != "samples" or len(table.samples) <= 2)
    is_simple = may_fuse and len(table.samples) == 1 and request.options.keys() - {"resampling"} <= PLAIN_OPTIONS
    if is_simple and (traced := trace_if_plain(function.function)):
        check_whole_numbers(table)
        if fused := _named_plan(traced.named, table, request):
            return _named_after(function, traced, fused)
    options = options_for_function(request) if may_fuse else request.options
    plain = function_plan(table, request._replace(options=options), function)
    if may_fuse and (traced := trace(function, table, is_test)) and (fused := _checked_plan(traced, plain, request)):
        return _named_after(function, traced, fused)
    if options is not request.options:
        check_options(request.kind, request.options)  # it says why the function itself will not do
    return plain
