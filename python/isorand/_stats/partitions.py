"""A task for each partition of a Dask frame, and a tree that merges their results in order.

Every task is pure, so one that is lost with its worker is simply run again.
"""

import functools
import itertools
import uuid
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from .._progress import Progress, Report, reporting

Result = TypeVar("Result")
Graph: TypeAlias = dict[Any, Any]
FAN_IN = 8


def _client_of(executor: Any) -> Any:
    """None unless a distributed cluster will compute."""
    from dask.base import get_scheduler

    owner = getattr(get_scheduler(scheduler=executor), "__self__", None)
    return owner if hasattr(owner, "scatter") else None


def _forget(result: Any) -> None:
    """A task that shows that another is done, without keeping its result in memory."""


def _compute_on_cluster(client: Any, graph: Graph, root: Any, leaves: list[Any], report: Report) -> Any:
    from distributed import as_completed

    marks = {(f"{leaf[0]}-done", leaf[1]): (_forget, leaf) for leaf in leaves if report}
    futures = client.get(graph | marks, [root, *marks], sync=False)
    try:
        for done, future in enumerate(as_completed(futures[1:], loop=client.loop), 1):
            if report and future.result() is None:
                report(done)
        return futures[0].result()
    finally:
        client.cancel(futures)


def _compute(graph: Graph, root: Any, executor: Any, leaves: list[Any], report: Report) -> Any:
    from dask.base import get_scheduler
    from dask.callbacks import Callback
    from dask.threaded import get

    if (client := _client_of(executor)) is not None:
        return _compute_on_cluster(client, graph, root, leaves, report)
    done, watched = itertools.count(1), set(leaves)

    def after_task(key: Any, *_: Any) -> None:
        if report and key in watched:
            report(next(done))

    with Callback(posttask=after_task):
        return (get_scheduler(scheduler=executor) or get)(graph, root)


def _with_length(length: int | None, task: Callable[[Any, int], Result], first_row: int, partition: Any) -> Result:
    if length is not None and len(partition) != length:
        raise ValueError(
            f"a partition had {length} rows when they were counted, and then {len(partition)}; the frame must give "
            "the same rows each time that it is computed"
        )
    return task(partition, first_row)


def _all(*results: Any) -> tuple[Any, ...]:
    return results


def reduce_partitions(
    frame: Any,
    task: Callable[[int, bool, Any, int], Result],
    merge: Callable[..., Result],
    numbers_rows: bool,
    executor: Any,
    progress: Progress,
) -> Result:
    """`task` takes a partition's number, whether it is the only one, the partition and the number of its first row.

    That number is 0 unless `numbers_rows`, which costs a pass that only counts.
    """
    frame = frame.optimize()  # once, since it may join partitions, and both passes need the same ones
    source, partitions, token = dict(frame.__dask_graph__()), frame.__dask_keys__(), uuid.uuid4().hex
    lengths: list[int | None] = [None] * len(partitions)
    if numbers_rows and len(partitions) > 1:
        counts = {(f"isorand-count-{token}", number): (len, key) for number, key in enumerate(partitions)}
        root = f"isorand-counts-{token}"
        lengths = list(_compute(source | counts | {root: (_all, *counts)}, root, executor, [], None))
    tasks: Graph = {}
    first_rows = itertools.accumulate((length or 0 for length in lengths), initial=0)
    for number, (key, length, first_row) in enumerate(zip(partitions, lengths, first_rows, strict=False)):
        own = functools.partial(task, number, len(partitions) == 1)
        tasks[f"isorand-sum-{token}", number] = (functools.partial(_with_length, length, own, first_row), key)
    level = leaves = list(tasks)
    while len(level) > 1:
        merges = {
            (f"isorand-merge-{token}", len(tasks) + first // FAN_IN): (merge, *level[first : first + FAN_IN])
            for first in range(0, len(level), FAN_IN)
        }
        tasks |= merges
        level = list(merges)
    with reporting(progress, len(leaves)) as report:
        result: Result = _compute(source | tasks, level[0], executor, leaves, report)
    return result
