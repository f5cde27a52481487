"""Times the receipt within whole studies, on one thread, and prints the table of docs/receipts.md."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import isorand
from isorand._stats.job import Job

WRITE = Job.receipt
spent: list[float] = []


def timed_receipt(job: Job) -> str:
    start = time.process_time()
    text = WRITE(job)
    spent.append(time.process_time() - start)
    return text


def measure(name: str, runs: int, study: Callable[[], Any]) -> None:
    spent.clear()
    wholes = []
    for _ in range(runs):
        start = time.process_time()
        study()
        wholes.append(time.process_time() - start)
    print(f"| {name} | {1e3 * min(wholes):.3g} ms | {1e3 * min(spent):.2g} ms | {min(spent) / min(wholes):.1%} |")


def main() -> None:
    warnings.simplefilter("ignore")
    isorand.set_num_threads(1)
    Job.receipt = timed_receipt  # type: ignore[assignment]
    rng = np.random.default_rng(0)
    x, cluster = rng.normal(size=10**6), rng.integers(10**4, size=10**6)
    wide, tall = rng.normal(size=(2, 20000, 100)), rng.normal(size=(3, 10**6)).T
    print("| Study | Whole | Receipt | Share |\n|---|---|---|---|")
    measure("A mean of 100 rows, 999 replicates", 300, lambda: isorand.bootstrap((x[:100],), "mean", n_resamples=999))
    measure("A mean of a million rows, 499 replicates", 3, lambda: isorand.bootstrap((x,), "mean", n_resamples=499))
    measure(
        "The same in 10,000 clusters, 9,999 replicates", 5, lambda: isorand.bootstrap((x,), "mean", cluster=cluster)
    )
    measure(
        "A test of 20,000 columns of 200 rows",
        5,
        lambda: isorand.permutation_test(tuple(wide), "mean_diff", axis=1, keep_distribution=False),
    )
    few = cluster % 50
    measure("A wild bootstrap of a million rows, 3 predictors", 9, lambda: isorand.wild_bootstrap(x, tall, cluster=few))


if __name__ == "__main__":
    main()
