"""`audit` and `verify`, against the command's."""

import json

import numpy as np
import pytest
from support import command

import isorand


@pytest.mark.parametrize(
    "options",
    [
        {"profile": "torch-cpu", "op": "uniform", "dtype": "f32"},
        {"statistic": "median"},
        {"device": "cpu", "profile": "jax", "dtype": "f16", "statistic": "min"},
    ],
)
def test_a_report_is_the_commands(options, tmp_path):
    ours, theirs = tmp_path / "ours.json", tmp_path / "theirs.json"
    report = isorand.audit(**options)
    ours.write_text(json.dumps(report))
    command("audit", *(f"--{name}={value}" for name, value in options.items()), "-o", theirs)
    assert report == json.loads(theirs.read_text())
    assert json.loads(command("diff", ours, theirs, "--json"))["common_cases"] == len(report["devices"][0]["cases"]) > 0


def test_an_audit_that_cannot_run_raises():
    with pytest.raises(isorand.DeviceError):
        isorand.audit("cuda:99")
    with pytest.raises(ValueError, match="no row"):
        isorand.audit(profile="v2")
    with pytest.raises(ValueError, match="unknown statistic"):
        isorand.audit("cpu", statistic="mode")


def test_right_arrays_verify():
    noise = isorand.normal((40, 50), seed=1, substream=2)
    finding = isorand.verify(np.asfortranarray(noise), "normal", seed=1, substream=2, device="oracle")
    assert finding and finding.first_index is None and "All 2000 elements" in repr(finding)
    assert isorand.verify(noise[3:], "normal", seed=1, substream=2, offset=150)
    assert isorand.verify(noise.astype(float), "normal", seed=1, substream=2, dtype="f32")
    assert isorand.verify(isorand.normal(99, seed=1, dtype="bf16"), "normal", seed=1)
    assert isorand.verify(isorand.bits(99, seed=1).view(np.int32), "bits", seed=1)
    assert isorand.verify(isorand.bernoulli(99, seed=1, dtype=bool), "bernoulli", seed=1)
    assert isorand.verify(isorand.permutation(9, seed=1, replicates=4).tolist(), "permutation", seed=1)


def test_findings_are_the_commands(tmp_path):
    right = isorand.normal(5001, seed=1)
    for cause, wrong in {
        "shift": right[1:],
        "narrowed": right.astype(np.float16).astype(np.float32),
        "profile": isorand.normal(5000, seed=1, profile="jax"),
        "unwritten": np.append(right[:3000], np.zeros(2000, np.float32)),
        None: isorand.normal(5000, seed=2),
    }.items():
        np.save(tmp_path / "wrong.npy", wrong)
        expected = json.loads(command("verify", tmp_path / "wrong.npy", "normal", "--seed=1", "--json", status=1))
        finding, why = isorand.verify(wrong, "normal", seed=1), expected["cause"] or {}
        assert (
            not finding and finding.cause == cause == why.get("kind") and why.get("text", "no known") in repr(finding)
        )
        assert (finding.shift, finding.profile, finding.narrowed_to) == tuple(
            map(why.get, ("shift", "profile", "dtype"))
        )
        for name in ("request", "mismatches", "first_index", "last_index", "max_ulps", "dtype"):
            assert getattr(finding, name) == expected[name]
        assert finding.actual_bits == int(expected["actual_bits"], 16)
        assert finding.ulps == {band["from"]: band["count"] for band in expected["ulps"]}


def test_verify_takes_any_byte_order_and_short_integers():
    assert isorand.verify(isorand.normal(9, seed=1).astype(">f4"), "normal", seed=1)
    small = isorand.integer(9, low=-99, high=99, seed=1)
    assert isorand.verify(small.astype("i2"), "integer", low=-99, high=99, seed=1)
