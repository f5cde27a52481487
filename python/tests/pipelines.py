"""Whole text-to-image and img2img pipelines with tiny random models. test_diffusers.py runs this file."""

import inspect

import diffusers
import pytest
import torch
from test_torch_schedulers import CONFIGURATIONS

from isorand.torch import noise

pytestmark = pytest.mark.filterwarnings("ignore")

SEEDS = [11, 12, 13]
# Every scheduler with the methods that Stable Diffusion calls. test_torch_schedulers.py has the others too.
NOT_FOR_STABLE_DIFFUSION = ("CogVideoXDPM", "DDPMWuerstchen", "KarrasVe", "RePaint", "ScoreSdeVe", "UnCLIP")
SCHEDULERS = [
    name.removesuffix("Scheduler")
    for name in dir(diffusers)
    if name.endswith("Scheduler")
    and not name.startswith(NOT_FOR_STABLE_DIFFUSION)
    and all(hasattr(getattr(diffusers, name), method) for method in ("add_noise", "scale_model_input"))
]


@pytest.fixture(scope="module")
def models():
    torch.manual_seed(0)
    vae = diffusers.AutoencoderKL(block_out_channels=(8,), norm_num_groups=4, scaling_factor=1.0, shift_factor=0.0)
    unet = diffusers.UNet2DConditionModel(
        sample_size=8,
        block_out_channels=(8, 8),
        layers_per_block=1,
        norm_num_groups=4,
        cross_attention_dim=8,
        attention_head_dim=2,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
    )
    return {"vae": vae.eval(), "unet": unet.eval()}


def results(pipeline, seeds, ambient, images=None, **options):
    torch.manual_seed(ambient)
    pipeline.set_progress_bar_config(disable=True)
    prompts = {"prompt_embeds": torch.ones(len(seeds), 3, 8), "num_inference_steps": 6, "output_type": "latent"}
    if "Flux" in type(pipeline).__name__:
        options |= {"pooled_prompt_embeds": torch.ones(len(seeds), 8), "height": 8, "width": 8}
    else:
        options |= {"negative_prompt_embeds": torch.zeros(len(seeds), 3, 8), "guidance_scale": 2.0, "eta": 1.0}
    if "image" in inspect.signature(pipeline).parameters:
        options["image"] = torch.linspace(0, 1, 192).view(3, 8, 8).repeat(images or len(seeds), 1, 1, 1)
    with noise(seed=seeds) as generator:
        return pipeline(generator=generator, **prompts, **options).images


def distance(a, b):
    return (a - b).abs().max() / b.abs().max()


def assert_repeats_and_is_independent_of_its_batch(pipeline):
    batch = results(pipeline, SEEDS, ambient=1)
    assert torch.equal(results(pipeline, SEEDS, ambient=2), batch)
    (alone,) = results(pipeline, SEEDS[2:], ambient=3)
    assert distance(alone, batch[2]) < 1e-3 < 0.1 < distance(alone, batch[1])  # the model's rounding follows the batch


@pytest.mark.parametrize("kind", ["StableDiffusionPipeline", "StableDiffusionImg2ImgPipeline"])
@pytest.mark.parametrize("name", SCHEDULERS)
def test_stable_diffusion(models, kind, name):
    scheduler = getattr(diffusers, name + "Scheduler")(**CONFIGURATIONS.get(name, {}))
    absent = dict.fromkeys(("text_encoder", "tokenizer", "safety_checker", "feature_extractor"))
    pipeline = getattr(diffusers, kind)(**models, **absent, scheduler=scheduler, requires_safety_checker=False)
    assert_repeats_and_is_independent_of_its_batch(pipeline)


def test_flux_img2img_needs_the_image_once_for_each_item(models):
    torch.manual_seed(0)
    transformer = diffusers.FluxTransformer2DModel(
        in_channels=16,
        num_layers=1,
        num_single_layers=1,
        attention_head_dim=8,
        num_attention_heads=2,
        joint_attention_dim=8,
        pooled_projection_dim=8,
        axes_dims_rope=(2, 2, 4),
    )
    pipeline = diffusers.FluxImg2ImgPipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(stochastic_sampling=True),
        vae=models["vae"],
        transformer=transformer.eval(),
        **dict.fromkeys(("text_encoder", "tokenizer", "text_encoder_2", "tokenizer_2")),
    )
    assert_repeats_and_is_independent_of_its_batch(pipeline)
    assert distance(results(pipeline, SEEDS, ambient=1, images=1)[2], results(pipeline, SEEDS[2:], ambient=1)[0]) > 0.1
