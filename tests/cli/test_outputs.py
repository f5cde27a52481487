"""An output replaces only a file of its own kind."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

AUDIT = "audit --device cpu --profile jax --op bernoulli"
WRITERS = [AUDIT, *(f"gen normal --seed 1 -n 99 --format {name}" for name in ("text", "raw", "npy", "safetensors"))]
PRECIOUS = [b"group,value\na,1\n", b'{"name": "settings"}\n', b"PK\3\4" + bytes(60), save({"weights": np.ones(3)})]


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_of_another_kind_is_left_alone(isorand, writer):
    Path("link").symlink_to("kept")
    others = [isorand(other + " --json" * (other == AUDIT)).stdout for other in WRITERS if other != writer]
    for content in PRECIOUS + others:
        Path("kept").write_bytes(content)
        for name in ("kept", "link"):
            assert "is there already" in isorand.refusal(f"{writer} -o {name}")
        assert Path("kept").read_bytes() == content


@pytest.mark.parametrize("writer", WRITERS)
def test_an_empty_file_or_an_earlier_output_is_replaced(isorand, writer):
    Path("out").touch()
    isorand(f"{writer} -o out")
    first = Path("out").stat().st_ino
    isorand(f"{writer} -o out")
    assert Path("out").stat().st_ino != first
