#!/usr/bin/env python3
"""Time bootstraps and permutation tests on an NVIDIA card beside PyTorch, JAX and CuPy, transfers included.

The peers add in f32, which is their fastest, in batches of 2^26 draws; they run a tenth of the replicates, and their
times are scaled. With --device cpu and NumPy in CuPy's place, it rehearses at a small size.
"""

import argparse
import importlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np
import torch
from race import Library, host_clock, race, repeated, report

# Rows, replicates, and the columns of a two-group test; a bootstrap of a mean has none.
STUDIES = [
    (10**4, 10**6, 0),
    (10**6, 10**4, 0),
    (777, 77777, 0),
    (20000, 10**5, 1),
    (200, 10**4, 20000),
    (777, 77777, 1),
]


def with_torch(x: Any, is_test: bool, batch: int, batches: int, place: str) -> object:
    table, n = torch.from_numpy(x).to(place, torch.float32), x.shape[1]

    def replicates() -> Any:
        if not is_test:
            return table[0][torch.randint(n, (batch, n), device=place, dtype=torch.int32)].mean(1)
        keys = torch.rand(batch, n, device=place)
        first = keys <= keys.kthvalue(n // 2, keepdim=True).values
        return (first.float() @ table.T >= table[:, ::2].sum(1)).sum(0)

    return torch.stack([replicates() for _ in range(batches)]).cpu()


@partial(jax.jit, static_argnums=(1, 2, 3))
def in_jax(table: Any, is_test: bool, batch: int, batches: int) -> Any:
    n = table.shape[1]

    def replicates(key: Any) -> Any:
        if not is_test:
            return table[0][jax.random.randint(key, (batch, n), 0, n)].mean(1)
        keys = jax.random.uniform(key, (batch, n))
        first = keys < keys.sort(1)[:, n // 2, None]
        return (first.astype(table.dtype) @ table.T >= table[:, ::2].sum(1)).sum(0)

    return jax.lax.map(replicates, jax.random.split(jax.random.key(1), batches))


def with_jax(x: Any, is_test: bool, batch: int, batches: int) -> object:
    return np.asarray(in_jax(x.astype(np.float32), is_test, batch, batches))


def with_cupy(x: Any, is_test: bool, batch: int, batches: int, xp: Any) -> object:
    table, n, rng = xp.asarray(x, xp.float32), x.shape[1], xp.random.default_rng(1)

    def replicates() -> Any:
        if not is_test:
            return table[0][rng.integers(0, n, (batch, n), dtype=xp.int32)].mean(1)
        keys = rng.random((batch, n), dtype=xp.float32)
        first = keys < xp.sort(keys, 1)[:, n // 2, None]
        return (first.astype(xp.float32) @ table.T >= table[:, ::2].sum(1)).sum(0)

    result = xp.stack([replicates() for _ in range(batches)])
    return result if xp is np else result.get()


def time_tensor_cores() -> None:
    """The least that tensor cores would take for the byte product of the many columns, to hold against __dp4a's."""
    weights, limbs = (torch.ones(rows, 208, dtype=torch.int8, device="cuda") for rows in (1024, 4 * 5000))

    def multiply(calls: int) -> None:
        for _ in range(calls):
            torch._int_mm(weights, limbs.T)
        torch.cuda.synchronize()

    seconds = race({"int8": (multiply, host_clock)})["int8"]
    print(f"5,000 columns of 200 on tensor cores, the product alone: {seconds / 1024 * 1e9:.1f} ns a replicate")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build" / "release")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--opencl", help="the same card as an OpenCL device, such as opencl:0")
    args = parser.parse_args()
    library, on_card = Library(args.build), args.device == "cuda"
    peers: dict[str, Callable[..., object]] = {"PyTorch": partial(with_torch, place=args.device), "JAX": with_jax}
    peers["CuPy" if on_card else "NumPy"] = partial(with_cupy, xp=importlib.import_module("cupy") if on_card else np)
    for rows, resamples, columns in STUDIES:
        resamples //= 1 if on_card else 500
        x = np.random.default_rng(1).standard_normal((max(columns, 1), rows))
        batch = max(1, min((1 << 26) // max(x.shape), resamples // 10))
        batches = max(1, resamples // 10 // batch)
        groups = np.arange(rows, dtype=np.uint32) % 2 if columns else None
        design = ("independent", "mean_diff") if columns else ("bootstrap", "mean")
        ours = {"isorand": args.device} | ({"our OpenCL": args.opencl} if args.opencl else {})
        calls: dict[str, Callable[[], object]] = {
            name: library.analysis(device, 0, *design, x, resamples, group=groups, each=columns > 1)
            for name, device in ours.items()
        }
        calls |= {name: partial(peer, x, columns > 0, batch, batches) for name, peer in peers.items()}
        seconds = race({name: (repeated(call), host_clock) for name, call in calls.items()}, turns=2, turn_seconds=0.05)
        seconds |= {name: seconds[name] * resamples / (batch * batches) for name in peers}
        report(f"{' '.join(design)} {x.shape} x {resamples}", seconds, 1e3, "ms")
    if on_card:
        time_tensor_cores()


if __name__ == "__main__":
    main()
