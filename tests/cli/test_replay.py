"""`isorand replay`, on the command's own results: those that agree, those that do not, and damaged ones."""

import copy
import json
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).parents[1] / "stored" / "receipts-1"
AGREES = b"every bit of the result agrees"
STUDIES = [
    "bootstrap --columns a --statistic mean",
    "bootstrap --columns a --statistic quantile --q 0.30000000000000004 --method basic --alternative less",
    "bootstrap --columns a --statistic trimmed_mean --trim 0.1 --confidence-level 0.9 --substream 7",
    "bootstrap --columns a,b --statistic mean_diff --profile philox",
    "bootstrap --columns a,b --statistic mean_diff --paired --cluster firm",
    "bootstrap --columns b,a,c --statistic ols --strata region",
    "bootstrap --columns a --group arm --groups y,x --statistic median_diff --strata region",
    "bootstrap --statistic 'sum(b) / sum(a)' --group arm --contrast lift --method studentized",
    "bootstrap --statistic 'mean(c) - mean(a)' --resampling poisson --cluster firm",
    "bootstrap --columns a --statistic mean --resampling poisson",
    "bootstrap --columns a --statistic mean --block auto",
    "bootstrap --columns a --statistic mean --block 3 --block-type circular",
    "bootstrap --columns truth,guess --statistic macro_f1",
    "bootstrap --columns truth,guess --statistic f1 --pos-label cat",
    "bootstrap --columns gappy,a --statistic pearson --nan-policy omit",
    "bootstrap --columns gappy --statistic mean --nan-policy propagate",
    "bootstrap --each --statistic mean --nan-policy omit",
    "bootstrap --each --columns a --statistic median",
    "bootstrap --each --columns c,a --statistic 'sum(x * x) / sum(x)'",
    "permutation-test --columns a --group region --statistic f_oneway",
    "permutation-test --columns a,b --statistic pearson",
    "permutation-test --columns a,b --statistic mean_diff --permutation-type samples --cluster firm --exact",
    "permutation-test --each --columns a,b,c --group arm --statistic welch_t --adjust max-t",
    "wild-bootstrap --columns a,b,c --cluster firm",
    "wild-bootstrap --columns a,b,c --cluster firm --absorb firm --test c --null 0.5 --distribution rademacher",
    "wild-bootstrap --columns a,b --cluster firm --absorb region",
]


def write_table(path="table.csv", change=lambda rows: rows):
    rng, pets = random.Random(1), ["cat", "dog", "owl"]
    rows = [
        [
            *(str(rng.randrange(100, 999) / 10) for _ in "abc"),
            "" if row % 7 == 3 else str(row * row % 11),
            "xy"[row % 2],
            f"f{row // 4}",
            ["north", "south", "east"][row % 3],
            rng.choice(pets),
            rng.choice(pets),
        ]
        for row in range(40)
    ]
    lines = ["a,b,c,gappy,arm,firm,region,truth,guess", *map(",".join, change(rows))]
    Path(path).write_text("\n".join(lines) + "\n")


def run_study(isorand, study, path="table.csv"):
    command, _, options = study.partition(" ")
    Path("r.json").write_bytes(isorand(f"{command} {path} {options} --n-resamples 199 --json").stdout)
    return json.loads(Path("r.json").read_text())


def save(document):
    Path("r.json").write_text(json.dumps(document))


def verdict(isorand, more=""):
    run = isorand(f"replay r.json --json {more}", status=None)
    told = json.loads(run.stdout)
    assert run.returncode == (not told["agrees"]) and (told["changed"] is None) == told["agrees"]
    return f"{told['changed']}: {told['reason']}"


@pytest.fixture
def table(isorand):
    write_table()


@pytest.mark.parametrize("study", STUDIES)
def test_a_result_and_its_receipt_replay(isorand, table, study):
    result = run_study(isorand, study)
    before = sorted(os.listdir())
    assert AGREES in isorand("replay r.json --device oracle").stdout
    assert sorted(os.listdir()) == before
    receipt = (result[0] if isinstance(result, list) else result)["receipt"]
    assert AGREES in isorand("replay - --threads 1", stdin=json.dumps(receipt).encode()).stdout
    receipt["options"]["seed"] = str(int(receipt["options"]["seed"]) ^ 1)
    save(receipt)
    is_random = "--exact" not in study and "propagate" not in study and not study.startswith("permutation")
    assert not is_random or verdict(isorand) == "result: the figures do not have the receipt's digest"


def test_defaults_are_spelled_out(isorand, table):
    def options(study):
        return {name: text for name, text in run_study(isorand, study)["receipt"]["options"].items() if text}

    common = {"n_resamples": "199", "nan_policy": "raise", "seed": str(2**64 - 1), "substream": "0", "profile": "v1"}
    assert (
        options("bootstrap --columns a --statistic mean --cluster firm --seed -1").items()
        >= (common | {"method": "expanded", "confidence_level": "0.95", "resampling": "multinomial"}).items()
    )
    assert (
        options("permutation-test --columns a --group region --statistic f_oneway --seed -1").items()
        >= (
            common | {"permutation_type": "independent", "alternative": "greater", "exact": "false", "adjust": "none"}
        ).items()
    )
    assert (
        options("wild-bootstrap --columns a,b --cluster firm --seed -1").items()
        >= (common | {"distribution": "webb", "test": "0", "null": "0"}).items()
    )


@pytest.mark.parametrize("path", sorted(STORED.glob("*.json")), ids=lambda path: path.stem)
def test_stored_receipts_of_version_1(isorand, path):
    data = f"--data {STORED / 'table.csv'}" if path.stem.startswith("python") else ""
    assert AGREES in isorand(f"replay {path} {data}").stdout


def test_the_stored_receipts_are_found():
    assert len(list(STORED.glob("*.json"))) >= 6


def edited(row, column, text):
    return lambda rows: [[*r[:column], text, *r[column + 1 :]] if at == row else r for at, r in enumerate(rows)]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda rows: [[repr(float(np.nextafter(float(rows[0][0]), 0))), *rows[0][1:]], *rows[1:]], "values of"),
        (lambda rows: rows[:-1], "uses 39 rows of table.csv, and used 40"),
        (lambda rows: [rows[2], rows[1], rows[0], *rows[3:]], "or their order"),
        (edited(5, 4, "x"), "or their groups"),
        (edited(5, 4, "z"), "cannot be run on table.csv"),
        (edited(5, 6, "north"), "same values, but its labels"),
    ],
)
def test_changed_data_is_told(isorand, table, change, told):
    run_study(isorand, "bootstrap --columns a --group arm --strata region --statistic mean_diff")
    write_table(change=change)
    assert verdict(isorand).startswith("data: ") and told in verdict(isorand)
    assert isorand("replay r.json", status=1).stdout.startswith(b"The data changed: ")


def test_what_the_study_does_not_use_may_change(isorand, table):
    run_study(isorand, "bootstrap --columns a --group arm --statistic mean_diff")
    write_table(change=lambda rows: [[row[0] + "00", "0", *row[2:]] for row in sorted(rows, key=lambda row: row[4])])
    assert verdict(isorand) == "None: None"


def test_columns_that_swap_their_names_are_changed_data(isorand, table):
    run_study(isorand, "bootstrap --each --statistic mean --nan-policy omit")
    Path("table.csv").write_text(Path("table.csv").read_text().replace("a,b,", "b,a,", 1))
    assert verdict(isorand).startswith('data: column of b is "b", and was stored as "a"')


def test_an_edited_result_is_told(isorand, table):
    result = run_study(isorand, "bootstrap --columns a --statistic mean")
    low = float(np.nextafter(result["confidence_interval"]["low"], 0))
    for change, name in [
        ({"confidence_interval": result["confidence_interval"] | {"low": low}}, "low"),
        ({"method": "basic"}, "method"),
        ({"n_resamples": 9999}, "n_resamples"),
        ({"flags": ["degenerate"]}, "flags"),
    ]:
        save(result | change)
        assert verdict(isorand).startswith(f"result: {name} is ")
    assert b"The result changed, though the data is the same" in isorand("replay r.json", status=1).stdout
    save(result | {"device": "cuda:0", "n_rows": 40.0, "remark": "for table 2"})
    assert verdict(isorand) == "None: None"
    save(result | {"flags": ["of another release"], "receipt": result["receipt"] | {"library": "0.1.9"}})
    assert verdict(isorand) == "None: None"

    results = run_study(isorand, "permutation-test --each --columns a,b,c --group arm --statistic mean_diff")
    assert ["receipt" in each for each in results] == [True, False, False]
    save([*results[:2], results[2] | {"pvalue": 0.001}])
    assert verdict(isorand).startswith("result: pvalue of c is ")
    save(results[:2])
    assert verdict(isorand) == "result: there are results for 3 columns, and 2 were stored"


def test_the_data_is_found_or_asked_for(isorand, table):
    run_study(isorand, "bootstrap --columns a --statistic mean", Path("table.csv").resolve())
    Path("moved").mkdir()
    shutil.move("r.json", "moved")
    assert AGREES in isorand("replay moved/r.json").stdout
    doubled = Path("moved/r.json").read_text().replace('"file": "/', '"file": "//')  # on Windows, a host's name
    Path("moved/doubled.json").write_text(doubled)
    assert "give --data FILE" in isorand.refusal("replay moved/doubled.json")
    shutil.move("table.csv", "moved")
    assert AGREES in isorand("replay moved/r.json").stdout
    text = Path("moved/table.csv").read_text()
    Path("moved/table.csv").unlink()
    assert "give --data FILE" in isorand.refusal("replay moved/r.json")
    renamed = text.replace("a,b", "first,b", 1).encode()
    assert AGREES in isorand("replay moved/r.json --data - --columns first", stdin=renamed).stdout
    Path("r.json").write_bytes(isorand("bootstrap - --columns a --statistic mean --json", stdin=text.encode()).stdout)
    assert "names no file" in isorand.refusal("replay r.json")


def test_the_way_of_reading_and_odd_names_are_kept(isorand):
    name = 'a "b", \\ é'
    rows = "1,5;A\n2,5;a\n-;A\n7;a\n8,25;A\n9;a\n3;a\n"
    Path("odd.csv").write_text('remark\n"{}";g\n'.format(name.replace('"', '""')) + rows, encoding="utf-16")
    options = "--encoding UTF-16 --header 2 --separator semicolon --decimal comma --missing - --exact-labels"
    result = run_study(isorand, f"bootstrap --statistic mean_diff --group g --nan-policy omit {options}", "odd.csv")
    assert result["receipt"]["source"]["columns"] == [name]
    assert verdict(isorand) == "None: None"


def test_an_array_of_float32_whose_column_0_is_a_later_predictor(isorand):
    values = np.random.default_rng(1).normal(size=(60, 4)).astype(np.float32)
    values[:, 3] = np.arange(60) // 4
    np.save("a.npy", values)
    receipt = run_study(isorand, "wild-bootstrap --columns 2,1,0 --cluster 3", "a.npy")["receipt"]
    assert receipt["data"]["float32"] and receipt["options"]["test"] == "00"
    assert verdict(isorand) == "None: None"


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda r: r.update(version=2), "upgrade isorand"),
        (lambda r: r.update(format="other"), "holds no receipt"),
        (lambda r: r.update(analysis="gen"), "unknown analysis 'gen'"),
        (lambda r: r.pop("result_digest"), "result_digest"),
        (lambda r: r["options"].pop("seed"), "there must be a seed"),
        (lambda r: r["options"].pop("statistic"), "no statistic"),
        (lambda r: r["options"].update(output="written"), "unknown option '--output'"),
        (lambda r: r["options"].update(n_resamples=5), "must be text or null"),
        (lambda r: r["options"].update(n_resamples="1e30"), "limit"),
        (lambda r: r["options"].update(statistic="__import__('os').system('touch written')"), "damaged"),
        (lambda r: r["data"].update(columns=2**40), "out of range"),
        (lambda r: r["data"].update(column_names=["a", "b"]), "a name for each"),
        (lambda r: r["source"].update(file="pipe"), "no ordinary file"),
        (lambda r: r["source"].update(file="-"), "no ordinary file"),
        (lambda r: r["source"].update(file="."), "no ordinary file"),
        (lambda r: r["source"].update(file="$(touch written)\x1b[2J"), "'$(touch written)?[2J'"),
        (lambda r: r["source"].update(absorb="firm"), "no use for --absorb"),
        (lambda r: r.update(columns=1, parts=[r | {"places": [1]}]), "its place"),
    ],
)
def test_a_damaged_receipt_is_refused(isorand, table, change, told):
    receipt = run_study(isorand, "bootstrap --columns a --statistic mean")["receipt"]
    change(receipt)
    save(receipt)
    os.mkfifo("pipe")
    assert told in isorand.refusal("replay r.json")
    assert sorted(os.listdir()) == ["pipe", "r.json", "table.csv"]


@pytest.mark.parametrize("text", [b"", b"{", b"[" * 10**5, b'{"a": 1, "a": 2}', b"\xff\xfe{\0", b"[]", b"{}"])
def test_what_is_no_receipt(isorand, text):
    Path("r.json").write_bytes(text)
    assert any(told in isorand.refusal("replay r.json") for told in ("is not JSON", "holds no receipt"))


def places_in(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places_in(node[key])


def test_fuzzed_receipts_end_in_a_verdict_or_a_refusal(isorand):
    """ISORAND_FUZZ_RUNS lengthens it."""
    shutil.copy(STORED / "table.csv", ".")
    documents = [json.loads(path.read_text()) for path in sorted(STORED.glob("*.json"))]
    odd = [None, True, False, 0, 1, 2, 3, -1, 4096, 2**32, 2**63 - 1, 0.5, "", "a", "arm", "firm", "0", "-1", "nan"]
    odd += ["omit", "poisson", "x" * 9000, "%s%n", '"', "\x1b]0;", "é" * 500, "mean(", [], [0], ["a"], ["a", "a"], {}]
    rng, statuses = random.Random(7), set()
    for _ in range(int(os.environ.get("ISORAND_FUZZ_RUNS", "150"))):
        document = copy.deepcopy(rng.choice(documents))
        for _ in range(rng.randint(1, 3)):
            first = document[0] if isinstance(document, list) and document else document
            inner = first.get("receipt") if isinstance(first, dict) and rng.random() < 0.8 else None
            places = list(places_in(inner)) or list(places_in(document))
            (node, key), (other, other_key) = rng.choice(places), rng.choice(places)
            node[key] = copy.deepcopy(rng.choice(odd) if rng.random() < 0.7 else other[other_key])
            if rng.random() < 0.15:
                del node[key]
        save(document)
        run = isorand("replay r.json --data table.csv --device cpu", status=None)
        assert run.returncode in (0, 1, 2) and b"\x1b" not in run.stdout + run.stderr, (document, run.stderr)
        assert run.stderr.startswith(b"isorand: ") if run.returncode == 2 else run.stdout, (document, run.stderr)
        statuses.add(run.returncode)
    assert statuses == {0, 1, 2} and sorted(os.listdir()) == ["r.json", "table.csv"]
