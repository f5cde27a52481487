"""The Poisson bootstrap in memory and from an iterator, against the definitions in docs/large-data.md."""

import datetime
import decimal
import itertools
import json
import math
import pickle
import struct
import uuid
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import assert_same_results, command, same_bits

import isorand

OPTIONS = {"resampling": "poisson", "seed": 2**63 + 5, "n_resamples": 43, "confidence_level": 0.9}
THRESHOLDS = (41427, 17317, 5263, 1244, 240, 39, 5, 1)
LOW = 2**32 - 1


def philox(key, counter):
    c, k = [counter >> 32 * j & LOW for j in range(4)], [key & LOW, key >> 32]
    for _ in range(10):
        p, q = c[0] * 0xD2511F53, c[2] * 0xCD9E8D57
        c = [q >> 32 ^ c[1] ^ k[0], q & LOW, p >> 32 ^ c[3] ^ k[1], p & LOW]
        k = [k[0] + 0x9E3779B9 & LOW, k[1] + 0xBB67AE85 & LOW]
    return sum(word << 32 * j for j, word in enumerate(c))


def weights(keys, substream=0):
    """A row for each replicate."""
    secret = philox(OPTIONS["seed"], 2**62 + 1 + (substream << 64)) % 2**64
    blocks = [[philox(secret, key % 2**64 + (octet << 64)) for key in keys] for octet in range(6)]
    bits = np.array([[block >> 16 * (r % 8) & 0xFFFF for block in blocks[r // 8]] for r in range(43)])
    return sum(bits < threshold for threshold in THRESHOLDS)


def fnv(text):
    key = 0xCBF29CE484222325
    for byte in text.encode():
        key = (key ^ byte) * 0x100000001B3 % 2**64
    return key


def experiment(rows=900, seed=1):
    rng = np.random.default_rng(seed)
    user = rng.integers(0, rows // 2, rows)
    frame = pd.DataFrame({"user": user, "arm": np.array(["old", "new", "held"])[user % 3]})
    frame["views"] = rng.poisson(9, rows) + 1
    frame["spend"] = np.where(rng.random(rows) < 0.03, np.nan, rng.lognormal(size=rows))
    return frame


def test_the_weights_have_poissons_chances_and_a_mean_of_1():
    tails = [1 - sum(1 / math.e / math.factorial(j) for j in range(k + 1)) for k in range(8)]
    assert sum(THRESHOLDS) == 2**16
    assert np.abs(THRESHOLDS - np.array(tails) * 2**16).max() < 0.51


@pytest.mark.parametrize("device", ["oracle", "cpu:portable", "cpu"])
def test_rows_are_weighed_by_their_numbers_and_summed_exactly(device):
    x = isorand.normal(1100, seed=1, dtype="f64") * 10.0 ** (np.arange(1100) % 40 - 20)
    x[5] = np.nan
    got = isorand.bootstrap((x,), "mean", nan_policy="omit", substream=3, device=device, **OPTIONS)
    kept = [row for row in range(1100) if row != 5]
    exact = np.array([Fraction(value) for value in x[kept]])
    assert got.bootstrap_distribution.tolist() == [float(w @ exact / int(w.sum())) for w in weights(kept, 3)]


def test_dropped_rows_keep_their_numbers_on_an_executor_too():
    frame = experiment()
    frame.loc[[3, 500], "arm"] = None
    options = OPTIONS | {"group": "arm", "groups": ["new", "old"], "contrast": "lift", "nan_policy": "omit"}
    got = isorand.bootstrap(frame, "sum(spend) / sum(views)", **options)
    ratios = []
    for arm in options["groups"]:
        own = frame[frame.arm == arm].dropna()
        ratios.append((w := weights(own.index.tolist())) @ own.spend.to_numpy() / (w @ own.views.to_numpy()))
    np.testing.assert_allclose(got.bootstrap_distribution, ratios[0] / ratios[1] - 1, rtol=0, atol=1e-13)

    class Pickling(ThreadPoolExecutor):
        def submit(self, function, jobs, *more):
            return super().submit(function, pickle.loads(pickle.dumps(jobs)), *more)

    with Pickling(2) as executor:
        assert_same_results(got, isorand.bootstrap(frame, "sum(spend) / sum(views)", executor=executor, **options))


DAYS = np.datetime64("2020-01-01") + np.arange(120)
WHOLE = list(range(-7, 113))
LABELS = {
    "integers": (np.array(WHOLE), WHOLE),
    "floats": (np.array(WHOLE, "f4"), WHOLE),
    "numerals": ([f"{n}.0" for n in WHOLE], WHOLE),
    "objects": ([np.int8(n) if n % 2 else np.float32(n) for n in WHOLE], WHOLE),
    "decimals": ([decimal.Decimal(n) for n in WHOLE], WHOLE),
    "categories": (pd.Series(WHOLE).astype(pd.CategoricalDtype(range(200, -9, -1))), WHOLE),
    "long ids": (np.arange(120, dtype="u8") + np.uint64(2**64 - 120), list(range(-120, 0))),
    "longer ids": ([10**30 + n for n in WHOLE], [fnv(str(10**30 + n)) for n in WHOLE]),
    "halves": (np.array(WHOLE) + 0.5, [int.from_bytes(struct.pack("<d", n + 0.5), "little") for n in WHOLE]),
    "text": (pl.Series([f"ü{n}" for n in WHOLE]), [fnv(f"ü{n}") for n in WHOLE]),
    "bytes": (pa.array([b"u%d" % n for n in WHOLE]), [fnv(f"u{n}") for n in WHOLE]),
    "uuids": ([uuid.UUID(int=n) for n in range(120)], [fnv(str(uuid.UUID(int=n))) for n in range(120)]),
    "days": (DAYS, [fnv(str(day)) for day in DAYS]),
    "dates": (DAYS.astype(datetime.date), [fnv(str(day)) for day in DAYS]),
    "times": (pd.Series(DAYS + np.timedelta64(90, "m")), [fnv(f"{day} 01:30:00") for day in DAYS]),
}


@pytest.mark.parametrize("kind", LABELS)
def test_clusters_are_weighed_by_their_labels_keys(kind):
    labels, keys = LABELS[kind]
    x = np.arange(120) ** 2
    got = isorand.bootstrap((x,), "sum(x)", cluster=labels, **OPTIONS)
    assert got.bootstrap_distribution.tolist() == (weights(keys) @ x).tolist()


def test_each_column_has_the_result_that_it_has_alone():
    frame = experiment()
    options = OPTIONS | {"cluster": "user", "nan_policy": "omit"}
    both = isorand.bootstrap(frame, "mean", columns=["views", "spend"], each=True, **options)
    for column, values in zip(["views", "spend"], both.bootstrap_distribution, strict=True):
        assert same_bits(values, isorand.bootstrap(frame, "mean", columns=column, **options).bootstrap_distribution)


STUDIES = [
    ("mean", {"columns": "spend"}),
    ("ols", {"columns": ["spend", "views"], "cluster": "user"}),
    ("mean_diff", {"columns": "views", "group": "arm", "groups": ["new", "old"]}),
    ("std(log(spend))", {"group": "arm", "groups": "held", "cluster": "user", "method": "basic"}),
    ("sum(spend) / sum(views)", {"group": "arm", "groups": ["old", "new"], "cluster": "user", "contrast": "ratio"}),
]


@pytest.mark.parametrize(("statistic", "design"), STUDIES)
@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.RecordBatch.from_pandas])
def test_an_iterator_of_frames_gives_the_whole(statistic, design, convert):
    frame = experiment().sort_values("arm", kind="stable").reset_index(drop=True)
    frame.loc[[0, 700], "user"] = np.nan
    options = OPTIONS | design | {"nan_policy": "omit"}
    cuts = [0, 0, 1, 2, 250, 251, 800, 900]
    pieces = (convert(frame[first:end]) for first, end in itertools.pairwise(cuts))
    merged, whole = (isorand.bootstrap(data, statistic, **options) for data in (pieces, frame))
    assert_same_results(whole, merged)
    assert merged.receipt == whole.receipt


def test_few_units_are_flagged_and_a_constant_is_degenerate():
    with pytest.warns(isorand.StatisticsWarning, match="few_poisson_units"):
        isorand.bootstrap((np.arange(900.0),), "mean", cluster=np.arange(900) % 20, **OPTIONS)
    with pytest.warns(isorand.StatisticsWarning, match="degenerate"):
        assert isorand.bootstrap(iter([{"x": np.full(300, 0.1)}]), "mean(x)", **OPTIONS).standard_error == 0


@pytest.mark.parametrize(
    ("statistic", "options", "words"),
    [
        ("mean(views)", {"resampling": None}, "needs resampling='poisson'"),
        ("median(views)", {}, "needs sorted rows"),
        ("mean(views)", {"method": "BCa"}, "percentile or basic"),
        ("mean(views)", {"strata": "arm"}, "has no strata"),
        ("mean(views)", {"block": 5}, "blocks cannot have Poisson weights"),
        ("mean(views)", {"cluster": np.arange(900)}, "name of one column"),
        ("mean(views)", {"group": "arm"}, "two groups at most"),
        ("mean(views)", {"group": "arm", "groups": ["old", "nwe"]}, "no row is in the group 'nwe'"),
        ("mean(views)", {"progress": True}, "no executor= or progress="),
        ("mean(spend)", {}, "in piece 0: column 'spend' has a missing value"),
        ("mean(view)", {}, "nearest is 'views'"),
        ("mean", {"each": True}, "a call for each column"),
        ("mean_diff", {"columns": ["views", "user"]}, "paired=True"),
        ("accuracy", {"columns": ["views", "user"]}, r"mean\(truth == guess\)"),
        (np.mean, {}, "a name or a formula"),
    ],
)
def test_refusals(statistic, options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        isorand.bootstrap(iter([experiment()]), statistic, **OPTIONS | options)


def test_refusals_of_data():
    with pytest.raises(ValueError, match="gave no frames"):
        isorand.bootstrap(iter([]), "mean", **OPTIONS)
    with pytest.raises(TypeError, match="must give frames"):
        isorand.bootstrap(iter([1.0]), "mean", **OPTIONS)
    with pytest.raises(ValueError, match="has 1 cluster"):
        isorand.bootstrap(
            iter([{"x": [1, 2], "c": [7, 7]}, {"x": [3], "c": ["7.0"]}]), "mean(x)", cluster="c", **OPTIONS
        )
    with pytest.raises(TypeError, match="turn the labels into text"):
        isorand.bootstrap(([1, 2],), "mean", cluster=[(1, 2), (3, 4)], **OPTIONS)
    with pytest.raises(ValueError, match="takes no function"):
        isorand.bootstrap(([1, 2, 3],), lambda x: x[0], **OPTIONS)


@pytest.mark.parametrize("rows", [900, 400_000], ids=["whole", "streamed"])
def test_the_command_gives_the_same_keys(rows, tmp_path):
    spellings = ["{}", "00{}", "{}.5", "u{}", "\u00fc {}", "-{}", "{}0000000000000000000000"]
    names = [spellings[number % 7].format(number) for number in range(1, 700)] + ["alice", "bob"]
    rng = np.random.default_rng(1)
    frame = pl.DataFrame({"id": pl.Series(names)[rng.integers(701, size=rows)], "x": rng.integers(99, size=rows)})
    frame.write_csv(tmp_path / "ids.csv")
    options = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]
    line = ["bootstrap", tmp_path / "ids.csv", "--statistic=std(x)", "--cluster=id", "--json", *options]
    theirs, ours = json.loads(command(*line)), isorand.bootstrap(frame, "std(x)", cluster="id", **OPTIONS)
    assert (theirs["standard_error"], theirs["n_clusters"]) == (ours.standard_error, ours.n_clusters)
    assert theirs["receipt"]["data"] == ours.receipt["data"]
