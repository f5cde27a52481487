#!/usr/bin/env python3
"""Times a sampler's Brownian noise beside torchsde's BrownianTree, on one thread. It needs PyTorch and torchsde.

A run is 30 steps of a Karras schedule. Each contestant starts from a seed, and gives unit-variance noise for each step.
"""

import itertools
import math
import warnings
from functools import partial

import numpy as np
import torch
import torchsde
from race import processor_clock, race, repeated, report

import isorand

STEPS, HIGHEST, LOWEST, RHO = 30, 14.6, 0.03, 7
SIGMAS = (np.linspace(HIGHEST ** (1 / RHO), LOWEST ** (1 / RHO), STEPS + 1) ** RHO).astype(np.float32).tolist()
SHAPES = ((4, 8, 8), (4, 64, 64), (4, 128, 128), (16, 128, 128))


def ours(shape: tuple[int, ...], device: str) -> None:
    for start, end in itertools.pairwise(SIGMAS):
        change = isorand.brownian(shape, seed=42, start=start, end=end, device=device)
        torch.from_numpy(change).div_(math.sqrt(start - end))


def theirs(shape: tuple[int, ...]) -> None:
    """As k-diffusion's BrownianTreeNoiseSampler calls it."""
    tree = torchsde.BrownianTree(SIGMAS[-1], torch.zeros(shape), SIGMAS[0], entropy=42)
    for start, end in itertools.pairwise(SIGMAS):
        tree(end, start).div(-math.sqrt(start - end))


def main() -> None:
    warnings.simplefilter("ignore")  # torchsde rounds its own bounds, and then warns of them
    torch.set_num_threads(1)
    isorand.set_num_threads(1)
    devices = [
        device for device in isorand.devices() if device.name.startswith("cpu") and "portable" not in device.name
    ]
    for device, shape in itertools.product(devices, SHAPES):
        runs = {"isorand": partial(ours, shape, device.name), "torchsde": partial(theirs, shape)}
        seconds = race(
            {name: (repeated(run), processor_clock) for name, run in runs.items()}, turns=3, turn_seconds=0.05
        )
        report(
            f"{device.description.split()[0]} {shape}",
            seconds,
            1e9 / STEPS / math.prod(shape),
            "ns an element and step",
        )


if __name__ == "__main__":
    main()
