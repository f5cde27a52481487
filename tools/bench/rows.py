"""Times every row, at sizes that were not tuned for."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from race import TYPES, Task, repeated
from row_peers import Space, all_peers, bits_of
from setting import Result, Setting

import isorand

CARD = "H100 SXM"
LATENT, USUAL = 1 << 16, 1 << 20

# Ratios aimed at, on one thread, from a latent up.
TARGETS: dict[str, dict[str, float]] = {
    "v1 bits u32": {},
    "v1 uniform f32": {"NumPy": 5},
    "v1 integer i32": {"NumPy": 5},
    "v1 integer i64": {"NumPy": 5},
    "v1 normal f32": {"MKL": 1.25, "PyTorch": 5},
    "v1 normal bf16": {"PyTorch": 5},
    "v1 normal f64": {"MKL's Philox": 1, "NumPy": 5},
    "mlx normal f32": {"MLX": 8},
    "jax normal f32": {"JAX": 3},
    "torch-cpu normal f32": {"PyTorch": 2},
    "v1 permutation i64": {"NumPy": 2},
}


def tasks(row: isorand.Row, has_target: bool) -> Iterator[tuple[str, Task]]:
    base = Task(row.profile, row.op, row.dtype, 0, 1000 if row.op == "integer" else 0)
    if row.op in ("bootstrap", "permutation"):
        shapes = [(1, 1), (17, 1), (1000, 1), (77777, 1), (10**6, 1)]
        shapes += [(15, 10**6), (1000, 100), (10**7, 1)] if row.profile == "v1" else []
        for n, replicates in shapes:
            yield f"{n:,}" + f" x {replicates:,}" * (replicates > 1), replace(base, count=n * replicates, size=n)
        return
    for count in (1, 17, 1000, 77777, 10 * USUAL, *((LATENT, USUAL, 1 << 26) if has_target else ())):
        yield f"{count:,}", replace(base, count=count)
    if row.access != "serial":
        yield "77,777 unaligned", replace(base, count=77777, first=12345)
    if row.op == "integer":
        yield "77,777 below 10^9", replace(base, count=77777, size=10**9)


def python_call(setting: Setting, task: Task, space: Space, options: dict[str, Any]) -> Callable[[], object]:
    out: Any = torch.frombuffer(space, dtype=torch.bfloat16, count=task.count) if task.dtype == "bf16" else None
    if out is None:
        out = space[: task.count * bits_of(task) // 8].view(TYPES[task.dtype])
    if "replicates" in options:
        out = out.reshape(-1, task.size)
    function = getattr(isorand, "bootstrap_indices" if task.op == "bootstrap" else task.op)
    return partial(function, out=out, **options, **({} if setting.is_best else {"device": setting.device}))


def options_of(task: Task) -> dict[str, Any]:
    """As both Python and the command name them."""
    options: dict[str, Any] = {"seed": 42} | ({"profile": task.profile} if task.profile != "v1" else {})
    options |= {"card": CARD} if task.profile == "torch-cuda" else {}
    options |= {"high": task.size} if task.op == "integer" else {}
    options |= {"replicates": task.count // task.size} if task.op != "integer" and 0 < task.size < task.count else {}
    return options | ({"offset": task.first, "total": task.first + task.count} if task.first else {})


def measure(setting: Setting, wanted: Callable[[str], object]) -> Iterator[Result]:
    peers = all_peers(setting.device == "cpu:avx2")
    memory = np.ones(8 * (1 << 26) + 4096, np.uint8)
    aligned = memory[-memory.ctypes.data % 64 :]
    for row in isorand.ops():
        if row.op == "brownian":  # its peer keeps a tree between steps, so brownian.py times whole runs
            continue
        job = f"{row.profile} {row.op} {row.dtype}"
        for size, task in tasks(row, job in TARGETS):
            if not wanted(f"{job}: {size}"):
                continue
            space, options = aligned[bits_of(task) // 8 if task.first else 0 :], options_of(task)
            words = [f"--{name}={value}" for name, value in options.items()]
            count = task.count // options.get("replicates", 1)
            command = setting.command("gen", task.op, "-n", count, f"--dtype={task.dtype}", "--format=raw", *words)
            calls = {name: call for peer in peers for name, call in peer(task, space).items()}
            targets = TARGETS.get(job, {}) if task.count >= LATENT else {}
            targets = targets | {"MKL": 1} if "MKL" in targets and not setting.is_best else targets
            with setting.library.contestant(task, setting.device, space.ctypes.data, setting.threads) as c:
                python = repeated(python_call(setting, task, space, options))
                ours = {"C": c, "Python": python, "command": repeated(command)}
                yield from setting.contest(job, size, task.count, ours, calls, targets)
