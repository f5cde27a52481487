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
