"""The Poisson bootstrap of a Dask frame, on threads and on a real cluster of local processes."""

import os
import signal

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
from support import assert_same_results

import isorand

OPTIONS = {"resampling": "poisson", "seed": 8, "n_resamples": 199}
FORMULA = "sum(clicks) / sum(views)"
CONTRAST = OPTIONS | {"cluster": "user", "group": "arm", "contrast": "lift", "nan_policy": "omit"}
FILES = 20


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(2)
    user = np.sort(rng.integers(0, 3000, 20_000))
    frame = pd.DataFrame({"user": [f"u{n}" for n in user], "arm": np.where(user < 1400, "old", "new"), "note": "text"})
    frame["views"] = rng.poisson(9, len(user)) + 1
    frame["clicks"] = np.where(rng.random(len(user)) < 0.01, np.nan, rng.binomial(frame.views, 0.2) / 10)
    return frame


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("events")
    dd.from_pandas(frame, npartitions=FILES).to_parquet(path, write_index=False)
    return path


def assert_same(merged, whole):
    assert_same_results(whole, merged)
    assert merged.receipt == whole.receipt


def test_a_folder_of_parquet_files_gives_the_frame_in_memory(frame, folder):
    counts = []
    merged = isorand.bootstrap(dd.read_parquet(folder), FORMULA, progress=lambda *pair: counts.append(pair), **CONTRAST)
    assert_same(merged, isorand.bootstrap(frame, FORMULA, **CONTRAST))
    assert merged.groups == ("old", "new")
    assert counts == [(done + 1, len(counts)) for done in range(len(counts))] != []


@pytest.mark.parametrize("partitions", [1, 3, 70])
def test_clustered_rows_may_come_in_any_order(frame, partitions):
    options = CONTRAST | {"groups": ["new", "old"]}
    parts = dd.from_pandas(frame.sample(frac=1, random_state=partitions).reset_index(drop=True), npartitions=partitions)
    assert_same(isorand.bootstrap(parts, FORMULA, **options), isorand.bootstrap(frame, FORMULA, **options))


def test_rows_are_numbered_across_partitions_that_a_filter_has_emptied(frame, folder):
    parts = dd.read_parquet(folder)
    whole = isorand.bootstrap(frame[frame.arm == "new"], "std", columns="views", **OPTIONS)
    assert_same(isorand.bootstrap(parts[parts.arm == "new"].views, "std", **OPTIONS), whole)


@pytest.mark.parametrize(("design", "passes"), [({"cluster": "user"}, 1), ({}, 2)])
def test_clusters_take_one_pass_and_rows_also_a_count(frame, design, passes):
    reads = []
    parts = dd.from_map(lambda first: reads.append(first) or frame[first::9], range(9), meta=frame[:0])
    isorand.bootstrap(parts, "mean(views)", **OPTIONS, **design)
    assert sorted(reads) == sorted(passes * list(range(9)))


def test_refusals(frame, folder):
    def unread(_):
        raise AssertionError("a mistake should show before a partition is read")

    parts = dd.from_map(unread, range(2), meta=frame[:0])
    for statistic, options, words in [
        ("mean(views)", {"resampling": None}, "needs resampling='poisson'"),
        ("median(views)", {}, "needs sorted rows"),
        ("mean(views)", {"method": "BCa"}, "percentile or basic"),
        ("mean(views)", {"cluster": "usr"}, "did you mean 'user'"),
    ]:
        with pytest.raises(ValueError, match=words):
            isorand.bootstrap(parts, statistic, **OPTIONS | options)
    with pytest.raises(TypeError, match="takes a Dask frame"):
        isorand.permutation_test(parts, "mean(views)", group="arm")
    with pytest.raises(ValueError, match=r"in partition \d+: column 'clicks' has a missing value"):
        isorand.bootstrap(dd.read_parquet(folder), FORMULA, **OPTIONS)
    sizes = iter(range(100, 200))
    changing = dd.from_map(lambda _: frame[: next(sizes)], range(2), meta=frame[:0])
    with pytest.raises(ValueError, match="the same rows each time"):
        isorand.bootstrap(changing, "mean(views)", **OPTIONS)


def test_a_cluster_survives_a_killed_worker_with_the_same_bits(frame, folder, tmp_path):
    """The worker that reaches a late partition dies there, and takes the sums that it holds with it."""

    def die_once(partition, partition_info=None):
        if partition_info["number"] == FILES // 2 and not (tmp_path / "victim").exists():
            (tmp_path / "victim").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return partition

    counts = []
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, silence_logs=50) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        before = set(client.run(os.getpid).values())
        parts = dd.read_parquet(folder)
        doomed = parts.map_partitions(die_once, meta=parts._meta)
        merged = isorand.bootstrap(doomed, FORMULA, executor=client, progress=lambda *p: counts.append(p), **CONTRAST)
        assert int((tmp_path / "victim").read_text()) in before - set(client.run(os.getpid).values())
        assert_same(merged, isorand.bootstrap(frame, FORMULA, **CONTRAST))
        assert counts[-1] == (FILES, FILES)
        with client.as_current():
            kept = client.persist(dd.from_pandas(frame[["views"]], npartitions=3))
            assert_same(*(isorand.bootstrap(data, "var(views)", **OPTIONS) for data in (kept, frame)))
