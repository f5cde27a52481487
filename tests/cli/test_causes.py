"""verify and diff name the cause that a file has, and none for unrelated data."""

from pathlib import Path

import numpy as np
import pytest

DUMPS = Path(__file__).parents[1] / "dumps"
TORCH = "normal --profile torch-cpu"


def cause(result):
    return result["cause"] and {key: value for key, value in result["cause"].items() if key != "text"}


@pytest.mark.parametrize(
    ("name", "request_", "expected"),
    [
        ("torch-normal-scalar.npy", TORCH, {"kind": "rounding"}),
        ("jax-normal.npy", "normal --profile jax", {"kind": "profile", "profile": "jax-0.12.1"}),
        ("jax-uniform-unfused.npy", "uniform --profile jax --low -3.75 --high 11.25", {"kind": "rounding"}),
        ("torch-uniform-second-call.npy", "uniform --profile torch-cpu", {"kind": "shift", "shift": 7}),
        ("torch-uniform-second-call.npy", "uniform --profile torch-cpu --offset 9", {"kind": "shift", "shift": -2}),
        ("numpy-uniform-later.npy", "uniform --profile numpy", {"kind": "shift", "shift": 5000}),
        ("torch-normal-tail.npy", TORCH, {"kind": "unwritten"}),
        ("torch-normal-through-f16.npy", TORCH, {"kind": "narrowed", "dtype": "f16"}),
        ("torch-normal-cast.safetensors", TORCH + " --tensor brain", {"kind": "narrowed", "dtype": "bf16"}),
        ("torch-normal-cast.safetensors", TORCH + " --tensor half --dtype f32", {"kind": "narrowed", "dtype": "f16"}),
        ("torch-normal.npy", "normal", {"kind": "profile", "profile": "torch-cpu"}),
        (
            "torch-normal-scalar.npy",
            "normal --profile torch-cuda --card T4",
            {"kind": "profile", "profile": "torch-cpu"},
        ),
        ("jax-normal.npy", TORCH, {"kind": "profile", "profile": "jax-0.12.1"}),
        ("jax-normal-bf16.npy", "normal --dtype bf16", {"kind": "profile", "profile": "jax"}),
        ("jax-legacy-integer.npy", "integer --profile jax --high 1000", {"kind": "profile", "profile": "jax-legacy"}),
        ("mlx-normal.safetensors", "normal --profile mlx-global", {"kind": "profile", "profile": "mlx"}),
        ("numpy-pcg-normal.npy", "normal", None),
    ],
)
def test_files_from_real_libraries(isorand, name, request_, expected):
    result = isorand.json(f"verify {DUMPS / name} {request_} --seed 42")
    assert result["mismatches"] > 0
    assert cause(result) == expected


@pytest.mark.parametrize(
    ("name", "request_"),
    [
        ("torch-normal.npy", TORCH),
        ("torch-normal-through-f16.npy", TORCH + " --dtype f16"),
        ("torch-normal-cast.safetensors", TORCH + " --tensor half"),
        ("torch-uniform-second-call.npy", "uniform --profile torch-cpu --position 7"),
        ("jax-normal-bf16.npy", "normal --profile jax --dtype bf16"),
        ("jax-legacy-integer.npy", "integer --profile jax-legacy --high 1000"),
        ("mlx-normal.safetensors", "normal --profile mlx"),
    ],
)
def test_the_right_request_matches_them(isorand, name, request_):
    result = isorand.json(f"verify {DUMPS / name} {request_} --seed 42")
    assert (result["mismatches"], result["first_index"], result["cause"]) == (0, None, None)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("scalar", "rounding"), ("tail", "unwritten"), ("through-f16", "narrowed")],
)
def test_diff_finds_them_in_either_order(isorand, name, kind):
    files = [DUMPS / "torch-normal.npy", DUMPS / f"torch-normal-{name}.npy"]
    for a, b in (files, files[::-1]):
        assert isorand.json(f"diff {a} {b}")["cause"]["kind"] == kind


def test_counts_indices_bits_and_distances_are_numpys(isorand):
    random = np.random.default_rng(1)
    right = isorand.array("normal --seed 1 --offset 1000 -n 300001")
    places = np.sort(random.choice(right.size, 5000, replace=False))
    steps = random.integers(1, 2 ** random.integers(1, 20, places.size)).astype(np.uint32)
    wrong = right.copy()
    wrong.view(np.uint32)[places] += steps
    result = isorand.verify(wrong, "normal --seed 1 --offset 1000")
    assert (result["mismatches"], result["max_ulps"]) == (5000, steps.max())
    assert (result["first_index"], result["last_index"]) == (1000 + places[0], 1000 + places[-1])
    assert [int(result[side], 16) for side in ("expected_bits", "actual_bits")] == [
        array.view(np.uint32)[places[0]] for array in (right, wrong)
    ]
    assert sum(line["count"] for line in result["ulps"]) == 5000
    for line in result["ulps"]:
        assert line["count"] == ((steps >= line["from"]) & (steps <= line["to"])).sum()


def test_distances_cross_zero(isorand):
    tiny = np.float32(1e-45)
    assert isorand.diff(np.float32([0.0]), np.float32([-0.0]))["max_ulps"] == 1
    assert isorand.diff(np.float32([tiny]), np.float32([-tiny]))["max_ulps"] == 3
    assert isorand.diff(np.int32([-2]), np.int64([3]))["max_ulps"] == 5
    assert isorand.diff(np.int64([-(2**63)]), np.int64([2**63 - 1]))["max_ulps"] == str(2**64 - 1)
    assert isorand.diff(np.float16([np.nan, np.inf]), np.float32([np.nan, np.inf]))["mismatches"] == 0


REQUESTS = [
    "normal",
    "normal --dtype f16",
    "normal --dtype f64 --mean 1000 --std 0.01",
    "normal --mean 1000 --std 0.01",
    "uniform --dtype f16 --low 100 --high 101",
    "bits",
    "integer --high 6",
    "bernoulli",
    "bernoulli --p 0.01",
    "permutation",
]


@pytest.mark.parametrize("request_", REQUESTS)
def test_unrelated_data_gets_no_diagnosis(isorand, request_):
    for seed, count in enumerate([1, 2, 3, 5, 8, 13, 30, 100, 1000, 41000, 300000]):
        right, other = (isorand.array(f"{request_} -n {count} --seed {s}") for s in (seed, seed + 100))
        assert isorand.verify(other, f"{request_} --seed {seed}")["cause"] is None, count
        assert isorand.diff(right, other)["cause"] is None, count


@pytest.mark.parametrize("request_", REQUESTS[:-1])
@pytest.mark.parametrize("shift", [1, -3, 4099])
def test_a_shift_is_found_in_any_kind_of_data(isorand, request_, shift):
    right, moved = (isorand.array(f"{request_} --seed 3 -n 20000 --offset {10 + k}") for k in (0, shift))
    assert cause(isorand.verify(moved, f"{request_} --seed 3 --offset 10")) == {"kind": "shift", "shift": shift}
    assert cause(isorand.diff(right, moved)) == {"kind": "shift", "shift": shift}


def test_a_shift_may_start_midway_or_follow_filler(isorand):
    right = isorand.array("normal --seed 3 -n 400000")
    dropped = np.delete(right, [200000, 200001])
    assert cause(isorand.verify(dropped, "normal --seed 3")) == {"kind": "shift", "shift": 2}
    padded = np.concatenate([np.zeros(5, np.float32), right])
    assert cause(isorand.verify(padded, "normal --seed 3")) == {"kind": "shift", "shift": -5}
    dropped[300000:] = right[:99998]
    assert cause(isorand.verify(dropped, "normal --seed 3")) is None


@pytest.mark.parametrize("op", ["normal", "uniform --dtype f16", "integer --high 3"])
def test_another_card(isorand, op):
    request = f"{op} --seed 42 --profile torch-cuda"
    t4, h100, unknown = (isorand.array(f"{request} -n 300000 --card {card}") for card in ("T4", "h100-sxm", 51200))
    assert cause(isorand.verify(t4, f"{request} --card h100-sxm")) == {"kind": "card", "card": 40960}
    assert cause(isorand.verify(h100, f"{request} --card T4")) == {"kind": "card", "card": 270336}
    assert cause(isorand.verify(unknown, f"{request} --card A100")) == {"kind": "card", "card": 51200}
    assert cause(isorand.verify(unknown, f"{request} --card T4")) == {"kind": "card", "card": 40960}
    assert cause(isorand.verify(t4, f"{op} --seed 42")) == {"kind": "profile", "profile": "torch-cuda", "card": 40960}
    assert cause(isorand.diff(t4, h100)) == {"kind": "card", "card": 40960}
    assert cause(isorand.diff(unknown, h100)) == {"kind": "shift", "shift": 51200 - 270336}  # both then take lane 1


def test_a_card_is_found_through_last_bit_differences(isorand):
    request = "normal --seed 42 --profile torch-cuda -n 65536 --card"
    t4, a100 = isorand.array(f"{request} T4"), isorand.array(f"{request} A100")
    t4[::3] = np.nextafter(t4[::3], np.float32(9))
    assert cause(isorand.verify(t4, f"{request} A100")) == {"kind": "card", "card": 40960}
    assert cause(isorand.diff(t4, a100)) == {"kind": "card", "card": 40960}


@pytest.mark.parametrize("filler", [0, np.nan, 7.5])
@pytest.mark.parametrize("start", [0, 40960, 299990])
def test_an_unwritten_tail(isorand, filler, start):
    array = isorand.array("normal --seed 1 -n 300000")
    array[start:] = filler
    result = isorand.verify(array, "normal --seed 1")
    assert (result["first_index"], cause(result)) == (start, {"kind": "unwritten"})


def test_an_array_that_starts_with_zeros_is_no_obstacle(isorand):
    noise = isorand.array("normal --seed 1 -n 20000")
    assert cause(isorand.diff(np.zeros_like(noise), noise)) == {"kind": "unwritten"}
    noise[:4200] = 0
    assert cause(isorand.diff(noise, np.nextafter(noise, np.float32(0)))) == {"kind": "rounding"}


def test_truncation_and_other_types_count_as_narrowing(isorand):
    single = isorand.array("normal --seed 1 -n 999")
    cut = (single.view(np.uint32) & 0xFFFF0000).view(np.float32)
    assert cause(isorand.verify(cut, "normal --seed 1")) == {"kind": "narrowed", "dtype": "bf16"}
    double = isorand.array("normal --seed 1 -n 999 --dtype f64")
    for array in (double.astype(np.float32).astype(float), single.astype(float)):
        assert cause(isorand.verify(array, "normal --seed 1")) == {"kind": "narrowed", "dtype": "f32"}
    half = isorand.array("normal --seed 1 -n 999 --profile jax --dtype f16").astype(np.float32)
    assert cause(isorand.verify(half, "normal --seed 1 --profile jax")) == {"kind": "narrowed", "dtype": "f16"}


@pytest.mark.parametrize(("bit", "expected"), [(0, {"kind": "rounding"}), (8, None), (20, None), (31, None)])
@pytest.mark.parametrize("index", [0, 40960, 49999])
def test_one_flipped_bit_is_rounding_only_if_it_is_the_last(isorand, bit, expected, index):
    right = isorand.array("normal --seed 1 -n 50000")
    wrong = right.copy()
    wrong.view(np.uint32)[index] ^= np.uint32(1 << bit)
    for result in (isorand.verify(wrong, "normal --seed 1"), isorand.diff(right, wrong)):
        assert (result["mismatches"], result["first_index"], cause(result)) == (1, index, expected)


@pytest.mark.parametrize(
    ("made", "asked"),
    [("a1111", "v1"), ("a1111", "torch-cuda --card T4"), ("torch-cuda --card T4", "a1111"), ("jax", "jax-0.12.1")],
)
def test_profiles_that_differ_in_their_last_bits_are_told_apart(isorand, made, asked):
    isorand(f"gen normal --seed 5 -n 999 --profile {made} -o a.npy")
    result = isorand.json(f"verify a.npy normal --seed 5 --profile {asked}")
    assert cause(result) == {"kind": "profile", "profile": made.split()[0]}


@pytest.mark.parametrize("op", ["normal", "uniform", "integer --high 1000", "permutation"])
@pytest.mark.parametrize(("seed", "kept"), [(2**32 + 7, 7), (-1, 2**32 - 1)])
def test_a_seed_that_jax_cut_to_32_bits_is_named(isorand, op, seed, kept):
    isorand(f"gen {op} --seed {kept} -n 999 --profile jax -o a.npy")
    result = isorand.json(f"verify a.npy {op} --seed={seed} --profile jax")
    assert cause(result) == {"kind": "seed", "profile": "jax"}
    assert f"with seed {kept}" in result["cause"]["text"]


def test_a_block_is_verified_by_its_files_shape(isorand):
    np.save("a.npy", isorand.array("normal --seed 1 --shape 9,50 --profile torch-cpu")[2:7, 10:40])
    request = "verify a.npy normal --seed 1 --whole 9,50 --corner 2,10"
    assert isorand.json(f"{request} --profile torch-cpu")["mismatches"] == 0
    assert cause(isorand.json(request)) == {"kind": "profile", "profile": "torch-cpu"}


def test_a_stored_array_is_verified_whatever_its_spread(isorand):
    np.save("a.npy", np.full(99, 1e9, np.float32))
    assert isorand.json("verify a.npy normal --seed 1 --mean 1e9")["mismatches"] == 0
    assert "cannot hold the spread" in isorand.refusal("gen normal --seed 1 --mean 1e9 -n 99")
