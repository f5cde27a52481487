"""The package as a guest in a process: its import, the GIL, Ctrl-C and fork."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import run_python, same_bits

import isorand

X = isorand.normal(10**5, seed=1, dtype="f64")


def test_importing_and_using_the_cpu_loads_no_driver_and_no_framework():
    loaded = run_python(
        "import sys, isorand; isorand.normal(9, seed=1, device='auto'); isorand.bootstrap(([1, 2, 4, 8],), 'mean');"
        "print(*sys.modules, open('/proc/self/maps').read())"
    )
    assert "_core.abi3.so" in loaded
    assert not {"torch", "dask", "scipy", "pandas", "concurrent.futures"} & set(loaded.split())
    assert "libcuda" not in loaded and "libOpenCL" not in loaded


def interrupt_when(has_begun, call):
    """The watcher runs only if the call lets go of the GIL, since nothing else will make this thread switch."""
    done = threading.Event()

    def watch():
        while not done.wait(0.001):
            if has_begun():
                os.kill(os.getpid(), signal.SIGINT)
                return

    watcher, interval = threading.Thread(target=watch), sys.getswitchinterval()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setswitchinterval(1000)
    try:
        watcher.start()
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        done.set()
        watcher.join()
        sys.setswitchinterval(interval)
        signal.signal(signal.SIGINT, handler)


def test_a_long_fill_stops_partway():
    out = np.zeros(2**28, np.float32)
    interrupt_when(lambda: out[0] != 0, lambda: isorand.normal(seed=1, out=out, device="oracle"))
    assert out[0] == isorand.normal((), seed=1) and out[-1] == 0


def test_an_interrupted_generator_has_not_moved():
    out, generator = np.zeros(2**28, np.float32), isorand.Generator(1, profile="torch-cpu", device="oracle")
    interrupt_when(lambda: out[0] != 0, lambda: generator.standard_normal(out=out))
    assert out[-1] == 0 and same_bits(generator.standard_normal(32), out[:32])


@pytest.mark.parametrize("has_executor", [False, True])
def test_a_statistic_of_many_days_stops(has_executor):
    looks = iter(range(100))
    with ThreadPoolExecutor(2) as pool:
        options = {"n_resamples": 10**11, "executor": pool if has_executor else None}
        interrupt_when(lambda: next(looks) == 99, lambda: isorand.permutation_test((X, X), "mean_diff", **options))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_generator_in_use_at_a_fork_goes_on_in_the_child_from_before_that_draw():
    out, generator = np.zeros(2**24, np.float32), isorand.Generator(1, profile="torch-cpu", device="oracle")
    drawer = threading.Thread(target=lambda: generator.random(out=out))
    drawer.start()
    while out[1000] == 0:
        pass
    if (child := os.fork()) == 0:
        signal.alarm(20)
        was_in_use = out[-1] == 0
        os._exit(0 if was_in_use and same_bits(generator.random(999), out[:999]) else 1)
    drawer.join()
    assert os.waitpid(child, 0)[1] == 0


def test_threads_fill_serial_rows_side_by_side():
    def strided(seed):
        return isorand.normal(seed=seed, profile="xoshiro", out=np.empty((200_000, 2))[:, 0])

    with ThreadPoolExecutor(4) as pool:
        for seed, made in enumerate(pool.map(strided, range(8))):
            assert same_bits(made, isorand.normal(200_000, seed=seed, profile="xoshiro"))
