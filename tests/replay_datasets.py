"""Replays datasets/expected.jsonl on each device named; the devices must also agree to the last bit."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "datasets"


def command_for(case):
    columns, options = case["columns"], case["options"]
    names = (
        [columns["y"], *columns["x"]]
        if case["statistic"] == "ols"
        else [columns[k] for k in ("value", "x", "y") if k in columns]
    )
    given = {
        k: options[k] for k in ("n_resamples", "confidence_level", "permutation_type", "nan_policy") if k in options
    }
    given |= {k: columns[k] for k in ("group", "cluster") if k in columns}
    given |= {"columns": ",".join(names), "statistic": case["statistic"], "seed": 2}
    given |= {"groups": ",".join(columns["groups"])} if "groups" in columns else {}
    test = case["method"].startswith("permutation")
    flags = ["--exact"] * (case["method"] == "permutation_exact") + ["--paired"] * (not test and len(names) > 1)
    words = [f"--{k.replace('_', '-')}={v}" for k, v in given.items()]
    return [sys.argv[1], "permutation-test" if test else "bootstrap", FOLDER / case["file"], "--json", *flags, *words]


def run(command):
    devices = sys.argv[2:3] if "--exact" in command else sys.argv[2:]
    outputs = [subprocess.run([*command, f"--device={d}"], capture_output=True, check=True).stdout for d in devices]
    results = [{**json.loads(output), "device": None} for output in outputs]
    assert all(result == results[0] for result in results), command
    return results[0]


def answer(case, command, base, key):
    if key in ("percentile", "basic", "bca"):
        value = list(run([*command, f"--method={key}"])["confidence_interval"].values())
    elif key in ("p_less", "p_greater"):
        value = run([*command, f"--alternative={key[2:]}"])["pvalue"]
    else:
        value = base[{"p_two_sided": "pvalue", "coefficients": "statistic"}.get(key, key)]
    name, value = case["options"].get("coefficient"), np.array(value, dtype=float)
    return value[..., 1 + case["columns"]["x"].index(name)] if name else value


replayed = 0
for case in map(json.loads, (FOLDER / "expected.jsonl").read_text().splitlines()):
    if case["method"] == "interval_from_replicates":  # test_statistics.c has these
        continue
    command, expected = command_for(case), case["expected"]
    replayed += 1
    if "error" in expected:
        refusal = subprocess.run(command, capture_output=True, text=True, check=False)
        assert refusal.returncode == 2 and f"row {expected['first_row']} " in refusal.stderr
        continue
    base = run(
        [*command, *["--method=bca"] * (command[1] == "bootstrap")]
    )  # the references have no correction for clusters
    assert set(expected.pop("flags", [])) <= set(base["flags"]), case["id"]
    for key, wanted in expected.items():
        if key not in ("p_less", "p_greater") or base["n_total"] < 10**6:  # the counts settle a long test's other sides
            got = answer(case, command, base, key)
            assert np.all(np.abs(got - wanted) <= case["tolerance"][key]), (case["id"], key, got, wanted)
assert replayed == 39
