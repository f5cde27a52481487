"""Computing a job's replicates: here, or in ranges on an executor or a Dask cluster."""

import itertools
import math
import os
import threading
import warnings
from collections.abc import Generator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from ._study import Job, Report, Tallies, Values, offset

SHARDS_PER_THREAD = 4  # where a shard costs no further copy of the data


class Computed(NamedTuple):
    values: Values | None
    tallies: Tallies
    jackknife: Values
    device: str


class Share(NamedTuple):
    replicates: range
    units: range  # of the jackknife
    keeps_values: bool


def _blank(job: Job, share: Share) -> tuple[Values | None, Tallies]:
    results = math.prod(job.shape)
    return np.empty((len(share.replicates), results)) if share.keeps_values else None, np.zeros((results, 4), np.uint64)


def _compute_here(job: Job, share: Share, is_shard: bool = True, report: Report = None) -> Computed:
    values, tallies = _blank(job, share)
    device = job.run(share.replicates.start, len(share.replicates), values, tallies, is_shard, report)
    jackknife = np.empty((0, len(tallies)))
    if share.units:
        jackknife = job.jackknife(share.units.start, len(share.units), offset(report, len(share.replicates)))
    return Computed(values, tallies, jackknife, device)


def _cut(whole: range, parts: int, batch: int) -> list[range]:
    """Cuts at whole batches, so that a function sees the very batches of a run in one process."""
    batches = -(-len(whole) // batch)
    return [whole[a:b] for a, b in itertools.pairwise(batches * j // parts * batch for j in range(parts + 1))]


def _shares(job: Job, whole: Share, parts: int) -> list[Share]:
    pairs = zip(_cut(whole.replicates, parts, job.batch), _cut(whole.units, parts, job.batch), strict=True)
    return [Share(replicates, units, whole.keeps_values) for replicates, units in pairs if replicates or units]


def _on_executor(executor: Any, job: Job, whole: Share) -> Generator[tuple[Share, Computed], None, None]:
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
        for share in _shares(job, whole, workers * (SHARDS_PER_THREAD if has_threads else 1)):
            futures[executor.submit(_compute_here, job, share, True, check if has_threads else None)] = share
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        stopped.set()
        for future in futures:
            future.cancel()


def _identity(job: Job) -> Job:
    return job


def _on_dask(client: Any, job: Job, whole: Share) -> Generator[tuple[Share, Computed], None, None]:
    """The data goes once, as a task. Scattered data would be lost with its worker, and a task is run again."""
    from distributed import as_completed

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        placed = client.submit(_identity, job, pure=False)
    futures = {}
    try:
        for share in _shares(job, whole, SHARDS_PER_THREAD * max(sum(client.nthreads().values()), 2)):
            futures[client.submit(_compute_here, placed, share, pure=False)] = share
        for future in as_completed(list(futures), loop=client.loop):
            yield futures.pop(future), future.result()
    finally:
        client.cancel([placed, *futures])


def compute(job: Job, whole: Share, executor: Any, report: Report) -> Computed:
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures executor or a Dask Client, not {executor!r}")
    if executor is None or not (whole.replicates or whole.units):
        return _compute_here(job, whole, False, report)
    values, tallies = _blank(job, whole)
    jackknife = np.empty((len(whole.units), len(tallies)))
    devices, done = set(), 0
    with closing((_on_dask if hasattr(executor, "scatter") else _on_executor)(executor, job, whole)) as finished:
        for share, part in finished:
            start = share.replicates.start - whole.replicates.start
            if values is not None:
                values[start : start + len(share.replicates)] = part.values
            jackknife[share.units.start : share.units.stop] = part.jackknife
            tallies += part.tallies
            devices |= {part.device} if share.replicates else set()
            done += len(share.replicates) + len(share.units)
            if report:
                report(done)
    return Computed(values, tallies, jackknife, ", ".join(sorted(devices)) or "cpu")
