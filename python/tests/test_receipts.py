"""`result.receipt`: the command replays it, and its digests are those that docs/receipts.md defines."""

import itertools
import json
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from support import ROOT, command

import isorand
from isorand._stats import library

pytestmark = pytest.mark.filterwarnings("ignore::isorand.StatisticsWarning")
TABLE = ROOT / "tests" / "stored" / "receipts-1" / "table.csv"
T = pd.read_csv(TABLE)
A, B, C, GAPPY = (T[name].to_numpy() for name in ("a", "b", "c", "gappy"))
X, Y = A[T.arm == "x"], A[T.arm == "y"]
FEW = {"n_resamples": 199}


def boot(*arguments, **more):
    return isorand.bootstrap(*arguments, **FEW | more)


def permute(*arguments, **more):
    return isorand.permutation_test(*arguments, **FEW | more)


@pytest.fixture
def replay(tmp_path):
    def run(result, options="", data=TABLE, status=0):
        (tmp_path / "r.json").write_text(json.dumps(result.receipt, allow_nan=False))
        return command("replay", tmp_path / "r.json", "--data", data, *options.split(), status=status).decode()

    return run


def mean_of_cubes(x, axis):
    return np.mean(x**3, axis=axis) / 2


def hodges_lehmann(x):
    return np.median(np.add.outer(x, x)) / 2


STUDIES = {
    "frame": (lambda: boot(T, "pearson", columns=["b", "a"], cluster="firm"), ""),
    "series": (lambda: boot((T.b, T.a), "ratio", paired=True, strata=T.region), ""),
    "one series": (lambda: boot(T.a, "median"), ""),
    "split series": (lambda: permute((T.a[T.arm == "x"], T.a[T.arm == "y"]), "mean_diff"), "--group arm"),
    "arrays": (lambda: boot((A, B), "spearman", cluster=T.firm.to_numpy()), "--columns a,b --cluster firm"),
    "separate": (lambda: boot((A, B), "mean_diff"), "--columns a,b"),
    "unequal": (lambda: permute((Y, X), "welch_t"), "--columns a --group arm --groups y,x"),
    "groups": (lambda: boot(T, "mean_diff", columns="a", group="region", groups=["east", "north"]), ""),
    "formula": (lambda: boot(T[["c", "b", "a", "arm"]], "sum(a) / sum(c)", group="arm", contrast="lift"), ""),
    "formula of samples": (lambda: permute((X, Y), "mean(x) / mean(y)"), "--columns a --group arm"),
    "each": (lambda: boot(T, "mean", columns=["gappy", "a"], each=True, nan_policy="omit"), ""),
    "slices": (lambda: boot((np.stack([A, B, C], 1),), "median"), "--columns a,b,c"),
    "adjusted": (lambda: permute(T, "welch_t", columns=["a", "b"], each=True, group="arm", adjust="max-t"), ""),
    "paired slices": (lambda: boot((np.stack([A, B], 1), np.stack([C, A], 1)), "pearson"), "--columns a,b,c,a"),
    "classes": (lambda: boot((T.guess, T.truth), "macro_f1"), ""),
    "positive class": (lambda: boot((T.truth, T.guess), "f1", pos_label="owl"), ""),
    "float32": (lambda: boot((A.astype(np.float32),), "mean"), "--columns a"),
    "poisson": (lambda: boot(T, "mean", columns="a", resampling="poisson"), ""),
    "poisson clusters": (lambda: boot(T, "mean", columns="a", cluster="firm", resampling="poisson"), ""),
    "blocks": (lambda: boot(T.a, "mean", block="auto"), ""),
    "numpy": (lambda: boot((A,), np.std), "--columns a"),
    "traced": (lambda: boot((T.a, T.b), lambda p, q: np.sum(p * q) / np.sum(q), paired=True), ""),
    "traced groups": (lambda: permute(T, lambda p, q: np.mean(p) / np.mean(q), columns="a", group="arm"), ""),
    "traced gaps": (lambda: boot(T.gappy, mean_of_cubes, nan_policy="omit"), ""),
    "traced, each its gaps": (lambda: boot(T[["a", "gappy", "b"]], mean_of_cubes, each=True, nan_policy="omit"), ""),
    "continued": (lambda: boot(T.a, "mean", bootstrap_result=boot(T.a, "mean")), ""),
    "executor": (lambda: boot(T.a, "mean", executor=ThreadPoolExecutor(2), keep_distribution=False), ""),
    "wild": (lambda: isorand.wild_bootstrap("a", T, columns=["b", "c"], cluster="firm", absorb="region", **FEW), ""),
    "wild arrays": (
        lambda: isorand.wild_bootstrap(A, np.stack([B, C], 1), cluster=np.arange(40) // 4, test=1, **FEW),
        "--columns a,b,c --cluster firm",
    ),
}


@pytest.mark.parametrize("name", STUDIES)
def test_the_command_replays_it(replay, name, tmp_path):
    study, options = STUDIES[name]
    result = pickle.loads(pickle.dumps(study()))
    assert "every bit of the result agrees" in replay(result, options)
    changed = T.assign(a=T.a + (T.index == 2), gappy=T.gappy + (T.index == 2), truth=["owl", "cat"] * 20)
    changed.to_csv(tmp_path / "changed.csv", index=False)
    assert replay(result, options, tmp_path / "changed.csv", status=1).startswith("The data changed")


def test_it_is_the_commands_receipt():
    options = "--columns a --group arm --strata region --statistic mean_diff --seed 5 --n-resamples 1.99e2 --json"
    theirs = json.loads(command("bootstrap", TABLE, *options.split()))["receipt"]
    del theirs["source"]["file"]
    assert boot(T, "mean_diff", columns="a", group="arm", strata="region", seed=5).receipt == theirs


def test_an_array_replays_from_npy_without_options(replay, tmp_path):
    np.save(tmp_path / "x.npy", matrix := np.random.default_rng(1).normal(size=(9, 300)))
    assert "agrees" in replay(boot((matrix,), "mean"), data=tmp_path / "x.npy")


def test_a_rescaled_function_says_so(replay):
    assert "multiplied these figures" in replay(boot(T.a, np.var))


def test_what_the_command_cannot_replay_says_so(replay):
    result = boot(T.a, hodges_lehmann, seed=3)
    assert "Python function hodges_lehmann" in result.receipt["command_cannot_replay"]
    assert replay(result, status=2) == ""
    assert boot(T.a, hodges_lehmann, seed=3).receipt == result.receipt
    assert result.receipt["data"] == boot(T.a, "mean").receipt["data"]
    assert boot(T.a, hodges_lehmann, seed=4).receipt["result_digest"] != result.receipt["result_digest"]

    mixed = boot(T.a, "mean", seed=2, bootstrap_result=boot(T.a, "mean", seed=1))
    for each in (mixed, boot(T.a, "mean", bootstrap_result=mixed)):
        assert "goes on from replicates" in each.receipt["command_cannot_replay"]


def test_a_summary_of_some_replicates_cannot_be_replayed():
    table = (len(A), 1, 0, (A,), None, None, None, None, None, 0)
    analysis = library.Analysis(library.BOOTSTRAP_ANALYSIS, table, {"statistic": "mean", "n_resamples": "20"})
    assert json.loads(analysis.receipt(None))["result_digest"] is None
    for count in (10, 20):
        analysis.summarise(count, (A[:count].copy(), None, None))
        assert ("command_cannot_replay" in json.loads(analysis.receipt(None))) == (count == 10)


def test_a_function_of_words_has_a_digest_of_them():
    def digest(words):
        return boot((np.array(words),), lambda x: len(set(x)), method="basic").receipt["data"]["digest"]

    assert digest(["a", "b", "c"]) == digest(["a", "b", "c"]) != digest(["a", "b", "d"])


def test_it_is_of_the_data_as_it_was_and_cannot_be_spoiled():
    values = A.copy()
    result = boot((values,), "mean", seed=1)
    values[0] = 0
    result.receipt["options"].clear()
    assert result.receipt == boot((A,), "mean", seed=1).receipt
    assert "receipt" not in " ".join(result.to_frame().columns)


def test_names_stay_text():
    name = 'q"\\\n\x01é'
    frame = pd.DataFrame({"y": A, name: B})
    receipt = isorand.wild_bootstrap("y", frame, cluster=T.firm, test=name, **FEW).receipt
    assert receipt["data"]["column_names"] == ["y", name] and receipt["options"]["test"] == name


MASK = 2**64 - 1


def stir(state):
    state = state * 0xBF58476D1CE4E5B9 & MASK
    return state ^ state >> 32


def row_hash(key, group, *values):
    state = stir((key + 1) * 0x9E3779B97F4A7C15 + group * 0x94D049BB133111EB)
    for x in values:
        state = stir(state ^ (MASK if x != x else struct.unpack("<Q", struct.pack("<d", x))[0]))
    return stir(stir(state))


@pytest.mark.parametrize("rows", [12, 511, 512, 513, 1100])
def test_the_digests_follow_the_page(rows):
    rng = np.random.default_rng(rows)
    x, y, cluster = *rng.normal(size=(2, rows)), rng.permutation(rows) // 2
    x[5], group, stratum = np.nan, cluster % 2, cluster // 2 % 2
    frame = pd.DataFrame({"x": x, "y": y, "g": group, "c": cluster, "s": stratum})
    result = boot(frame, "sum(x * y)", group="g", groups=[0, 1], cluster="c", strata="s", nan_policy="omit")

    values = labels = 0
    seen, clusters, strata = [0, 0], [{}, {}], {}
    for row in np.flatnonzero(~np.isnan(x)):
        g = int(group[row])
        values += row_hash(seen[g], g, x[row], y[row])
        ranks = clusters[g].setdefault(cluster[row], len(clusters[g])), strata.setdefault(stratum[row], len(strata))
        labels += row_hash(seen[g], g, ranks[0] + 1, ranks[1] + 1)
        seen[g] += 1
    assert result.receipt["data"]["digest"] == f"{values & MASK:016x}{labels & MASK:016x}"

    r = result
    figures = [r.statistic, r.standard_error, r.bias, *r.confidence_interval, r.bias_correction, r.acceleration]
    words = dict(enumerate(figures)) | {13: r.n_invalid}
    assert r.receipt["result_digest"] == f"{sum(row_hash(0, *item) for item in words.items()) & MASK:016x}"


def test_the_digest_of_many_columns_follows_the_page():
    matrix = np.random.default_rng(1).normal(size=(1200, 7))
    matrix[3], matrix[4, 2], matrix[5, 6] = np.nan, -np.nan, -0.0
    used = np.delete(matrix, 3, axis=0)
    values = sum(row_hash(key, 0, *row) for key, row in enumerate(used))
    assert boot((matrix,), "mean", nan_policy="omit").receipt["data"]["digest"] == f"{values & MASK:016x}{0:016x}"


def test_small_changes_to_plain_data_all_have_their_own_digests():
    """Every table of six rows with values from three: they differ by signs, swaps and single cells."""
    tables = list(itertools.product([0.0, 1.0, -1.0], repeat=6))
    results = (boot((table,), "mean", n_resamples=2, method="basic") for table in tables)
    assert len({result.receipt["data"]["digest"][8:16] for result in results}) == len(tables)
