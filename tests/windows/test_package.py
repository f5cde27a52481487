"""The package in Windows's Python, under Wine, against the package on Linux."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CROSS = os.environ["ISORAND_CROSS"]
PYTHON = f"{CROSS}-imports/conda/python.exe"
SCRIPT = """
import hashlib, pickle
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import isorand

def show(array):
    array = np.asarray(array)
    print(array.dtype, array.shape, hashlib.sha256(array.tobytes()).hexdigest())

for dtype in ("float16", "float32", "float64"):
    show(isorand.normal((300, 1001), seed=2**64 - 1, dtype=dtype))
for profile in ("torch-cpu", "a1111", "mlx", "jax"):
    show(isorand.normal(1001, seed=42, profile=profile))
show(isorand.integer(1001, seed=1, low=-(2**40), high=2**62, dtype="int64"))
show(isorand.integer(1001, seed=1, low=-5, high=5, dtype="int32"))
show(isorand.uniform(9, seed=1, offset=2**40))
show(isorand.permutation(100001, seed=3))
generator = isorand.Generator(7)
show(generator.normal(size=5))
show(pickle.loads(pickle.dumps(generator)).normal(size=5))
with ThreadPoolExecutor(4) as pool:
    show(list(pool.map(lambda seed: np.asarray(isorand.normal(400000, seed=seed)), range(8))))

x, y = np.asarray(isorand.normal((2, 301), seed=5, dtype="float64"))
for statistic in ("mean", "median", "var"):
    result = isorand.bootstrap((x,), statistic, seed=1, n_resamples=999)
    show([*result.confidence_interval, *result.bootstrap_distribution])
show(isorand.permutation_test((x, y), "welch_t", seed=1, n_resamples=999).pvalue)
"""


@pytest.fixture(scope="module")
def windows():
    """The environment of a Python that has Windows's wheels of the NumPy and pyarrow that are here."""
    wheels = Path(f"{CROSS}-imports/wheels-{np.__version__}-{pa.__version__}")
    if not wheels.exists():
        options = ["--platform", "win_amd64", "--python-version", "3.11", "--only-binary", ":all:", "--no-compile"]
        wanted = [f"numpy=={np.__version__}", f"pyarrow=={pa.__version__}"]
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--target", wheels, *options, *wanted], check=True
        )
    # NumPy calls functions that Wine's own C runtime lacks.
    return os.environ | {"PYTHONPATH": f"Z:{CROSS}/python;Z:{wheels}", "WINEDLLOVERRIDES": "ucrtbase=n,b"}


def output(command, environment):
    done = subprocess.run(command, env=environment, input="", capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_package_gives_the_same_bits(windows):
    linux = os.environ | {"PYTHONPATH": str(Path(os.environ["ISORAND"]).parents[1] / "python")}
    expected = output([sys.executable, "-B", "-c", SCRIPT], linux)
    assert len(expected.splitlines()) == 18
    assert output(["wine", PYTHON, "-B", "-c", SCRIPT], windows) == expected


def test_the_command_reads_parquet_through_the_python_on_the_path(windows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(pa.table({"größe": np.arange(50000) ** 2 % 977 / 7}), "Maße 1.parquet")
    Path("python.exe").write_text("not the one on the path")
    arguments = [
        "bootstrap",
        "Maße 1.parquet",
        "--statistic",
        "mean",
        "--seed",
        "1",
        "--n-resamples",
        "99",
        "--device",
        "cpu",
        "--json",
    ]
    expected = output([os.environ["ISORAND"], *arguments], os.environ | {"ISORAND_PYTHON": sys.executable})
    on_path = windows | {"WINEPATH": str(Path(PYTHON).parent)}
    assert output(["wine", f"{CROSS}/bin/isorand.exe", *arguments], on_path) == expected
