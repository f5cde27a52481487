"""The jobs that compute a statistic of a table. Usually there is one; otherwise each gives some of the results."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from . import library
from .arrays import gaps_in
from .function_job import Function, FunctionJob
from .job import Job, Request, Values
from .library_job import LibraryJob, check_numbers
from .options import Statistic, setting
from .table import Mask, Places, Table


class Plan(NamedTuple):
    shape: tuple[int, ...]  # of the statistic
    jobs: list[Any]
    places: list[Places] | None = None  # of each job's results. A result that no job has is undefined.
    scale: float | Values | None = None  # from the jobs' values to the statistic that was asked for
    name: str | None = None  # of a function
    formula: str | None = None  # that a function runs as
    needs_all_valid: bool = False  # to equal that function

    @property
    def results(self) -> int:
        return math.prod(self.shape)

    def parts(self) -> Iterator[tuple[Job, Places | slice]]:
        places: list[Any] = self.places or [slice(None)]
        return zip(self.jobs, places, strict=True)

    def values_of(self, replicates: range) -> Values:
        values = np.full((len(replicates), self.results), np.nan)
        for job, places in self.parts():
            values[:, places] = job.values_of(replicates)
            if self.places:
                job.close()
        return values if self.scale is None else values * self.scale


def nan_policy(request: Request) -> str:
    return setting(request.kind, request.options, "nan_policy")


def _refuse_adjustment(request: Request) -> None:
    """It would compare the results of one job, and not those of all."""
    if request.options.get("adjust", "none").lower() != "none":
        raise ValueError(
            "adjust needs the slices in one analysis: a named statistic of independent samples or of one (for pairs, "
            "their differences with 'mean'), a formula of one sample, or a function of slices that omit the same rows"
        )


def _usable(jobs: list[Any]) -> list[int]:
    """Which jobs have rows enough. A slice that is mostly missing must not cost the others their results."""
    numbers, refusal = [], None
    for number, job in enumerate(jobs):
        try:
            job.open()
        except ValueError as error:
            if any(sample.dtype.kind == "f" and np.isinf(sample).any() for sample in job.table.samples):
                raise
            refusal = refusal or error
        else:
            numbers.append(number)
            job.close()
    if refusal and not numbers:
        raise refusal
    return numbers


def library_plan(table: Table, request: Request, statistic: Statistic) -> Plan:
    """The library deals with missing values; it is only their place that Python can tell better."""
    check_numbers(table, statistic)
    is_one_column = len(table.samples) == 1 or not (table.paired or statistic.is_formula)
    if is_one_column or not table.slices:
        job = LibraryJob(table, request, statistic)
        try:
            job.open()
        except ValueError:
            if nan_policy(request) == "raise":
                table.refuse_gaps()
            raise
        return Plan(job.shape, [job])
    _refuse_adjustment(request)
    if nan_policy(request) == "raise":
        table.refuse_gaps()
    jobs = [LibraryJob(table.keep_slices(place), request, statistic) for place in range(math.prod(table.slices))]
    usable = _usable(jobs) if nan_policy(request) == "omit" and table.gaps() is not None else range(len(jobs))
    jobs[usable[0]].open()  # so that a fault of the design shows now
    return Plan(table.slices, [jobs[place] for place in usable], [np.array([place]) for place in usable])


def _without(table: Table, gaps: Mask) -> Table:
    return table.keep_rows(~gaps, int(gaps.sum()))


def _shape_despite_gaps(table: Table, function: Function) -> tuple[int, ...]:
    """The function is shown data in which other values stand in the gaps."""
    filled = []
    for sample in table.samples:
        gaps = gaps_in(sample)
        filled.append(sample.copy())
        if not gaps.all():
            filled[-1][gaps] = np.resize(sample[~gaps], int(gaps.sum()))
    with np.errstate(all="ignore"):
        return function(filled).shape


def _plan_by_gaps(table: Table, request: Request, function: Function, gaps: Mask) -> Plan | None:
    """A job for each set of slices that lack the same rows. None if the function mixes the slices."""
    slices_by_gaps: dict[bytes, list[int]] = {}
    for place, own in enumerate(np.packbits(gaps, axis=-1)):
        slices_by_gaps.setdefault(own.tobytes(), []).append(place)
    if len(slices_by_gaps) == 1:
        return None
    shape, is_test = _shape_despite_gaps(table, function), request.kind == library.PERMUTATION_ANALYSIS
    if (slice_of := function.slice_of_results(shape, table.slices, is_test)) is None:
        return None
    _refuse_adjustment(request)
    results_of = np.argsort(slice_of, kind="stable").reshape(len(gaps), -1)  # a row for each slice
    chosen = [np.array(places) for places in slices_by_gaps.values()]
    jobs = [FunctionJob(_without(table.keep_slices(own), gaps[own[0]]), request, function) for own in chosen]
    usable = _usable(jobs)
    places = [np.sort(results_of[chosen[number]], axis=None) for number in usable]
    for number, own in zip(usable, places, strict=True):
        jobs[number].observe()
        jobs[number].close()
        if jobs[number].results != len(own):
            raise ValueError("nan_policy='omit' needs a statistic that takes any of the slices by themselves")
    return Plan(shape, [jobs[number] for number in usable], places, name=function.name)


def function_plan(table: Table, request: Request, function: Function) -> Plan:
    policy = nan_policy(request)
    if policy == "raise":
        table.refuse_gaps()
    if policy == "omit" and (gaps := table.gaps()) is not None:
        if (plan := _plan_by_gaps(table, request, function, gaps)) is not None:
            return plan
        table = _without(table, np.logical_or.reduce(gaps))
        table.refuse_empty()
    job = FunctionJob(table, request, function)
    job.observe()
    return Plan(job.shape, [job], name=function.name)
