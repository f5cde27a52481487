"""The array functions: their values, the arrays that they fill, and what they refuse."""

import array
import gc
import inspect
import pickle
import sys
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from support import INDEX_OPS, command, function_of, options_of, same_bits

import isorand


class OnlyDLPack:
    def __init__(self, inner, is_old=False):
        self.inner, self.is_old = inner, is_old

    def __dlpack_device__(self):
        return self.inner.__dlpack_device__()

    def __dlpack__(self, stream=None, **newer):
        if self.is_old and newer:
            raise TypeError("unexpected keyword")
        return self.inner.__dlpack__(stream=stream, **newer)


def storable(options):
    return options | {"dtype": ml_dtypes.bfloat16} if options["dtype"] == "bf16" else options


def test_every_row_equals_the_command():
    rows = isorand.ops()
    assert len(rows) > 150
    for row in rows:
        options = options_of(row) | ({"position": 4} if "position" in row.options and row.profile != "curand" else {})
        arguments = [f"--{name}={value}" for name, value in options.items()]
        expected = command("gen", row.op, "-n", 37, "--format=raw", *arguments)
        assert function_of(row)(37, **storable(options)).tobytes() == expected, row


@pytest.mark.parametrize(
    ("made", "arguments"),
    [
        (lambda: isorand.normal((2, 3), seed=-1), "normal --seed=-1 -n 6"),
        (
            lambda: isorand.normal(9, seed=0, profile="mlx", dtype="f16", via_f32=True),
            "normal --seed=0 -n 9 --profile=mlx --dtype=f16 --via-f32",
        ),
        (
            lambda: isorand.bernoulli(99, seed=1, profile="jax", p_f64=True),
            "bernoulli --seed=1 -n 99 --profile=jax --p-f64",
        ),
        (
            lambda: isorand.integer(9, seed=1, low=-(2**63), high=2**63 - 1),
            f"integer --seed=1 -n 9 --low={-(2**63)} --high={2**63 - 1}",
        ),
        (
            lambda: isorand.uniform(5, seed=1, profile="mlx", offset=7, total=99),
            "uniform --seed=1 -n 5 --profile=mlx --offset=7 --total=99",
        ),
        (
            lambda: isorand.normal(5, seed=1, profile="torch-cuda", card="RTX 4090", offset=10**6),
            "normal --seed=1 -n 5 --profile=torch-cuda --card=196608 --offset=1e6",
        ),
        (
            lambda: isorand.bootstrap_indices(7, seed=1, replicates=range(500, 503)),
            "bootstrap --seed=1 -n 7 --replicate=500 --replicates=3",
        ),
        (lambda: isorand.permutation(7, seed=1, replicates=2), "permutation --seed=1 -n 7 --replicates=2"),
    ],
)
def test_options_mean_what_the_command_means(made, arguments):
    assert made().tobytes() == command("gen", *arguments.split(), "--format=raw")


def test_shapes_and_types():
    flat = isorand.normal(6, seed=1)
    for shape in ([2, 3], np.array([2, 3]), (np.int8(2), 3)):
        assert same_bits(isorand.normal(shape, seed=np.uint64(1)), flat.reshape(2, 3))
    assert same_bits(isorand.normal((), seed=1), flat[0])
    assert isorand.normal((4, 0), seed=1).shape == (4, 0)
    assert isorand.permutation(0, seed=1).shape == (0,)
    assert isorand.permutation(3, seed=1, replicates=range(5, 5)).shape == (0, 3)
    for dtype in ("f64", "float64", "d", float, np.float64, np.dtype("f8")):
        assert isorand.normal(1, seed=1, dtype=dtype).dtype == np.float64
    assert isorand.bits(1, seed=1, profile="jax", dtype="u8").dtype == np.uint8
    assert isorand.bits(1, seed=1, profile="jax", dtype=np.dtype("u8")).dtype == np.uint64
    assert same_bits(isorand.bernoulli(99, seed=1, dtype=bool), isorand.bernoulli(99, seed=1) == 1)
    assert "seed" in inspect.signature(isorand.integer).parameters


def test_an_explicit_state_is_numpys():
    expected = np.random.Philox(key=[1, 2], counter=[3, 4, 5, 6]).random_raw(9)
    assert same_bits(isorand.bits(9, profile="numpy", state=[1, 2, 3, 4, 5, 6]), expected)


def test_keys_are_jaxs():
    assert isorand.fold_in(42, 1) == 0x03D7B32D_ADD083F4  # recorded from JAX 0.10.2
    assert isorand.split(42, 3, profile="jax")[1] == isorand.fold_in(42, 1)


def test_every_device_and_thread_count_gives_the_same_bits():
    expected = isorand.normal(300_000, seed=5, device="oracle")
    names = [device.name for device in isorand.devices()]
    assert {"oracle", "cpu", "opencl:0"} <= set(names)
    for name in [*names, "auto"]:
        assert same_bits(isorand.normal(300_000, seed=5, device=name), expected), name
    for threads in (1, 3, 0):
        isorand.set_num_threads(threads)
        assert same_bits(isorand.normal(300_000, seed=5), expected)


@pytest.mark.parametrize("profile", ["v1", "mlx", "torch-cpu"])
def test_a_fill_in_pieces_is_the_whole_array(profile):
    count = 2**23 + 21
    expected = command("gen", "normal", "--seed=3", "--dtype=f16", "-n", count, f"--profile={profile}", "--format=raw")
    assert isorand.normal(count, seed=3, dtype="f16", profile=profile).tobytes() == expected


def test_any_strides_are_filled_in_logical_order_and_nothing_else_is_touched():
    random = np.random.default_rng(1)
    rows = isorand.ops()
    for turn in range(400):
        row = rows[random.integers(len(rows))]
        options = storable(options_of(row))
        axes = random.integers(1, 5) if row.op not in INDEX_OPS else 1 + ("replicates" in row.options)
        lengths = random.integers(1, 8, axes)
        lengths[0] *= 9000 if turn % 40 == 0 else 1
        expected = function_of(row)(**options, out=np.empty(lengths, function_of(row)(1, **options).dtype))
        order, steps = random.permutation(axes), random.choice([1, 1, 2, -1, -3], axes)
        base = np.zeros((lengths * abs(steps) + 1)[order], expected.dtype)
        view = base.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
        view = view[tuple(map(slice, lengths))]
        assert function_of(row)(**options, out=view) is view
        assert same_bits(view, expected), (row, turn)
        view[...] = 0
        assert not base.tobytes().strip(b"\0")


def test_other_kinds_of_out():
    expected = isorand.uniform((3, 4), seed=1)
    unaligned = np.zeros(49, np.uint8)[1:].view(np.float32).reshape(3, 4)
    field = np.zeros((3, 4), [("a", "u1"), ("b", "f4")])["b"]
    for out in (unaligned, field):
        assert same_bits(isorand.uniform((3, 4), seed=1, out=out), expected)
    assert bytes(isorand.uniform(seed=1, out=array.array("f", [0] * 12))) == expected.tobytes()
    for is_old in (False, True):
        out = np.zeros((4, 3), np.float32).T
        isorand.uniform(seed=1, out=OnlyDLPack(out, is_old))
        assert same_bits(out, expected)
    assert same_bits(
        isorand.permutation(seed=1, out=np.empty((2, 5), int)), isorand.permutation(5, seed=1, replicates=2)
    )


def test_bfloat16_is_an_array_of_our_own():
    ours = isorand.normal((3, 5), seed=1, dtype="bfloat16")
    assert (ours.shape, ours.dtype, ours.device) == ((3, 5), "bfloat16", "cpu")
    assert same_bits(ours, isorand.normal((3, 5), seed=1).astype(ml_dtypes.bfloat16).astype(np.float32))
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(ours)


def test_dlpack_shares_memory_that_outlives_its_array():
    ours = isorand.normal(seed=1, out=isorand.Array((3, 5), "f32", "cpu"))
    shared, old, copied = np.from_dlpack(ours), np.from_dlpack(OnlyDLPack(ours, True)), np.from_dlpack(ours, copy=True)
    ours.__dlpack__(), ours.__dlpack__(max_version=(1, 0))  # unused capsules
    isorand.normal(seed=2, out=ours)
    del ours
    gc.collect()
    assert same_bits(shared, isorand.normal((3, 5), seed=2)) and same_bits(old, shared)
    assert same_bits(copied, isorand.normal((3, 5), seed=1))


def read_only(dtype):
    out = np.zeros(4, dtype)
    out.flags.writeable = False
    return out


OVERLAPPING = np.lib.stride_tricks.as_strided(np.zeros(9), (3, 3), (8, 8))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: isorand.normal(4), TypeError, "seed is missing"),
        (lambda: isorand.normal(4, 42), TypeError, "only its shape by position"),
        (lambda: isorand.normal(seed=1), TypeError, "needs a shape"),
        (lambda: isorand.normal(4, shape=4, seed=1), TypeError, "multiple values"),
        (lambda: isorand.normal(4, seed=1.5), TypeError, "seed must be a whole number"),
        (lambda: isorand.normal(4, seed=2**64), ValueError, "must lie from -2"),
        (lambda: isorand.normal(4, seed=1, substream=-1), ValueError, "substream -1"),
        (lambda: isorand.normal(-4, seed=1), ValueError, "length -4"),
        (lambda: isorand.normal((1,) * 65, seed=1), ValueError, "at most 64 axes"),
        (lambda: isorand.normal((2**40, 2**40), seed=1), ValueError, "2\\*\\*64 elements"),
        (lambda: isorand.normal(2**55, seed=1), MemoryError, "allocate"),
        (lambda: isorand.normal(2**55, seed=1, std=-1), ValueError, "std -1 is negative"),
        (lambda: isorand.normal(4, seed=1, mean=[1, 2]), TypeError, "mean must be one real number"),
        (lambda: isorand.normal(4, seed=1, low=0), TypeError, "unexpected keyword argument 'low'"),
        (lambda: isorand.normal(4, seed=1, profile="v2"), ValueError, "unknown profile 'v2'"),
        (lambda: isorand.normal(4, seed=1, profile="numpy"), ValueError, "has no normal"),
        (lambda: isorand.normal(4, seed=1, profile="jax", std=0), ValueError, "no std 0"),
        (lambda: isorand.normal(4, seed=1, profile="jax", substream=1), ValueError, "no substream"),
        (lambda: isorand.normal(4, seed=1, profile="mlx", offset=1), ValueError, "needs the total"),
        (lambda: isorand.normal(4, seed=1, total=0), ValueError, "total of 0"),
        (lambda: isorand.normal(4, seed=1, dtype="complex64"), TypeError, "no type complex64"),
        (lambda: isorand.normal(4, seed=1, dtype=[]), TypeError, "no type"),
        (lambda: isorand.normal(4, seed=1, device="tpu"), ValueError, "unknown device"),
        (lambda: isorand.normal(4, seed=1, device="cuda:99"), isorand.DeviceError, "is missing"),
        (lambda: isorand.normal(4, seed=1, profile="torch-cpu", device="opencl"), isorand.UnsupportedError, "serial"),
        (lambda: isorand.integer(4, seed=1), TypeError, "needs high"),
        (lambda: isorand.bits(4, seed=1, profile="jax", dtype=bool), TypeError, "only bernoulli"),
        (lambda: isorand.bits(4, profile="numpy", state=[1]), ValueError, "this has 1"),
        (lambda: isorand.permutation(4, seed=1, replicates=range(0, 9, 2)), ValueError, "step 1"),
        (lambda: isorand.permutation(4, seed=1, replicates=range(2**62, 2**62 + 1)), ValueError, "end long before"),
        (lambda: isorand.normal(seed=1, out=read_only("f4")), ValueError, "read-only"),
        (lambda: isorand.normal(seed=1, out=read_only(ml_dtypes.bfloat16)), ValueError, "read-only"),
        (lambda: isorand.normal(seed=1, out=OnlyDLPack(read_only("f4"))), ValueError, "read-only"),
        (lambda: isorand.bernoulli(seed=1, out=b"abcd"), ValueError, "read-only"),
        (lambda: isorand.normal(seed=1, out=np.zeros(4, int)), TypeError, "does not come in i64"),
        (lambda: isorand.normal(seed=1, out=np.zeros(4, ">f4")), TypeError, "byte order"),
        (lambda: isorand.normal(seed=1, out=OnlyDLPack(np.zeros(4, "c8"))), TypeError, "no type of DLPack"),
        (lambda: isorand.normal(seed=1, out=np.zeros(4), dtype="f32"), TypeError, "holds f64, and dtype is f32"),
        (
            lambda: isorand.normal(5, seed=1, out=np.zeros(4)),
            ValueError,
            r"shape \(4,\), and the request has shape \(5,\)",
        ),
        (lambda: isorand.normal(seed=1, out=[0.0]), TypeError, "not list"),
        (lambda: isorand.normal(seed=1, out=OVERLAPPING), ValueError, "share memory"),
        (lambda: isorand.set_num_threads(5000), ValueError, "at most 1024"),
    ],
)
def test_refusals_name_their_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_refused_window_writes_nothing():
    out = np.zeros((300, 300), np.uint32).T
    with pytest.raises(ValueError, match="pass the end"):
        isorand.bits(seed=1, offset=2**64 - 80_000, out=out)
    assert not out.any()


def test_calls_keep_no_memory_and_no_reference():
    out, shape, generator = np.zeros((3, 4)).T, (4, 3), isorand.Generator(1)
    wrapped, sample = OnlyDLPack(out), np.arange(9.0) ** 2 - 22

    def calls():
        isorand.normal(shape, seed=2**63, dtype="bf16", device="cpu").__dlpack__()
        isorand.normal(shape, seed=1, out=out), isorand.normal(seed=1, out=wrapped), generator.random(shape)
        isorand.permutation(4, seed=1, replicates=range(1000, 1002)), isorand.verify(out, "normal", seed=1)
        for statistic in ("mean", np.sum):
            isorand.bootstrap((sample,), statistic, seed=1, n_resamples=99, confidence_level=0.5)
            isorand.permutation_test((sample,), statistic, seed=1, n_resamples=9, permutation_type="samples")
        for wrong in ({"std": -1}, {"dtype": "i32"}, {"shape": 5}):
            with pytest.raises((TypeError, ValueError)):
                isorand.normal(seed=1, out=out, **wrong)

    def holdings(turns):
        for _ in range(turns):
            calls()
        gc.collect()
        sys._clear_type_cache()  # it keeps the names of attributes
        return tracemalloc.get_traced_memory()[0], [sys.getrefcount(x) for x in (out, shape, wrapped, sample)]

    tracemalloc.start()
    try:
        before, after = holdings(50), holdings(250)
    finally:
        tracemalloc.stop()
    assert after[0] - before[0] < 250 * 16 and after[1] == before[1]
