"""From the arguments of `wild_bootstrap` to the library's table."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import labels, library
from .arrays import as_array
from .frames import Frame, frame_of
from .job import Request, TableFields, Values
from .library_job import LibraryJob, check_whole_numbers
from .options import Statistic, check_options
from .planning import Plan, nan_policy
from .reading import is_name, read_labels, refuse_missing_labels
from .receipts import Source, name_of, source_of
from .table import Table

TILE_VALUES = 1 << 15


class Regression(NamedTuple):
    response: Any
    predictors: Any
    cluster: Any
    absorb: Any
    columns: Any
    test: Any


class WildJob(LibraryJob):
    """Its table has the response and then the predictors. The absorbed factor stands in the place of strata."""

    def __init__(self, table: Table, request: Request, statistic: Statistic, has_names: bool) -> None:
        super().__init__(table, request, statistic)
        self.has_names = has_names

    @property
    def is_test(self) -> bool:
        return True

    def describe(self) -> TableFields:
        names = self.table.names if self.has_names else None
        flags = library.FROM_F32 if self.is_f32 else 0
        *before, absorb, omitted = self._table_fields(len(self.blocks), flags, self.blocks, names, None)
        return *before, None, omitted, absorb


def _columns_of(matrix: NDArray[Any]) -> NDArray[Any]:
    """Each column contiguous. A tile of rows stays in the cache while its columns are picked out."""
    if matrix.flags.f_contiguous or matrix.dtype != np.float64:
        return matrix.T
    columns: Values = np.empty(matrix.shape[::-1])
    for row in range(0, len(matrix), height := max(TILE_VALUES // matrix.shape[1], 256)):
        columns[:, row : row + height] = matrix[row : row + height].T
    return columns


def _predictors_of_frame(frame: Frame, given: Regression) -> dict[int, str]:
    if given.columns is not None:
        names = [given.columns] if is_name(given.columns) else given.columns
        places = [frame.place_of(name, "columns") for name in names]
    else:
        roles = {"y": given.response, "cluster": given.cluster, "absorb": given.absorb}
        taken = {frame.place_of(name, role) for role, name in roles.items() if is_name(name)}
        places = [place for place in range(len(frame.names)) if place not in taken]
    if len(set(places)) < len(places):
        raise ValueError("columns has a predictor twice")
    return {place: str(frame.names[place]) for place in places}


def _read_predictors(frame: Frame | None, given: Regression) -> tuple[list[NDArray[Any]], list[str] | None]:
    if frame is not None:
        names = _predictors_of_frame(frame, given)
        return [as_array(frame.at(place)) for place in names], list(names.values())
    if given.columns is not None:
        raise ValueError("columns= is for a frame; with an array, give only the predictors' columns")
    matrix = as_array(given.predictors)
    if matrix.ndim not in (1, 2):
        raise ValueError(f"X must be one predictor, or a matrix with a column for each; it has shape {matrix.shape}")
    if matrix.ndim == 2:
        return list(_columns_of(matrix)), None
    name = getattr(given.predictors, "name", None)
    return [matrix], [name] if isinstance(name, str) and name else None


def _read_response(frame: Frame | None, given: Any) -> NDArray[Any]:
    if is_name(given):
        if frame is None:
            raise TypeError(f"y takes a value for each row; a column's name, such as {given!r}, needs a frame as X")
        given = frame.at(frame.place_of(given, "y"))
    elif frame is not None:
        frame.refuse_other_order(given, "y")
    response = as_array(given)
    if response.ndim == 2 and response.shape[1] == 1:
        return response[:, 0]
    if response.ndim != 1 or len(response) == 0:
        raise ValueError(f"y must have one value for each row; it has shape {response.shape}")
    return response


def _check_samples(table: Table) -> None:
    rows = len(table.samples[0])
    for number, sample in enumerate(table.samples):
        if sample.dtype.kind not in "biuf":
            raise TypeError(
                f"{table.name_of(number)} holds {sample.dtype}, and a regression needs real numbers; "
                "absorb= takes a factor, and columns= chooses the predictors of a frame"
            )
        if sample.shape != (rows,):
            raise ValueError(f"y has {rows} rows and {table.name_of(number)} has shape {sample.shape}")
        check_whole_numbers(Table([sample], True))


def _with_labels(table: Table, frame: Frame | None, given: Regression, omits: bool) -> Table:
    if given.cluster is None:
        raise ValueError("cluster must have a label for each row; for independent rows, give range(len(y))")
    roles = {"cluster": given.cluster} | ({} if given.absorb is None else {"absorb": given.absorb})
    codes = {role: read_labels(role, own, frame, table.lengths).codes for role, own in roles.items()}
    table = table._replace(cluster=codes["cluster"], strata=codes.get("absorb"))
    gaps = {role: own == labels.MISSING for role, own in codes.items()}
    for role, own in gaps.items():
        refuse_missing_labels(role, own, omits)
    unlabelled = np.logical_or.reduce(list(gaps.values()))
    return table.keep_rows(~unlabelled, int(unlabelled.sum())) if unlabelled.any() else table


def _test_option(test: Any, names: list[str] | None) -> str:
    if isinstance(test, str):
        return test
    if isinstance(test, bool) or not isinstance(test, int | np.integer):
        raise TypeError(f"test must be one predictor's name or position, not {test!r}")
    if names and str(test) in names and names.index(str(test)) != test:
        raise ValueError(f"test={test} is both one predictor's name and another's position; give the name as '{test}'")
    return str(test)


def wild_source(given: Regression, job: WildJob) -> Source:
    response = name_of(given.response)
    columns = response and job.has_names and job.table.names and (response, *job.table.names[1:])
    return source_of(columns, cluster=given.cluster, absorb=given.absorb)


def wild_plan(given: Regression, request: Request) -> Plan:
    statistic = check_options(request.kind, request.options)
    frame = frame_of(given.predictors)
    predictors, names = _read_predictors(frame, given)
    shown = names or [f"X[:, {place}]" for place in range(len(predictors))]
    table = Table([_read_response(frame, given.response), *predictors], True, names=("y", *shown))
    _check_samples(table)
    table = _with_labels(table, frame, given, nan_policy(request) == "omit")
    table.refuse_empty()
    if given.test is not None:
        request.options["test"] = _test_option(given.test, names)
    job = WildJob(table, request, statistic, names is not None)
    try:
        job.open()
    except ValueError:
        if nan_policy(request) == "raise":
            table.refuse_gaps()  # it can tell the place better
        raise
    return Plan((), [job])
