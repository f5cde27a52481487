"""The aims that are no ratio to a peer: small calls, threads, memory, and how time and memory grow."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from race import Library, Task, host_clock, race, repeated

import isorand


class Bound(NamedTuple):
    what: str
    measured: float
    unit: str
    limit: float
    is_least: bool = False

    @property
    def holds(self) -> bool:
        return self.measured >= self.limit if self.is_least else self.measured <= self.limit


def calls(library: Library) -> Iterator[Bound]:
    with library.contestant(Task("v1", "normal", "f32", 16), "cpu", None) as c:
        python = repeated(lambda: isorand.normal(16, seed=42))
        seconds = race({"C": (c, host_clock), "Python": (python, host_clock)})
    yield Bound("16 normals, from C", 1e6 * seconds["C"], "us", 0.2)
    yield Bound("16 normals in a new array, from Python", 1e6 * seconds["Python"], "us", 2)
    for count in (262144, 7777777):
        task = Task("v1", "normal", "f32", count)
        with library.contestant(task, "cpu", None, 2) as two, library.contestant(task, "cpu", None) as one:
            seconds = race({"two": (two, host_clock), "one": (one, host_clock)}, turns=20)
        yield Bound(f"{count:,} normals, two threads against one", seconds["one"] / seconds["two"], "x", 1.8, True)
    scripts = {name: partial(subprocess.run, [sys.executable, "-c", f"import {name}"]) for name in ("numpy", "isorand")}
    seconds = race({name: (repeated(script), host_clock) for name, script in scripts.items()}, turns=15)
    yield Bound("importing the package, beyond NumPy", 1e3 * (seconds["isorand"] - seconds["numpy"]), "ms", 20)


def cost(build: Path, folder: str, arguments: str, repeats: int = 3) -> tuple[float, float]:
    """The command's best seconds, and its peak MiB. GNU time starts it, so that our own memory is not counted."""
    line = ["time", "-q", "-f%M", "-opeak", str(build / "bin" / "isorand"), *arguments.split()]

    def run() -> None:
        if subprocess.run(line, cwd=folder, stdout=subprocess.DEVNULL).returncode > 1:
            raise RuntimeError(f"isorand {arguments} failed")

    seconds = min(host_clock(repeated(run), 1) for _ in range(repeats))
    return seconds, int(Path(folder, "peak").read_text()) / 1024


def commands(build: Path, folder: str) -> Iterator[Bound]:
    run = partial(cost, build, folder)
    right = isorand.normal((16000, 16000), seed=1)
    np.save(f"{folder}/right.npy", right)
    np.save(f"{folder}/turned.npy", np.asfortranarray(right))
    np.save(f"{folder}/rounded.npy", np.nextafter(right, np.float32(0)))
    checks = {"that is right": "right.npy normal --seed 1", "of another seed": "right.npy normal --seed 2"}
    checks |= {"that is 1 ulp off": "rounded.npy normal --seed 1", "in Fortran order": "turned.npy normal --seed 1"}
    costs = {name: run(f"verify {arguments}") for name, arguments in checks.items()}
    for name, (seconds, _) in costs.items():
        yield Bound(f"`verify` of a cached 1 GB file {name}", right.nbytes / 1e9 / seconds, "GB/s", 1, True)
    yield Bound("`verify` of those files", max(peak for _, peak in costs.values()), "MiB", 256)
    yield Bound("`gen` of 10^9 normals", run("gen normal --seed 1 -n 1e9 --format raw", 1)[1], "MiB", 256)
    yield Bound("`audit --full` of the f32 rows", run("audit --full --device cpu --dtype f32", 1)[1], "MiB", 256)

    for rows in (10**5, 10**6):
        table = np.column_stack([np.arange(rows) // 10, np.arange(rows) % 2, isorand.normal(rows, seed=1, dtype="f64")])
        np.savetxt(f"{folder}/{rows}.csv", table, "%.17g", ",", header="c,g,x", comments="")
    for device in ("cpu", "auto"):  # the second loads the machine's GPU drivers, to look for a card
        peak = run(f"bootstrap 1000000.csv --columns x --statistic mean --seed 1 --device {device}", 1)[1]
        yield Bound(f"a BCa interval of a mean on `{device}`: 10^6 rows, 9,999 replicates", peak, "MiB", 100)
    study = "{}.csv --columns x --seed 1 --json --threads 1 --n-resamples 999"
    jobs = {
        "rows of a clustered BCa median": f"bootstrap {study} --cluster c --statistic median",
        "rows of a test of two groups": f"permutation-test {study} --group g --statistic welch_t",
        "elements of permutations": "gen permutation --seed 1 -n {} --replicates 20 --format raw --threads 1",
    }
    for name, arguments in jobs.items():
        small, large = (run(arguments.format(size)) for size in (10**5, 10**6))
        yield Bound(f"time, from 10^5 to 10^6 {name}", large[0] / small[0], "x", 15)
        yield Bound("and memory", large[1] / small[1], "x", 10)


def measure(build: Path) -> list[Bound]:
    with tempfile.TemporaryDirectory() as folder:
        return [*calls(Library(build)), *commands(build, folder)]
