"""torchsde's Brownian motion in a noise block."""

import numpy as np
import pytest
import torch
import torchsde
from support import same_bits
from torchsde._brownian import brownian_interval

import isorand
from isorand.torch import noise, randn

SIZE = (2, 3, 8)


def path(**options):
    return torchsde.BrownianInterval(t0=0.03, t1=14.6, **{"size": SIZE} | options)


def brownian(shape, seed, substream=0):
    return isorand.brownian(shape, seed=seed, substream=substream, start=0.5, end=3.25)


def test_entropy_of_its_own_is_the_seed_and_the_path_outlives_the_block():
    with noise(seed=[1, 2], substream=5):
        interval = path(entropy=77, dtype=torch.float64)
        tree = torchsde.BrownianTree(torch.tensor(0.5), torch.ones(SIZE), torch.tensor(9.0), entropy=77)
    assert same_bits(interval(0.5, 3.25), brownian(SIZE, 77).astype(np.float64))
    assert same_bits(tree(torch.tensor(0.5), torch.tensor(3.25)), brownian(SIZE, 77))
    assert same_bits(tree(3.25), brownian(SIZE, 77) + 1)


def test_drawn_or_absent_entropy_gives_each_item_its_own_seeds_path():
    with noise(seed=[1, 2], substream=5):
        drawn, absent = path(entropy=torch.randint(0, 2**63 - 1, []).item()), path()
        assert torch.equal(torch.randn(2, 3), randn(2, 3, seed=[1, 2], substream=7))
        with pytest.raises(ValueError, match="first axis of 2"):
            path(size=(3, 8))
    for item, seed in enumerate([1, 2]):
        assert same_bits(drawn(0.5, 3.25)[item], brownian(SIZE[1:], seed, 5))
        assert same_bits(absent(0.5, 3.25)[item], brownian(SIZE[1:], seed, 6))


def test_what_a_path_cannot_give_raises():
    before = path(entropy=1)
    with noise(seed=1):
        for attempt, message in (
            (lambda: path(levy_area_approximation="space-time"), "no Levy area"),
            (lambda: path()(1, 2, return_U=True), "no Levy area"),
            (lambda: path(W=torch.zeros(SIZE)), "cannot be given its end"),
            (lambda: before(1, 2), "made inside the block"),
        ):
            with pytest.raises(NotImplementedError, match=message):
                attempt()
    assert torch.equal(before(1, 2), path(entropy=1)(1, 2))


def test_a_solution_does_not_depend_on_the_step_size():
    class Drift:
        noise_type, sde_type = "diagonal", "ito"

        def f(self, t, y):
            return torch.ones_like(y)

        def g(self, t, y):
            return torch.ones_like(y)

    def solve(step):
        with noise(seed=3):
            return torchsde.sdeint(Drift(), torch.zeros(2, 9), torch.tensor([0.0, 1.0]), method="euler", dt=step)[-1]

    wanted = 1 + torch.from_numpy(isorand.brownian((2, 9), seed=3, start=0, end=1))
    for step in (0.5, 0.03):
        torch.testing.assert_close(solve(step), wanted)


def test_torch_cpu_gives_an_old_seeds_tree_without_pytorchs_generator(monkeypatch):
    def steps():
        tree = path(entropy=42, tol=1e-3, halfway_tree=True)
        return torch.stack([tree(5, 14.6), tree(1, 5)])

    wanted = steps()
    with noise(seed=1, profile="torch-cpu"):
        monkeypatch.setattr(torch, "randn", None)
        assert torch.equal(steps(), wanted)


def test_a_tree_on_another_device_is_the_named_cards(monkeypatch):
    with noise(seed=1, profile="torch-cuda", card="T4"):
        monkeypatch.setattr("isorand.torch._torchsde.randn", lambda size, **options: options)
        request = brownian_interval._randn(SIZE, torch.float32, torch.device("mps"), np.uint32(9))
    assert (request["profile"], request["card"], request["seed"]) == ("torch-cuda", "T4", 9)
