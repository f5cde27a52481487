"""Tests v1's normals, permutations and statistics against their distributions, for the table of docs/quality.md.

Seeds are fixed, so a run repeats exactly. Each kind of test is also given a flawed generator, which it must reject.
The exit status is 1 if ours has a p-value below 10^-4, or a flawed one has not.
"""

import argparse
import math
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

import isorand

Array = NDArray[Any]
Line = tuple[str, str, float, bool]  # the test, what was seen, its p-value, and whether the generator is flawed
PIECE = 1 << 22
REJECTED = 1e-4


def chi_square(counts: Array, shares: Array) -> float:
    """Pools the last cells until the last expects ten."""
    expected = shares * counts.sum()
    last = int(np.flatnonzero(np.cumsum(expected[::-1])[::-1] >= 10)[-1])
    pooled = [np.append(cells[:last], cells[last:].sum()) for cells in (counts, expected)]
    return float(stats.chisquare(*pooled, sum_check=False).pvalue)


def tails(name: str, count: int, draw: Callable[[int], Array], flawed: bool = False) -> Iterator[Line]:
    edges = np.append(np.arange(3, 6.25, 0.25), np.inf)
    sides, body = np.zeros((2, len(edges) - 1), int), np.zeros(1024, int)
    for first in range(0, count, PIECE):
        z = draw(first)
        far = z[np.abs(z) >= edges[0]].astype(float)
        sides += [np.histogram(side * far, edges)[0] for side in (-1, 1)]
        if first < 64 * PIECE:
            body += np.bincount((stats.norm.cdf(z[::4]) * len(body)).astype(int), minlength=len(body))[: len(body)]
    both, shares = sides.sum(0), -2 * np.diff(stats.norm.sf(edges))
    seen = "; ".join(f"{both[j:].sum():,} past {edges[j]:g}, for {shares[j:].sum() * count:,.0f}" for j in (4, 8, 12))
    p_tails = chi_square(np.append(count - both.sum(), both), np.append(1 - shares.sum(), shares))
    yield f"{name}: tails in steps of 0.25 from 3, {count:.2g} values", seen, p_tails, flawed
    if not flawed:
        balance = stats.binomtest(int(sides[0].sum()), int(both.sum())).pvalue
        yield f"{name}: the two tails balance", f"{sides[0].sum():,} and {sides[1].sum():,}", float(balance), False
        yield f"{name}: 1,024 equal cells", f"{body.sum():.2g} values", float(stats.chisquare(body).pvalue), False


def normals(scale: int) -> Iterator[Line]:
    def stream(dtype: str) -> Callable[[int], Array]:
        out = np.empty(PIECE, dtype)
        return lambda first: isorand.normal(seed=1, offset=first, out=out)

    def twelve_uniforms(_: int) -> Array:
        total: Array = isorand.uniform((PIECE, 12), seed=1).sum(1) - 6
        return total

    yield from tails("f32 normal", 16 * scale * PIECE, stream("float32"))
    yield from tails("f64 normal", 4 * scale * PIECE, stream("float64"))
    yield from tails("flawed: a sum of 12 uniforms", PIECE, twelve_uniforms, True)


def orders(name: str, rows: Array, flawed: bool = False) -> Line:
    n = rows.shape[1]
    counts = np.unique(rows @ n ** np.arange(n), return_counts=True)[1]
    counts = np.append(counts, np.zeros(math.factorial(n) - len(counts), int))
    seen = f"{len(rows):.2g} permutations"
    return f"{name}: all {len(counts):,} orders of {n}", seen, float(stats.chisquare(counts).pvalue), flawed


def places(n: int, replicates: int) -> Iterator[Line]:
    """Where values land, in a 32 x 32 table with fixed margins; and the rises, which show order between neighbours."""
    table, rises, batch = np.zeros(32 * 32, int), 0, max(1, PIECE // n)
    starts = range(0, replicates, batch)
    for first in starts:
        rows = isorand.permutation(n, replicates=range(first, first + batch), seed=3)
        table += np.bincount((np.arange(n) * 32 // n * 32 + rows * 32 // n).ravel(), minlength=len(table))
        rises += int((np.diff(rows) > 0).sum())
    count = batch * len(starts)
    statistic = stats.chi2_contingency(table.reshape(32, 32)).statistic * (n - 1) / n
    seen = f"{count:,} permutations"
    yield f"permutations of {n:,}: place against value", seen, float(stats.chi2.sf(statistic, 31 * 31)), False
    z = (rises - count * (n - 1) / 2) / math.sqrt(count * (n + 1) / 12)
    yield f"permutations of {n:,}: rises", f"z = {z:.2f}", float(2 * stats.norm.sf(abs(z))), False


def permutations(scale: int) -> Iterator[Line]:
    count = 100000 * min(scale, 200)
    for n in (3, 5, 7):
        yield orders("replicates", isorand.permutation(n, replicates=count, seed=n))
    for name in ("seed", "substream"):
        options: list[dict[str, Any]] = [{"seed": 0, name: k} for k in range(count // 20)]
        yield orders(f"neighbouring {name}s", np.array([isorand.permutation(5, **each) for each in options]))
    for n in (1000, 77777):
        yield from places(n, scale * PIECE // n // 4)
    few_keys = isorand.integer((100000, 5), high=16, seed=1)
    yield orders("flawed: a sort of 4-bit keys", np.argsort(few_keys, kind="stable"), True)


def sample(shape: str, rows: int, count: int) -> Array:
    """Samples from NumPy's generator, so that they share nothing with the draws."""
    rng = np.random.default_rng(rows)
    return rng.standard_normal((count, rows)) if shape == "normal" else rng.exponential(size=(count, rows))


def coverage(scale: int) -> Iterator[Line]:
    """No bootstrap covers exactly 95% at a finite size. So SciPy gets the same samples, and the test is whether one of
    the two covers more often where they disagree."""
    count = 200 * min(scale, 50)
    designs = [("mean", "normal", 100, 0.0), ("mean", "skewed", 30, 1.0), ("median", "skewed", 51, math.log(2))]
    for statistic, shape, rows, truth in designs:
        data = sample(shape, rows, count)
        for method in ("basic", "percentile", "BCa"):
            options: dict[str, Any] = {"method": method, "n_resamples": 1999}
            covered = np.zeros((2, count), bool)
            for k, x in enumerate(data):
                ours = isorand.bootstrap((x,), statistic, seed=k, **options).confidence_interval
                theirs = stats.bootstrap((x,), getattr(np, statistic), rng=k, **options).confidence_interval
                covered[:, k] = [interval.low <= truth <= interval.high for interval in (ours, theirs)]
            yield disagreement(f"95% {method} interval, {statistic} of {rows} {shape} rows", covered)
    narrow = [isorand.bootstrap((x,), "median", seed=1, confidence_level=0.7).confidence_interval for x in data]
    covered[0] = [interval.low <= truth <= interval.high for interval in narrow]
    yield disagreement("flawed: a 70% interval", covered, True)


def disagreement(name: str, covered: Array, flawed: bool = False) -> Line:
    only_ours, disputed = int((covered[0] > covered[1]).sum()), int((covered[0] != covered[1]).sum())
    seen = f"covers {covered[0].mean():.1%} of {covered.shape[1]:,}; SciPy's {covered[1].mean():.1%}"
    return name, seen, float(stats.binomtest(only_ours, disputed).pvalue) if disputed else 1.0, flawed


Design = Callable[[np.random.Generator], tuple[tuple[Array, ...], dict[str, Any]]]


def clustered(*counts: int, first_spread: float = 1) -> Design:
    """A group for each count, of that many clusters of 8 rows. Half of a row's variance is its cluster's."""
    ends = np.cumsum(counts)
    labels = [np.arange(end - count, end).repeat(8) for count, end in zip(counts, ends, strict=True)]

    def draw(rng: np.random.Generator) -> tuple[tuple[Array, ...], dict[str, Any]]:
        effects = rng.standard_normal(ends[-1])
        first, *others = (effects[own] + rng.standard_normal(len(own)) for own in labels)
        return (first * first_spread, *others), {"cluster": labels if len(labels) > 1 else labels[0]}

    return draw


def stratified(*sizes: int) -> Design:
    labels = np.arange(len(sizes)).repeat(sizes)
    return lambda rng: ((rng.standard_normal(len(labels)),), {"strata": labels})


def few_units(scale: int) -> Iterator[Line]:
    """The default interval where it has few units to go by. The test is whether it covers between 92% and 99%."""
    count = 400 * min(scale, 25)
    designs = {f"mean of {clusters} clusters": clustered(clusters) for clusters in (3, 5, 10, 30)}
    designs["mean of 40 strata of 2"] = stratified(*[2] * 40)
    designs["mean of 15 strata of 1 and one of 15"] = stratified(*[1] * 15, 15)
    designs["mean of 10 strata of 1 and 10 of 2"] = stratified(*[1, 2] * 10)
    designs |= {f"difference of {a} and {b} clusters": clustered(a, b) for a, b in ((5, 5), (3, 30), (5, 20), (10, 30))}
    designs["difference of 5 and 20 clusters, the 5 twice as spread"] = clustered(5, 20, first_spread=2)
    designs["difference of 5 and 20 clusters, the 5 half as spread"] = clustered(5, 20, first_spread=0.5)
    trials: list[tuple[str, Design, str | None]] = [(f"95% default interval, {k}", v, None) for k, v in designs.items()]
    for name, design, method in [*trials, ("flawed: 95% BCa interval, mean of 3 clusters", clustered(3), "BCa")]:
        rng, covered = np.random.default_rng(1), 0
        for seed in range(count):
            samples, labels = design(rng)
            statistic = "mean" if len(samples) == 1 else "mean_diff"
            result = isorand.bootstrap(samples, statistic, n_resamples=1999, method=method, seed=seed, **labels)
            covered += bool(result.confidence_interval.low <= 0 <= result.confidence_interval.high)
        p = min(stats.binom.cdf(covered, count, 0.92), stats.binom.sf(covered - 1, count, 0.99))
        yield name, f"covers {covered / count:.1%} of {count:,}", float(p), method is not None


def null_p_values(scale: int) -> Iterator[Line]:
    """With 99 resamples, a one-sided p-value under the null is uniform on the hundredths."""
    data = sample("skewed", 25, 2000 * min(scale, 50))
    for name, effect in (("permutation test under the null", 0.0), ("flawed: the same with an effect", 0.1)):
        tests = (
            isorand.permutation_test((x[:10] + effect, x[10:]), "mean_diff", n_resamples=99, alternative="less", seed=k)
            for k, x in enumerate(data)
        )
        counts = np.bincount([round(100 * float(test.pvalue)) - 1 for test in tests], minlength=100)
        seen = f"{counts[:5].sum() / len(data):.2%} of {len(data):,} at or below 0.05"
        yield name, seen, float(stats.chisquare(counts.reshape(20, 5).sum(1)).pvalue), effect > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="hundreds of times as much, which takes some minutes")
    scale = 512 if parser.parse_args().full else 1
    warnings.simplefilter("ignore")
    wrong = 0
    print("| Test | Seen | p |\n|---|---|--:|")
    for part in (normals, permutations, coverage, few_units, null_p_values):
        for name, seen, p, flawed in part(scale):
            print(f"| {name} | {seen} | {p:.2g} |", flush=True)
            wrong += not (p < REJECTED if flawed else p >= REJECTED)
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
