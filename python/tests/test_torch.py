"""PyTorch's tensors and seeds, on the CPU."""

import numpy as np
import pytest
import torch
from support import same_bits
from torch.fx.experimental.proxy_tensor import make_fx

import isorand
from isorand.torch import randn, randn_like

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


class Elsewhere(torch.Tensor):
    """A tensor whose memory we cannot reach, as on MPS."""

    @staticmethod
    def __new__(cls, inner):
        return torch.Tensor._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype)

    def __init__(self, inner):
        self.inner = inner

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return func(*(arg.inner if isinstance(arg, cls) else arg for arg in args), **kwargs or {})


@pytest.mark.parametrize("dtype", FLOATS)
def test_tensors_are_filled_in_place_in_logical_order(dtype):
    expected = torch.from_dlpack(isorand.normal((2, 3, 4, 5), seed=1, dtype=dtype))
    plain = torch.zeros(2, 3, 4, 5, dtype=dtype)
    sliced = torch.zeros(3, 3, 4, 10, dtype=dtype)[1:, :, :, ::2]
    for out in (plain, plain.contiguous(memory_format=torch.channels_last), sliced, plain.clone()._neg_view()):
        address = out.data_ptr()
        assert isorand.normal(seed=1, out=out) is out
        assert torch.equal(out, expected) and out.data_ptr() == address
        assert isorand.verify(out, "normal", seed=1)
    assert torch.equal(isorand.normal(seed=1, out=Elsewhere(torch.zeros_like(plain))).inner, expected)


def test_other_types_and_modes():
    assert same_bits(
        isorand.integer(seed=1, high=9, out=torch.empty(5, dtype=torch.int32)),
        isorand.integer(5, seed=1, high=9, dtype="i32"),
    )
    assert same_bits(
        isorand.bernoulli(seed=1, out=torch.empty(50, dtype=torch.bool)), isorand.bernoulli(50, seed=1) == 1
    )
    assert isorand.normal(seed=1, out=torch.empty(0, 3)).shape == (0, 3)
    with torch.inference_mode():
        assert same_bits(isorand.normal(seed=1, out=torch.empty(())), isorand.normal((), seed=1))
    with pytest.raises(ValueError, match="share memory"):
        isorand.normal(seed=1, out=torch.zeros(3).expand(2, 3))
    with pytest.raises(TypeError, match="sparse"):
        isorand.normal(seed=1, out=torch.zeros(3).to_sparse())
    with pytest.raises(TypeError, match="no type int8"):
        isorand.integer(seed=1, high=9, out=torch.zeros(3, dtype=torch.int8))


def test_a_fill_leaves_a_lazy_clone_alone_and_is_never_left_out_of_a_trace():
    original = torch.zeros(9)
    assert same_bits(isorand.normal(seed=1, out=original._lazy_clone()), isorand.normal(9, seed=1))
    assert not original.any()

    def fill(x):
        return x + isorand.normal(seed=1, out=torch.empty(9))

    for trace in (torch.jit.trace, lambda function, x: make_fx(function)(x)):
        with pytest.raises(NotImplementedError, match="a trace cannot record"):
            trace(fill, original)


def test_autograd_learns_of_a_fill():
    weight, factor = torch.nn.Parameter(torch.ones(3)), torch.ones(3)
    with pytest.raises(ValueError, match="requires grad"):
        isorand.normal(seed=1, out=weight)
    with torch.no_grad():
        assert same_bits(isorand.normal(seed=1, out=weight).detach(), isorand.normal(3, seed=1))
    loss = (weight * factor).sum()
    isorand.normal(seed=1, out=factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("dtype", FLOATS)
def test_noise_depends_on_neither_batch_nor_precision(dtype):
    seeds = [5, 2**64 - 1, 7]
    batch = randn(3, 3, 7, seed=seeds, substream=4, dtype=dtype)
    for item, seed in zip(batch, seeds, strict=True):
        assert torch.equal(item, torch.from_numpy(isorand.normal((3, 7), seed=seed, substream=4)).to(dtype))
    assert torch.equal(randn((9, 3, 7), seed=5, substream=4, dtype=dtype)[0], batch[0])
    assert torch.equal(randn(2, 3, 7, seed=torch.tensor([7, 7]), substream=np.array([3, 4]), dtype=dtype)[1], batch[2])


def test_randn_like_keeps_the_format_and_the_values():
    model = torch.empty(2, 3, 4, 5, dtype=torch.float16, memory_format=torch.channels_last)
    made = randn_like(model, seed=[1, 2], requires_grad=True)
    assert made.stride() == model.stride() and made.requires_grad and made.is_leaf
    assert torch.equal(made, randn(model.shape, seed=[1, 2], dtype=torch.float16))


def test_a_device_that_we_cannot_write_to_gets_a_copy(monkeypatch):
    copied, copy = [], torch.Tensor.copy_
    monkeypatch.setattr(torch.Tensor, "copy_", lambda self, source: copy(self, copied.append(source) or source))
    with torch.device("meta"):
        assert randn(2, 9, seed=[1, 2]).is_meta
    assert torch.equal(copied[0], randn(2, 9, seed=[1, 2]))


@pytest.mark.parametrize("dtype", FLOATS[:3])
def test_torch_cpu_gives_pytorchs_noise(dtype):
    def theirs(shape, seed):
        return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(seed))

    for shape in ((1, 4, 64, 64), (3, 7), (5,)):
        assert torch.equal(randn(shape, seed=42, dtype=dtype, profile="torch-cpu"), theirs(shape, 42))
    assert torch.equal(randn(2, 99, seed=[1, 2], dtype=dtype, profile="torch-cpu")[1], theirs(99, 2))
    ours, generator = isorand.Generator(3, profile="torch-cpu"), torch.Generator().manual_seed(3)
    for size in (3, 100, 5, 1):
        assert torch.equal(
            torch.from_dlpack(ours.standard_normal(size, dtype)), torch.randn(size, dtype=dtype, generator=generator)
        )
        assert same_bits(ours.integers(10, size=size), torch.randint(10, (size,), generator=generator))


def test_torch_cuda_gives_the_cards_noise():
    made = randn(2**20, seed=42, profile="torch-cuda", card="RTX 5090")
    published = np.array([0x3FA955AE, 0xBF785E5B, 0x3F8EE870], np.uint32).view(np.float32)  # from that card
    np.testing.assert_allclose(made[[261_119, 261_120, -1]], published, atol=3e-6)
    with pytest.raises(ValueError, match="needs the card"):
        randn(4, seed=42, profile="torch-cuda")


def test_a_torch_profile_refuses_a_layout_that_pytorch_fills_by_another_rule():
    with pytest.raises(NotImplementedError, match="not contiguous"):
        randn_like(torch.empty(1, 4, 8, 8, memory_format=torch.channels_last), seed=1, profile="torch-cpu")
    sliced = torch.empty(8, 16)[:, ::2]  # a tensor like this one is contiguous
    torch.manual_seed(1)
    assert torch.equal(randn_like(sliced, seed=1, profile="torch-cpu"), torch.randn_like(sliced))


def test_a_block_is_that_part_of_the_whole_with_one_seed_or_a_list():
    tile = {"whole": (3, 4, 32, 32), "corner": (1, 0, 8, 20)}
    for options in ({}, {"profile": "torch-cpu"}, {"profile": "torch-cuda", "card": 512}):
        whole = randn(tile["whole"], seed=1, **options)
        assert torch.equal(randn(2, 4, 9, 7, seed=1, **tile, **options), whole[1:, :, 8:17, 20:27])
        whole = randn(tile["whole"], seed=[1, 2, 3], **options)
        assert torch.equal(randn(2, 4, 9, 7, seed=[2, 3], **tile, **options), whole[1:, :, 8:17, 20:27])
    assert torch.equal(randn(2, 3, seed=[1, 2], whole=(2, 9)), randn(2, 9, seed=[1, 2])[:, :3])
    for seed in (1, [1, 2]):
        for wrong in ({"corner": (0, 0)}, {"whole": (9,)}, {"whole": (1, 9)}, {"whole": (2, 9), "corner": (0, 7)}):
            with pytest.raises(ValueError, match=r"whole"):
                randn(2, 3, seed=seed, **wrong)
