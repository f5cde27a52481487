#!/usr/bin/env python3
"""Record known answers from the real libraries, one JSON line each (docs/testing.md).

usage: record.py torch-cuda | curand CARD_PROGRAM     on an NVIDIA card
       record.py torch-cpu | mlx | numpy              anywhere
"""

import hashlib
import itertools
import json
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Call = dict[str, Any]
SEEDS = (0, 42, 2**32 + 7, 0x123456789ABCDEF0, 2**64 - 1)


def call(op: str, dtype: str, n: int, **params: float) -> Call:
    return {"op": op, "dtype": dtype, "n": n, **{k: str(v) for k, v in params.items()}}


def emit(profile: str, source: str, seed: int, calls: list[Call], values: NDArray[Any], **params: object) -> None:
    """One line for the last of `calls`; the others were made before it on the same generator."""
    last = dict(calls[-1])
    line = {"profile": profile, "seed": str(seed), **{k: last.pop(k) for k in ("op", "dtype", "n")}}
    line["params"] = {**last, **{k: str(v) for k, v in params.items()}}
    if len(calls) > 1:
        line["params"]["before"] = calls[:-1]
    bits = values.view(f"u{values.itemsize}")
    line["head"] = [f"{b:0{2 * values.itemsize}x}" for b in bits[:8]]
    line["sha256"] = hashlib.sha256(bits.tobytes()).hexdigest()
    print(json.dumps({**line, "source": source}, separators=(",", ":")))


def seeded(histories: Iterator[list[Call]]) -> Iterator[tuple[int, list[Call]]]:
    return zip(itertools.cycle(SEEDS), histories)


def torch_histories(sizes: list[int]) -> Iterator[list[Call]]:
    floats = ("f32", "f16", "bf16")
    kinds = [call("randn", t, 0) for t in floats] + [call("rand", t, 0) for t in (*floats, "f64")]
    kinds += [call("randint", t, 0, low=-5, high=h) for t in ("i32", "i64") for h in (995, 2**31 - 1)]
    for kind, n in itertools.product(kinds, sizes):
        yield [{**kind, "n": n}]
    for kind, n in itertools.product(kinds, sizes[-3:-1]):
        yield [{**kind, "n": n}, call("randn", "f32", 5), {**kind, "n": 1003}]
    for t, (mean, std) in itertools.product(floats, ((0.3, 1.7), (-1000, 17), (2, 0), (0, 1e-6))):
        for n in (9, 100003):
            yield [call("randn", t, n, mean=mean, std=std)]
    for t, (low, high) in itertools.product((*floats, "f64"), ((-0.3, 1.9), (100, 101), (-3.7, 11.3), (-1, 0))):
        yield [call("rand", t, 100003, low=low, high=high)]
    for high in (-4, 2**28 - 6, 2**28 - 5, 2**32 - 6, 2**32 - 5, 2**62 + 9):
        yield [call("randint", "i64", 100003, low=-5, high=high)]


def record_torch(device: str) -> None:
    import torch

    types = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
    types |= {"i32": torch.int32, "i64": torch.int64}
    source, sizes, card = f"PyTorch {torch.__version__}", [1, 15, 16, 17, 33, 1003, 70001], {}
    if device == "cuda":
        gpu = torch.cuda.get_device_properties(0)
        t = gpu.multi_processor_count * (gpu.max_threads_per_multi_processor // 256) * 256
        sizes, card = [1, t - 1, t, t + 1, 4 * t, 4 * t + 1, 2**24 + 3], {"card": t}
    source += f", {gpu.name}" if card else f" {torch.backends.cpu.get_cpu_capability()}"
    for seed, calls in seeded(torch_histories(sizes)):
        generator = torch.Generator(device).manual_seed(seed)
        for c in calls:
            out = torch.empty(c["n"], dtype=types[c["dtype"]], device=device)
            if c["op"] == "randn":
                out.normal_(float(c.get("mean", 0)), float(c.get("std", 1)), generator=generator)
            elif c["op"] == "rand":
                out.uniform_(float(c.get("low", 0)), float(c.get("high", 1)), generator=generator)
            else:
                out.random_(int(c["low"]), int(c["high"]), generator=generator)
        legacy = {"half": "legacy"} if not card and torch.__version__ < "2.11" else {}
        if legacy and out.element_size() != 2:
            continue
        values = out.cpu().view(torch.uint8).numpy().view(f"u{out.element_size()}")
        after = {"position_after": generator.get_offset()} if card else {}
        emit(f"torch-{device}", source, seed, calls, values, **card, **after, **legacy)


def record_curand(card_program: str) -> None:
    import cupy
    from cupy_backends.cuda.libs import curand

    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    source = f"cuRAND {curand.getVersion()}, {name}"
    plain = {"generate": curand.generate, "generate_uniform": curand.generateUniform}
    plain["generate_uniform_double"] = curand.generateUniformDouble
    kinds = [call("generate", "u32", 0), call("generate_uniform", "f32", 0), call("generate_normal", "f32", 0)]
    cases = [(at, [{**kind, "n": 600002}]) for kind in kinds for at in (0, 4, 6, 262142, 2**40)]
    cases += [(0, [{**a, "n": n}, {**b, "n": 1000}]) for a in kinds for b in kinds for n in (6, 262152)]
    cases += [(0, [call("generate_normal", "f32", 1000, mean=0.3, std=1.7)])]
    cases += [(0, [call("generate_uniform_double", "f64", 600001)])]
    for seed, (offset, calls) in zip(itertools.cycle(SEEDS), cases):
        generator = curand.createGenerator(curand.CURAND_RNG_PSEUDO_PHILOX4_32_10)
        curand.setPseudoRandomGeneratorSeed(generator, seed)
        curand.setGeneratorOffset(generator, offset)
        for c in calls:
            out = cupy.empty(c["n"], dtype="u8" if c["dtype"] == "f64" else "u4")
            if c["op"] in plain:
                plain[c["op"]](generator, out.data.ptr, c["n"])
            else:
                curand.generateNormal(generator, out.data.ptr, c["n"], float(c.get("mean", 0)), float(c.get("std", 1)))
        emit("curand", source, seed, calls, out.get(), offset=offset)
        curand.destroyGenerator(generator)
    for seed, subsequence, offset in zip(SEEDS, (0, 1, 2**32, 2**64 - 1, 7), (0, 1, 6, 262143, 2**50 + 3), strict=True):
        command = [card_program, "normal", str(seed), str(subsequence), str(offset), "10001"]
        values = np.frombuffer(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout, dtype="u4")
        emit(
            "curand",
            source,
            seed,
            [call("curand_normal", "f32", 10001)],
            values,
            subsequence=subsequence,
            offset=offset,
        )


def record_mlx() -> None:
    import mlx.core as mx

    bounds = [(0, 10), (-5, 5), (-1000, -1), (-1, 0), (2**24 - 3, 2**24 + 5), (2**30 - 100, 2**30), (-(2**30), 2**30)]
    bounds += [(-(2**30), 7 - 2**30), (2**25 + 1, 2**25 + 2), (-123456789, 987654321)]
    calls = ([call("randint", "i32", n, lo=lo, hi=hi)] for lo, hi in bounds for n in (7, 200001))
    for seed, (c,) in seeded(calls):
        values = mx.random.randint(int(c["lo"]), int(c["hi"]), (c["n"],), key=mx.random.key(seed))
        emit("mlx", f"MLX {mx.__version__}, Linux x86-64 CPU", seed, [c], np.array(values))


def record_numpy() -> None:
    """Calls that mix widths, where NumPy keeps the unused half of a word for the next f32."""
    kinds = [("raw", "u64"), ("random", "f64"), ("random", "f32")]
    histories = (
        [call("random", "f32", n), call(*middle, 3), call(*last, m)]
        for n, m in ((1, 1), (4, 9), (7, 1000))
        for middle, last in itertools.product(kinds, kinds)
    )
    for seed, calls in seeded(histories):
        generator = np.random.Generator(np.random.Philox(seed))
        values: Any = None
        for c in calls:
            if c["op"] == "raw":
                values = generator.bit_generator.random_raw(c["n"])
            else:
                values = generator.random(c["n"], dtype=np.float32 if c["dtype"] == "f32" else np.float64)
        emit("numpy", f"NumPy {np.__version__}", seed, calls, np.asarray(values))


def main() -> None:
    match sys.argv[1:]:
        case ["torch-cuda" | "torch-cpu" as profile]:
            record_torch(profile.removeprefix("torch-"))
        case ["curand", card_program]:
            record_curand(card_program)
        case ["mlx"]:
            record_mlx()
        case ["numpy"]:
            record_numpy()
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
