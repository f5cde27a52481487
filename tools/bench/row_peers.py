#!/usr/bin/env python3
"""Time isorand on one CPU thread beside Random123, MKL, NumPy, PyTorch, JAX and MLX (docs/performance.md)."""

import argparse
import ctypes
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from race import Library, Run, Task, host_clock, race, repeated, report

ROOT = Path(__file__).resolve().parents[2]
TYPES = {"u32": "uint32", "u64": "uint64", "i32": "int32", "i64": "int64", "f32": "float32", "f64": "float64"}
TYPES |= {"bf16": "bfloat16", "f16": "float16"}
Calls = dict[str, Callable[[], object]]  # the text before a key's "/" names the peer; the rest is one of its settings
Peer = Callable[[Task, int], Calls]


def tasks(sizes: list[int]) -> Iterator[Task]:
    rows = ["v1 bits u32", "mlx bits u32", "v1 uniform f32", "v1 normal f32", "v1 normal bf16", "v1 normal f64"]
    rows += ["mlx normal f32", "jax normal f32", "torch-cpu normal f32", "torch-cuda normal f32"]
    rows += ["xoshiro bits u64", "numpy uniform f64"]
    for count in sizes:
        yield from (Task(profile, op, dtype, count) for profile, op, dtype in map(str.split, rows))
        yield from (Task("v1", "integer", dtype, count, high) for dtype in ("i32", "i64") for high in (1000, 10**9))
    for n, replicates in ((15, 10000), (1000, 1), (1000, 100), (77777, 1), (10**6, 1), (10**7, 1)):
        yield Task("v1", "permutation", "i64", n * replicates, n)


def c_loops(folder: str) -> Peer:
    libraries = {}
    for compiler in filter(shutil.which, ("gcc", "clang", "clang-19")):
        flags = ["-O3", "-march=native", "-mprefer-vector-width=512"] if os.uname().machine == "x86_64" else ["-O3"]
        path = f"{folder}/{compiler}.so"
        source = [f"-I{ROOT}/include", f"{ROOT}/tools/bench/loops.c"]
        subprocess.run([compiler, *flags, "-shared", "-fPIC", *source, "-o", path], check=True)
        libraries[compiler] = ctypes.CDLL(path)
    loops = {"v1": ("Random123", "philox"), "mlx": ("Random123", "threefry"), "xoshiro": ("C loop", "xoshiro")}

    def calls(task: Task, out: int) -> Calls:
        if task.op != "bits":
            return {}
        name, engine = loops[task.profile]
        arguments = (ctypes.c_void_p(out), ctypes.c_size_t(task.count // 4 * 4), 42)
        return {f"{name}/{c}": partial(library[f"{engine}_words"], *arguments) for c, library in libraries.items()}

    return calls


def mkl_peer(path: str) -> Peer:
    """Every basic generator but Philox, which runs a generic path on AMD, with every method, in full accuracy."""
    mkl = ctypes.CDLL(path)
    streams = {}
    for name, number in {"MCG31": 1, "R250": 2, "MCG59": 4, "MT19937": 8, "MT2203": 9, "SFMT": 13, "ARS5": 15}.items():
        streams[name] = ctypes.c_void_p()
        if mkl.vslNewStream(ctypes.byref(streams[name]), number << 20, 42):
            del streams[name]

    def calls(task: Task, out: int) -> Calls:
        if (task.profile, task.op) != ("v1", "normal") or task.dtype == "bf16":
            return {}
        f64 = task.dtype == "f64"
        function, real = (mkl.vdRngGaussian, ctypes.c_double) if f64 else (mkl.vsRngGaussian, ctypes.c_float)
        rest = (task.count, ctypes.c_void_p(out), real(0), real(1))
        return {
            f"MKL/{n} {method}": partial(function, method, s, *rest) for n, s in streams.items() for method in (1, 2)
        }

    return calls


def numpy_peer(task: Task, _: int) -> Calls:
    if task.profile not in ("v1", "numpy") or task.op == "bits" or task.dtype == "bf16":
        return {}
    out, calls = np.empty(task.count, TYPES[task.dtype]), Calls()
    for engine in (np.random.Philox,) if task.profile == "numpy" else (np.random.PCG64, np.random.SFC64):
        rng, name = np.random.Generator(engine(42)), f"NumPy {engine.__name__}"
        if task.op == "integer":
            calls[name] = partial(rng.integers, task.size, size=task.count, dtype=out.dtype)
        elif task.op == "permutation":
            rows = out.reshape(-1, task.size)
            calls[name] = partial(rng.shuffle, out) if len(rows) == 1 else partial(rng.permuted, rows, axis=1, out=rows)
        else:
            calls[name] = partial(rng.random if task.op == "uniform" else rng.standard_normal, dtype=out.dtype, out=out)
    return calls


def torch_peer(torch: Any, task: Task, _: int) -> Calls:
    if task.op != "normal" or task.profile not in ("v1", "torch-cpu", "torch-cuda"):
        return {}
    return {"PyTorch": torch.empty(task.count, dtype=getattr(torch, TYPES[task.dtype])).normal_}


def jax_peer(jax: Any, task: Task, _: int) -> Calls:
    if task.profile != "jax":
        return {}
    key, normal = jax.random.key(42), jax.jit(lambda key: jax.random.normal(key, (task.count,)))
    return {"JAX": lambda: normal(key).block_until_ready()}


def mlx_peer(mx: Any, task: Task, _: int) -> Calls:
    if (task.profile, task.op) != ("mlx", "normal"):
        return {}
    key = mx.random.key(42)
    return {"MLX": lambda: mx.eval(mx.random.normal((task.count,), key=key))}


def find_peers(folder: str, mkl: str) -> Iterator[Peer]:
    yield numpy_peer
    yield c_loops(folder)
    if os.path.exists(mkl):
        yield mkl_peer(mkl)
    else:
        print(f"left out: MKL, since there is no {mkl}")
    for name, peer in {"torch": torch_peer, "jax": jax_peer, "mlx.core": mlx_peer}.items():
        try:
            module = importlib.import_module(name)
        except ImportError as error:
            print(f"left out: {error}")
        else:
            print(f"{name} {module.__version__}")
            yield partial(peer, module)


def time_threads(library: Library, device: str) -> None:
    for count in (262144, 777777, 1 << 24):
        task = Task("v1", "normal", "f32", count)
        with library.contestant(task, device, None, 2) as two, library.contestant(task, device, None) as one:
            report(
                task, race({"isorand": (two, host_clock), "one thread": (one, host_clock)}), 1e9 / count, "ns on two"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "release")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 77777, 1 << 20, 1 << 24])
    parser.add_argument("--only", default="", help="text that a task's name must contain")
    parser.add_argument("--mkl", default=f"{sys.prefix}/lib/libmkl_rt.so")
    args = parser.parse_args()
    library = Library(args.build)
    if not args.only:
        time_threads(library, args.device)
        for task in (Task("v1", "normal", "f32", 16), Task("v1", "bits", "u32", 16)):
            with library.contestant(task, args.device, None) as run:
                report(task, race({"isorand": (run, host_clock)}), 1e9, "ns a call")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before the peers start their threads
    with tempfile.TemporaryDirectory() as folder:
        peers = list(find_peers(folder, args.mkl))
    for task in (task for task in tasks(args.sizes) if args.only in str(task)):
        space = np.empty(task.count + 8, np.uint64)
        out = -(-space.ctypes.data // 64) * 64
        runs: dict[str, Run] = {name: repeated(call) for peer in peers for name, call in peer(task, out).items()}
        with library.contestant(task, args.device, out) as run:
            seconds = race({name: (run, host_clock) for name, run in {"isorand": run, **runs}.items()})
        best = {name.split("/")[0]: s for name, s in sorted(seconds.items(), key=lambda item: -item[1])}
        report(task, best, 1e9 / task.count, "ns")


if __name__ == "__main__":
    main()
