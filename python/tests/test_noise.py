"""Brownian paths, blocks of arrays, and each profile's manners."""

import itertools

import numpy as np
import pytest
from support import same_bits

import isorand


def step(start, end, count=100_000, **options):
    return isorand.brownian(count, seed=5, start=start, end=end, **options)


@pytest.mark.parametrize("times", [(0.03, 1.7, 9.2, 14.6), (-3e4, -0.001, 0.002, 32768), (7, 7.0001, 7.0003, 7.001)])
def test_a_paths_steps_are_independent_normals_that_add_up(times):
    from scipy.stats import kstest

    steps = np.array([step(a, b) for a, b in itertools.pairwise(times)], np.float64)
    units = steps / np.sqrt(np.diff(times))[:, None]
    assert all(kstest(unit, "norm").pvalue > 0.001 for unit in units)
    assert np.abs(np.cov(units) - np.eye(3)).max() < 0.02
    assert np.abs(steps.sum(0) - step(times[0], times[-1])).max() < 1e-5 * np.sqrt(times[-1] - times[0])
    assert same_bits(step(times[2], times[1]), -step(times[1], times[2]))


def test_a_path_shares_nothing_with_the_other_draws_of_its_seed():
    others = [isorand.normal(100_000, seed=5), step(0, 1, substream=1), np.roll(step(0, 1), 1)]
    assert np.abs(np.corrcoef([step(0, 1), *others])[0, 1:]).max() < 0.015


def test_other_types_round_or_widen_the_path_and_no_time_gives_no_change():
    for dtype in (np.float16, np.float64):
        assert same_bits(step(3, 0.1, 99, dtype=dtype), step(3, 0.1, 99).astype(dtype))
    assert same_bits(step(0.3, 0.3, 99), np.zeros(99, np.float32))
    with pytest.raises(TypeError, match="start and end"):
        isorand.brownian(3, seed=1, end=1)


@pytest.mark.parametrize("profile", ["v1", "mlx", "torch-cpu"])
def test_a_block_is_a_part_of_the_whole_in_any_strides(profile):
    whole = isorand.normal((3, 400, 301), seed=1, profile=profile)
    request = {"seed": 1, "profile": profile, "whole": whole.shape}
    assert same_bits(isorand.normal((2, 3, 4), **request), whole[:2, :3, :4])
    out = np.empty((290, 350, 2), np.float32).T
    assert same_bits(isorand.normal(out=out, corner=(1, 50, 11), **request), whole[1:, 50:, 11:])
    assert isorand.verify(out, "normal", corner=(1, 50, 11), **request)
    assert isorand.normal((2, 0, 4), corner=(0, 400, 0), **request).shape == (2, 0, 4)


def test_a_block_of_a_vast_array_costs_only_itself():
    block = isorand.bits((2, 3), seed=1, whole=(2**31, 2**32), corner=(2**31 - 2, 5))
    assert same_bits(block[1], isorand.bits(3, seed=1, offset=2**63 - 2**32 + 5))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"corner": (0, 0)}, "corner needs whole"),
        ({"whole": 9}, "has 1 axes"),
        ({"whole": (9, 9), "corner": (0, 0, 0)}, "has 3 axes"),
        ({"whole": (9, 9), "corner": (-1, 0)}, "corner -1"),
        ({"whole": (9, 9), "corner": (0, 7)}, "on axis 1"),
        ({"whole": (9, 9), "offset": 0}, "not both"),
        ({"whole": (9, 9), "total": 81}, "not both"),
    ],
)
def test_what_is_no_block_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        isorand.normal((2, 3), seed=1, **options)


def test_each_profile_has_its_librarys_default_type():
    for profile in ("jax", "jax-legacy", "jax-0.12.1", "mlx", "mlx-global"):
        assert isorand.integer(1, high=9, seed=1, profile=profile).dtype == np.int32
        assert isorand.permutation(1, seed=1, profile=profile).dtype == (np.int32 if "jax" in profile else np.uint32)
    for profile in ("numpy", "philox", "xoshiro", "xoshiro-substream"):
        assert isorand.uniform(1, seed=1, profile=profile).dtype == np.float64


def test_an_empty_array_verifies_nothing():
    with pytest.raises(ValueError, match="nothing to verify"):
        isorand.verify(np.empty(0, np.float32), "normal", seed=1)


def test_odd_parameters_are_refused_alike_or_give_the_oracles_bits():
    reals = [-0.0, 0.0, 1e-40, -1e-10, 0.3, -1.5, 1.0001, 1, 6e4, -3e38]
    wholes = [-(2**31), -5, 0, 7, 2**24 + 1, 2**31 - 1, 2**31, 2**32]
    names = {"uniform": ("low", "high"), "normal": ("mean", "std"), "integer": ("low", "high"), "bernoulli": ("p",)}
    made = 0
    for row in (row for row in isorand.ops() if row.op in names):
        request = {
            "profile": row.profile,
            "dtype": row.dtype,
            "seed": 1,
            "card": 256 if "card" in row.options else None,
        }
        for values in itertools.product(wholes if row.op == "integer" else reals, repeat=len(names[row.op])):
            options = request | dict(zip(names[row.op], values, strict=True))
            try:
                array = getattr(isorand, row.op)(33, **options)
            except ValueError:
                with pytest.raises(ValueError):
                    getattr(isorand, row.op)(33, device="oracle", **options)
            else:
                made += 1
                assert isorand.verify(array, row.op, device="oracle", **options), options
    assert made > 3000
