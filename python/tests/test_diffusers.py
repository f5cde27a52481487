"""Real diffusers pipelines, with a tiny randomly initialised UNet."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import ROOT, same_bits, tiny_pipeline

from isorand.torch import noise, randn

STEPS = 4
SCHEDULERS = {"DDPMScheduler": {}, "DDIMScheduler": {"eta": 1.0}, "EulerAncestralDiscreteScheduler": {}}


def run(pipeline, generator, batch_size):
    options = SCHEDULERS[type(pipeline.scheduler).__name__]
    return pipeline(batch_size, generator=generator, num_inference_steps=STEPS, output_type="np", **options).images


@pytest.fixture(params=SCHEDULERS)
def pipeline(request):
    return tiny_pipeline(request.param)


def noise_taken(pipeline, seeds, monkeypatch):
    """The pipeline's images, and each tensor of noise that it or its scheduler was given."""
    taken = []
    for owner in (pipeline, pipeline.scheduler):
        module = __import__(type(owner).__module__, fromlist=["randn_tensor"])
        real = module.randn_tensor
        monkeypatch.setattr(module, "randn_tensor", lambda *a, real=real, **k: taken.append(real(*a, **k)) or taken[-1])
    with noise(seed=seeds) as generator:
        before = [torch.Generator.get_state(own) for own in (torch.default_generator, *generator)]
        images = run(pipeline, generator, len(seeds))
    monkeypatch.undo()
    assert all(map(torch.equal, before, map(torch.Generator.get_state, (torch.default_generator, *generator))))
    return images, taken


def test_batch_1_and_batch_4_get_the_same_noise_and_all_of_it_is_ours(pipeline, monkeypatch):
    images, of_four = noise_taken(pipeline, [11, 12, 13, 14], monkeypatch)
    image, of_one = noise_taken(pipeline, [13], monkeypatch)
    assert len(of_four) == len(of_one) >= STEPS
    for call, (four, one) in enumerate(zip(of_four, of_one, strict=True)):
        assert torch.equal(four[2], one[0])
        assert torch.equal(four, randn(four.shape, seed=[11, 12, 13, 14], substream=call))
    np.testing.assert_allclose(images[2], image[0], atol=1e-3)
    assert abs(images[1] - image[0]).max() > 0.1


def test_a_pipeline_that_is_given_no_generator_gets_the_same_noise(pipeline):
    with noise(seed=[1, 2]) as generator:
        expected = run(pipeline, generator, 2)
    with noise(seed=[1, 2]):
        assert same_bits(run(pipeline, None, 2), expected)


@pytest.mark.parametrize("seed", [42, [1, 2]])
def test_torch_cpu_reproduces_the_pipelines_own_output(pipeline, seed):
    own = torch.Generator().manual_seed(42) if seed == 42 else [torch.Generator().manual_seed(one) for one in seed]
    expected = run(pipeline, own, 2)
    with noise(seed=seed, profile="torch-cpu") as generator:
        for one in generator if seed != 42 else [generator]:
            torch.Generator.manual_seed(one, 0)  # so that PyTorch's own noise would differ
        assert same_bits(run(pipeline, generator, 2), expected)


@pytest.mark.full
def test_text_to_image_and_img2img_pipelines(tmp_path):
    """They import transformers, which nothing else needs, so it is installed for a process of their own."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--constraint", ROOT / "tools" / "requirements.txt"]
    subprocess.run([*pip, "--target", tmp_path, "transformers==5.27.1"], check=True)
    path = os.pathsep.join([os.environ["PYTHONPATH"], str(tmp_path)])
    command = [sys.executable, "-m", "pytest", "-q", ROOT / "python" / "tests" / "pipelines.py"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True)


@pytest.mark.full
def test_the_guide_with_the_real_weights():
    """Downloads google/ddpm-cifar10-32, of 143 MB. The default run gives the guide a tiny model instead."""
    guide = {"__name__": "example"}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "diffusion.md").read_text(), re.DOTALL):
        exec(code, guide)
    with noise(seed=[13], device=guide["device"]) as generator:
        (alone,) = guide["pipeline"](generator=generator, num_inference_steps=5).images
    distances = [abs(np.asarray(image, int) - np.asarray(alone, int)).max() for image in guide["images"]]
    assert distances[2] <= 2 and min(distances[:2] + distances[3:]) > 20
