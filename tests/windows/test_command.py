"""The command for Windows, under Wine, against the one for Linux. tests/gates/windows.sh prepares both."""

import gzip
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

LINUX = [os.environ["ISORAND"]]
WINDOWS = ["wine", f"{os.environ['ISORAND_CROSS']}/bin/isorand.exe"]
DATASETS = Path(__file__).parents[1] / "datasets"
MEAN = ["--statistic", "mean"]
BITS = ["gen", "bits", "--seed", "1", "--dtype", "u32", "-n", "100000"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, *arguments, stdin=b"", status=0):
    done = subprocess.run([*command, *map(str, arguments)], input=stdin, capture_output=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout if status == 0 else done.stderr.decode()


def alike(*arguments, stdin=b""):
    output = run(WINDOWS, *arguments, stdin=stdin)
    assert output == run(LINUX, *arguments, stdin=stdin)
    return output


def analysed(*arguments, stdin=b""):
    return alike(*arguments, "--seed", 7, "--n-resamples", 999, "--device", "cpu", "--json", stdin=stdin)


def test_the_audit_passes_and_its_report_agrees_with_linux():
    run(WINDOWS, "audit", "--device", "cpu", "-o", "windows.json")
    run(LINUX, "audit", "--device", "cpu", "-o", "linux.json")
    windows, linux = (json.loads(Path(name).read_bytes())["devices"] for name in ("windows.json", "linux.json"))
    assert {device["result"] for device in windows} == {"ok"}
    ours, theirs = (next(d["cases"] for d in report if d["name"] == "cpu") for report in (windows, linux))
    assert len(ours) > 5000
    assert ours == theirs
    run(WINDOWS, "diff", "windows.json", "linux.json")


@pytest.mark.parametrize(
    "case", [["--profile", "v1", "--op", "normal", "--dtype", "f32"], ["--statistic", "mean", "--case", 1]]
)
def test_opencl_is_loaded_and_passes(case):
    """Wine's OpenCL.dll hands each call to this machine's driver."""
    (device,) = json.loads(run(WINDOWS, "audit", "--device", "opencl", *case, "--json"))["devices"]
    assert (device["name"], device["result"]) == ("opencl:0", "ok")


def test_binary_passes_through_the_standard_streams_unchanged():
    raw = alike(*BITS, "--format", "raw")
    assert b"\r\n" in raw
    assert b"\x1a" in raw
    run(WINDOWS, "verify", "-", *BITS[1:], "--format", "raw", stdin=raw)
    run(WINDOWS, "verify", "-", *BITS[1:], "--format", "raw", stdin=raw[:-1] + bytes([raw[-1] ^ 1]), status=1)


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "f64"])
def test_numbers_are_printed_alike(dtype):
    alike("gen", "normal", "--seed", 3, "-n", 20000, "--dtype", dtype, "--mean", "0.1", "--std", "1.7e-3")


def test_numbers_are_read_alike():
    values = np.random.default_rng(1).integers(1, 0x7FE << 52, 3000).view(np.float64)
    values[:100] = np.arange(1, 101) * 5e-324
    for digits in (17, 25):
        Path("x.csv").write_text("x\n" + "".join(f"{x:.{digits}g}\n" for x in values))
        analysed("bootstrap", "x.csv", "--statistic", "median")


@pytest.mark.parametrize("name", ["données 噪声 🎲.npy", "шум.safetensors", "d" * 200 + "/" + "e" * 200 + ".npy"])
def test_files_of_any_name(name):
    Path(name).parent.mkdir(exist_ok=True)
    run(LINUX, *BITS, "-o", name)
    expected = Path(name).read_bytes()
    Path(name).unlink()
    for _ in ("new", "replaced"):
        run(WINDOWS, *BITS, "-o", name.replace("/", "\\"))
        assert Path(name).read_bytes() == expected
    run(WINDOWS, "verify", name, *BITS[1:])
    assert os.listdir(Path(name).parent) == [Path(name).name]


def test_a_file_past_4_gib_is_read_to_its_end():
    with open("long.bin", "wb") as file:
        file.truncate(2**32 + 8)
    with open("other.bin", "wb") as file:
        file.seek(2**32)
        file.write(b"\0\0\0\0\0\0\0\1")
    arguments = ["diff", "long.bin", "other.bin", "--format", "raw", "--dtype", "u64", "--json"]
    done = subprocess.run([*WINDOWS, *arguments], capture_output=True, check=False)
    assert done.returncode == 1, done.stderr
    assert int(json.loads(done.stdout)["first_index"]) == 2**29


@pytest.mark.parametrize(
    ("encoding", "option"),
    [
        ("utf-8", []),
        ("utf-8-sig", []),
        ("utf-16", ["--encoding", "UTF-16"]),
        ("cp1252", ["--encoding", "windows-1252"]),
    ],
)
def test_a_table_as_a_spreadsheet_saves_it(encoding, option):
    rows = "".join(f"{'Süd' if j % 3 else 'Nord'};{j * j % 37},{j % 10}\r\n" for j in range(60))
    saved = ("Région;Größe €\r\n" + rows).encode(encoding)
    Path("Maße.csv").write_bytes(saved)
    Path("Maße.csv.gz").write_bytes(gzip.compress(saved))
    test = ["--columns", "Größe €", "--group", "Région", "--statistic", "mean_diff", *option]
    for name in ("Maße.csv", "Maße.csv.gz", "-"):
        analysed("permutation-test", name, *test, stdin=saved)
    assert "Süd".encode() in alike("bootstrap", "Maße.csv", *test, "--seed", 1, "--device", "cpu")


def test_a_table_that_several_threads_read():
    np.savetxt(
        "long.csv",
        np.random.default_rng(2).normal(size=(200000, 2)),
        delimiter=",",
        header="x,y",
        comments="",
        newline="\r\n",
    )
    analysed("bootstrap", "long.csv", "--columns", "x,y", "--statistic", "pearson", "--threads", 4)


def test_a_receipt_from_either_system_replays_on_the_other():
    Path("law.csv").write_bytes((DATASETS / "law.csv").read_bytes())
    Path("r.json").write_bytes(analysed("bootstrap", "law.csv", *MEAN, "--each"))
    run(WINDOWS, "replay", "r.json")


def test_a_drawn_seed_differs_each_time():
    seeds = {
        json.loads(run(WINDOWS, "bootstrap", DATASETS / "aircondit.csv", *MEAN, "--json"))["seed"] for _ in range(3)
    }
    assert len(seeds) == 3


def test_failures_name_their_cause_and_lose_nothing():
    Path("folder").mkdir()
    assert "cannot read né.csv: No such file" in run(WINDOWS, "bootstrap", "né.csv", *MEAN, status=2)
    assert "Is a directory" in run(WINDOWS, "bootstrap", "folder", *MEAN, status=2)
    assert "Is a directory" in run(WINDOWS, *BITS, "-o", "folder", status=2)
    assert "No such file" in run(WINDOWS, *BITS, "-o", "absent\\x.npy", status=2)
    assert "its disk has" in run(WINDOWS, *BITS[:-1], "1e17", "-o", "x.npy", status=2)
    Path("mine.json").write_text("my notes")
    assert "left as it is" in run(WINDOWS, "audit", "-o", "mine.json", status=2)
    run(WINDOWS, *BITS, "--format", "raw", "-o", "NUL")
    assert sorted(os.listdir()) == ["folder", "mine.json"]


def test_a_killed_run_leaves_the_old_file_and_no_draft():
    run(WINDOWS, *BITS, "-o", "x.npy")
    old = Path("x.npy").read_bytes()
    with subprocess.Popen([*WINDOWS, *BITS[:-1], "1e9", "--device", "oracle", "-o", "x.npy"]) as process:
        while len(os.listdir()) == 1:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    deadline = time.monotonic() + 20
    while len(os.listdir()) > 1 and time.monotonic() < deadline:
        time.sleep(0.05)
    assert os.listdir() == ["x.npy"]
    assert Path("x.npy").read_bytes() == old
