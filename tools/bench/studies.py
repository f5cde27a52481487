"""Times whole bootstraps and permutation tests beside SciPy at its best batch.

SciPy runs fewer replicates where all would take long, and its time is scaled. Its permutation tests count their
arrangements exactly, which takes minutes for a million rows, so from 50,000 rows a NumPy loop stands in.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import python_studies
from numpy.typing import NDArray
from race import repeated
from scipy import stats
from setting import Calls, Result, Setting

import isorand

Array = NDArray[Any]
PEER_DRAWS = 4 * 10**6


def pearson(x: Array, y: Array, axis: int) -> Any:
    x, y = x - x.mean(axis, keepdims=True), y - y.mean(axis, keepdims=True)
    return np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))  # the axis is always the last


def ols(y: Array, *x: Array, axis: int) -> Any:
    design = np.stack([np.ones_like(y), *x], axis=-2)
    return np.moveaxis((np.linalg.pinv(design @ design.mT) @ (design @ y[..., None]))[..., 0], axis, 0)


def welch_t(x: Array, y: Array, axis: int) -> Any:
    error = x.var(axis, ddof=1) / x.shape[axis] + y.var(axis, ddof=1) / y.shape[axis]
    return (x.mean(axis) - y.mean(axis)) / np.sqrt(error)


def between_groups(*groups: Array, axis: int) -> Any:
    """Orders permutations as F does, for less work."""
    return sum(group.sum(axis) ** 2 / group.shape[axis] for group in groups)


PEERS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("mean", "median", "min", "max")},
    "var": partial(np.var, ddof=1),
    "std": partial(np.std, ddof=1),
    "quantile": partial(np.quantile, q=0.9),
    "mean_diff": lambda x, y, axis: x.mean(axis) - y.mean(axis),
    "median_diff": lambda x, y, axis: np.median(x, axis) - np.median(y, axis),
    "ratio": lambda x, y, axis: x.mean(axis) / y.mean(axis),
    "pearson": pearson,
    "ols": ols,
    "welch_t": welch_t,
    "f_oneway": between_groups,
}


@dataclass(frozen=True)
class Study:
    scheme: str
    statistic: str
    columns: int = 1
    groups: int = 1
    rows: int = 10**4
    resamples: int = 9999
    kind: str = ""  # "decimals", "60 decades", "clusters of 10", "groups of 1 to 19", "each column" or "BCa"
    target: float = 1

    @property
    def size(self) -> str:
        return f"{self.rows:,} rows x {self.resamples:,}" + f", {self.kind}" * bool(self.kind)

    def table(self) -> Array:
        rng = np.random.default_rng(1)
        x = rng.standard_normal((self.columns, self.rows))
        x *= 10 ** rng.uniform(-30, 30, x.shape) if self.kind == "60 decades" else 1
        return x.round(2) if self.kind == "decimals" else x

    def labels(self) -> Array:
        """Groups or clusters."""
        rows = np.arange(self.rows, dtype=np.uint32)
        if self.kind == "groups of 1 to 19":
            return (rows % 20 > 0).astype(np.uint32)
        return rows // np.uint32(10) if self.kind == "clusters of 10" else rows % np.uint32(self.groups)

    def samples(self, x: Array) -> tuple[Array, ...]:
        x = x if self.kind == "each column" or self.groups == 1 else x[0]
        return tuple(x[..., self.labels() == g].copy() for g in range(self.groups)) if self.groups > 1 else tuple(x)


def studies() -> Iterator[Study]:
    mean, median, correlation = (Study("bootstrap", *rest) for rest in (("mean", 1), ("median", 1), ("pearson", 2)))
    test = Study("independent", "mean_diff", groups=2)
    designs = [mean, median, correlation, test, Study("bootstrap", "ols", 4), Study("pairings", "pearson", 2)]
    designs += [Study("bootstrap", name) for name in ("var", "std", "quantile", "min", "max")]
    designs += [Study("bootstrap", name, groups=2) for name in ("mean_diff", "median_diff", "ratio")]
    designs += [Study("independent", name, groups=2) for name in ("median_diff", "welch_t")]
    designs += [Study("independent", "f_oneway", groups=3), Study("samples", "mean"), Study("samples", "welch_t", 2)]
    targets = {mean: 5, median: 10, correlation: 7}
    for design in designs:
        few_rows = 15 if design.scheme in ("bootstrap", "pairings") else 30  # fewer would make a test exact
        for rows, resamples in ((17, 9999), (1000, 9999), (77777, 999), (few_rows, 10**6), (10**7, 10)):
            target = targets.get(design, 1) if rows in (1000, 77777) else 1
            yield replace(design, rows=rows, resamples=resamples, target=target)
        if design.groups == 2:
            yield replace(design, kind="groups of 1 to 19")
    for design, target in targets.items():
        yield from (replace(design, rows=rows, target=target) for rows in (100, 1500, 10**4))
        yield replace(design, rows=123_456, resamples=999, target=target)
        yield replace(design, rows=10**6, resamples=999, target=target)
        yield replace(design, rows=10**7, resamples=99, target=target)
    yield from (replace(test, rows=rows, target=12) for rows in (200, 3000, 20000))
    yield from (replace(mean, kind=kind) for kind in ("decimals", "60 decades"))
    yield replace(mean, rows=1000, kind="BCa")
    yield replace(mean, rows=10**5, kind="clusters of 10")
    yield replace(test, columns=20000, rows=200, resamples=999, kind="each column")


def through_c(setting: Setting, study: Study, x: Array) -> Callable[[], None]:
    return setting.library.analysis(
        *(setting.device, setting.threads, study.scheme, study.statistic, x, study.resamples),
        group=study.labels() if study.groups > 1 else None,
        cluster=study.labels() if study.kind == "clusters of 10" else None,
        each=study.kind == "each column",
        bca=study.kind == "BCa",
    )


def scipy_options(study: Study) -> dict[str, Any]:
    if study.scheme == "bootstrap":
        return {"paired": study.columns > 1, "method": "BCa" if study.kind == "BCa" else "percentile", "axis": -1}
    return {"permutation_type": study.scheme, "axis": -1}


def through_python(setting: Setting, study: Study, x: Array) -> Callable[[], object]:
    options = scipy_options(study) | {"n_resamples": study.resamples, "seed": 42, "device": setting.device}
    options |= {"q": 0.9} if study.statistic == "quantile" else {}
    options |= {"cluster": study.labels()} if study.kind == "clusters of 10" else {}
    function: Any = isorand.bootstrap if study.scheme == "bootstrap" else isorand.permutation_test
    return partial(function, study.samples(x), study.statistic, **options)


def through_command(setting: Setting, study: Study, x: Array, path: str) -> Callable[[], None]:
    labelled = study.groups > 1 or study.kind == "clusters of 10"
    np.save(path, np.vstack([x, study.labels()]).T if labelled else x.T)
    words = [path, f"--statistic={study.statistic}", f"--n-resamples={study.resamples}", "--seed=42", "--json"]
    words += ["--each" if study.kind == "each column" else "--columns=" + ",".join(map(str, range(study.columns)))]
    words += [f"--{'group' if study.groups > 1 else 'cluster'}={study.columns}"] * labelled
    words += ["--q=0.9"] * (study.statistic == "quantile")
    if study.scheme == "bootstrap":
        return setting.command("bootstrap", *words, f"--method={scipy_options(study)['method']}")
    return setting.command("permutation-test", *words, f"--permutation-type={study.scheme}")


def numpy_loop(study: Study, samples: tuple[Array, ...], resamples: int) -> None:
    rng, statistic = np.random.Generator(np.random.SFC64(1)), PEERS[study.statistic]
    pooled, ends = np.concatenate(samples), np.cumsum([len(sample) for sample in samples[:-1]], dtype=int)
    for _ in range(resamples + 1):
        if study.scheme == "samples":
            swap = rng.integers(2, size=len(samples[0]), dtype=np.uint8)
            step = swap * (samples[1] - samples[0] if len(samples) > 1 else -2 * samples[0])
            statistic(samples[0] + step, *(sample - step for sample in samples[1:]), axis=-1)
        else:
            rng.shuffle(pooled[ends[0] :] if study.scheme == "pairings" else pooled)
            statistic(*np.split(pooled, ends), axis=-1)


def peer_calls(study: Study, x: Array, resamples: int, draws: int) -> Calls:
    samples, statistic = study.samples(x), PEERS[study.statistic]
    if study.scheme != "bootstrap" and study.rows >= 50000:
        return {"NumPy loop": partial(numpy_loop, study, samples, resamples)}
    if study.kind == "clusters of 10":  # equal clusters are rows of their means
        samples = (samples[0].reshape(-1, 10).mean(-1),)
    if study.scheme == "pairings":  # it is enough to move one sample
        samples, statistic = samples[1:], partial(statistic, samples[0])
    function = stats.bootstrap if study.scheme == "bootstrap" else stats.permutation_test
    call = partial(function, samples, statistic, n_resamples=resamples, vectorized=True, rng=1, **scipy_options(study))
    return {f"SciPy/{batch}": partial(call, batch=batch) for batch in {max(1, 2**k // draws) for k in (14, 16, 18)}}


def measure(setting: Setting, wanted: Callable[[str], object]) -> Iterator[Result]:
    yield from python_studies.measure(setting, wanted)
    for study in studies():
        job = f"{study.scheme} {study.statistic}"
        if not wanted(f"{job}: {study.size}"):
            continue
        x = study.table()
        draws = x.size if study.kind == "each column" else study.rows
        few = study.resamples if study.kind == "BCa" else min(study.resamples, max(10, PEER_DRAWS // draws))
        with tempfile.TemporaryDirectory() as folder:
            ours = {"C": repeated(through_c(setting, study, x)), "Python": repeated(through_python(setting, study, x))}
            if "command" in setting.ways:
                ours["command"] = repeated(through_command(setting, study, x, f"{folder}/table.npy"))
            peers, scale = peer_calls(study, x, few, draws), (study.resamples + 1) / (few + 1)
            work = draws * study.resamples
            yield from setting.contest(job, study.size, work, ours, peers, {"SciPy": study.target}, scale)
