"""NumPy and safetensors load what `isorand gen` writes, and the metadata makes the same array again."""

from pathlib import Path

import numpy as np
import pytest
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
    ("brownian --start=14.6 --end=0.03 --substream=2 -n 7", "f4", (7,)),
    ("normal --profile=mlx --shape=2,3 --whole=5,7 --corner=1,4", "f4", (2, 3)),
    ("integer --profile=jax --high=2147483648 -n 7", "i4", (7,)),
    ("uniform --profile=numpy -n 7", "f8", (7,)),
]


@pytest.mark.parametrize(("text", "dtype", "shape"), CASES)
def test_every_format_holds_the_same_array(isorand, text, dtype, shape):
    request = f"gen {text} --seed=-1"
    raw = isorand(f"{request} --format=raw").stdout
    isorand(f"{request} -o a.npy")
    isorand(f"{request} -o a.safetensors")
    with safetensors.safe_open("a.safetensors", "numpy") as file:
        metadata, tensor = file.metadata(), file.get_tensor("values")
    for array in (np.load("a.npy"), tensor):
        assert (array.dtype, array.shape, array.tobytes()) == (np.dtype(dtype), shape, raw)
    assert metadata.pop("isorand") == "1"
    op = metadata.pop("op")
    options = " ".join(f"--{name}" if value == "true" else f"--{name}={value}" for name, value in metadata.items())
    assert isorand(f"gen {op} {options} --format=raw").stdout == raw
    assert isorand.json("diff a.npy a.safetensors")["mismatches"] == 0
    if tensor.size == 0:
        assert "empty" in isorand.refusal("verify a.safetensors")
        return
    assert isorand.json("verify a.safetensors")["elements"] == [tensor.size] * 2
    assert isorand.json("verify a.safetensors")["mismatches"] == 0
    assert isorand.json("verify a.safetensors --seed 5")["mismatches"] > 0


def test_bf16_loads(isorand):
    isorand("gen normal --seed=1 -n3 --dtype=bf16 -o a.safetensors")
    ((_, bf16),) = safetensors.deserialize(Path("a.safetensors").read_bytes())
    assert (bf16["dtype"], bf16["shape"], len(bf16["data"])) == ("BF16", [3], 6)


@pytest.mark.parametrize("dtype", ["f2", ">f4", "f8", "i1", ">i2", "u2", ">i4", "i8", "?"])
def test_a_table_in_any_type_and_order_gives_its_mean(isorand, dtype):
    table = np.asfortranarray((np.arange(24).reshape(12, 2) * 7 % 11 - (4 if dtype[-2:-1] != "u" else 0)).astype(dtype))
    np.save("t.npy", table)
    run = isorand("bootstrap t.npy --columns 1 --statistic mean --n-resamples 9 --json")
    assert float(run.stdout.split(b'"statistic":')[1].split(b",")[0]) == table[:, 1].astype(float).mean()
