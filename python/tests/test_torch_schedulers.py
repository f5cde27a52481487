"""Every scheduler of diffusers repeats, and gives an item the same result alone as in a batch.

The denoiser is a toy that works element by element, so the results must agree to the last bit. pipelines.py does the
like with whole pipelines.
"""

import inspect

import diffusers.schedulers
import pytest
import torch
from diffusers.models.autoencoders.vae import DiagonalGaussianDistribution
from diffusers.schedulers.deprecated.scheduling_karras_ve import KarrasVeScheduler
from diffusers.schedulers.deprecated.scheduling_sde_vp import ScoreSdeVpScheduler
from diffusers.utils.torch_utils import randn_tensor

from isorand.torch import noise

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::UserWarning")

STEPS, ITEM, WORDS = 5, (4, 4, 4), 16
HIDDEN = {"KarrasVe": KarrasVeScheduler, "ScoreSdeVp": ScoreSdeVpScheduler}
NAMES = [name.removesuffix("Scheduler") for name in dir(diffusers.schedulers) if name.endswith("Scheduler")]

# What makes a scheduler draw in its steps, where it need not, and what the odd ones must be told.
SDE = {"algorithm_type": "sde-dpmsolver++"}
CONFIGURATIONS = {
    "Amused": {"mask_token_id": WORDS},
    "DPMSolverMultistep": SDE,
    "DPMSolverSinglestep": SDE,
    "EDMDPMSolverMultistep": SDE,
    "FlowMatchEulerDiscrete": {"stochastic_sampling": True},
    "Helios": {"stages": 1, "stage_range": [0, 1]},
    "HeliosDMD": {"stages": 1, "stage_range": [0, 1]},
    "RFD4Proteina": {"schedule_mode": "log", "noise_mode": "1/t", "tsr_k": 1.0, "tsr_sigma": 1.0},
    "VQDiffusion": {"num_vec_classes": WORDS + 1},
}
SCHEDULES = {
    "ConsistencyDecoder": {"num_inference_steps": 2},
    "RFD4Proteina": {"num_inference_steps": 100},
    "SCM": {"intermediate_timesteps": None},
}
OF_WORDS = {"Amused", "BlockRefinement", "DiscreteDDIM", "EntropyBound", "VQDiffusion"}


def make(name):
    kind = HIDDEN.get(name) or getattr(diffusers.schedulers, name + "Scheduler")
    scheduler = kind(**CONFIGURATIONS.get(name, {}))
    scheduler.set_timesteps(**{"num_inference_steps": STEPS} | SCHEDULES.get(name, {}))
    return scheduler


def denoise(name, sample):
    if name not in OF_WORDS:
        output = sample / (1 + sample.abs())
        return output.tile(10) if name == "Piflow" else output
    logits = (sample[..., None] * torch.arange(WORDS) % 7) / 4
    return logits.log_softmax(-1).mT if name == "VQDiffusion" else logits


def step(name, scheduler, number, time, sample, generator):
    output = denoise(name, sample)
    if name == "KarrasVe":
        sigma = scheduler.schedule[time]
        shaken, sigma = scheduler.add_noise_to_input(sample, sigma, generator=generator)
        return scheduler.step(output, sigma, sigma / 2, shaken).prev_sample
    if name == "ScoreSdeVe":  # step_correct is left out: by design, it takes its step's size from the whole batch
        return scheduler.step_pred(output, time, sample, generator=generator).prev_sample
    if name == "ScoreSdeVp":
        return scheduler.step_pred(output, sample, time, generator=generator)[0]
    offers = {
        "model_output": output,
        "timestep": time.expand(len(sample)) if name == "DDPMWuerstchen" else time,
        "sample": sample,
        "generator": generator,
        "return_dict": False,
        "eta": 1.0,
        "s_churn": 1.0,
        "temperature": 1.0,
        "mask_token_id": WORDS,
        "old_pred_original_sample": None,
        "timestep_back": None,
        "r_timestep": scheduler.timesteps[number + 1] if number + 1 < len(scheduler.timesteps) else 0 * time,
        "original_image": torch.zeros_like(sample),
        "mask": torch.full_like(sample, 0.5) if sample.is_floating_point() else None,
        "emit_mask": torch.ones(sample.shape[:-1]),
        "cur_sampling_step": number,
        "dmd_noisy_tensor": sample,
        "dmd_sigmas": getattr(scheduler, "sigmas", None),
        "dmd_timesteps": scheduler.timesteps,
        "all_timesteps": scheduler.timesteps,
    }
    wanted = inspect.signature(scheduler.step).parameters
    return scheduler.step(**{key: value for key, value in offers.items() if key in wanted})[0]


def first_sample(name, seeds, generators, from_images):
    if name in OF_WORDS:
        masked = WORDS - (name in ("DiscreteDDIM", "EntropyBound"))
        words = torch.tensor(seeds)[:, None] * torch.arange(12) % WORDS
        return words.masked_fill(torch.arange(12) >= 6 * from_images, masked)
    latents = 0
    if from_images:  # as an img2img pipeline samples its VAE
        images = [torch.full((1, 2 * ITEM[0], *ITEM[1:]), seed % 10 / 10) for seed in seeds]
        encoded = map(DiagonalGaussianDistribution, images)
        latents = torch.cat([one.sample(own) for one, own in zip(encoded, generators, strict=True)])
    latents = latents + randn_tensor((len(seeds), *ITEM), generator=generators)
    return latents.unsqueeze(2) if name == "HeliosDMD" else latents.flatten(1, 2) if name == "RFD4Proteina" else latents


def run(name, seeds, from_images, ambient):
    torch.manual_seed(ambient)
    with noise(seed=seeds) as generators:
        scheduler = make(name)
        sample = first_sample(name, seeds, generators, from_images)
        # Those of words hand their generator straight to PyTorch, which takes no list; the block deals without one.
        generator = None if name in OF_WORDS else generators
        for number, time in enumerate(scheduler.timesteps[: -1 if name in ("DDPMWuerstchen", "SCM") else None]):
            sample = step(name, scheduler, number, time, sample, generator)
    return sample


def test_the_schedulers_are_found():
    assert len(NAMES) > 50 and {"DDPM", "DPMSolverSDE", "CosineDPMSolverMultistep"} <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_a_scheduler_repeats_and_is_independent_of_its_batch(name):
    for from_images in (False, True):
        batch = run(name, [11, 12, 13], from_images, ambient=1)
        assert batch.isfinite().all() and not torch.equal(batch[1], batch[2])
        assert torch.equal(run(name, [13], from_images, ambient=2)[0], batch[2])


@pytest.mark.parametrize("name", ["DPMSolverSDE", "CosineDPMSolverMultistep"])
def test_torch_cpu_gives_an_old_seeds_sde_result(name):
    def finish(generator):
        scheduler, sample = make(name), torch.randn(2, *ITEM)
        for number, time in enumerate(scheduler.timesteps):
            sample = step(name, scheduler, number, time, sample, generator)
        return sample

    torch.manual_seed(42)
    wanted = finish(None)
    with noise(seed=42, profile="torch-cpu"):
        assert torch.equal(finish(None), wanted)
