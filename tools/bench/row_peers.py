"""The libraries that each row replaces, each at its best setting. Outputs are preallocated where a peer allows it."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from glob import glob
from pathlib import Path
from typing import Any

import jax
import mlx.core as mx
import numpy as np
import torch
from numpy.typing import NDArray
from race import TYPES, Task
from setting import Calls

ROOT = Path(__file__).resolve().parents[2]
OWN = ("v1", "philox")
Space = NDArray[np.uint8]  # the task's output, and some room after it
Peer = Callable[[Task, Space], Calls]


def bits_of(task: Task) -> int:
    return int(task.dtype.lstrip("uibf"))


def c_loops(avx2: bool) -> Peer:
    libraries = {}
    width = ["-march=haswell"] if avx2 else ["-march=native", "-mprefer-vector-width=512"]
    for compiler in filter(shutil.which, ("gcc", "clang", "clang-19")):
        with tempfile.NamedTemporaryFile() as built:
            source = [f"-I{ROOT}/include", f"{ROOT}/tools/bench/loops.c", "-lm"]
            subprocess.run([compiler, "-O3", *width, "-shared", "-fPIC", *source, "-o", built.name], check=True)
            libraries[compiler] = ctypes.CDLL(built.name)

    def calls(task: Task, space: Space) -> Calls:
        if task.profile.startswith("xoshiro"):
            name, function, count = "C loop", f"xoshiro_{task.op}_{bits_of(task)}", task.count
        elif task.op == "bits" and (task.profile in OWN or (task.profile, task.dtype) == ("mlx", "u32")):
            engine = "philox" if task.profile in OWN else "threefry"
            name, function, count = "Random123", f"{engine}_words", task.count * bits_of(task) // 32
        else:
            return {}
        arguments = (ctypes.c_void_p(space.ctypes.data), ctypes.c_size_t(count), ctypes.c_uint64(task.size))
        return {f"{name}/{c}": partial(library[function], *arguments) for c, library in libraries.items()}

    return calls


def shared_library(pattern: str) -> ctypes.CDLL:
    return ctypes.CDLL(min(glob(f"{sys.prefix}/lib/**/{pattern}", recursive=True), key=len))


def mkl_peer() -> Peer:
    """Its fast basic generators, with both fast methods, in full accuracy."""
    mkl, streams = shared_library("libmkl_rt.so*"), {}
    numbers = {"MCG31": 1, "R250": 2, "MCG59": 4, "MT19937": 8, "MT2203": 9, "SFMT": 13, "ARS5": 15, "Philox": 16}
    for name, number in numbers.items():
        streams[name] = ctypes.c_void_p()
        if mkl.vslNewStream(ctypes.byref(streams[name]), number << 20, 42):
            del streams[name]

    def calls(task: Task, space: Space) -> Calls:
        if (task.profile, task.op) != ("v1", "normal") or bits_of(task) < 32:
            return {}
        f64 = task.dtype == "f64"
        function, real = (mkl.vdRngGaussian, ctypes.c_double) if f64 else (mkl.vsRngGaussian, ctypes.c_float)
        rest = (task.count, ctypes.c_void_p(space.ctypes.data), real(0), real(1))
        each = {f"{n} {way}": partial(function, way, s, *rest) for n, s in streams.items() for way in (1, 2)}
        philox = {f"MKL's Philox/{name}": call for name, call in each.items() if f64 and name.startswith("Philox")}
        return {**{f"MKL/{name}": call for name, call in each.items()}, **philox}

    return calls


def curand_peer() -> Peer:
    """cuRAND's host generator, which runs the device's code on the CPU."""
    curand, generator, philox = shared_library("libcurand.so*"), ctypes.c_void_p(), 161
    curand.curandCreateGeneratorHost(ctypes.byref(generator), philox)
    names = {"bits u32": "", "uniform f32": "Uniform", "uniform f64": "UniformDouble", "normal f32": "Normal"}

    def calls(task: Task, space: Space) -> Calls:
        if not task.profile.startswith("curand"):
            return {}
        function = curand["curandGenerate" + names[f"{task.op} {task.dtype}"]]
        even = ctypes.c_size_t(task.count + task.count % 2)
        rest = (ctypes.c_float(0), ctypes.c_float(1)) if task.op == "normal" else ()
        call = partial(function, generator, ctypes.c_void_p(space.ctypes.data), even, *rest)
        if call():
            raise RuntimeError(f"cuRAND cannot make {task}")
        return {"cuRAND": call}

    return calls


def numpy_call(rng: np.random.Generator, task: Task, out: NDArray[Any]) -> Callable[[], object]:
    if task.op == "bits":
        return partial(rng.bit_generator.random_raw, task.count)
    if task.op in ("integer", "bootstrap"):
        return partial(rng.integers, task.size, size=task.count, dtype=out.dtype)
    if task.op == "bernoulli":
        return lambda: rng.random(task.count, np.float32) < 0.5
    if task.op == "permutation":
        rows = out.reshape(-1, task.size)
        return partial(rng.shuffle, out) if len(rows) == 1 else partial(rng.permuted, rows, axis=1, out=rows)
    return partial(rng.standard_normal if task.op == "normal" else rng.random, dtype=out.dtype, out=out)


def numpy_peer(task: Task, space: Space) -> Calls:
    if bits_of(task) == 16 or not (task.profile == "numpy" or (task.profile in OWN and task.op != "bits")):
        return {}
    out = space[: task.count * bits_of(task) // 8].view(TYPES[task.dtype])
    engines = (np.random.Philox,) if task.profile == "numpy" else (np.random.PCG64, np.random.SFC64)
    return {f"NumPy/{e.__name__}": numpy_call(np.random.Generator(e(42)), task, out) for e in engines}


def torch_peer(task: Task, space: Space) -> Calls:
    if not (task.profile.startswith(("torch", "a1111")) or (task.profile == "v1" and task.op in ("uniform", "normal"))):
        return {}
    dtype = getattr(torch, TYPES[task.dtype].replace("uint", "int"))
    out = torch.frombuffer(space, dtype=dtype, count=task.count)
    draws: dict[str, Callable[[], object]] = {
        "integer": partial(out.random_, task.size),
        "permutation": partial(torch.randperm, task.size, out=out),
    }
    draw = draws.get(task.op) or getattr(out, task.op + "_")
    if not task.profile.startswith("torch-cpu"):
        return {"PyTorch": draw}
    seed = torch.default_generator.manual_seed  # these rows are a seed's first values, so both sides start from one
    return {"PyTorch": lambda: (seed(42), draw())}


def jax_peer(task: Task, _: Space) -> Calls:
    if not task.profile.startswith("jax"):
        return {}
    shape, dtype = (task.count,), getattr(jax.numpy, TYPES[task.dtype])
    draws: dict[str, Callable[[Any], Any]] = {
        "integer": lambda key: jax.random.randint(key, shape, 0, task.size, dtype),
        "bernoulli": lambda key: jax.random.bernoulli(key, np.float32(0.5), shape),
        "permutation": lambda key: jax.random.permutation(key, task.size),
    }
    jax.config.update("jax_enable_x64", bits_of(task) == 64)
    jax.config.update("jax_threefry_partitionable", task.profile != "jax-legacy")
    key = jax.random.key(42)
    draw = draws.get(task.op) or partial(getattr(jax.random, task.op), shape=shape, dtype=dtype)
    compiled = jax.jit(draw).lower(key).compile()
    return {"JAX": lambda: compiled(key).block_until_ready()}


def mlx_peer(task: Task, _: Space) -> Calls:
    if not task.profile.startswith("mlx"):
        return {}
    shape, dtype = (task.count,), getattr(mx, TYPES[task.dtype])
    uniform = partial(mx.random.uniform, shape=shape, dtype=dtype)
    draw = {
        "bits": partial(mx.random.uniform, shape=(-(-task.count * bits_of(task) // 32),)),  # Python has no bits
        "uniform": uniform,
        "normal": partial(mx.random.normal, shape, dtype),
        "integer": partial(mx.random.randint, 0, task.size, shape, dtype),
        "bernoulli": partial(mx.random.bernoulli, 0.5, shape),
        "permutation": partial(mx.random.permutation, task.size),
    }[task.op]
    key = mx.random.key(42) if task.profile == "mlx" else None
    return {"MLX": lambda: mx.eval(draw(key=key))}


def all_peers(avx2: bool) -> list[Peer]:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    # On other makers' processors MKL runs generic code, and a ratio to that would mislead.
    mkl = [mkl_peer()] if "GenuineIntel" in Path("/proc/cpuinfo").read_text() else []
    return [c_loops(avx2), *mkl, curand_peer(), numpy_peer, torch_peer, jax_peer, mlx_peer]
