"""Files larger than the memory that the command may use."""

import json
import os
import subprocess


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
