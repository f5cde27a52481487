"""The nodes inside ComfyUI's own code, from the checkout that ISORAND_COMFYUI names. The denoiser is a toy.

ComfyUI loads the nodes as the guide says to install them, and its own guider and SamplerCustomAdvanced drive them.
Those of its dependencies that only real models need are stood in for if they are missing.
"""

import asyncio
import importlib.abc
import importlib.machinery
import inspect
import os
import re
import sys
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore")

SEED, ITEM = 42, (4, 6, 6)
UNNEEDED = {"av", "einops", "kornia", "pydantic", "sentencepiece", "tokenizers", "torchaudio", "torchvision"}
UNNEEDED |= {"blake3", "comfy_aimdo", "comfy_kitchen", "simpleeval", "transformers"}


class StandIns(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name, path, target=None):
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if name.split(".")[0] in UNNEEDED else None

    def create_module(self, spec):
        return mock.MagicMock(__path__=[], __spec__=spec, __version__="0")

    def exec_module(self, module):
        pass


class Toy(torch.nn.Module):
    dtype = torch.float32

    def forward(self, x, *arguments, **options):
        return x / (1 + x.abs())


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    import torch._inductor.config  # before the stand-ins, which PyTorch would take for the real packages

    sys.path.insert(0, checkout := os.environ["ISORAND_COMFYUI"])
    sys.meta_path.append(StandIns())
    from comfy.cli_args import args

    args.cpu, args.base_directory = True, str(tmp_path_factory.mktemp("base"))
    import comfy.latent_formats
    import comfy.model_base
    import comfy.model_patcher
    import comfy.samplers
    import comfy.supported_models_base
    import nodes

    line, name = re.search(r"echo '(.*)' *> *\S*custom_nodes/(\S+)", (ROOT / "docs/comfyui.md").read_text()).groups()
    (file := tmp_path_factory.mktemp("custom_nodes") / name).write_text(line)
    for path in (file, os.path.join(checkout, "comfy_extras", "nodes_custom_sampler.py")):
        assert asyncio.run(nodes.load_custom_node(str(path)))

    class Configuration(comfy.supported_models_base.BASE):
        latent_format = comfy.latent_formats.SD15

    model = comfy.model_base.BaseModel(Configuration({"disable_unet_model_creation": True}))
    model.diffusion_model = Toy()
    patcher = comfy.model_patcher.ModelPatcher(model, torch.device("cpu"), torch.device("cpu"))
    comfy.utils.PROGRESS_BAR_ENABLED = False

    def node(name, **inputs):
        kind = nodes.NODE_CLASS_MAPPINGS[name]
        return getattr(kind(), kind.FUNCTION)(**inputs)[0]

    names = [name for name in comfy.samplers.SAMPLER_NAMES if name not in ("dpm_fast", "dpm_adaptive")]
    return SimpleNamespace(node=node, model=patcher, sampler_names=names, comfy=comfy)


def samplers(ui):
    yield from ((name, ui.node("KSamplerSelect", sampler_name=name)) for name in ui.sampler_names)
    yield "euler with churn", ui.comfy.samplers.ksampler("euler", {"s_churn": 1.0})


def latent(ui, batch_size, start=None, length=None):
    made = {"samples": torch.linspace(-1, 1, 144).view(ITEM).repeat(batch_size, 1, 1, 1)}
    if start is not None:
        made = ui.node("LatentFromBatch", samples=made, batch_index=start, length=length)
    return made | {"noise_mask": torch.arange(36.0).view(1, 1, 6, 6) % 2}


def run(ui, sampler, latent, profile=None, first=None, ambient=0):
    """With no profile, by ComfyUI's own nodes."""
    torch.manual_seed(ambient)
    if profile:
        noise = ui.node("IsorandNoise", noise_seed=SEED, profile=first or profile, card="RTX 4090")
        sampler = ui.node("IsorandSampler", sampler=sampler, profile=profile, card="RTX 4090", latent=latent)
    else:
        noise = ui.node("RandomNoise", noise_seed=SEED)
    guider = ui.node("BasicGuider", model=ui.model, conditioning=[[torch.zeros(1, 1, 1), {}]])
    sigmas = ui.node("BasicScheduler", model=ui.model, scheduler="karras", steps=5, denoise=1.0)
    with torch.inference_mode():
        inputs = {"noise": noise, "guider": guider, "sampler": sampler, "sigmas": sigmas, "latent_image": latent}
        return ui.node("SamplerCustomAdvanced", **inputs)["samples"]


@pytest.fixture
def adds_1_to_the_seed_on_a_cpu(ui, monkeypatch):
    """Makes 0.3.64 do what later releases do, if the checkout does not."""
    sampling, x = ui.comfy.k_diffusion.sampling, torch.zeros(3)
    own = sampling.default_noise_sampler
    if torch.equal(own(x, seed=1)(1, 0), torch.randn(3, generator=torch.Generator().manual_seed(1))):
        monkeypatch.setattr(sampling, "default_noise_sampler", lambda x, seed: own(x, seed + 1))


@pytest.mark.parametrize("chosen", [(), (1, 2)])
def test_torch_cpu_equals_comfyuis_own_nodes(ui, chosen, adds_1_to_the_seed_on_a_cpu):
    for name, sampler in samplers(ui):
        given = latent(ui, 3, *chosen)
        assert torch.equal(run(ui, sampler, given, "torch-cpu", ambient=1), run(ui, sampler, given)), name


def test_torch_cpu_equals_them_for_half_precision_and_nested_latents(ui):
    ours, theirs = (
        ui.node("IsorandNoise", noise_seed=SEED, profile="torch-cpu"),
        ui.node("RandomNoise", noise_seed=SEED),
    )
    half = {"samples": torch.zeros(2, *ITEM, dtype=torch.float16)}
    assert torch.equal(ours.generate_noise(half), theirs.generate_noise(half))
    if not hasattr(ui.comfy, "nested_tensor"):
        pytest.skip("this release of ComfyUI has no nested latents")
    parts = ui.comfy.nested_tensor.NestedTensor([torch.zeros(2, *ITEM), torch.zeros(2, 3, 7)])
    for nested in ({"samples": parts}, {"samples": parts, "batch_index": [2, 0]}):
        for name, sampler in samplers(ui):
            wanted = run(ui, sampler, nested).unbind()
            assert all(map(torch.equal, run(ui, sampler, nested, "torch-cpu").unbind(), wanted)), name


@pytest.mark.parametrize("profile", ["v1", "a1111"])
def test_an_item_taken_from_a_batch_comes_out_the_same(ui, profile):
    for name, sampler in samplers(ui):
        if profile == "a1111" and re.search("dpmpp_.*sde", name):
            continue  # it keeps ComfyUI's one tree for the batch
        batch = run(ui, sampler, latent(ui, 3), profile, ambient=1)
        alone = run(ui, sampler, latent(ui, 3, 2, 1), profile, ambient=2)
        torch.testing.assert_close(alone[0], batch[2], msg=name)
        assert not torch.allclose(batch[1], batch[2]), name


def test_torch_cuda_changes_just_the_samplers_that_draw_on_the_card(ui):
    for name, sampler in samplers(ui):
        ours, again = (run(ui, sampler, latent(ui, 2), "torch-cuda", "torch-cpu", ambient) for ambient in (1, 2))
        assert torch.equal(ours, again), name
        differs = not torch.equal(ours, run(ui, sampler, latent(ui, 2)))
        if re.search("dpmpp_.*sde", name):
            assert differs == name.endswith("_gpu"), name
        elif "ancestral" in name or "churn" in name:
            assert differs, name
        elif "noise_sampler" not in inspect.signature(sampler.sampler_function).parameters:
            assert not differs, name


@pytest.mark.parametrize("name", ["dpm_fast", "dpm_adaptive"])
def test_samplers_that_hide_their_generators_are_refused(ui, name):
    with pytest.raises(NotImplementedError, match="hide their generators"):
        ui.node("IsorandSampler", sampler=ui.node("KSamplerSelect", sampler_name=name))
