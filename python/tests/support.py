"""What the tests share. ISORAND names the command, whose output the package must equal."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import isorand

ROOT = Path(__file__).resolve().parents[2]
INDEX_OPS = ("bootstrap", "permutation")


def command(*arguments, status=0):
    run = subprocess.run([os.environ["ISORAND"], *map(str, arguments)], capture_output=True)
    assert run.returncode == status, run.stderr
    return run.stdout


def run_python(code, **environment):
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment)
    assert run.returncode == 0, run.stderr
    return run.stdout


def function_of(row, module=isorand):
    return getattr(module, "bootstrap_indices" if row.op == "bootstrap" else row.op)


def options_of(row):
    """A valid request for the row, with its parameters away from their defaults."""
    own = {
        "uniform": {"low": -2, "high": 3} if "low" in row.options else {},
        "normal": {"mean": 1, "std": 0.5} if "std" in row.options else {},
        "integer": {"high": 1000},
        "bernoulli": {"p": 0.25},
        "brownian": {"start": 2.5, "end": 0.75},
    }
    options = {"profile": row.profile, "dtype": row.dtype, "seed": 2**64 - 42, **own.get(row.op, {})}
    return options | {name: value for name, value in (("substream", 7), ("card", 512)) if name in row.options}


def same_bits(a, b):
    a, b = np.asarray(a), np.asarray(b)
    return a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes()


def assert_same_results(a, b, but=()):
    for name, value in vars(a).items():
        assert name.startswith("_") or name in but or same_bits(value, getattr(b, name)), name


def tiny_pipeline(scheduler="DDPMScheduler"):
    import diffusers
    import torch

    torch.manual_seed(0)
    unet = diffusers.UNet2DModel(
        sample_size=8,
        block_out_channels=(8, 8),
        layers_per_block=1,
        norm_num_groups=4,
        down_block_types=("DownBlock2D", "AttnDownBlock2D"),
        up_block_types=("AttnUpBlock2D", "UpBlock2D"),
    )
    kind = diffusers.DDIMPipeline if scheduler == "DDIMScheduler" else diffusers.DDPMPipeline
    pipeline = kind(unet.eval(), getattr(diffusers, scheduler)())
    pipeline.set_progress_bar_config(disable=True)
    return pipeline
