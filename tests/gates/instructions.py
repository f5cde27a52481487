"""The instructions that Oclgrind runs for a whole study, which include any that hide behind a branch.

usage: instructions.py ISORAND        These are counts, not timings.
"""

import os
import random
import re
import subprocess
import sys
import tempfile

OCLGRIND = {"OCL_ICD_VENDORS": "/usr/lib/oclgrind/liboclgrind-rt-icd.so", "OCLGRIND_INST_COUNTS": "1"}
MEAN = ["bootstrap", "--statistic=mean", "--method=percentile"]
TWO_GROUPS = ["permutation-test", "--statistic=mean_diff", "--group=g"]
WORDS = 1024

# A study, its rows and replicates, and its bars for each row: in instructions, and in the cost of making one word.
STUDIES = [
    (MEAN, 1000, 20, 60, 2),
    (MEAN, 2101, 4, 88, 2),
    (MEAN, 9001, 1, 88, 2),
    ([*MEAN, "--block=10"], 3001, 20, 44, 1),
    ([*MEAN, "--resampling=poisson"], 3001, 8, 88, 2),
    (TWO_GROUPS, 1000, 20, 150, 4),
    (TWO_GROUPS, 3001, 4, 130, 3),
    (TWO_GROUPS, 20000, 2, 100, 3),
]


def instructions(kernels, *arguments):
    """Those of the kernels whose names start so; the check at opening runs others."""
    command = [sys.argv[1], *arguments, "--seed=1", "--device=opencl"]
    done = subprocess.run(command, env=os.environ | OCLGRIND, check=True, capture_output=True, text=True)
    reports = re.findall(r"Instructions executed for kernel '(\w+)':\n((?: *[\d,]+ - .*\n)+)", done.stdout)
    lines = [line for name, report in reports if name.startswith(kernels) for line in report.splitlines()]
    assert lines, done.stdout
    return sum(int(line.split()[0].replace(",", "")) for line in lines)


def main():
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        word = instructions("fill_v1_bits", "gen", "bits", f"-n{WORDS}", f"-o{folder}/words.npy") / WORDS
        print(f"a word takes {word:.1f} instructions")
        for (command, *options), rows, replicates, bar, bar_in_words in STUDIES:
            numbers, path = random.Random(rows), f"{folder}/rows.csv"
            with open(path, "w") as file:
                file.write("x,g\n" + "".join(f"{numbers.gauss(0, 1)!r},{'ab'[i % 2]}\n" for i in range(rows)))
            total = instructions(
                ("study_", "sort_"), command, path, "--columns=x", f"--n-resamples={replicates}", *options
            )
            cost = total / rows / replicates
            print(f"{command} {options[-1]}, {rows} x {replicates}: {cost:.1f} a row, or {cost / word:.2f} words")
            passed &= cost <= min(bar, bar_in_words * word)
    assert passed


if __name__ == "__main__":
    main()
