"""The ComfyUI nodes by themselves. test_comfyui_checkout.py runs them in ComfyUI."""

import math
from types import SimpleNamespace

import pytest
import torch
import torchsde

import isorand
from isorand.comfyui import NODE_CLASS_MAPPINGS, NODE_DISPLAY_NAME_MAPPINGS
from isorand.torch import randn

SEED, ITEM, CARD = 42, (4, 6, 5), "Tesla T4"


def node(name, **inputs):
    """Runs a node as its declarations say."""
    kind = NODE_CLASS_MAPPINGS[name]
    declared = kind.INPUT_TYPES()
    assert set(inputs) <= {*declared["required"], *declared.get("optional", ())} and name in NODE_DISPLAY_NAME_MAPPINGS
    (output,) = getattr(kind(), kind.FUNCTION)(**inputs)
    return output


def latent(batch_size, dtype=torch.float32, **more):
    return {"samples": torch.zeros(batch_size, *ITEM, dtype=dtype), **more}


def first_noise(latent, profile, seed=SEED):
    return node("IsorandNoise", noise_seed=seed, profile=profile, card=CARD).generate_noise(latent)


def pytorchs(seed, *shapes):
    generator = torch.Generator().manual_seed(seed)
    return [torch.randn(shape, generator=generator) for shape in shapes]


def the_cards(*shapes):
    stream = isorand.Generator(SEED, profile="torch-cuda", card=CARD)
    return [torch.from_numpy(stream.standard_normal(shape)) for shape in shapes]


def test_the_first_noise_of_each_profile_with_and_without_batch_index():
    indices = [3, 0, 3]
    for profile, whole, items in (
        ("v1", randn(3, *ITEM, seed=SEED), randn(4, *ITEM, seed=SEED)),
        ("a1111", None, randn(4, *ITEM, seed=[42, 43, 44, 45], profile="a1111")),
        ("torch-cpu", pytorchs(SEED, (3, *ITEM))[0], torch.stack(pytorchs(SEED, *[ITEM] * 4))),
        ("torch-cuda", the_cards((3, *ITEM))[0], torch.stack(the_cards(*[ITEM] * 4))),
    ):
        assert torch.equal(first_noise(latent(3), profile), items[:3] if whole is None else whole), profile
        assert torch.equal(first_noise(latent(3, torch.half, batch_index=indices), profile), items[indices].half())
    assert torch.equal(first_noise(latent(2), "a1111", seed=2**64 - 1)[1], first_noise(latent(1), "a1111", seed=0)[0])


class Nested(list):
    is_nested = True

    def unbind(self):
        return self


def test_a_nested_latents_parts_are_drawn_in_turn():
    parts = Nested([torch.zeros(2, *ITEM), torch.zeros(2, 17)])
    made = first_noise({"samples": parts}, "torch-cpu")
    assert isinstance(made, Nested) and all(map(torch.equal, made, pytorchs(SEED, (2, *ITEM), (2, 17))))
    video, sound = first_noise({"samples": parts, "batch_index": [1, 5]}, "v1")
    assert torch.equal(torch.cat([video.flatten(1), sound], 1), randn(6, 137, seed=SEED)[[1, 5]])


def ancestral(model, x, sigmas, extra_args=None, callback=None, disable=None, noise_sampler=None):
    return torch.stack([noise_sampler(sigmas[j], sigmas[j + 1]) for j in range(2)])


def churning(model, x, sigmas, extra_args=None, callback=None, disable=None):
    return torch.randn_like(x)


def sample_dpmpp_toy_sde(model, x, sigmas, extra_args=None, callback=None, disable=None, noise_sampler=None):
    if noise_sampler:
        return noise_sampler(sigmas[0], sigmas[1])
    return torchsde.BrownianTree(sigmas[2], x, sigmas[0], entropy=extra_args["seed"], tol=0.01)(sigmas[1], sigmas[0])


def sample_dpmpp_toy_sde_gpu(model, x, sigmas, extra_args=None, callback=None, disable=None, noise_sampler=None):
    return sample_dpmpp_toy_sde(model, x, sigmas, extra_args, callback, disable, noise_sampler)


SIGMAS = torch.tensor([9.0, 4.0, 0.5])


def sample(function, profile, batch_size=2, first="torch-cpu", seed=SEED, inpaint_options=(), **inputs):
    """Calls the wrapped function as a KSAMPLER does."""
    sampler = SimpleNamespace(sampler_function=function, extra_options={}, inpaint_options=dict(inpaint_options))
    wrapped = node("IsorandSampler", sampler=sampler, profile=profile, card=CARD, **inputs)
    assert sampler.sampler_function is function
    model = SimpleNamespace(noise=first_noise(inputs.get("latent", latent(batch_size)), first))
    with torch.inference_mode():
        x = torch.zeros(batch_size, *ITEM)
        return wrapped.sampler_function(model, x, SIGMAS, extra_args={"seed": seed}, callback=None, disable=True)


def test_in_v1_and_a1111_an_item_follows_its_index_from_call_1():
    chosen = latent(2, batch_index=[4, 1])
    steps = torch.stack([randn(5, *ITEM, seed=SEED, substream=call) for call in (1, 2)])
    assert torch.equal(sample(ancestral, "v1", 5), steps)
    assert torch.equal(sample(ancestral, "v1", latent=chosen), steps[:, [4, 1]])
    assert torch.equal(sample(churning, "v1", latent=chosen), steps[0, [4, 1]])
    assert torch.equal(sample(churning, "v1", 1, latent=latent(1, batch_index=[3])), steps[0, [3]])
    path = isorand.brownian((5, *ITEM), seed=SEED, start=9, end=4)
    assert torch.equal(sample(sample_dpmpp_toy_sde, "v1", latent=chosen), torch.tensor(path[[4, 1]] / math.sqrt(5)))
    steps = torch.stack([randn(2, *ITEM, seed=[46, 43], profile="a1111", position=call) for call in (1, 2)])
    assert torch.equal(sample(ancestral, "a1111", latent=chosen), steps)


def test_the_torch_profiles_use_the_generators_that_comfyui_does():
    shape = (2, *ITEM)
    assert torch.equal(sample(ancestral, "torch-cpu"), torch.stack(pytorchs(SEED + 1, shape, shape)))
    assert torch.equal(sample(churning, "torch-cpu"), pytorchs(SEED, shape, shape)[1])
    assert torch.equal(sample(ancestral, "torch-cuda"), torch.stack(the_cards(shape, shape)))


def test_a_step_never_adds_the_first_noise_again():
    shape = (2, *ITEM)
    assert torch.equal(sample(ancestral, "torch-cuda", first="torch-cuda"), torch.stack(the_cards(*[shape] * 3)[1:]))


def test_other_profiles_keep_the_tree_and_its_name_says_whose(monkeypatch):
    def tree():
        return sample_dpmpp_toy_sde(None, torch.zeros(2, *ITEM), SIGMAS, {"seed": SEED})

    on_a_cpu = tree()
    assert torch.equal(sample(sample_dpmpp_toy_sde, "torch-cuda"), on_a_cpu)
    assert torch.equal(sample(sample_dpmpp_toy_sde_gpu, "torch-cpu"), on_a_cpu)
    ours = sample(sample_dpmpp_toy_sde_gpu, "torch-cuda")
    monkeypatch.setattr(
        "torchsde._brownian.brownian_interval._randn",
        lambda size, dtype, device, seed: randn(size, seed=int(seed), profile="torch-cuda", card=CARD),
    )
    assert torch.equal(ours, tree()) and not torch.equal(ours, on_a_cpu)


def test_the_noise_that_ddim_inpaints_with_is_served():
    def inpainting(model, *arguments, **options):
        return model.noise

    options = {"inpaint_options": {"random": True}}
    assert torch.equal(sample(inpainting, "v1", **options), randn(2, *ITEM, seed=SEED, substream=1))
    assert torch.equal(sample(inpainting, "torch-cuda", **options), pytorchs(SEED + 1, (2, *ITEM))[0])


def test_what_the_nodes_cannot_serve_is_named():
    def dpm_fast_function(): ...

    def secretive(model, x, *arguments, **options):
        return torch.randn(x.shape, generator=torch.Generator())

    def reseeding(model, x, *arguments, **options):
        torch.manual_seed(torch.initial_seed() ^ 1)
        return torch.randn_like(x)

    for attempt, message in (
        (lambda: sample(reseeding, "torch-cpu"), "calls torch.manual_seed"),
        (lambda: sample(dpm_fast_function, "v1"), "hide their generators"),
        (lambda: sample(secretive, "v1"), "generator of its own"),
        (lambda: sample(churning, "v1", seed=None), "no seed"),
        (lambda: node("IsorandSampler", sampler=object()), "wraps a KSAMPLER"),
        (lambda: first_noise(latent(2, batch_index=[0]), "v1"), "each of 2 items"),
        (lambda: first_noise(latent(1, batch_index=[-1]), "v1"), "from 0 up"),
        (lambda: node("IsorandNoise", noise_seed=1, profile="torch-cuda", card="RTX 3090 Ti"), "RTX 3090 Ti"),
        (lambda: node("IsorandNoise", noise_seed=1, profile="jax"), "the nodes take v1"),
    ):
        with pytest.raises((ValueError, NotImplementedError), match=message):
            attempt()
