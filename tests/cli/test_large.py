"""Files larger than the memory that the command may use."""

import json
import os
import subprocess

import numpy as np
import pytest


def test_a_file_of_more_than_2_to_the_32_elements_streams_in_little_memory(isorand):
    count = 2**32 + 5
    for name, last in (("a.raw", b"\0"), ("b.raw", b"\1")):
        with open(name, "wb") as file:  # a hole, which takes no disk
            file.seek(count - 1)
            file.write(last)
    line = [isorand.binary, "diff", "a.raw", "b.raw", "--dtype", "u8", "--json"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as run:
        result = json.load(run.stdout)
        peak_bytes = os.wait4(run.pid, 0)[2].ru_maxrss * 1024
    assert (result["mismatches"], result["first_index"]) == (1, count - 1)
    assert peak_bytes < 256 * 2**20


@pytest.mark.parametrize("command", ["bootstrap --statistic mean", "permutation-test --statistic mean"])
def test_many_columns_take_memory_for_their_data_and_not_for_their_replicates(isorand, command):
    """The replicates of all the columns would take 160 MB, and the data takes 6 MB."""
    np.save("wide.npy", np.random.default_rng(1).standard_normal((40, 20000)))
    line = [isorand.binary, *command.split(), "wide.npy", "--each", "--n-resamples=999", "--device=cpu"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as run:
        lines = sum(1 for _ in run.stdout)
        peak_bytes = os.wait4(run.pid, 0)[2].ru_maxrss * 1024
    assert lines > 20000
    assert peak_bytes < 100 * 2**20


def test_a_poisson_bootstrap_streams_standard_input_in_constant_memory(isorand):
    """The longer table's column alone would take 128 MB."""
    block, peaks = b"".join(b"%d\n" % (row % 977) for row in range(100_000)), []
    line = [isorand.binary, "bootstrap", "-", "--statistic=mean", "--resampling=poisson", "--n-resamples=39", "--json"]
    for blocks in (20, 160):
        with subprocess.Popen(
            [*line, "--device=cpu", "--threads=1"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as run:
            run.stdin.writelines([b"x\n", *[block] * blocks])
            run.stdin.flush()
            with open(f"/proc/{run.pid}/status") as status:  # ru_maxrss would count this process's memory too
                peaks += [int(text.split()[1]) * 1024 for text in status if text.startswith("VmHWM")]
            assert json.loads(run.communicate()[0])["n_rows"] == blocks * 100_000
    assert peaks[1] < min(peaks[0] + 16 * 2**20, 80 * 2**20)
