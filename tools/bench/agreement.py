#!/usr/bin/env python3
"""Count the f32 normals that differ between CPU and GPU for one seed, in each library.

usage: agreement.py ISORAND
"""

import os
import subprocess
import sys
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np
import torch
from numpy.typing import NDArray

COUNT, SEED = 1 << 24, 42


def compare(name: str, a: NDArray[Any], b: NDArray[Any]) -> None:
    differing = int((a.view(np.uint32) != b.view(np.uint32)).sum())
    print(f"{name:<52} {differing:>9} of {COUNT} differ, by at most {np.abs(a - b).max():.2g}")


def ours(device: str, *options: str) -> NDArray[Any]:
    command = [sys.argv[1], "gen", "normal", f"--seed={SEED}", f"-n{COUNT}", "--format=raw", f"--device={device}"]
    return np.frombuffer(subprocess.run([*command, *options], stdout=subprocess.PIPE, check=True).stdout, np.float32)


def of_torch(device: str) -> NDArray[Any]:
    return np.asarray(torch.randn(COUNT, generator=torch.Generator(device).manual_seed(SEED), device=device).cpu())


def of_jax(device: str) -> NDArray[Any]:
    with jax.default_device(jax.devices(device)[0]):
        return np.asarray(jax.random.normal(jax.random.key(SEED), (COUNT,)))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    gpu = torch.cuda.get_device_properties(0)
    card = f"--card={gpu.multi_processor_count * (gpu.max_threads_per_multi_processor // 256) * 256}"
    compare("isorand v1, CPU and GPU", ours("cpu"), ours("cuda"))
    compare(f"PyTorch {torch.__version__}, CPU and GPU", of_torch("cpu"), of_torch("cuda"))
    compare(f"JAX {jax.__version__}, CPU and GPU", of_jax("cpu"), of_jax("gpu"))
    compare(
        "torch-cuda on the CPU, and PyTorch on the GPU", ours("cpu", "--profile=torch-cuda", card), of_torch("cuda")
    )
    compare("torch-cpu, and PyTorch on the CPU", ours("cpu", "--profile=torch-cpu"), of_torch("cpu"))
    compare("jax on the GPU, and JAX on the CPU", ours("cuda", "--profile=jax"), of_jax("cpu"))


if __name__ == "__main__":
    main()
