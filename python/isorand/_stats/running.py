"""From a plan to the fields of a result."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._progress import Progress, Report, reporting
from . import library
from .job import Computed, Fields, Job, Replicates, Tallies, Values
from .planning import Plan
from .receipts import OTHER_REPLICATES, Draft
from .shards import compute_on
from .table import Places

# The fields that are in the statistic's own units.
SCALED_FIELDS = ("statistic", "standard_error", "bias", "confidence_interval.low", "confidence_interval.high")


class Outcome(NamedTuple):
    fields: Fields  # what each result has its own of is an array whose first axis counts the results
    values: Values | None  # as the jobs give them, without the plan's scale
    tallies: Tallies | None


def _after(earlier: Replicates, places: Places | slice, computed: Computed) -> Computed:
    assert earlier.values is not None and computed.replicates.values is not None
    values = np.ascontiguousarray(np.concatenate([earlier.values[:, places], computed.replicates.values]))
    tallies = computed.replicates.tallies if computed.size else np.uint64(0)
    joined = None if earlier.tallies is None or tallies is None else earlier.tallies[places] + tallies
    return computed._replace(size=len(values), replicates=Replicates(values, None, joined))


def _report_part(report: Any, before: int, done: int) -> None:
    report(before + done)


def _summarised(
    plan: Plan, keeps_values: bool, earlier: Replicates | None, executor: Any, progress: Progress
) -> Iterator[tuple[Job, Computed]]:
    """Each job, once it has been summarised."""
    first = 0 if earlier is None or earlier.values is None else len(earlier.values)
    wholes = []
    if progress or executor is not None or earlier is not None:
        for job in plan.jobs:
            wholes.append(job.work(first, keeps_values))
            if plan.places:
                job.close()
    sizes = [len(whole.replicates) + len(whole.units) for whole in wholes]
    with reporting(progress, sum(sizes)) as report:
        spread = compute_on(executor, plan.jobs, wholes, report) if executor is not None else None
        for number, (job, places) in enumerate(plan.parts()):
            told: Report = report and functools.partial(_report_part, report, sum(sizes[:number]))
            if spread is None and earlier is None:
                yield job, job.complete(keeps_values, told)
                continue
            computed = job.compute(wholes[number], False, told) if spread is None else spread[number]
            computed = computed if earlier is None else _after(earlier, places, computed)
            job.summarise(computed)
            yield job, computed


def _merge_field(name: str, parts: list[Any], is_of_each: bool, plan: Plan, places: Places) -> Any:
    """One field of all the jobs. What all of a job's results share stays a single value, if the jobs agree on it."""
    assert plan.places is not None
    if not is_of_each and np.ndarray not in map(type, parts) and parts.count(parts[0]) == len(parts):
        return parts[0]
    if len(places) == len(parts):  # each job has one result
        known = np.array([part.tolist()[0] if type(part) is np.ndarray else part for part in parts])
    else:
        sized = zip(parts, map(len, plan.places), strict=True)
        known = np.concatenate([part if isinstance(part, np.ndarray) else [part] * size for part, size in sized])
    undefined = library.UNDEFINED_STATISTIC if name == "flags" else {"f": np.nan, "U": ""}.get(known.dtype.kind, 0)
    merged = np.full((plan.results, *known.shape[1:]), undefined, known.dtype)
    merged[places] = known
    return merged


def _merge(plan: Plan, parts: list[Outcome]) -> Outcome:
    """Where the slices of an exact test have different numbers of arrangements, NaN pads the shorter distributions."""
    assert plan.places is not None
    every = np.concatenate(plan.places)
    fields = {
        name: _merge_field(name, [part.fields[name] for part in parts], isinstance(first, np.ndarray), plan, every)
        for name, first in parts[0].fields.items()
    }
    fields["device"] = ", ".join(sorted({part.fields["device"] for part in parts}))
    count = max(0 if part.values is None else len(part.values) for part in parts)
    values, tallies = np.full((count, plan.results), np.nan), np.zeros((plan.results, 4), np.uint64)
    for part, places in zip(parts, plan.places, strict=True):
        if part.values is not None:
            values[: len(part.values), places] = part.values
        if part.tallies is not None:
            tallies[places] = part.tallies
    return Outcome(fields, values if count else None, None if parts[0].tallies is None else tallies)


def _outcome(job: Job, computed: Computed, keeps_values: bool, is_scalar: bool) -> Outcome:
    fields = job.fields(is_scalar)
    fields["device"], fields["_receipt"] = computed.device, job.receipt()
    return Outcome(fields, computed.replicates.values if keeps_values else None, computed.replicates.tallies)


def _draft(plan: Plan, texts: list[str], earlier: Replicates | None) -> Draft:
    """With several jobs, the data's columns are counted sample by sample, and within each slice by slice."""
    places, table = None, plan.jobs[0].table
    samples = len(table.samples) if table.paired else 1
    if plan.places is not None:
        firsts = range(0, samples * plan.results, plan.results)
        places = [[first + place for first in firsts for place in own.tolist()] for own in plan.places]
    obstacle = OTHER_REPLICATES if earlier is not None and earlier.tallies is None else None
    return Draft(texts, places, samples * plan.results, plan.name, plan.scale is not None, obstacle)


def run_plan(plan: Plan, keeps_values: bool, earlier: Replicates | None, executor: Any, progress: Progress) -> Outcome:
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures executor or a Dask Client, not {executor!r}")
    if plan.places is None and earlier is None and executor is None and not progress:  # the usual call, kept short
        job = plan.jobs[0]
        outcome = _outcome(job, job.complete(keeps_values, None), keeps_values, not plan.shape)
        texts = [outcome.fields["_receipt"]]
    else:
        parts: list[Outcome] = []
        for job, computed in _summarised(plan, keeps_values, earlier, executor, progress):
            # Scalars are quicker, and the first job's arrays show which fields each result has its own of.
            is_scalar = not job.shape and (bool(parts) or not plan.shape)
            parts.append(_outcome(job, computed, keeps_values, is_scalar))
            job.close()
        texts = [part.fields.pop("_receipt") for part in parts]
        outcome = parts[0] if plan.places is None else _merge(plan, parts)
    outcome.fields["_receipt"] = tuple(_draft(plan, texts, earlier))
    if plan.scale is not None:
        scale = plan.scale if plan.shape else np.ravel(plan.scale)[0]
        outcome.fields.update({name: outcome.fields[name] * scale for name in SCALED_FIELDS if name in outcome.fields})
    if plan.name:
        outcome.fields["name"] = plan.name
    return outcome
