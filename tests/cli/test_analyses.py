"""What `bootstrap` and `permutation-test` say about their design, in text and JSON."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

DATASETS = Path(__file__).parents[1] / "datasets"
MOUSE = f"{DATASETS / 'mouse.csv'} --columns value --group group --statistic mean_diff --seed 1"
COMMON = {"statistic", "n_invalid", "flags", "tie_rule", "seed", "device", "n_rows"}
INTERVAL = {"standard_error", "bias", "bias_correction", "acceleration", "method", "confidence_level", "n_resamples"}


def run(isorand, line):
    return json.loads(isorand(f"{line} --device cpu --json").stdout)


def test_the_first_releases_fields_keep_their_values(isorand):
    interval, test = run(isorand, f"bootstrap {MOUSE}"), run(isorand, f"permutation-test {MOUSE} --exact")
    assert interval.keys() >= COMMON | INTERVAL
    assert interval["confidence_interval"] == pytest.approx({"low": -18.80331017, "high": 86.68253968})
    assert (interval["method"], interval["seed"], interval["n_resamples"], interval["flags"]) == ("BCa", "1", 9999, [])
    assert test.keys() >= COMMON
    assert [test[key] for key in ("exact", "count_less", "count_greater", "n_total")] == [True, 9853, 1613, 11440]


def test_a_result_states_its_design(isorand):
    rows = [f"{'ab'[i // 12]},c{i // 2},s{i // 6 % 2},{i % 7}" for i in range(24)]
    Path("t.csv").write_text("\n".join(["g,c,s,x", *rows, "a,c0,s0,", ",c1,s0,5"]))
    line = "bootstrap t.csv --statistic mean_diff --group g --cluster c --strata s --nan-policy omit --alternative less"
    expected = {"name": "mean_diff", "columns": ["x"], "alternative": "less", "groups": ["a", "b"]}
    expected |= {"group_sizes": [12, 12], "n_clusters": 12, "n_strata": 2, "n_rows": 24, "n_omitted": 2}
    result = run(isorand, line)
    assert {key: result[key] for key in expected} == expected
    text = isorand(line).stdout.decode()
    for words in ("mean_diff: x", "a (12 rows), b (12 rows)", "12 clusters", "2 strata", "2 omitted", "less"):
        assert words in text


def test_a_p_value_at_the_floor_is_a_bound(isorand):
    np.save("t.npy", np.arange(60.0).reshape(2, 30).T)
    line = "permutation-test t.npy --columns 0,1 --statistic mean_diff --n-resamples 99"
    result = run(isorand, line)
    assert (result["pvalue"], result["flags"], result["groups"]) == (0.02, ["pvalue_is_bound"], ["0", "1"])
    printed = isorand(line)
    assert b"at most 0.02\n" in printed.stdout
    assert b"warning, pvalue_is_bound" in printed.stderr
    assert b"at most 0." not in isorand(f"permutation-test {MOUSE}").stdout


def test_each_column_omits_only_its_own_gaps(isorand):
    Path("t.csv").write_text("a,b\n1,10\n2,\n3,30\n100,\n5,50\n6,60\n")
    line = "bootstrap t.csv --statistic mean --nan-policy omit --seed 1"
    together = run(isorand, f"{line} --each")
    assert [(r["statistic"], r["n_rows"], r["n_omitted"]) for r in together] == [(19.5, 6, 0), (37.5, 4, 2)]
    for result in together:
        assert (
            result["confidence_interval"] == run(isorand, f"{line} --columns {result['column']}")["confidence_interval"]
        )
    assert re.search(rb"\na +6 +19.5 .*\nb +4 +37.5 ", isorand(f"{line} --each").stdout)


def test_a_regression_has_an_array_for_each_figure(isorand):
    line = f"bootstrap {DATASETS / 'mtcars.csv'} --columns mpg,wt,hp --statistic ols --n-resamples 99"
    result = run(isorand, line)
    assert result["statistic"] == pytest.approx([37.22727012, -3.87783074, -0.03177295])  # R's lm
    assert (len(result["confidence_interval"]["low"]), result["confidence_level"], result["n_invalid"]) == (3, 0.95, 0)
    assert re.search(rb"\n\(intercept\) +37.2.*\nwt +-3.8.*\nhp +-0.03", isorand(line).stdout)


def test_a_formula_names_the_files_columns(isorand):
    Path("t.csv").write_text("Week 7, 2024\nArm,Clicks,note,page views\na,1,x,4\na,2,,4\nb,1,y,5\nb,0,z,5\n")
    line = "bootstrap t.csv --statistic 'sum(clicks) / sum(`page views`)'"
    result = run(isorand, line)
    assert (result["statistic"], result["columns"]) == (4 / 18, ["Clicks", "page views"])
    assert run(isorand, f"{line} --group arm --contrast ratio")["statistic"] == pytest.approx(3.75)
    assert b"Contrast: lift" in isorand(f"{line} --group arm --contrast lift").stdout
    assert [r["statistic"] for r in run(isorand, "bootstrap t.csv --statistic 'max(x) + 1' --each")] == [3, 6]
    assert "the nearest is 'Clicks'" in isorand.refusal(line.replace("clicks", "clocks"))
    assert "names its own columns" in isorand.refusal(f"{line} --columns clicks")


PAIRS = ["aa", "ab", "bb", "bb", "cc", "ca", "aa", "ba"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [("accuracy", 5 / 8), ("f1 --pos-label B", 4 / 6), ("macro_f1", (4 / 7 + 4 / 6 + 2 / 3) / 3), ("kappa", 17 / 41)],
)
def test_classes_may_be_words(isorand, options, expected):
    """The columns are named as two of the classes are, so that a row of data could be taken for the header."""
    Path("t.csv").write_text("a,b\n" + "".join(f"{truth},{guess}\n" for truth, guess in PAIRS))
    assert run(isorand, f"bootstrap t.csv --columns a,b --statistic {options}")["statistic"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("negative", "positive", "options"),
    [("0", "1", ""), ("FALSE", "TRUE", ""), ("1", "2", "--pos-label 2"), ("well", "ill", "--pos-label ill")],
)
def test_the_positive_class_is_named_or_is_1(isorand, negative, positive, options):
    rows = f"{negative},0.1\n{negative},0.4\n{positive},0.35\n{positive},0.8\nNaN,0.5\n"
    Path("t.csv").write_text("truth,score\n" + rows * 100)
    result = run(isorand, f"bootstrap t.csv --columns truth,score --statistic auc --nan-policy omit {options}")
    assert (result["statistic"], result["n_omitted"]) == (0.75, 100)


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ("a,a\nb,a\n", "f1", "--pos-label which of 'a', 'b'"),
        ("a,a\nb,a\n", "f1 --pos-label c", "no row has the class 'c'"),
        ("0,1\n1,1\n", "f1 --pos-label 2", "no row has the class '2'"),
        ("a,a\nb,A\n", "accuracy", "row 2 (line 3): 'A' differs from 'a'"),
        ("0,1\n1,one\n", "accuracy", "mix numbers with words ('one')"),
        ("a,a\nb,\n", "accuracy", "column 'guess', row 2 (line 3) is missing"),
        ("0,1\n1,1\n", "pearson --pos-label 1", "for a statistic of classes"),
    ],
)
def test_doubtful_classes_are_refused(isorand, rows, options, words):
    Path("t.csv").write_text("truth,guess\n" + rows)
    assert words in isorand.refusal(f"bootstrap t.csv --columns truth,guess --statistic {options}")


def test_a_later_option_and_its_field_reach_the_command(isorand):
    line = f"permutation-test {DATASETS / 'mtcars.csv'} --statistic welch_t --columns mpg,wt,hp --each --group am"
    line += " --adjust max-t --seed 1"
    results = run(isorand, line)
    assert results[-1]["adjusted_pvalue"] > results[-1]["pvalue"]
    assert f"{results[-1]['adjusted_pvalue']:.6g}" in isorand(line).stdout.decode()


def test_a_run_too_long_to_keep_still_has_a_histogram(isorand):
    np.save("t.npy", np.arange(21.0) - 8)
    text = isorand("permutation-test t.npy --statistic mean --exact").stdout.decode()
    assert "from 9999 random replicates" in text
    assert f"Exact: all {2**21} arrangements" in text


@pytest.mark.parametrize("command", ["bootstrap", "permutation-test"])
def test_the_help_lists_just_the_statistics_that_the_command_takes(isorand, command):
    listed = re.findall(
        r"^  (\w+) ", isorand(f"{command} --help").stdout.decode().split("Statistics:")[1], re.MULTILINE
    )
    assert {"mean", "mean_diff", "pearson"} <= set(listed)
    assert ("f_oneway" in listed, "ols" in listed) == (command != "bootstrap", command == "bootstrap")
    assert re.search(r"--n-resamples B .*\(default 9999\)", isorand(f"{command} --help").stdout.decode())


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("bootstrap", "--statistic is missing"),
        ("bootstrap --statistic meen", "meen"),
        ("bootstrap --statistic mean --confidence-level 95", "--confidence-level"),
        ("bootstrap --statistic mean --n-resamples 0", "--n-resamples"),
        ("bootstrap --statistic mean --method best", "--method"),
        ("bootstrap --statistic quantile", "go together"),
        ("bootstrap --statistic mean --paired", "--paired needs two"),
        ("bootstrap --statistic mean_diff --columns a,b --cluster c", "add --paired"),
        ("permutation-test --statistic mean_diff --columns a,b --paired", "--permutation-type samples"),
    ],
)
def test_a_bad_option_is_refused_before_the_file_is_read(isorand, line, words):
    assert words in isorand.refusal(f"{line} absent.csv")
