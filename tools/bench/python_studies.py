"""Times the studies that people run from Python, beside the fastest thing that a skilled user would write.

For many columns that is a matrix product, for a function SciPy, and for an AUC one sort and a scan for each replicate.
"""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from race import repeated
from scipy import stats
from setting import Calls, Result, Setting

import isorand

Array = NDArray[Any]
PEER_DRAWS = 4 * 10**6  # a peer runs fewer replicates where all would take more draws, and its time is scaled


class Contest(NamedTuple):
    ours: Callable[..., object]  # takes the device
    peers: Calls
    targets: dict[str, float]
    work: int
    peer_scale: float = 1


def new_generator() -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(1))


# ---- Many columns ----


def memberships(rows: int, first: int, resamples: int) -> Array:
    """The observed ones, and then each replicate's."""
    members = np.tile(np.arange(rows) < first, (resamples + 1, 1)).astype(np.float32)
    new_generator().permuted(members[1:], axis=1, out=members[1:])
    return members


def product_test(table: Array, first: int, resamples: int, is_welch: bool, block: int) -> Array:
    """Counts in float32, from the product of memberships and `block` columns at a time."""
    rows = len(table)
    members, counts = memberships(rows, first, resamples), []
    for start in range(0, table.shape[1], block):
        x = table[:, start : start + block].astype(np.float32)
        x -= x.mean(0)
        score = members @ x  # the second group's sum is its negative
        if is_welch:
            x *= x
            squares, others = members @ x, rows - first
            weights = 1 / (first * (first - 1)), 1 / (others * (others - 1))
            squares *= weights[0] - weights[1]
            squares += weights[1] * x.sum(0) - score * score * (weights[0] / first + weights[1] / others)
            score /= np.sqrt(squares, out=squares)
        counts.append(np.count_nonzero(score[1:] >= score[0], axis=0))
    return np.concatenate(counts)


def product_test_with_gaps(table: Array, first: int, resamples: int, block: int) -> Array:
    """For a difference of means. A second product counts the first group's values."""
    members, counts = memberships(len(table), first, resamples), []
    for start in range(0, table.shape[1], block):
        x = table[:, start : start + block].astype(np.float32)
        present = ~np.isnan(x)
        score, sizes = members @ np.where(present, x - np.nanmean(x, 0), 0), members @ present.astype(np.float32)
        sizes *= present.sum(0, dtype=np.float32) - sizes
        score /= sizes
        counts.append(np.count_nonzero(score[1:] >= score[0], axis=0))
    return np.concatenate(counts)


def product_intervals(table: Array, resamples: int, block: int) -> Array:
    rows = len(table)
    draws = new_generator().integers(rows, size=(resamples, rows)) + rows * np.arange(resamples)[:, np.newaxis]
    weights = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).T / rows
    blocks = (table[:, start : start + block].T @ weights for start in range(0, table.shape[1], block))
    return np.hstack([np.quantile(means, [0.025, 0.975], axis=1, overwrite_input=True) for means in blocks])


def many_columns(statistic: str, rows: int, columns: int, kind: str, resamples: int) -> Contest:
    table = new_generator().standard_normal((rows, columns))
    table = {"decimals": table.round(2), "counts": np.floor(np.exp(2 * table - 2))}.get(kind, table)
    options: dict[str, Any] = {"n_resamples": resamples, "seed": 42, "keep_distribution": False}
    if statistic == "mean":
        ours: Any = partial(isorand.bootstrap, (table,), statistic, method="percentile", **options)
        peer, target = partial(product_intervals, table, resamples), 2
    else:
        ours = partial(isorand.permutation_test, (table[: rows // 2], table[rows // 2 :]), statistic, **options)
        peer, target = partial(product_test, table, rows // 2, resamples, statistic == "welch_t"), 4
    if kind == "values with gaps":
        table[new_generator().random(table.shape) < 0.02] = np.nan
        ours, peer = partial(ours, nan_policy="omit"), partial(product_test_with_gaps, table, rows // 2, resamples)
    peers: Calls = {f"matrix product/{block}": partial(peer, block) for block in (256, 2048)}
    return Contest(ours, peers, {"matrix product": target}, table.size * resamples)


# ---- Functions ----


def rate(clicks: Array, views: Array, axis: int) -> Any:
    return clicks.sum(axis) / views.sum(axis)


def sharpe(returns: Array, axis: int) -> Any:
    return returns.mean(axis) / returns.std(axis, ddof=1)


def rmse(truth: Array, guess: Array, axis: int) -> Any:
    return np.sqrt(np.mean((truth - guess) ** 2, axis))


def lift(new: Array, old: Array, axis: int) -> Any:
    return new.mean(axis) / old.mean(axis) - 1


FUNCTIONS: dict[Callable[..., Any], tuple[int, bool]] = {  # the samples, and whether they are paired
    rate: (2, True),
    sharpe: (1, False),
    rmse: (2, True),
    lift: (2, False),
}


def traced(function: Callable[..., Any], rows: int, resamples: int) -> Contest:
    count, paired = FUNCTIONS[function]
    samples = tuple(new_generator().lognormal(size=(count, rows)))
    options: dict[str, Any] = {"paired": paired, "method": "percentile", "rng": 42}
    if not isorand.bootstrap(samples, function, n_resamples=1, **options).fused:
        raise RuntimeError(f"{function.__name__} is not fused")
    few = min(resamples, max(5, PEER_DRAWS // rows))
    peer = partial(stats.bootstrap, samples, function, n_resamples=few, **options)
    peers: Calls = {f"SciPy/{size}": partial(peer, batch=size) for size in {max(1, 2**k // rows) for k in (14, 16, 18)}}
    ours = partial(isorand.bootstrap, samples, function, n_resamples=resamples, **options)
    return Contest(ours, peers, {"SciPy": 5}, rows * resamples, (resamples + 1) / (few + 1))


# ---- AUC ----


def scanned_auc(truth: Array, score: Array, resamples: int, batch: int) -> Array:
    """For scores without ties, and `batch` replicates at a time."""
    rows, rng, values = len(truth), new_generator(), []
    is_positive = truth[np.argsort(score)]
    offsets = rows * np.arange(batch)[:, np.newaxis]
    for _ in range(0, resamples, batch):
        counts = np.bincount((rng.integers(rows, size=(batch, rows)) + offsets).ravel(), minlength=batch * rows)
        positives = counts.reshape(batch, rows) * is_positive
        below = np.cumsum(counts.reshape(batch, rows) - positives, axis=1)
        values.append(np.vecdot(positives, below) / ((rows - below[:, -1]) * below[:, -1]))
    return np.quantile(np.concatenate(values), [0.025, 0.975])


def auc(rows: int, resamples: int) -> Contest:
    rng = new_generator()
    truth = rng.random(rows) < 0.3
    score = rng.standard_normal(rows) + truth
    few = min(resamples, max(20, PEER_DRAWS // rows))
    batches = {min(few, max(1, 2**k // rows)) for k in (12, 15)}
    peers: Calls = {f"NumPy/{batch}": partial(scanned_auc, truth, score, few, batch) for batch in batches}
    runner = importlib.import_module("rapidstats").Bootstrap(few, method="percentile", seed=1, n_jobs=1)
    peers["rapidstats"] = partial(runner.roc_auc, truth, score)
    ours = partial(isorand.bootstrap, (truth, score), "auc", method="percentile", n_resamples=resamples, seed=42)
    return Contest(ours, peers, {"NumPy": 5, "rapidstats": 20}, rows * resamples, resamples / few)


def contests() -> Iterator[tuple[str, str, Callable[[], Contest]]]:
    """Each one's job and size, and what makes it."""
    shapes = [(200, 20000, kind) for kind in ("", "decimals", "counts")]
    shapes += [(24, 200_000, ""), (5000, 1000, ""), (200, 50, "")]
    for scheme, statistic in (("independent", "mean_diff"), ("independent", "welch_t"), ("bootstrap", "mean")):
        for rows, columns, kind in shapes + [(200, 20000, "values with gaps")] * (statistic == "mean_diff"):
            size = f"{rows:,} rows x 9,999, {columns:,} columns" + f" of {kind}" * bool(kind)
            yield (
                f"{scheme} {statistic} of each column",
                size,
                partial(many_columns, statistic, rows, columns, kind, 9999),
            )
    for rows, resamples in ((100, 9999), (10**4, 9999), (10**6, 999), (10**7, 99)):
        size = f"{rows:,} rows x {resamples:,}"
        for function in FUNCTIONS:
            yield f"bootstrap of the function {function.__name__}", size, partial(traced, function, rows, resamples)
        yield "bootstrap auc", size, partial(auc, rows, resamples)


def measure(setting: Setting, wanted: Callable[[str], object]) -> Iterator[Result]:
    for job, size, make in contests():
        if wanted(f"{job}: {size}"):
            ours, peers, targets, work, peer_scale = make()
            runs = {"Python": repeated(partial(ours, device=setting.device))}
            yield from setting.contest(job, size, work, runs, peers, targets, peer_scale)
