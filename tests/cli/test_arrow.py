"""Parquet and Arrow files give what the same table gives as CSV."""

import datetime
import decimal
import gzip
import json
import os
import random
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

FEW = "--seed 1 --n-resamples 99 --json"


@pytest.fixture(autouse=True)
def python(monkeypatch):
    monkeypatch.setenv("ISORAND_PYTHON", sys.executable)


def mixed(rows=90):
    rng = np.random.default_rng(1)
    pets = np.array(["cat", "dog", "owl"])
    return pa.table(
        {
            "x": rng.normal(size=rows),
            "count": rng.integers(1, 100, rows).astype(np.uint8),
            "gappy": pa.array(rng.normal(size=rows), mask=rng.random(rows) < 0.2),
            "price": [decimal.Decimal(int(cents)) / 100 for cents in rng.integers(1, 10**6, rows)],
            "won": rng.random(rows) < 0.5,
            "arm": pa.array(np.array(["a", "b", "c"])[rng.integers(3, size=rows)]).dictionary_encode(),
            "user": pa.array(2**62 + rng.integers(rows // 3, size=rows), mask=rng.random(rows) < 0.1),
            "day": [datetime.date(2024, 1, 1 + row % 3) for row in range(rows)],
            "truth": pets[rng.integers(3, size=rows)],
            "guess": pets[rng.integers(3, size=rows)],
        }
    )


def outcome(isorand, path, options, **more):
    result = json.loads(isorand(f"bootstrap {path} {options} {FEW}", **more).stdout)
    del (result[0] if isinstance(result, list) else result)["receipt"]["source"]
    return result


@pytest.mark.parametrize(
    "options",
    [
        "--statistic 'sum(price * won) / sum(count)' --group arm --groups c,a --strata day",
        "--columns gappy,x --statistic pearson --cluster user --nan-policy omit --missing ''",
        "--columns guess,truth --statistic macro_f1",
        "--each --columns count,x,count --statistic mean --missing 7,8,9 --nan-policy omit",
    ],
)
def test_parquet_equals_csv(isorand, options):
    table = mixed()
    pq.write_table(table, "t.parquet", row_group_size=32)
    pa.csv.write_csv(table, "t.csv")
    assert outcome(isorand, "t.parquet", options) == outcome(isorand, "t.csv", options)


def test_every_container_and_several_batches(isorand):
    rows = 2**16 + 7
    table = pa.table({"x": np.arange(rows) % 1000 / 8, "g": np.arange(rows)[::-1] % 3, "a.b": [[1]] * rows})
    options = "--statistic mean_diff --group g --groups 2,0"
    pa.csv.write_csv(table.select(["x", "g"]), "t.csv")
    pq.write_table(table, "t.parquet")
    for path, writer in (("t.arrow", pa.ipc.new_file), ("t.arrows", pa.ipc.new_stream)):
        with writer(path, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as file:
            file.write_table(table)
    Path("t.gz").write_bytes(gzip.compress(Path("t.arrows").read_bytes(), 1))
    expected = outcome(isorand, "t.csv", options)
    assert outcome(isorand, "t.arrow", options) == expected
    assert outcome(isorand, "t.gz", options) == expected
    assert outcome(isorand, "-", options, stdin=Path("t.parquet").read_bytes()) == expected


def test_float32_is_as_in_npy_and_an_index_and_the_word_na_are_no_trouble(isorand):
    x = np.random.default_rng(1).integers(100, size=20).astype(np.float32) / np.float32(10)
    metadata = {"pandas": json.dumps({"index_columns": ["id"]})}
    pq.write_table(pa.table({"id": range(20), "0": x, "1": ["NA", "EU"] * 10}, metadata=metadata), "t.parquet")
    np.save("t.npy", np.stack([x, np.arange(20, dtype=np.float32) % 2], 1))
    ours, theirs = (outcome(isorand, path, "--statistic mean_diff --group 1") for path in ("t.parquet", "t.npy"))
    assert ours["groups"] == ["NA", "EU"] and ours["receipt"] == theirs["receipt"]


def test_a_replay_imports_nothing_from_the_folder(isorand):
    pq.write_table(mixed(), "t.parquet")
    Path("r.json").write_bytes(isorand(f"bootstrap t.parquet --columns x --statistic mean {FEW}").stdout)
    for module in ("pyarrow", "struct", "linecache", "sitecustomize"):
        Path(f"{module}.py").write_text("open('ran', 'w')")
    before = sorted(os.listdir())
    assert b"agrees" in isorand("replay r.json").stdout and sorted(os.listdir()) == before


@pytest.mark.parametrize(
    ("column", "options", "told"),
    [
        ([1.0, 2.0, None], "", "column 'x', row 3 is missing; --nan-policy omit"),
        ([1.0, -np.inf, 3.0], "", "column 'x', row 2: '-inf' is infinite"),
        ([1, 2, 2**60 + 1], "", "above 2^53 in column 'x'"),
        (["1", "2", "3"], "", "column 'x' of t.parquet holds string, and values must be numbers"),
        ([[1], [2], [3]], "--cluster x --columns y", "holds list<element: int64> in column 'x'"),
        ([1.0, np.nan, 2.0], "--cluster x --columns y", "column 'x', row 2 is missing"),
        ([1, 2, 3], "--columns z", "has no column 'z'"),
        ([1, 2, 3], "--separator tab", "are for text"),
    ],
)
def test_refusals(isorand, column, options, told):
    pq.write_table(pa.table({"x": column, "y": [1, 2, 3]}), "t.parquet")
    columns = "" if "--columns" in options else "--columns x"
    assert told in isorand.refusal(f"bootstrap t.parquet --statistic mean {columns} {options}")


def test_without_pyarrow_or_python(isorand, monkeypatch):
    pq.write_table(mixed(), "t.parquet")
    Path("bare").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S -E "$@"\n')
    Path("bare").chmod(0o755)
    for python, told in (("./bare", "pip install pyarrow"), ("./absent", "did not start"), ("true", "stopped")):
        monkeypatch.setenv("ISORAND_PYTHON", python)
        assert told in isorand.refusal("bootstrap t.parquet --columns x --statistic mean")


def test_damaged_files_end_in_a_result_or_a_refusal(isorand):
    """ISORAND_FUZZ_RUNS lengthens it."""
    pq.write_table(mixed(12), "t.parquet")
    with pa.ipc.new_stream("t.arrows", mixed(12).schema) as file:
        file.write_table(mixed(12))
    Path("cut").write_bytes(Path("t.parquet").read_bytes()[:-9])
    assert "cannot be read by pyarrow" in isorand.refusal("bootstrap cut --columns x --statistic mean")
    rng = random.Random(1)
    for _ in range(int(os.environ.get("ISORAND_FUZZ_RUNS", "3"))):
        content = bytearray(Path(rng.choice(["t.parquet", "t.arrows"])).read_bytes())
        for _ in range(rng.randint(1, 8)):
            content[rng.randrange(8, len(content))] = rng.randrange(256)
        Path("damaged").write_bytes(content)
        run = isorand(f"bootstrap damaged --statistic 'mean(x * price)' --strata arm {FEW}", status=None)
        assert run.returncode in (0, 2) and b"Traceback" not in run.stderr, run.stderr
