#!/usr/bin/env python3
"""Record known answers from the real libraries, one JSON line each (docs/testing.md).

usage: record.py torch-cuda | curand                   on an NVIDIA card
       record.py torch-cpu | randperm | mlx | numpy    anywhere
       record.py odd-bounds                            anywhere, with JAX, MLX and PyTorch
"""

import hashlib
import itertools
import json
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
    types |= {"i32": torch.int32, "i64": torch.int64, "u8": torch.uint8}
    source, sizes, card = f"PyTorch {torch.__version__}", [1, 15, 16, 17, 33, 1003, 70001], {}
    if device == "cuda":
        gpu = torch.cuda.get_device_properties(0)
        t = gpu.multi_processor_count * (gpu.max_threads_per_multi_processor // 256) * 256
        sizes, card = [1, t - 1, t, t + 1, 4 * t, 4 * t + 1, 2**24 + 3], {"card": t}
    source += f", {gpu.name}" if card else f" {torch.backends.cpu.get_cpu_capability()}"
    own = [call("bernoulli", "u8", sizes[-2], p=p) for p in (0.3, 1)] if card else []
    for seed, calls in seeded(itertools.chain(torch_histories(sizes), ([c] for c in own))):
        generator = torch.Generator(device).manual_seed(seed)
        for c in calls:
            out = torch.empty(c["n"], dtype=types[c["dtype"]], device=device)
            if c["op"] == "randn":
                out.normal_(float(c.get("mean", 0)), float(c.get("std", 1)), generator=generator)
            elif c["op"] == "rand":
                out.uniform_(float(c.get("low", 0)), float(c.get("high", 1)), generator=generator)
            elif c["op"] == "bernoulli":
                out.bernoulli_(float(c["p"]), generator=generator)
            else:
                out.random_(int(c["low"]), int(c["high"]), generator=generator)
        legacy = {"half": "legacy"} if not card and torch.__version__ < "2.11" else {}
        if legacy and out.element_size() != 2:
            continue
        values = out.cpu().view(torch.uint8).numpy().view(f"u{out.element_size()}")
        after = {"position_after": generator.get_offset()} if card else {}
        emit(f"torch-{device}", source, seed, calls, values, **card, **after, **legacy)


def record_randperm() -> None:
    import torch

    for seed, n, dtype in zip(
        itertools.cycle(SEEDS), (1, 2, 3, 624, 1025, 1026, 300007), itertools.cycle(("i64", "i32"))
    ):
        generator, kind = torch.Generator().manual_seed(seed), getattr(torch, dtype.replace("i", "int"))
        calls = [call("permutation", dtype, n), call("rand", "f32", 9)]
        made = [torch.randperm(n, generator=generator, dtype=kind), torch.rand(9, generator=generator)]
        for j, values in enumerate(made):
            emit("torch-cpu", f"PyTorch {torch.__version__}", seed, calls[: j + 1], values.numpy())


def record_curand() -> None:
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


def record_mlx() -> None:
    import mlx.core as mx

    bounds = [(0, 10), (-5, 5), (-1000, -1), (-1, 0), (2**24 - 3, 2**24 + 5), (2**30 - 100, 2**30), (-(2**30), 2**30)]
    bounds += [(-(2**30), 7 - 2**30), (2**25 + 1, 2**25 + 2), (-123456789, 987654321)]
    calls = ([call("randint", "i32", n, lo=lo, hi=hi)] for lo, hi in bounds for n in (7, 200001))
    for seed, (c,) in seeded(calls):
        values = mx.random.randint(int(c["lo"]), int(c["hi"]), (c["n"],), key=mx.random.key(seed))
        emit("mlx", f"MLX {mx.__version__}, Linux x86-64 CPU", seed, [c], np.array(values))


def record_odd_jax() -> None:
    """Parameters that a library accepts and v1 does not, here and below."""
    import jax

    jax.config.update("jax_enable_x64", True)
    key, source, shape = jax.random.key(7), f"JAX {jax.__version__}, x86-64 CPU", (1001,)

    def record(c: Call, values: Any) -> None:
        emit("jax", source, 7, [c], np.array(values))

    bounds = [("i32", 3, 3), ("i64", 9, 2), ("i32", 0, 2**31), ("i32", -(2**31), 2**31), ("u32", 0, 2**32)]
    for dtype, lo, hi in bounds:
        kind = np.dtype(f"{dtype[0]}{int(dtype[1:]) // 8}")
        record(call("randint", dtype, *shape, lo=lo, hi=hi), jax.random.randint(key, shape, lo, hi, kind))
    for dtype, (low, high) in itertools.product(("f16", "f32", "f64"), ((0.3, 0.3), (2, -1.5), (1, 1.0001))):
        values = jax.random.uniform(key, shape, dtype.replace("f", "float"), low, high)
        record(call("uniform", dtype, *shape, lo=low, hi=high), values)
    for p in (-0.5, 1.5):
        record(call("bernoulli", "u8", *shape, p=p), jax.random.bernoulli(key, np.float32(p), shape))


def record_odd_mlx() -> None:
    import mlx.core as mx

    key, source, shape = mx.random.key(7), f"MLX {mx.__version__}, Linux x86-64 CPU", (1001,)

    def record(c: Call, values: Any) -> None:
        emit("mlx", source, 7, [c], np.array(values))

    for lo, hi in ((3, 3), (9, 2), (0, 2**31 - 1), (-(2**31), 2**31 - 1), (2**30 + 1, 2**30 + 200)):
        record(call("randint", "i32", *shape, lo=lo, hi=hi), mx.random.randint(lo, hi, shape, key=key))
    for dtype, kind in (("f16", mx.float16), ("f32", mx.float32)):
        for low, high in ((0.3, 0.3), (2, -1.5)):
            record(call("uniform", dtype, *shape, lo=low, hi=high), mx.random.uniform(low, high, shape, kind, key=key))
        record(call("normal", dtype, *shape, scale=-1.7), mx.random.normal(shape, kind, scale=-1.7, key=key))
    for p in (-0.5, 1.5):
        record(call("bernoulli", "u8", *shape, p=p), mx.random.bernoulli(p, shape, key=key))


def record_odd_torch() -> None:
    import torch

    source = f"PyTorch {torch.__version__} {torch.backends.cpu.get_cpu_capability()}"
    for dtype, (low, high) in itertools.product(("f16", "f32", "f64"), ((0.3, 0.3), (1, 1.0001))):
        out = torch.empty(1001, dtype=getattr(torch, dtype.replace("f", "float")))
        out.uniform_(low, high, generator=torch.Generator().manual_seed(7))
        emit("torch-cpu", source, 7, [call("rand", dtype, 1001, low=low, high=high)], out.numpy())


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
        case ["curand"]:
            record_curand()
        case ["randperm"]:
            record_randperm()
        case ["mlx"]:
            record_mlx()
        case ["numpy"]:
            record_numpy()
        case ["odd-bounds"]:
            record_odd_jax()
            record_odd_mlx()
            record_odd_torch()
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
