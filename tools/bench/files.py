"""Times the command's text output and CSV input beside Polars, and its verify beside NumPy."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars
from race import TYPES, repeated
from setting import Calls, Result, Setting

Job = tuple[Callable[[], None], Calls]


def text_output(op: str, dtype: str, setting: Setting, count: int, _: str) -> Job:
    rng, bound = np.random.Generator(np.random.SFC64(1)), ["--high=1000"] * (op == "integer")
    draw = partial(rng.integers, 1000, size=count) if bound else partial(rng.standard_normal, count, TYPES[dtype])
    peer: Calls = {"Polars": lambda: polars.DataFrame(draw()).write_csv(os.devnull, include_header=False)}
    return setting.command("gen", op, "--seed=1", "-n", count, f"--dtype={dtype}", *bound), peer


def csv_input(places: int, setting: Setting, count: int, folder: str) -> Job:
    """The command's time takes in a bootstrap of one replicate."""
    x = np.random.default_rng(1).standard_normal(count).round(places)
    polars.DataFrame({"id": np.arange(count), "x": x}).write_csv(f"{folder}/table.csv")
    words = ["--columns=x", "--statistic=mean", "--n-resamples=1", "--method=percentile"]
    peer: Calls = {"Polars": lambda: polars.read_csv(f"{folder}/table.csv", columns=["x"])["x"].mean()}
    return setting.command("bootstrap", f"{folder}/table.csv", *words), peer


def verify(setting: Setting, count: int, folder: str) -> Job:
    """NumPy only compares two files."""
    path = f"{folder}/array.npy"
    setting.command("gen", "normal", "--seed=1", "-n", count, "-o", path)()
    peer: Calls = {"NumPy": lambda: np.array_equal(np.load(path, mmap_mode="r"), np.load(path, mmap_mode="r"))}
    return setting.command("verify", path, "normal", "--seed=1"), peer


JOBS: dict[str, Callable[[Setting, int, str], Job]] = {
    "text output f32": partial(text_output, "normal", "f32"),
    "text output f64": partial(text_output, "normal", "f64"),
    "text output i64": partial(text_output, "integer", "i64"),
    "CSV input, 3 places": partial(csv_input, 3),
    "CSV input, 17 digits": partial(csv_input, 20),
    "verify f32": verify,
}


def measure(setting: Setting, wanted: Callable[[str], object]) -> Iterator[Result]:
    for name, make in JOBS.items():
        for count in (count for count in (17, 77777, 10**7) if wanted(f"{name}: {count:,}")):
            with tempfile.TemporaryDirectory() as folder:
                command, peers = make(setting, count, folder)
                yield from setting.contest(name, f"{count:,}", count, {"command": repeated(command)}, peers, {})
