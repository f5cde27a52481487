"""Successive draws."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import options_of, same_bits

import isorand

PROFILES = sorted({row.profile for row in isorand.ops()})


def draw(generator, row, size, **more):
    options = {name: value for name, value in options_of(row).items() if name in ("low", "high", "p", "dtype")} | more
    if row.op in ("bootstrap", "permutation"):
        return getattr(generator, row.op.replace("strap", "strap_indices"))(size, **options)
    if row.op == "integer":
        return generator.integers(options.pop("high"), size=size, **options)
    return getattr(generator, row.op)(size=size, **options)


def test_the_numpy_profile_follows_numpy_through_mixed_calls():
    ours, theirs = isorand.Generator(42, profile="numpy"), np.random.Generator(np.random.Philox(42))
    for size in (3, None, (2, 5), 0, 1, 7):
        assert same_bits(ours.random(size, np.float32), np.float32(theirs.random(size, np.float32)))
        assert same_bits(ours.random(size), theirs.random(size))
    theirs.bit_generator.advance(2**100)
    assert same_bits(ours.advance(4 * 2**100).bits(5), theirs.bit_generator.random_raw(5))


@pytest.mark.parametrize("profile", PROFILES)
def test_a_pickled_generator_goes_on_alike_and_into_any_strides(profile):
    rows = [row for row in isorand.ops() if row.profile == profile and row.dtype != "bf16"]
    # cuRAND's host API makes f64 at the start only, and normals at even positions.
    rows = [row for row in rows if row.profile != "curand" or (row.dtype != "f64" and row.op != "normal")]
    rows = [row for row in rows if row.op != "brownian"]
    random = np.random.default_rng(2)
    steady = isorand.Generator(7, profile=profile, card=256 if profile == "torch-cuda" else None)
    travelled, seen = copy.deepcopy(steady), set()
    for turn in range(60):
        row, size = rows[random.integers(len(rows))], 70_001 if turn % 10 == 0 else int(random.integers(1, 20))
        expected = draw(steady, row, size)
        travelled = pickle.loads(pickle.dumps(travelled))
        assert same_bits(draw(travelled, row, size, out=np.empty((size, 2), expected.dtype)[:, 1]), expected), row
        assert size < 100 or expected.tobytes() not in seen
        seen.add(expected.tobytes())
    assert (travelled.seed, travelled.profile, travelled.position) == (7, profile, steady.position)


def test_v1_takes_successive_windows_that_share_no_word():
    generator = isorand.Generator(5, substream=3)
    stream = {"seed": 5, "substream": 3}
    assert same_bits(np.append(generator.standard_normal(3), generator.normal(size=4)), isorand.normal(7, **stream))
    assert same_bits(generator.random(1, "f64"), isorand.uniform(1, dtype="f64", offset=4, **stream))
    assert same_bits(generator.standard_normal(1, "f64"), isorand.normal(1, dtype="f64", offset=6, **stream))
    assert generator.position == 16
    assert same_bits(generator.permutation(5), isorand.permutation(5, replicates=range(2, 3), **stream)[0])
    assert same_bits(generator.bootstrap_indices(7, 2), isorand.bootstrap_indices(7, replicates=range(5, 7), **stream))
    assert generator.integers(2**40) == isorand.integer((), high=2**40, offset=2**61 + 25, **stream)
    assert generator.advance(48).bits() == isorand.bits((), offset=100, **stream)


def test_narrow_and_wide_integers_share_no_spare_word():
    count, generator = 20_000, isorand.Generator(1).advance(20_000)
    narrow = generator.integers(2**31 + 1, size=count)  # half of these, and a quarter of the next, are drawn again
    wide = generator.integers(3 * 2**61, size=count)  # it starts at twice the word, which would be the same index
    assert abs(np.corrcoef(narrow, wide)[0, 1]) < 0.03


@pytest.mark.parametrize("profile", ["jax", "jax-legacy", "jax-0.12.1", "mlx"])
def test_keyed_profiles_split_their_key(profile):
    generator, key = isorand.Generator(9, profile=profile), 9
    for _ in range(3):
        key, own = isorand.split(key, profile=profile)
        assert same_bits(generator.standard_normal(5), isorand.normal(5, seed=own, profile=profile))


def test_numpys_manners():
    generator = isorand.Generator(1)
    assert isinstance(generator.random(), np.float32)
    assert set(generator.integers(1, 3, 200, endpoint=True)) == {1, 2, 3}
    assert set(generator.integers(2, size=200)) == {0, 1}
    table, letters = np.arange(40).reshape(2, 20), list("abcdefghij")
    twin = copy.copy(generator)
    generator.shuffle(table, axis=1), generator.shuffle(letters)
    assert same_bits(table, np.arange(40).reshape(2, 20)[:, twin.permutation(20)])
    assert letters == list(twin.permutation(list("abcdefghij")))
    unseeded = isorand.Generator()
    assert unseeded.seed != isorand.Generator().seed
    assert unseeded.bits() == isorand.Generator(unseeded.seed).bits()


@pytest.mark.parametrize("replace", [True, False])
def test_a_weighted_choice_is_numpys_in_its_profile(replace):
    ours, theirs = isorand.Generator(42, profile="numpy"), np.random.Generator(np.random.Philox(42))
    p, table = np.arange(30) ** 3 / (np.arange(30) ** 3).sum(), np.arange(60).reshape(2, 30)
    for a, size, axis in ((30, None, 0), (30, (2, 9), 0), (table, 25, 1), (table.T, None, 0), (table, (), -1)):
        assert same_bits(ours.choice(a, size, replace, p, axis), theirs.choice(a, size, replace, p, axis))


@pytest.mark.parametrize("length", [4, 40])  # from a permutation, and by passing over repeats
def test_a_choice_without_replacement_gives_every_ordered_pair_alike(length):
    from scipy.stats import chisquare

    generator = isorand.Generator(3)
    first, second = np.transpose([generator.choice(length, 2, replace=False) for _ in range(8000)])
    counts = np.bincount(first * length + second, minlength=length**2).reshape(length, length)
    assert not counts.diagonal().any()
    assert chisquare(counts[~np.eye(length, dtype=bool)]).pvalue > 0.001


def test_choices_manners():
    generator = isorand.Generator(1)
    assert same_bits(generator.choice(7, 9), isorand.integer(9, high=7, seed=1))
    assert generator.choice(["a", "b"]) in ("a", "b") and isinstance(generator.choice(5), int)
    assert len(set(generator.choice(10**15, 1000, replace=False))) == 1000
    assert generator.choice([], 0).shape == (0,)
    position = generator.position
    for arguments, words in [
        ((0,), "nothing to choose"),
        ((3, 4, False), "without replacement"),
        ((3, -1), "from 0"),
        ((3, 1, True, [0.5, 0.5]), "each of the 3"),
        ((2, 1, True, [1, 1]), "sums to 2"),
        ((2, 1, True, [1, np.nan]), r"p\[1\]"),
        ((2, 2, False, [1, 0]), "only 1"),
    ]:
        with pytest.raises(ValueError, match=words):
            generator.choice(*arguments)
    assert generator.position == position


def test_threads_share_a_generator_without_repeating_a_window():
    generator = isorand.Generator(1)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda _: generator.bits(50_000).tobytes(), range(40)))
    assert sorted(parts) == sorted(row.tobytes() for row in isorand.bits((40, 50_000), seed=1))


def test_refusals_leave_it_where_it_was():
    generator = isorand.Generator(1, position=2**61 - 4)
    for call, error, words in [
        (lambda: generator.bits(5), ValueError, "past its last position"),
        (lambda: generator.advance(5), ValueError, "past v1's last"),
        (lambda: generator.advance(-1), ValueError, "from 0"),
        (lambda: generator.normal(0, -1), ValueError, "negative"),
        (lambda: generator.bits(1, seed=3), TypeError, "takes no seed"),
        (lambda: generator.normal(mean=3), TypeError, "unexpected keyword argument 'mean'"),
        (lambda: generator.normal(0, loc=3), TypeError, "multiple values"),
        (lambda: generator.bits(1, None, None, 4), TypeError, "at most 3"),
        (lambda: isorand.Generator.__new__(isorand.Generator).random(), ValueError, "never initialised"),
        (lambda: generator.shuffle("abc"), TypeError, "not str"),
        (lambda: isorand.Generator(1, profile="jax").advance(1), ValueError, "no position"),
        (lambda: isorand.Generator(1, profile="torch-cuda"), ValueError, "needs the card"),
        (lambda: generator.__setstate__((b"short", 1, None)), ValueError, "bytes"),
        (lambda: generator.__setstate__((b"\xff" * len(generator.__getstate__()[0]), 1, None)), ValueError, "later"),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert same_bits(generator.bits(4), isorand.bits(4, seed=1, offset=2**61 - 4))
