"""Records the files of this folder from the real libraries. README.md names their versions."""

import os
import subprocess
import sys

import numpy as np
import torch
from safetensors.torch import save_file

N = 1024


def seeded():
    return torch.Generator().manual_seed(42)


def record_without_avx2():
    np.save("torch-normal-scalar.npy", torch.randn(N, generator=seeded()).numpy())


def record():
    import jax
    import jax.numpy as jnp
    import mlx.core as mx

    noise = torch.randn(1, 4, 16, 16, generator=seeded())
    np.save("torch-normal.npy", noise.numpy())
    np.save("torch-normal-through-f16.npy", noise.half().float().numpy())
    save_file(
        {"half": noise.half(), "brain": noise.bfloat16().float()}, "torch-normal-cast.safetensors", {"format": "pt"}
    )
    partly = torch.zeros(N)
    partly[:768].normal_(generator=seeded())
    np.save("torch-normal-tail.npy", partly.numpy())
    used = seeded()
    torch.rand(7, generator=used)
    np.save("torch-uniform-second-call.npy", torch.rand(N, generator=used).numpy())
    subprocess.run(
        [sys.executable, __file__, "scalar"], env={**os.environ, "ATEN_CPU_CAPABILITY": "default"}, check=True
    )

    philox = np.random.Generator(np.random.Philox(42))
    philox.random(5000)
    np.save("numpy-uniform-later.npy", philox.random(N // 2))
    np.save("numpy-pcg-normal.npy", np.random.default_rng(42).standard_normal(N, np.float32))

    key = jax.random.key(42)
    np.save("jax-normal.npy", jax.random.normal(key, (N,)))
    np.save("jax-normal-bf16.npy", jax.random.normal(key, (N,), jnp.bfloat16))
    np.save("jax-uniform-unfused.npy", np.asarray(jax.random.uniform(key, (N,))) * np.float32(15) + np.float32(-3.75))
    with jax.threefry_partitionable(False):
        np.save("jax-legacy-integer.npy", jax.random.randint(key, (N,), 0, 1000))
    mx.save_safetensors("mlx-normal.safetensors", {"noise": mx.random.normal((N,), key=mx.random.key(42))})
    print("NumPy", np.__version__, "PyTorch", torch.__version__, "JAX", jax.__version__, "MLX", mx.__version__)


os.chdir(os.path.dirname(os.path.abspath(__file__)))
record_without_avx2() if sys.argv[1:] else record()
