"""A call's arguments, checked and read once, from which plans are made."""

import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import library
from .function_job import Function, FunctionJob, takes_axis
from .fusing import options_for_function, plan_of_function
from .job import Request
from .options import Options, check_options, check_switches, first_choice, read_count
from .pairs import check_pairs
from .planning import Plan, library_plan, nan_policy
from .reading import Layout, read_table
from .receipts import Source, name_of, source_of
from .table import Table
from .tracing import is_metric


class Calling(NamedTuple):
    """The arguments that say how a function is called."""

    vectorized: bool | None
    batch: int | None
    fuse: bool


def _groups_as_samples(table: Table, function: Function) -> Table:
    assert table.group_names is not None
    try:
        parameters = list(inspect.signature(function.function).parameters.values())
    except ValueError:  # some built-in functions have no signature
        parameters = None
    takes_groups = parameters is None or any(parameter.kind == parameter.VAR_POSITIONAL for parameter in parameters)
    needed = [each for each in parameters or () if each.default is each.empty and each.name != "axis"]
    if len(table.samples) > 1 or not (takes_groups or len(needed) == len(table.group_names)):
        raise ValueError(
            f"with group=, a function takes one column, and a sample of it for each of the {len(table.group_names)} "
            "groups; to compare a statistic between two groups, give a formula such as 'sum(clicks) / sum(views)'"
        )
    return table.split_groups()


def _cannot_take(function: Function, count: int) -> bool:
    try:
        inspect.signature(function.function).bind_partial(*range(count), **{"axis": -1} if function.vectorized else {})
    except ValueError:  # some built-in functions have no signature
        return False
    except TypeError:
        return True
    return False


def source_of_table(data: Any, table: Table, layout: Layout, pos_label: Any) -> Source:
    columns: Any = table.slice_names or table.names
    if not columns and not table.slices:
        columns = tuple(
            map(name_of, data if type(data) in (tuple, list) and len(data) == len(table.samples) else [data])
        )
        is_split = not table.paired and len(set(columns)) == 1  # the samples are some rows each of one column
        columns = all(columns) and (columns[:1] if is_split else columns)
    source = source_of(columns, group=layout.group, cluster=layout.cluster, strata=layout.strata)
    if layout.groups is not None:
        source["groups"] = table.group_names
    if pos_label is not None:
        source["pos_label"] = str(pos_label)
    return source


class Study:
    def __init__(
        self, request: Request, data: Any, statistic: Any, layout: Layout, calling: Calling, pos_label: Any
    ) -> None:
        kind, options, _ = self.request = request
        check_switches(vectorized=calling.vectorized, fuse=calling.fuse, paired=layout.paired, each=layout.each)
        batch = None if calling.batch is None else read_count("batch", calling.batch, 1)
        self.function, self.may_fuse = None, calling.fuse is not False
        self.is_told_the_pairing = layout.paired is not None or "permutation_type" in options
        if isinstance(statistic, str):
            options["statistic"] = statistic
        elif not callable(statistic):
            raise TypeError(f"statistic must be a name, such as 'mean', a formula or a function, not {statistic!r}")
        else:
            vectorized = takes_axis(statistic) if calling.vectorized is None else calling.vectorized
            self.function = Function(statistic, vectorized, batch)
            if kind == library.PERMUTATION_ANALYSIS:
                options.setdefault("permutation_type", first_choice(kind, "permutation_type"))
            elif is_metric(statistic):
                layout = layout._replace(paired=True)
        self.statistic = check_options(kind, options_for_function(request) if self.function else options)
        if options.get("resampling", "").lower() == "poisson":
            layout = layout._replace(is_keyed=True)
        self.table = read_table(data, layout, self.statistic, nan_policy(request) == "omit", pos_label)
        self.source = source_of_table(data, self.table, layout, pos_label)
        if self.function and self.table.group is not None:
            self.table = _groups_as_samples(self.table, self.function)
            self.table.refuse_empty()
        if self.table.names and len(self.table.samples) > 1:
            self._refuse_several_columns()

    def _refuse_several_columns(self) -> None:
        """A frame's columns are the samples, which may not be what the caller had in mind."""
        count = len(self.table.samples)
        if self.function is None:
            if self.statistic.tables == library.ONE_SAMPLE and not self.statistic.is_formula:
                raise ValueError(
                    f"{self.statistic.name} takes one column, and the frame gives {count}; "
                    "choose one with columns=, or say each=True for a result for each"
                )
        elif _cannot_take(self.function, count):
            raise TypeError(
                f"{self.function.name} is called with an array for each of the frame's {count} columns, and not with "
                "the frame; choose the columns with columns=, or give a formula, which names its own"
            )

    @property
    def labels(self) -> tuple[str, ...] | None:
        """Of the results."""
        if self.statistic.has_coefficients and self.table.names:
            return ("intercept", *self.table.names[1:])
        return self.table.slice_names

    def plan(self, changes: Options | None = None) -> Plan:
        request = self.request._replace(options=self.request.options | changes) if changes else self.request
        if self.function is None:
            return library_plan(self.table, request, self.statistic)
        plan = plan_of_function(self.table, request, self.function, self.may_fuse)
        if isinstance(plan.jobs[0], FunctionJob):
            check_pairs(plan.jobs[0], self.is_told_the_pairing)
        return plan

    def plans(self) -> Iterator[Plan]:
        """The best plan; and then, should its results show that it will not do, one that fuses nothing."""
        yield self.plan()
        self.may_fuse = False
        yield self.plan()
