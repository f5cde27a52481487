"""Each kind of draw in a noise block is served, with the values that docs/diffusion.md gives, or raises."""

import copy
import hashlib
import threading
from fractions import Fraction

import numpy as np
import pytest
import torch
from support import same_bits
from torch.nn import functional

import isorand
from isorand.torch import noise, randn
from isorand.torch._arithmetic import fma

aten = torch.ops.aten
SHAPE = (2, 20)
RAMP = torch.linspace(0.05, 0.95, 40).view(SHAPE)


def blank(dtype=torch.float32):
    return torch.zeros(SHAPE, dtype=dtype)


def ours(op, **options):
    return lambda **start: torch.from_dlpack(getattr(isorand, op)(SHAPE, **start, **options))


def exact_fma(z, std, mean, dtype):
    """By fractions. Python rounds one to f64 correctly; for f32 the nearest of three candidates is taken."""

    def one(z, std, mean):
        exact = Fraction(z) * Fraction(std) + Fraction(mean)
        if dtype is torch.float64:
            return float(exact)
        near = np.float32(exact)
        candidates = near, np.nextafter(near, np.float32("inf")), np.nextafter(near, np.float32("-inf"))
        return float(min(candidates, key=lambda c: (abs(Fraction(float(c)) - exact), c.view(np.uint32) & 1)))

    columns = torch.broadcast_tensors(z, torch.as_tensor(std, dtype=dtype), torch.as_tensor(mean, dtype=dtype))
    return torch.tensor(list(map(one, *(column.flatten().tolist() for column in columns))), dtype=dtype).view(z.shape)


def scaled(std, mean, dtype=torch.float32):
    return lambda **start: exact_fma(ours("normal")(**start), std, mean, dtype)


def picked(weights, samples, replacement):
    def model(**start):
        uniforms = isorand.uniform((len(weights), samples), dtype="f64", **start)
        rows = []
        for row, draws in zip(weights.tolist(), uniforms, strict=True):
            rows.append([])
            for u in draws:
                sums = [sum(row[: j + 1]) for j in range(len(row))]
                rows[-1].append(next(j for j, running in enumerate(sums) if running > sums[-1] * u))
                row[rows[-1][-1]] *= replacement
        return torch.tensor(rows)

    return model


def converted(model, change):
    return lambda **start: change(model(**start))


def permuted(**start):
    return torch.from_numpy(isorand.permutation(40, **start))


KEPT = ours("bernoulli", p=0.75)
BELOW_RAMP = converted(ours("uniform", dtype="f64"), lambda u: (u < RAMP).float())
DRAWS = {
    "randn": (lambda: torch.randn(SHAPE), ours("normal")),
    "randn out": (lambda: torch.randn(SHAPE, out=torch.empty(0)), ours("normal")),
    "randn_like f64": (lambda: torch.randn_like(blank(torch.float64)), converted(ours("normal"), torch.Tensor.double)),
    "normal_": (lambda: blank().normal_(1, 0.3), ours("normal", mean=1, std=0.3)),
    "normal_ bf16": (lambda: blank(torch.bfloat16).normal_(1, 0.3), ours("normal", mean=1, std=0.3, dtype="bf16")),
    "normal_ f64": (lambda: blank(torch.float64).normal_(0.1, 0.3), scaled(0.3, 0.1, torch.float64)),
    "normal_ transposed": (lambda: torch.zeros(SHAPE[::-1]).T.normal_(), ours("normal")),
    "normal": (lambda: torch.normal(1.0, 0.3, SHAPE), ours("normal", mean=1, std=0.3)),
    "normal of means": (lambda: torch.normal(RAMP, 0.3), scaled(0.3, RAMP)),
    "normal of stds": (lambda: torch.normal(0.1, RAMP), scaled(RAMP, 0.1)),
    "normal of both": (lambda: torch.normal(RAMP[:, :1], RAMP[0]), scaled(RAMP[0], RAMP[:, :1])),
    "rsample": (lambda: torch.distributions.Normal(blank(), 1, validate_args=False).rsample(), ours("normal")),
    "rand": (lambda: torch.rand(SHAPE), ours("uniform")),
    "rand_like f16": (lambda: torch.rand_like(blank(), dtype=torch.float16), ours("uniform", dtype="f16")),
    "uniform_ f64": (lambda: blank(torch.float64).uniform_(-2, 3), ours("uniform", low=-2, high=3, dtype="f64")),
    "uniform_ of one value": (lambda: blank().uniform_(2, 2), lambda **start: blank() + 2),
    "randint": (lambda: torch.randint(-5, 999, SHAPE), ours("integer", low=-5, high=999)),
    "randint i8": (
        lambda: torch.randint(9, SHAPE, dtype=torch.int8),
        converted(ours("integer", high=9), torch.Tensor.char),
    ),
    "randint_like": (lambda: torch.randint_like(blank(), 9), converted(ours("integer", high=9), torch.Tensor.float)),
    "random_ to": (lambda: blank(torch.int32).random_(3, 9), ours("integer", low=3, high=9, dtype="i32")),
    "random_": (
        lambda: blank(torch.int64).random_(),
        converted(ours("integer", low=-1, high=2**63 - 1), lambda n: n + 1),
    ),
    "randperm": (lambda: torch.randperm(40), permuted),
    "bernoulli_": (lambda: blank(torch.uint8).bernoulli_(0.75), KEPT),
    "bernoulli of equal ps": (lambda: torch.bernoulli(blank() + 0.75), converted(KEPT, torch.Tensor.float)),
    "bernoulli": (lambda: torch.bernoulli(RAMP), BELOW_RAMP),
    "bernoulli out": (lambda: torch.bernoulli(RAMP, out=blank()), BELOW_RAMP),
    "bernoulli of a distribution": (
        lambda: torch.distributions.Bernoulli(RAMP, validate_args=False).sample(),
        BELOW_RAMP,
    ),
    "uniform_": (lambda: blank().uniform_(-2, 3), ours("uniform", low=-2, high=3)),
    "bernoulli_ of ps": (lambda: blank().bernoulli_(RAMP), BELOW_RAMP),
    "dropout": (lambda: functional.dropout(RAMP, 0.25), converted(KEPT, lambda mask: RAMP * (mask / 0.75))),
    "fused dropout": (
        lambda: torch.native_dropout(RAMP, 0.25, True)[0],
        converted(KEPT, lambda mask: RAMP * (mask / 0.75)),
    ),
    "multinomial": (lambda: torch.multinomial(RAMP, 30, True), picked(RAMP, 30, True)),
    "multinomial of distinct": (lambda: torch.multinomial(RAMP, 20), picked(RAMP, 20, False)),
}


def assert_same(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=0, atol=0)


@pytest.mark.parametrize("grad_mode", [torch.enable_grad, torch.inference_mode])
def test_call_k_of_any_kind_reads_substream_k(grad_mode):
    before = torch.default_generator.get_state()
    with grad_mode(), noise(seed=42, substream=7):
        drawn = [draw() for draw, _ in DRAWS.values()]
    for call, (name, (_, model)) in enumerate(DRAWS.items()):
        wanted = model(seed=42, substream=7 + call)
        assert drawn[call].dtype == wanted.dtype and torch.equal(drawn[call], wanted), name
    assert torch.equal(torch.default_generator.get_state(), before)


@pytest.mark.parametrize("name", [name for name in DRAWS if name != "randperm"])
def test_an_item_follows_its_own_seed(name):
    draw, model = DRAWS[name]
    with noise(seed=[5, 6]):
        first = draw()
    with noise(seed=[7, 6]):
        assert_same(draw()[1], first[1])
    assert_same(first[0], model(seed=5)[0])


def test_numbers_and_flattened_batches_with_a_list_of_seeds():
    with noise(seed=[5, 6]) as generators:
        number, after = torch.rand(()), torch.randn(SHAPE)
        tokens = torch.multinomial(RAMP.repeat(3, 1), 2)
        order = torch.randperm(40, generator=generators[1])
        with pytest.raises(NotImplementedError, match="one of their generators"):
            torch.randperm(2)
        with pytest.raises(ValueError, match="first axis of 2"):
            torch.randn(3, 5)
    assert same_bits(number, isorand.uniform((), seed=5))
    assert_same(after, randn(SHAPE, seed=[5, 6], substream=1))
    assert_same(tokens[3:], picked(RAMP.repeat(3, 1)[3:], 2, False)(seed=6, substream=2))
    assert_same(order, permuted(seed=6, substream=3))


def random_operators():
    names = {name.split("::")[1].split(".")[0] for name in torch._C._dispatch_get_all_op_names() if "aten::" in name}
    for name in sorted(names):
        for overload in torch._C._jit_get_schemas_for_operator(f"aten::{name}"):
            if "Generator" in str(overload) or name.startswith("rand") or name == "native_dropout":
                yield getattr(getattr(aten, name), overload.overload_name or "default")


def arguments_for(operator):
    numbers = {"n": 8, "high": 9, "to": 9, "low": 1, "from": 1, "num_samples": 2, "size": SHAPE, "generator": None}
    arguments = {"train": True, "training": True}
    for argument in operator._schema.arguments:
        if argument.is_out:
            of_indices, of_a_mask = "multinomial" in operator.name(), argument.name == "out1"
            arguments[argument.name] = blank(torch.int64 if of_indices else torch.bool if of_a_mask else torch.float32)
        elif str(argument.type) == "Tensor":
            arguments[argument.name] = torch.tensor(9) if argument.name == "high" else RAMP.clone()
        elif not argument.has_default_value():
            arguments.setdefault(argument.name, numbers.get(argument.name, 0.5))
    return {
        argument.name: arguments[argument.name] for argument in operator._schema.arguments if argument.name in arguments
    }


def test_every_form_of_every_random_operator_is_served_or_refused():
    served, refused = set(), set()
    for operator in random_operators():
        before = torch.default_generator.get_state()
        with noise(seed=1) as generator:
            try:
                operator(**arguments_for(operator))
                served.add(operator.overloadpacket.__name__)
                assert generator.substream == 1, operator
            except NotImplementedError:
                refused.add(operator.overloadpacket.__name__)
        assert torch.equal(torch.default_generator.get_state(), before), operator
    assert {"normal_functional", "randint_like", "random", "uniform", "bernoulli_"} <= served - refused
    assert {"exponential_", "poisson", "_standard_gamma", "rrelu"} <= refused - served


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_emulated_fma_rounds_once(dtype):
    rng, digits = np.random.default_rng(1), 24 if dtype is torch.float32 else 53
    z = torch.from_numpy(rng.standard_normal(900, np.float32))
    std = torch.from_numpy(rng.uniform(1, 2, 900)).to(dtype)
    mean = torch.from_numpy(rng.standard_normal(900) * 2.0 ** rng.integers(-60, 60, 900)).to(dtype)
    mean[:300] = -(z * std)[:300]  # all that is left is the product's rounding error
    # The product is a tie, which a tiny mean must break.
    z[300:400], std[300:400], mean[300:400] = 1.5, 1 + 2.0 ** (1 - digits), mean[300:400].sign() * 2.0**-120
    assert_same(fma(z, std, mean), exact_fma(z, std, mean, dtype))
    infinite = torch.tensor([torch.inf, 1], dtype=dtype)
    assert fma(torch.ones(2), infinite, -infinite.flip(0)).tolist() == [torch.inf, -torch.inf]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: torch.normal(RAMP, -RAMP), "std of 0 or more"),
        (lambda: torch.bernoulli(RAMP + 0.5), "from 0 to 1"),
        (lambda: torch.multinomial(RAMP - 0.5, 1), "not negative"),
        (lambda: torch.multinomial(blank(), 1, True), "at least 1"),
        (lambda: torch.multinomial(torch.eye(3), 2), "at least 2"),
        (lambda: torch.randperm(300, dtype=torch.int8), "cannot hold"),
        (lambda: torch.randint(300, SHAPE, dtype=torch.int8), "cannot draw"),
        (lambda: torch.randint(3, 3, SHAPE), "low"),
        (lambda: torch.randn(2, dtype=torch.complex64), "no normal draw in torch.complex64"),
    ],
)
def test_a_bad_draw_raises_and_is_not_counted(draw, message):
    with noise(seed=1):
        with pytest.raises((ValueError, NotImplementedError), match=message):
            draw()
        assert_same(torch.randn(3), randn(3, seed=1))


def test_torch_cpu_goes_on_as_pytorch_does():
    lacking = ("bernoulli", "dropout", "multinomial", "transposed")
    draws = [
        draw
        for name, (draw, _) in DRAWS.items()
        if not any(word in name for word in (*lacking, "normal_ f64", "like f64"))
    ]
    draws += [lambda: torch.randn(3), lambda: torch.randn(0), lambda: torch.rand(()), lambda: torch.randn(3)]
    draws += [
        lambda dtype=dtype: blank(dtype).random_() for dtype in (torch.bool, torch.int16, torch.float, torch.double)
    ]
    draws += [lambda: torch.randint(2**30, SHAPE, dtype=torch.int32), lambda: blank(torch.int64).random_(5, None)]
    torch.manual_seed(3)
    wanted = [draw() for draw in draws]
    with noise(seed=3, profile="torch-cpu"):
        assert_same([draw() for draw in draws], wanted)
        for name, (draw, _) in DRAWS.items():
            if any(word in name for word in lacking):
                with pytest.raises(NotImplementedError, match="torch-cpu"):
                    draw()


def test_other_profiles_serve_what_they_have_rows_for():
    stream = isorand.Generator(1, profile="torch-cuda", card="T4")
    with noise(seed=1, profile="torch-cuda", card="T4"):
        assert same_bits(torch.rand(SHAPE), stream.random(SHAPE))
        assert same_bits(torch.randint(9, SHAPE), stream.integers(9, size=SHAPE))
        assert same_bits(blank(torch.uint8).bernoulli_(0.3), stream.bernoulli(0.3, SHAPE))
        assert functional.dropout(RAMP, training=False) is RAMP
        for draw in (lambda: torch.randperm(9), lambda: functional.dropout(RAMP), lambda: torch.bernoulli(RAMP)):
            with pytest.raises(NotImplementedError, match="torch-cuda has no"):
                draw()


@pytest.mark.parametrize("grad_mode", [torch.enable_grad, torch.inference_mode])
def test_attention_and_recurrent_layers_draw_only_for_dropout(grad_mode):
    query, layer = RAMP.view(1, 2, 5, 4), torch.nn.GRU(20, 3, num_layers=2, dropout=0.5)

    def attend(p):
        return functional.scaled_dot_product_attention(query, query, query, dropout_p=p)

    with grad_mode():
        plain, results = attend(0), []
        for ambient in (1, 2):
            torch.manual_seed(ambient)
            with noise(seed=1) as generator:
                assert_same(attend(0), plain)
                results.append((attend(0.5), layer(RAMP)[0]))
            assert generator.substream == 2
    assert_same(*results)


def test_a_draw_inside_another_librarys_operator_raises():
    with torch.library._scoped_library("elsewhere", "DEF") as library:
        library.define("shake(Tensor x, bool draws) -> Tensor")
        library.impl("shake", lambda x, draws: x + (torch.randn(()) if draws else 1), "CPU")
        with noise(seed=1):
            assert_same(torch.ops.elsewhere.shake(RAMP, False), RAMP + 1)
            with pytest.raises(NotImplementedError, match=r"elsewhere.shake.* drew from PyTorch's own"):
                torch.ops.elsewhere.shake(RAMP, True)


def test_other_generators_threads_and_blocks_keep_their_own_noise():
    def stranger():
        return torch.empty(3).exponential_(generator=torch.Generator().manual_seed(1))

    torch.manual_seed(9)
    from_thread = []
    with noise(seed=1) as outer, noise(seed=2):
        thread = threading.Thread(target=lambda: from_thread.append(torch.randn(3)))
        thread.start()
        thread.join()
        inside = stranger(), torch.randn(3), torch.randn(3, generator=outer)
    assert_same(inside, (stranger(), randn(3, seed=2), randn(3, seed=1)))
    assert_same(from_thread[0], torch.randn(3, generator=torch.Generator().manual_seed(9)))
    assert_same(torch.randn(3, generator=outer), torch.randn(3, generator=torch.Generator().manual_seed(1)))


def test_tensors_without_values_cost_nothing():
    with noise(seed=1):
        assert torch.nn.init.normal_(torch.empty(2**40, device="meta")).is_meta
        assert torch.randperm(0).shape == (0,)
        with torch._subclasses.FakeTensorMode():
            assert torch.randn(2**40).shape == randn(2**40, seed=1).shape
        assert_same(torch.randn(3), randn(3, seed=1, substream=2))


def test_manual_seed_starts_again_and_the_arguments_are_left_alone():
    step = torch.tensor(3)
    with noise(seed=[1, 2], substream=step):
        assert_same(torch.randn(2, 4), randn(2, 4, seed=[1, 2], substream=3))
    assert step == 3
    with noise(seed=42) as generator:
        for seed in (42, 42, -7):
            assert_same(torch.randn(5, generator=generator.manual_seed(seed)), randn(5, seed=seed))


@pytest.mark.parametrize("options", [{}, {"profile": "torch-cpu"}, {"profile": "torch-cuda", "card": "T4"}])
def test_a_generators_state_holds_its_seed_and_position(options):
    with noise(seed=2**64 - 1, **options) as generator:
        torch.randn(3)  # leaves torch-cpu with a spare normal
        state, clone = generator.get_state().clone(), copy.deepcopy(generator)
        wanted = torch.randn(5)
        assert_same(torch.randn(5, generator=clone), wanted)
    with noise(seed=7, **options) as generator:
        assert_same(torch.randn(5, generator=generator.set_state(state)), wanted)
        assert generator.initial_seed() == 2**64 - 1
        with pytest.raises(ValueError, match="not from get_state"):
            generator.set_state(torch.Generator().get_state())
    with noise(seed=7, profile="jax") as generator, pytest.raises(ValueError, match="state is of profile"):
        generator.set_state(state)


def digest_of_a_program_of_normals(profile):
    digest = hashlib.sha256()
    model = torch.empty(2, 3, 4, 5, memory_format=torch.channels_last if profile == "v1" else torch.contiguous_format)
    for seed in (42, [2**64 - 1, -5]):
        with noise(seed=seed, profile=profile, **{"substream": 3} if profile == "v1" else {}) as given:
            generator = given[1] if isinstance(given, list) else given
            drawn = [torch.randn(2, 0), torch.randn(2, 5), torch.randn(7, generator=generator)]
            drawn += [torch.randn_like(model, dtype=dtype) for dtype in (torch.half, torch.bfloat16, torch.double)]
            torch.manual_seed(1)
            drawn += [torch.randn(2, 99, out=torch.empty(0)), torch.randn((), generator=generator.manual_seed(8))]
            drawn += [torch.randn(2, 17, requires_grad=True), randn(2, 9, seed=seed, profile=profile)]
        for tensor in drawn:
            digest.update(tensor.detach().float().contiguous().numpy().tobytes())
    return digest.hexdigest()[:16]


@pytest.mark.parametrize(
    ("profile", "released"),
    [("v1", "d8eb0ae2e47ff8f1"), ("torch-cpu", "20282288dd1a70a7"), ("torch-cpu-legacy", "cd232a42ae80b25d")],
)
def test_programs_that_draw_only_normals_keep_the_first_releases_bits(profile, released):
    assert digest_of_a_program_of_normals(profile) == released
