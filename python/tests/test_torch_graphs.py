"""Noise under compilers, tracers, checkpointing and CUDA graphs: it is the eager noise, or the call raises."""

import pytest
import torch
from test_torch_noise import DRAWS, RAMP, assert_same
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from isorand.torch import noise, randn, randn_like

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*", "ignore:None of the inputs")
INDUCTOR = pytest.param("inductor", marks=pytest.mark.full)


@pytest.fixture(autouse=True)
def nothing_compiled():
    torch.compiler.reset()


def shaken(x):
    torch.rand(x.shape)  # unused, and still a call
    return functional.dropout(x * torch.randn_like(x), 0.5) + torch.randn(x.shape)


def in_block(function, *arguments, seed=1, **options):
    """The function's result, and the draw after it."""
    with noise(seed=seed, **options):
        return function(*arguments), torch.randn(2, 3)


@pytest.mark.parametrize("backend", ["aot_eager", INDUCTOR])
def test_compiled_code_gets_the_eager_noise_even_if_it_was_compiled_before(backend):
    compiled = torch.compile(shaken, backend=backend, fullgraph=True)
    compiled(RAMP)
    for seed in (1, [2, 3]):
        torch.testing.assert_close(in_block(compiled, RAMP, seed=seed), in_block(shaken, RAMP, seed=seed))
    assert not torch.equal(compiled(RAMP), compiled(RAMP))
    assert not torch._inductor.config.fallback_random


@pytest.mark.full
@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
@pytest.mark.parametrize("name", DRAWS)
def test_every_kind_of_draw_compiles(name, backend):
    draw, _ = DRAWS[name]
    assert_same(in_block(torch.compile(draw, backend=backend)), in_block(draw))


@pytest.mark.full
def test_compiled_code_that_makes_a_block_or_is_given_its_generator():
    def with_block(x):
        with noise(seed=3) as generator:
            return shaken(x) + torch.randn(x.shape, generator=generator)

    def with_generator(x, generator):
        return x + torch.randn(x.shape, generator=generator)

    compiled = torch.compile(with_block)
    for _ in range(2):
        torch.testing.assert_close(compiled(RAMP), with_block(RAMP))
    with noise(seed=[1, 2]) as generators:
        assert_same(torch.compile(with_generator)(RAMP, generators[1]), RAMP + randn(RAMP.shape, seed=2))
    with pytest.raises(NotImplementedError, match="fallback_random"):
        in_block(torch.compile(shaken, options={"fallback_random": False}), RAMP)


@pytest.mark.full
def test_operators_that_run_functions_work_unless_they_draw():
    def choose(branch):
        return torch.cond(RAMP.sum() > 0, branch, torch.cos, (RAMP,))

    assert_same(in_block(choose, torch.sin)[0], RAMP.sin())
    with pytest.raises(NotImplementedError, match="drew from PyTorch's own"):
        in_block(choose, lambda x: torch.randn_like(x))


def gradient_of(function):
    weights = RAMP.clone().requires_grad_()
    result = function(weights)
    between = torch.randn(RAMP.shape)
    (result * between).square().sum().backward()
    return weights.grad


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_recomputation_gets_the_forward_passs_noise(use_reentrant):
    def saved(function):
        return lambda x: checkpoint(function, x, use_reentrant=use_reentrant)

    def twice(x):
        return saved(shaken)(saved(shaken)(x))

    assert_same(
        in_block(gradient_of, saved(twice), seed=[1, 2]),
        in_block(gradient_of, lambda x: shaken(shaken(x)), seed=[1, 2]),
    )

    def scale(x):
        return x * torch.randn_like(x)

    assert_same(
        in_block(gradient_of, saved(scale), profile="torch-cpu"), in_block(gradient_of, scale, profile="torch-cpu")
    )


@pytest.mark.full
@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compiled_recomputation_does_too(backend):
    def layer(x):
        return (x * torch.randn_like(x)).sin() * torch.rand_like(x)

    compiled = torch.compile(lambda x: checkpoint(layer, x, use_reentrant=False), backend=backend, fullgraph=True)
    torch.testing.assert_close(in_block(gradient_of, compiled), in_block(gradient_of, layer))


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_a_checkpoint_that_straddles_a_blocks_edge_raises(use_reentrant):
    def loss_of(function):
        return checkpoint(function, RAMP.clone().requires_grad_(), use_reentrant=use_reentrant).sum()

    with noise(seed=1):
        drew, quiet = loss_of(shaken), loss_of(torch.sin)
    with pytest.raises(NotImplementedError, match=r"call backward\(\) inside the block"):
        drew.backward()
    quiet.backward()

    drew, quiet = loss_of(shaken), loss_of(torch.sin)
    with noise(seed=1):
        with pytest.raises(NotImplementedError, match="did not save"):
            drew.backward()
        quiet.backward()
        assert_same(torch.randn(3), randn(3, seed=1))

    block = noise(seed=1)

    def entering(x):
        with block:
            return shaken(x)

    with pytest.raises(NotImplementedError, match="entered again"):
        loss_of(entering).backward()


def test_fork_rng_and_draws_in_backward():
    weights = torch.ones(3, requires_grad=True)
    weights.register_hook(lambda gradient: torch.randn_like(gradient))
    with noise(seed=1):
        with torch.random.fork_rng():
            forked = torch.randn(3)
        weights.sum().backward()
    assert_same((forked, weights.grad), (randn(3, seed=1), randn(3, seed=1)))


TRACERS = {
    "jit": lambda function, *inputs: torch.jit.trace(function, inputs, check_trace=False),
    "make_fx": lambda function, *inputs: make_fx(function, tracing_mode="symbolic", _allow_non_fake_inputs=True)(
        *inputs
    ),
    "pre_dispatch": lambda function, *inputs: make_fx(function, pre_dispatch=True)(*inputs),
    "aot_eager": lambda function, *inputs: torch.compile(function, backend="aot_eager", fullgraph=True),
    "inductor": lambda function, *inputs: torch.compile(function, fullgraph=True),
}


@pytest.mark.parametrize("tracer", ["jit", "make_fx", "pre_dispatch", "aot_eager", INDUCTOR])
def test_randn_is_recorded_with_its_arguments(tracer):
    def add(x, step):
        x = x + randn_like(x, seed=[2**64 - 1, 2**62 + 1], substream=step)
        return x + randn(20, seed=-3, profile="torch-cuda", card=512, position=4)

    graph = TRACERS[tracer](add, RAMP, torch.tensor(1))
    for step in (1, 2):
        assert_same(graph(RAMP, torch.tensor(step)), add(RAMP, step))


def test_one_compiled_graph_serves_every_seed_and_transforms_see_a_constant():
    compiled = torch.compile(lambda x, seed: x + randn_like(x, seed=seed), backend="eager", fullgraph=True)
    for seed in range(20):  # more than PyTorch would compile afresh
        assert_same(compiled(RAMP, seed), RAMP + randn_like(RAMP, seed=seed))
    assert_same(torch.func.grad(lambda x: (x * randn_like(x, seed=1)).sum())(RAMP), randn_like(RAMP, seed=1))


@pytest.mark.parametrize("tracer", ["jit", "make_fx", "pre_dispatch"])
def test_a_blocks_draw_cannot_be_traced(tracer):
    for trace in (
        lambda: in_block(TRACERS[tracer], lambda x: x + torch.randn_like(x), RAMP),
        lambda: TRACERS[tracer](lambda x: in_block(torch.randn_like, x), RAMP),
    ):
        with pytest.raises(NotImplementedError, match="each replay would repeat it"):
            trace()
    graph = TRACERS[tracer](lambda x: x + torch.randn_like(x), RAMP)
    assert_same(in_block(graph, RAMP)[0], RAMP + randn_like(RAMP, seed=1))


def test_a_blocks_draw_cannot_be_captured(monkeypatch):
    """No card is needed: PyTorch's answers about it are stood in for."""
    query = RAMP.view(1, 2, 5, 4)
    with noise(seed=1):
        monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
        monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
        functional.scaled_dot_product_attention(query, query, query)
        with pytest.raises(NotImplementedError, match="CUDA graph cannot record"):
            torch.randn(3)


def test_a_graph_that_was_captured_with_pytorchs_own_draws_cannot_be_replayed(monkeypatch):
    from isorand.torch._block import _watch_graph_replays

    offset = torch.zeros(1)
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda draws: offset.add_(draws))
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda device: offset)
    _watch_graph_replays()
    torch.cuda.CUDAGraph.replay(4)
    with noise(seed=1):
        torch.cuda.CUDAGraph.replay(0)
        with pytest.raises(NotImplementedError, match="a CUDA graph drew"):
            torch.cuda.CUDAGraph.replay(4)
