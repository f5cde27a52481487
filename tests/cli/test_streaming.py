"""A Poisson bootstrap of a file that is long enough to be streamed. --each makes the command read it whole instead."""

import json
import sys

import numpy as np
import pytest

ROWS = 600_000  # a piece has 2**18
POISSON = "--resampling poisson --seed 4 --n-resamples 39 --confidence-level 0.9"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Columns 0 to 2 are a value, a user and an arm. Arm 1 starts late, and arm 2 has a long run."""
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    folder, rng = tmp_path_factory.mktemp("long"), np.random.default_rng(1)
    user = rng.integers(0, 1000, ROWS)
    arm = np.where(np.arange(ROWS) < 300_000, 0, user % 2)
    arm[[0, 5, 2**18, ROWS - 1]] = arm[400_000:420_000] = 2
    x = rng.integers(1, 2000, ROWS) / np.where(np.arange(ROWS) < 280_000, 1, 100)
    x[rng.integers(0, ROWS, 50)] = np.nan
    table = pa.table({"0": x, "1": user, "2": arm})
    pyarrow.csv.write_csv(table, folder / "long.csv")
    pyarrow.parquet.write_table(table, folder / "long.parquet")
    np.save(folder / "long.npy", np.c_[x, user, arm])
    return folder


def result_of(isorand, line):
    return json.loads(isorand(f"bootstrap {line} {POISSON} --json").stdout)


@pytest.mark.parametrize("design", ["--cluster 1 --statistic std", "--group 2 --groups 1,0 --statistic mean_diff"])
def test_every_format_streams_to_the_result_of_the_whole(isorand, files, design, monkeypatch):
    monkeypatch.setenv("ISORAND_PYTHON", sys.executable)
    line = f"--columns 0 --nan-policy omit {design}"
    (whole,) = result_of(isorand, f"{files}/long.parquet {line} --each")
    for name in ("long.csv --header 1", "long.npy", "long.parquet"):
        streamed = result_of(isorand, f"{files}/{name} {line}")
        for key in whole.keys() - {"column", "receipt"}:
            assert streamed[key] == whole[key], (name, key)
        assert streamed["receipt"]["data"] == whole["receipt"]["data"]


def test_a_streamed_result_replays_and_shows_a_changed_row(isorand):
    x = np.arange(ROWS, dtype="f4") % 977
    np.save("x.npy", x)
    with open("result.json", "w") as file:
        json.dump(result_of(isorand, "x.npy --statistic 'mean(`0`)'"), file)
    assert b"every bit of the result agrees" in isorand("replay result.json").stdout
    x[300_000] += 1
    np.save("x.npy", x)
    assert b"The data changed" in isorand("replay result.json", status=1).stdout


def test_refusals_name_the_row_in_the_whole_file(isorand, files):
    x = np.ones(ROWS)
    x[500_000] = np.nan
    np.save("x.npy", x)
    assert "row 500001 is missing" in isorand.refusal(f"bootstrap x.npy --statistic mean {POISSON}")
    line = f"bootstrap {files}/long.npy --nan-policy omit {POISSON}"
    assert "needs sorted rows" in isorand.refusal(f"{line} --statistic 'median(`0`)'")
    assert "select the groups wanted" in isorand.refusal(f"{line} --statistic 'mean(`0`)' --group 2")
    assert "no usable row in group '7'" in isorand.refusal(f"{line} --statistic 'mean(`0`)' --group 2 --groups 0,7")


@pytest.mark.parametrize(("first", "last"), [("", "Mean,3\n"), ("", "Sum,1800000\n"), ("Total,1800000\n", "")])
def test_a_summary_row_is_still_noticed(isorand, first, last):
    with open("sheet.csv", "w") as file:
        file.write("name,x\n" + first + "a,1\n" * (ROWS // 2) + "b,5\n" * (ROWS // 2) + last)
    assert "looks like the" in isorand.refusal(f"bootstrap sheet.csv --statistic mean {POISSON}")


def test_spellings_of_one_number_are_one_cluster(isorand):
    results = []
    for spell in (str, lambda n: f"{n}.0", lambda n: f"{n:.3e}" if n % 3 else f"00{n}"):
        with open("ids.csv", "w") as file:
            file.write(
                "x,id\n" + "".join(f"{row},{row % 150 if row < 99 else spell(row % 150)}\n" for row in range(450))
            )
        results.append(result_of(isorand, "ids.csv --columns x --statistic mean --cluster id"))
    assert results[0] == results[1] == results[2]
    assert results[0]["n_clusters"] == 150
