#!/usr/bin/env python3
"""Measures how the Poisson bootstrap's time and memory grow with the rows, for the tables of docs/large-data.md.

The study is the lift of a ratio between two arms. A fresh Dask cluster of local processes reads it from Parquet files
of a million rows, and the command reads it as CSV from a pipe. Times are the processor's, so that other work on the
machine counts little. Memory is the peak resident size, as Linux gives it.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd

import isorand

FILE_ROWS, ROWS_PER_USER = 10**6, 10
FORMULA = "sum(spend) / sum(views)"


def events(number: int) -> pd.DataFrame:
    """Each file has users of its own, in no order."""
    rng, users = np.random.default_rng(number), FILE_ROWS // ROWS_PER_USER
    user = number * users + rng.integers(users, size=FILE_ROWS)
    columns = {"user": user, "arm": (user % 2).astype("i1"), "views": rng.integers(1, 20, FILE_ROWS, "i2")}
    return pd.DataFrame(columns | {"spend": rng.integers(10_000, size=FILE_ROWS) / 100})


def peak_mib(process: int | str = "self") -> float:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def on_dask(files: list[Path], replicates: int, cluster: str | None) -> tuple[float, float]:
    """The seconds of the workers, the scheduler and the client together; and the largest worker's peak."""
    options: dict[str, Any] = {"group": "arm", "groups": [1, 0], "contrast": "lift", "cluster": cluster}
    options |= {"resampling": "poisson", "seed": 1}
    with distributed.Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        isorand.bootstrap(dd.read_parquet(files[:2]), FORMULA, n_resamples=99, **options)  # imports, mostly

        def seconds() -> float:
            return float(time.process_time() + sum(client.run(time.process_time).values()))

        start = seconds()
        result = isorand.bootstrap(dd.read_parquet(files), FORMULA, n_resamples=replicates, **options)
        assert result.n_rows == len(files) * FILE_ROWS
        return seconds() - start, max(client.run(peak_mib).values())


def with_command(command: str, files: int, replicates: int, cluster: str | None) -> tuple[float, float]:
    """One file's rows, again and again. No label is remembered for as long as a file, so that saves nothing."""
    header, rows = events(0).to_csv(index=False).encode().split(b"\n", 1)
    line = [command, "bootstrap", "-", f"--statistic={FORMULA}", "--group=arm", "--contrast=lift", "--json"]
    line += ["--resampling=poisson", f"--n-resamples={replicates}", "--device=cpu", "--threads=1"]
    before = os.times()
    with subprocess.Popen(
        line + ["--cluster=user"] * bool(cluster), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        assert run.stdin
        run.stdin.writelines([header + b"\n", *[rows] * files])
        run.stdin.flush()
        peak = peak_mib(run.pid)
        assert json.loads(run.communicate()[0])["n_rows"] == files * FILE_ROWS
    return sum(os.times()[2:4]) - sum(before[2:4]), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, nargs="+", default=[10, 30, 100], help="of rows")
    parser.add_argument("--replicates", type=int, default=199)
    parser.add_argument("--unit", choices=["user", "row"], nargs="+", default=["user", "row"])
    parser.add_argument("--command", help="the path of isorand, to measure that in place of Dask")
    arguments = parser.parse_args()
    print("| Unit | Rows | Processor time | For each row | Peak memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number:04}.parquet") for number in range(max(arguments.millions))]
        for number, path in enumerate([] if arguments.command else files):
            events(number).to_parquet(path, use_dictionary=False)
        for unit in arguments.unit:
            for count in arguments.millions:
                study = arguments.replicates, "user" if unit == "user" else None
                seconds, peak = (
                    with_command(arguments.command, count, *study)
                    if arguments.command
                    else on_dask(files[:count], *study)
                )
                each = seconds / count / FILE_ROWS * 1e9
                print(f"| {unit} | {count} million | {seconds:.1f} s | {each:.0f} ns | {peak:.0f} MiB |", flush=True)


if __name__ == "__main__":
    main()
