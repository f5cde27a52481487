"""Executors, a real Dask cluster, and Dask arrays."""

import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import distributed
import numpy as np
import pytest
from support import INDEX_OPS, assert_same_results, function_of, options_of, same_bits

import isorand
import isorand.dask

X, Y = (isorand.normal((n, 2), seed=n, dtype="f64").round(2) for n in (300, 211))
GAPPY = np.where(np.eye(40, 11), np.nan, isorand.normal((40, 11), seed=1, dtype="f64"))


def studies(executor):
    options = {"seed": 1, "n_resamples": 999, "executor": executor}
    first = isorand.bootstrap((X,), np.std, cluster=np.arange(300) // 7, **options)
    yield first
    yield isorand.bootstrap((X,), np.std, cluster=np.arange(300) // 7, bootstrap_result=first, **options)
    yield isorand.bootstrap((X, X[::-1]), "pearson", **options)
    yield isorand.bootstrap((Y,), np.sum, strata=np.arange(211) % 3, batch=50, fuse=False, **options)
    yield isorand.bootstrap((GAPPY,), np.sum, nan_policy="omit", fuse=False, **options)
    yield isorand.bootstrap((GAPPY, GAPPY[::-1]), "pearson", nan_policy="omit", **options)
    yield isorand.bootstrap((X,), "mean(x) / std(x)", method="studentized", **options)
    yield isorand.permutation_test((X, Y), "welch_t", adjust="max-t", keep_distribution=False, **options)
    yield isorand.permutation_test((X, Y), "median_diff", **options)
    yield isorand.permutation_test((X[:5], Y[:6]), "mean_diff", keep_distribution=False, **options)
    yield isorand.permutation_test((X[:9],), np.sum, permutation_type="samples", batch=30, fuse=False, **options)
    yield isorand.permutation_test((X[:1], Y[:1]), "mean_diff", **options)  # fewer replicates than shards


def assert_same_as_one_process(executor):
    for spread, alone in zip(studies(executor), studies(None), strict=True):
        assert_same_results(spread, alone)


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_threads():
    with ThreadPoolExecutor(3) as pool:
        assert_same_as_one_process(pool)
        with pytest.raises(isorand.DeviceError, match="is missing"):
            isorand.bootstrap((X,), "mean", executor=pool, device="cuda:99")


def test_processes():
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        assert_same_as_one_process(pool)


def test_dask(client):
    assert_same_as_one_process(client)
    assert_same_as_one_process(client.get_executor())


def test_the_data_is_not_sent_with_each_shard(client):
    def bytes_received(dask_scheduler):
        return sum(len(distributed.protocol.pickle.dumps(task.run_spec)) for task in dask_scheduler.tasks.values())

    x, held = isorand.normal(10**5, seed=1, dtype="f64"), []
    isorand.bootstrap(
        (x,), "mean", seed=1, executor=client, progress=lambda *_: held.append(client.run_on_scheduler(bytes_received))
    )
    assert len(held) == 8 and x.nbytes < held[0] < 1.5 * x.nbytes


@pytest.mark.parametrize("statistic", ["median", lambda x, axis: np.abs(x).mean(axis)])
def test_a_worker_killed_partway_changes_no_bit(client, statistic):
    x, killed = isorand.normal(4000, seed=1, dtype="f64"), []
    options = {"seed": 1, "n_resamples": 200_000 if statistic == "median" else 20_000, "fuse": False}
    client.wait_for_workers(2)
    processes = client.run(os.getpid)

    def kill_a_busy_worker(done, total):
        if not killed:
            running, held = client.processing(), client.has_what()
            killed.append(max(processes, key=lambda address: len(running[address]) + len(held[address])))
            os.kill(processes[killed[0]], signal.SIGKILL)

    spread = isorand.bootstrap((x,), statistic, executor=client, progress=kill_a_busy_worker, **options)
    assert killed[0] not in client.nthreads()
    assert_same_results(spread, isorand.bootstrap((x,), statistic, **options))


def test_any_chunks_of_any_row_are_windows_of_one_request():
    random = np.random.default_rng(3)
    for row in isorand.ops():
        options = options_of(row)
        if row.dtype == "bf16":
            continue
        if row.op in INDEX_OPS:
            size, chunks = 11, 2 if "replicates" in row.options else "auto"
            options |= {"replicates": range(3, 8)} if "replicates" in row.options else {}
        else:
            size, chunks = (3, 4, 5), tuple(random.integers(2, 6, 3).tolist())
        lazy = function_of(row, isorand.dask)(size, chunks=chunks, **options)
        assert same_bits(lazy.compute(scheduler="sync"), function_of(row)(size, **options)), row


def test_a_lazy_array_on_the_cluster(client):
    lazy = isorand.dask.uniform((10**4, 10**6), seed=1, offset=5, dtype="f64")
    assert (
        lazy.chunks[1] == (10**6,) and lazy.name != isorand.dask.uniform(lazy.shape, seed=2, offset=5, dtype="f64").name
    )
    expected = isorand.uniform(9, seed=1, offset=5 + 10**10 - 9, dtype="f64")
    assert same_bits(client.compute(lazy[-1, -9:]).result(), expected)
    for shape in ((), (0, 3), 7):
        assert same_bits(isorand.dask.normal(shape, seed=1).compute(scheduler="sync"), isorand.normal(shape, seed=1))


@pytest.mark.parametrize("part", [{"whole": (9, 20), "corner": (2, 3)}, {"offset": 7, "total": 99}, {"total": 99}])
def test_a_lazy_array_may_be_a_block_or_a_window(part):
    lazy = isorand.dask.normal((5, 7), chunks=(2, 3), seed=1, profile="mlx", **part)
    assert same_bits(lazy.compute(scheduler="sync"), isorand.normal((5, 7), seed=1, profile="mlx", **part))


def test_a_lazy_array_is_refused_at_once():
    with pytest.raises(ValueError, match="negative"):
        isorand.dask.normal(9, seed=1, std=-1)
    with pytest.raises(ValueError, match="whole replicates"):
        isorand.dask.permutation(9, seed=1, replicates=4, chunks=(2, 3))
    with pytest.raises(TypeError, match="bfloat16"):
        isorand.dask.normal(9, seed=1, dtype="bf16")
