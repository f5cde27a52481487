#!/usr/bin/env python3
"""Time isorand on an NVIDIA card beside cudaMemset, cuRAND, PyTorch and JAX (docs/performance.md).

CUDA contestants are timed with device events. JAX and OpenCL have streams of their own, so they are timed
on the host's clock, over a batch of calls and one wait.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import cupy
import jax
import torch
from cupy_backends.cuda.libs import curand
from race import TYPES, Clock, Library, Run, Task, host_clock, race, repeated, report

GIB = 1 << 30


def tasks() -> Iterator[Task]:
    yield Task("v1", "bits", "u32", GIB // 4)
    for op in ("uniform", "normal"):
        yield Task("v1", op, "f32", GIB // 4)
        yield Task("v1", op, "bf16", GIB // 2)
    yield Task("v1", "normal", "f64", GIB // 8)
    yield Task("v1", "integer", "i64", GIB // 8, 1000)
    for profile in ("torch-cuda", "jax", "mlx"):
        yield Task(profile, "normal", "f32", GIB // 4)
    for count in (65536, 7777777):
        yield Task("v1", "normal", "f32", count)
    for n, replicates in ((10**4, 10**4), (10**8, 1), (100, 10**6), (77777, 1000), (10**6, 1)):
        yield Task("v1", "permutation", "i64", n * replicates, n)


def event_clock(run: Run, calls: int) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    run(calls)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1000


def jax_run(task: Task) -> Run:
    draw = partial(getattr(jax.random, task.op), shape=(task.count,), dtype=getattr(jax.numpy, TYPES[task.dtype]))
    key, compiled = jax.random.key(42), jax.jit(draw)

    def run(calls: int) -> None:
        for _ in range(calls - 1):
            compiled(key)
        compiled(key).block_until_ready()

    return run


def cuda_peers(task: Task, out: Any, generator: int) -> dict[str, Run]:
    pointer, n = out.data_ptr(), task.count
    if task.op == "permutation" and task.size == n:
        return {"torch.randperm": repeated(partial(torch.randperm, n, out=out))}
    if task.op == "permutation":
        keys = torch.empty(n // task.size, task.size, device="cuda")
        return {"torch.argsort": repeated(lambda: keys.uniform_().argsort(dim=1))}
    calls = {"memset": partial(cupy.cuda.runtime.memsetAsync, pointer, 1, n * out.element_size(), 0)}
    fills = {"bits": out.view(torch.int32).random_, "uniform": out.uniform_, "normal": out.normal_}
    calls["PyTorch"] = partial(out.random_, task.size) if task.op == "integer" else partial(fills[task.op])
    library = {"bits u32": curand.generate, "uniform f32": curand.generateUniform}
    library |= {"normal f32": curand.generateNormal, "normal f64": curand.generateNormalDouble}
    if function := library.get(f"{task.op} {task.dtype}"):
        arguments = (n + n % 2, 0.0, 1.0) if task.op == "normal" else (n,)  # cuRAND makes normals in pairs
        calls["cuRAND"] = partial(function, generator, pointer, *arguments)
    return {name: repeated(call) for name, call in calls.items()}


def time_task(task: Task, library: Library, generator: int, opencl: str | None) -> None:
    room = torch.empty(task.count + 1, dtype=getattr(torch, TYPES[task.dtype]), device="cuda")
    out = room[: task.count]
    with ExitStack() as stack:
        runs = {"isorand": stack.enter_context(library.contestant(task, "cuda", out.data_ptr()))}
        runs |= cuda_peers(task, out, generator)
        contestants: dict[str, tuple[Run, Clock]] = {name: (run, event_clock) for name, run in runs.items()}
        if task.dtype in ("u32", "f32", "bf16"):
            contestants["JAX"] = (jax_run(task), host_clock)
        if opencl:
            contestants["our OpenCL"] = (stack.enter_context(library.contestant(task, opencl, None)), host_clock)
        report(task, race(contestants, turns=5), 1e3, "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build" / "release")
    parser.add_argument("--opencl", help="the same card as an OpenCL device, such as opencl:0")
    args = parser.parse_args()
    library, generator = Library(args.build), curand.createGenerator(curand.CURAND_RNG_PSEUDO_PHILOX4_32_10)
    versions = f"PyTorch {torch.__version__}, JAX {jax.__version__}, cuRAND {curand.getVersion()}"
    print(f"{torch.cuda.get_device_name()}; {versions}")
    failures = 0
    for task in tasks():
        try:
            time_task(task, library, generator, args.opencl)
        except (RuntimeError, ValueError, MemoryError) as error:  # the other tasks are still worth their time
            print(f"{task} failed: {error}", flush=True)
            failures += 1
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
