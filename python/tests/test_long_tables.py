"""Long tables are turned into integers by vector loops, and short ones by plain code. The two must agree."""

import numpy as np
import pytest

import isorand

KINDS = ["normal", "decimals", "f32 decimals", "whole", "wide", "sparse", "tiny", "huge"]


def table_of(kind, rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((3, rows))
    x[:, ::7] = 0
    if kind == "sparse":
        x[:, 1] = -1e-100
    return {
        "decimals": x.round(3),
        "f32 decimals": x.round(2).astype(np.float32),
        "whole": np.floor(x * 2**50),
        "wide": x * 10 ** rng.uniform(-12, 12, x.shape),
        "tiny": x * 1e-240,
        "huge": x * 1e250,
    }.get(kind, x)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("statistic", "columns"), [("mean", 1), ("mean_diff", 2), ("pearson", 2)])
def test_repeating_every_row_leaves_the_statistic_as_it_was(kind, statistic, columns):
    short = table_of(kind, 41, 1)[:columns]
    options = {"paired": columns > 1, "n_resamples": 99, "method": "percentile", "seed": 1}
    results = [isorand.bootstrap(tuple(x), statistic, **options) for x in (short, np.tile(short, 128))]
    assert results[0].statistic == results[1].statistic


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [17, 300, 4099])
def test_every_instruction_set_gives_the_oracles_replicates(kind, rows):
    x = tuple(table_of(kind, rows, rows)[:2])
    options = {"paired": True, "n_resamples": 39, "method": "percentile", "seed": 2}
    names = [device.name for device in isorand.devices() if device.name.startswith("cpu")]
    expected = isorand.bootstrap(x, "pearson", device="oracle", **options).bootstrap_distribution
    for name in names:
        got = isorand.bootstrap(x, "pearson", device=name, **options).bootstrap_distribution
        assert got.tobytes() == expected.tobytes(), name


@pytest.mark.parametrize("kind", ["decimals", "f32 decimals"])
def test_a_long_table_of_decimals_is_counted_as_its_replicates_lie(kind):
    x, y, _ = table_of(kind, 4099, 3)
    options = {"permutation_type": "pairings", "alternative": "greater", "n_resamples": 99, "seed": 3}
    result = isorand.permutation_test((x, y), "pearson", **options)
    above = np.count_nonzero(result.null_distribution >= result.statistic)
    assert 0 < above < 99
    assert result.pvalue == (above + 1) / 100
