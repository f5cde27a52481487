"""NumPy and safetensors load what `isorand gen` writes, and the metadata makes the same array again."""

import subprocess
import sys

import numpy as np
import safetensors

CASES = [
    ("bits --profile=mlx --dtype=u8 -n 5", "u1", (5,)),
    ("bits --profile=jax --dtype=u16 --shape=2,0,3", "u2", (2, 0, 3)),
    ("bits --offset=9 -n 0", "u4", (0,)),
    ("bits --dtype=u64 --substream=3 --shape=1,4,8,8", "u8", (1, 4, 8, 8)),
    ("integer --dtype=i32 --low=-3 --high=9 -n 7", "i4", (7,)),
    ("permutation -n 6 --replicate=2 --replicates=3", "i8", (3, 6)),
    ("normal --profile=mlx --via-f32 --dtype=f16 --std=0.1 -n 7", "f2", (7,)),
    ("normal --profile=torch-cuda --card=T4 --position=8 -n 7", "f4", (7,)),
    ("uniform --dtype=f64 --low=0.1 --high=0.30000000000000004 -n 7", "f8", (7,)),
]


def gen(*arguments):
    return subprocess.run([sys.argv[1], "gen", *arguments], stdout=subprocess.PIPE, check=True).stdout


for text, dtype, shape in CASES:
    request = [*text.split(), "--seed=-1"]
    raw = gen(*request, "--format=raw")
    gen(*request, "-o", "a.npy")
    gen(*request, "-o", "a.safetensors")
    with safetensors.safe_open("a.safetensors", "numpy") as file:
        metadata, tensor = file.metadata(), file.get_tensor("values")
    for array in (np.load("a.npy"), tensor):
        assert (array.dtype, array.shape, array.tobytes()) == (np.dtype(dtype), shape, raw), text
    assert metadata.pop("isorand") == "1"
    op = metadata.pop("op")
    options = [f"--{name}" if value == "true" else f"--{name}={value}" for name, value in metadata.items()]
    assert gen(op, *options, "--format=raw") == raw, text

gen("normal", "--seed=1", "-n3", "--dtype=bf16", "-o", "a.safetensors")
with open("a.safetensors", "rb") as saved:
    ((_, bf16),) = safetensors.deserialize(saved.read())
assert (bf16["dtype"], bf16["shape"], len(bf16["data"])) == ("BF16", [3], 6)
