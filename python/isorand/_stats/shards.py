"""Computing jobs in ranges, on an executor or a Dask cluster."""

import itertools
import os
import threading
import warnings
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any, TypeAlias

import numpy as np

from .._progress import Report
from .job import Computed, Job, Replicates, Share

SHARDS_PER_THREAD = 4  # where a shard costs no further copy of the data

Shard: TypeAlias = list[tuple[int, Share]]  # shares, each with the number of its job
Finished: TypeAlias = Generator[tuple[Shard, list[Computed]], None, None]


def _compute_shard(jobs: Sequence[Job], shard: Shard, report: Report = None) -> list[Computed]:
    computed = []
    for number, share in shard:
        computed.append(jobs[number].compute(share, True, report))
        if len(shard) > 1:
            jobs[number].close()
    return computed


def _cut(whole: range, parts: int, batch: int) -> list[range]:
    """Cuts at whole batches, so that a function sees the very batches of a run in one process."""
    batches = -(-len(whole) // batch)
    return [whole[a:b] for a, b in itertools.pairwise(batches * j // parts * batch for j in range(parts + 1))]


def _shards(jobs: Sequence[Job], wholes: list[Share], count: int) -> list[Shard]:
    """Many jobs are dealt out whole, and few are cut."""
    parts = -(-count // len(jobs))
    shares = [
        (number, Share(replicates, units, whole.keeps_values))
        for number, (job, whole) in enumerate(zip(jobs, wholes, strict=True))
        for replicates, units in zip(
            _cut(whole.replicates, parts, job.batch), _cut(whole.units, parts, job.batch), strict=True
        )
        if replicates or units
    ]
    return [shares[start::count] for start in range(min(count, len(shares)))]


def _on_executor(executor: Any, jobs: Sequence[Job], wholes: list[Share]) -> Finished:
    """An executor has no place to keep data, so one that must pickle it gets a single shard for each worker."""
    from concurrent.futures import ThreadPoolExecutor, as_completed

    stopped = threading.Event()

    def check(done: int) -> None:
        if stopped.is_set():
            raise InterruptedError("the run was given up")

    has_threads = isinstance(executor, ThreadPoolExecutor)
    workers = getattr(executor, "_max_workers", None) or os.cpu_count() or 1
    futures = {}
    try:
        for shard in _shards(jobs, wholes, workers * (SHARDS_PER_THREAD if has_threads else 1)):
            futures[executor.submit(_compute_shard, jobs, shard, check if has_threads else None)] = shard
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        stopped.set()
        for future in futures:
            future.cancel()


class _Parcel:
    """Dask would search a list for futures."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.jobs = jobs

    def open(self) -> Sequence[Job]:
        return self.jobs


def _on_dask(client: Any, jobs: Sequence[Job], wholes: list[Share]) -> Finished:
    """The data goes once, as a task. Scattered data would be lost with its worker, and a task is run again."""
    from distributed import as_completed

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        placed = client.submit(_Parcel.open, _Parcel(jobs), pure=False)
    futures = {}
    try:
        for shard in _shards(jobs, wholes, SHARDS_PER_THREAD * max(sum(client.nthreads().values()), 2)):
            futures[client.submit(_compute_shard, placed, shard, pure=False)] = shard
        for future in as_completed(list(futures), loop=client.loop):
            yield futures.pop(future), future.result()
    finally:
        client.cancel([placed, *futures])


def _blank(job: Job, whole: Share) -> Computed:
    values, extras, _ = job.blank(len(whole.replicates), whole.keeps_values)
    jackknife = np.empty((len(whole.units), job.results)) if whole.units else None
    return Computed(len(whole.replicates), Replicates(values, extras, None), jackknife, "")


def _add(total: Computed, whole: Share, share: Share, part: Computed) -> Computed:
    start = share.replicates.start - whole.replicates.start
    for rows, new in zip(total.replicates[:2], part.replicates[:2], strict=True):
        if rows is not None:
            rows[start : start + part.size] = new
    if total.jackknife is not None and part.jackknife is not None:
        total.jackknife[share.units.start : share.units.stop] = part.jackknife
    tallies = part.replicates.tallies
    if tallies is not None and total.replicates.tallies is not None:
        tallies = tallies + total.replicates.tallies
    devices = {*total.device.split(", "), part.device if part.size else ""} - {""}
    return total._replace(replicates=total.replicates._replace(tallies=tallies), device=", ".join(sorted(devices)))


def compute_on(executor: Any, jobs: Sequence[Job], wholes: list[Share], report: Report) -> list[Computed]:
    totals, done = [_blank(job, whole) for job, whole in zip(jobs, wholes, strict=True)], 0
    with closing((_on_dask if hasattr(executor, "scatter") else _on_executor)(executor, jobs, wholes)) as finished:
        for shard, parts in finished:
            for (number, share), part in zip(shard, parts, strict=True):
                totals[number] = _add(totals[number], wholes[number], share, part)
                done += len(share.replicates) + len(share.units)
            if report:
                report(done)
    return totals
