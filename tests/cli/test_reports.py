"""diff on audit reports."""

import codecs
import copy
import hashlib
import json
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "stored"
ROW = "--profile jax --op bernoulli"


@pytest.fixture
def report(isorand):
    isorand(f"audit --device cpu {ROW} -o a.json")
    return json.loads(Path("a.json").read_text())


def against(isorand, changed):
    Path("b.json").write_text(json.dumps(changed))
    return isorand.json("diff a.json b.json")


def test_a_digest_is_the_sha_256_of_what_gen_makes_from_its_name(isorand, report):
    for name, digest in report["devices"][0]["cases"].items():
        assert hashlib.sha256(isorand(f"gen {name} --format raw").stdout).hexdigest() == digest


def test_other_devices_and_the_first_release_agree(isorand, report):
    isorand(f"audit --device cpu:portable {ROW} -o portable")
    Path("marked.json").write_bytes(codecs.BOM_UTF8 + Path("a.json").read_bytes().replace(b"\n", b"\r\n"))
    for other in ("portable", "marked.json", STORED / "report-1.json"):
        result = isorand.json(f"diff a.json {other}")
        assert (result["mismatches"], result["missing"]) == (0, [])
        assert result["common_cases"] + len(result["new"]) == len(report["devices"][0]["cases"])


def test_differing_and_missing_cases_are_named(isorand, report):
    cases = report["devices"][0]["cases"]
    changed, gone = list(cases)[3:5]
    right, cases[changed], cases["new\33[2J"] = cases[changed], "0" * 64, cases.pop(gone)
    result = against(isorand, report)
    assert result["differing"] == [{"case": changed, "a": {"cpu": right}, "b": {"cpu": "0" * 64}}]
    assert [(entry["case"], entry["from"]) for entry in result["missing"]] == [(gone, "b"), ("new\33[2J", "a")]
    text = isorand("diff a.json b.json", status=1).stdout.decode()
    assert f"DIFFERS: {changed}\n" in text
    assert f"MISSING: {gone}\n" in text
    assert "\33" not in text


def test_one_device_of_several_is_enough_to_differ_or_to_miss(isorand, report):
    gpu = {**copy.deepcopy(report["devices"][0]), "name": "cuda:0"}
    name = next(iter(gpu["cases"]))
    report["devices"].append(gpu)
    assert against(isorand, report)["mismatches"] == 0
    del report["devices"][0]["cases"][name]
    assert against(isorand, report)["missing"] == [{"case": name, "from": "b", "devices": ["cpu"]}]
    gpu["cases"][name] = "f" * 64
    assert against(isorand, report)["mismatches"] == 1


@pytest.mark.parametrize("result", ["FAILED", "MISMATCH"])
def test_a_device_that_did_not_pass_is_no_agreement(isorand, report, result):
    report["devices"].append({"name": "cuda:0", "result": result, "cases": {}})
    assert against(isorand, report)["failed"] == [{"from": "b", "device": "cuda:0", "result": result}]


def test_what_is_no_whole_report_is_refused(isorand, report):
    device = report["devices"][0]
    for text, words in (
        (json.dumps(report)[:-9], "not whole JSON"),
        ("[]", "not an audit report"),
        (json.dumps({**report, "version": 2}), "version 2"),
        (json.dumps({**report, "devices": []}), "no case"),
        (json.dumps({**report, "devices": [{"name": "cpu"}]}), "lacks its name or its cases"),
        (json.dumps({**report, "devices": [{**device, "cases": {"x": "12"}}]}), "no SHA-256"),
    ):
        Path("b.json").write_text(text)
        assert words in isorand.refusal("diff a.json b.json")
    isorand("gen normal --seed 1 -n 3 -o a.npy")
    assert "a.json is JSON, and a.npy is not" in isorand.refusal("diff a.npy a.json")


def test_the_first_releases_studies_agree_with_todays(isorand):
    isorand("audit --device cpu --statistic all -o today.json")
    result = isorand.json(f"diff {STORED / 'report-1-studies.json'} today.json")
    assert (result["mismatches"], result["missing"], result["failed"]) == (0, [], [])
    assert result["common_cases"] > 150


@pytest.fixture
def earlier(report):
    """The report as an earlier release would have written it, which lacked one case and had another."""
    report["library"] = "0.0.9"
    cases = report["devices"][0]["cases"]
    added = next(iter(cases))
    retired = added.replace("--seed=", "--seed=0")
    cases[retired] = cases.pop(added)
    return report, added, retired


def test_cases_that_only_one_release_has_are_listed_and_pass(isorand, earlier):
    report, added, retired = earlier
    result = against(isorand, report)
    assert (result["new"], result["retired"]) == ([{"case": added, "in": "a"}], [{"case": retired, "in": "b"}])
    assert isorand.json("diff b.json a.json")["new"] == [{"case": added, "in": "b"}]
    text = isorand("diff a.json b.json").stdout.decode()
    assert f"new: {added}\n" in text
    assert f"retired: {retired}\n" in text


@pytest.mark.parametrize(
    "change", [{"case_count": 999}, {"rows": 999}, {"unsupported_cases": {"f64": 1}}, {"result": "FAILED"}], ids=str
)
def test_a_case_that_a_device_may_have_skipped_is_missing_whatever_the_release(isorand, earlier, change):
    report, added, _ = earlier
    report["devices"][0] |= change
    assert [entry["case"] for entry in against(isorand, report)["missing"]] == [added]


def test_a_case_that_was_not_asked_for_is_missing_whatever_the_release(isorand):
    isorand("audit --device cpu --profile jax --op bernoulli --statistic mean -o today.json")
    missing = isorand.json(f"diff {STORED / 'report-1.json'} today.json")["missing"]
    assert missing
    assert all(entry["case"].startswith("study of mean") for entry in missing)
