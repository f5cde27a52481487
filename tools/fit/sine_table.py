#!/usr/bin/env python3
"""Recover the table behind an NVIDIA card's sine and cosine from the card's own output.

usage: sine_table.py CARD_PROGRAM    measure (tools/capture/card.cu), fit, check every input
       sine_table.py --simulate      rehearse on the table that is nearest to the true sine

Prints JSON: the 64 rows (C0, C1, C2), the mismatch counts and the SHA-256 of each sweep.
The arithmetic is the table-plus-quadratic unit of Oberman and Siu (2005), with the truncated
square that the envytools project documented for the G80.
"""

import hashlib
import json
import subprocess
import sys

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Words = NDArray[np.uint32]

ROWS = 64
STEP = np.arange(1 << 17, dtype=np.int64)
SQUARE = np.sum([(STEP >> b & 1) * (STEP >> (18 - b)) for b in range(17)], axis=0) >> 1


def quadrant_of(table: Ints) -> Words:
    """The sine of all 2^23 phases of the first quadrant, as f32 bits."""
    exact = (table[:, :1] << 11) + table[:, 1:2] * STEP + table[:, 2:] * SQUARE
    cut = (exact * 2.0**-37).view(np.uint64) & ~np.uint64((1 << 29) - 1)
    bits: Words = cut.view(np.float64).astype(np.float32).view(np.uint32).ravel()
    return bits


def slopes(values: NDArray[np.float64]) -> tuple[int, int]:
    terms = np.stack([np.ones_like(STEP), STEP, SQUARE], axis=1).astype(np.float64)
    _, c1, c2 = np.linalg.lstsq(terms, values, rcond=None)[0]
    return round(c1), round(c2)


def fit_row(sines: Words) -> list[int]:
    """The one row whose truncated results are these 2^17 values."""
    low = np.ceil(sines.view(np.float32).astype(np.float64) * 2.0**37)
    high = np.ceil((sines + 1).view(np.float32).astype(np.float64) * 2.0**37) - 1
    c1, c2 = slopes((low + high) / 2)
    rest = c1 * STEP + c2 * SQUARE
    first, last = np.ceil((low - rest).max() / 2048), np.floor((high - rest).min() / 2048)
    if first != last:
        raise ValueError(f"no single C0 fits: it must lie in [{first}, {last}]")
    return [int(first), c1, c2]


def fit(quadrant: Words) -> Ints:
    return np.array([fit_row(row) for row in quadrant.reshape(ROWS, -1)], dtype=np.int64)


def look_up(quadrant: Words, phases: Words, quarter_turns: int) -> Words:
    quarter = (phases >> 23) + quarter_turns
    within = np.where(quarter & 1, ~phases, phases) & 0x7FFFFF
    bits: Words = quadrant[within] ^ ((quarter & 2) << 30).astype(np.uint32)
    return bits


def measure(program: str) -> dict[str, object]:
    def sweep(name: str) -> Words:
        output = subprocess.run([program, name], stdout=subprocess.PIPE, check=True).stdout
        return np.frombuffer(output, dtype=np.uint32)

    card = {name: sweep(name) for name in ("quadrant", "phases", "sines", "cosines", "radii")}
    table = fit(card["quadrant"])
    model = quadrant_of(table)
    predicted = {
        "quadrant": model,
        "sines": look_up(model, card["phases"], 0),
        "cosines": look_up(model, card["phases"], 1),
    }
    card["table"] = table.astype(np.int32).view(np.uint32)
    return {
        "mismatches": {name: int((card[name] != bits).sum()) for name, bits in predicted.items()},
        "sha256": {name: hashlib.sha256(bits.tobytes()).hexdigest() for name, bits in card.items()},
        "table": table.tolist(),
    }


def nominal_row(row: int) -> list[int]:
    """The row of the same form that comes nearest to the true sine."""
    sines = np.sin(((row << 17) + STEP + 0.5) * np.pi * 2.0**-24) * 2.0**37
    c1, c2 = slopes(sines)
    _, c1, c2 = min(
        (np.ptp(sines - a * STEP - b * SQUARE), a, b) for a in (c1 - 1, c1, c1 + 1) for b in range(c2 - 3, c2 + 4)
    )
    rest = sines - c1 * STEP - c2 * SQUARE
    return [max(round((rest.min() + rest.max()) / 4096), 0), c1, c2]


def simulate() -> dict[str, object]:
    table = np.array([nominal_row(row) for row in range(ROWS)], dtype=np.int64)
    return {"mismatches": {"table": int((fit(quadrant_of(table)) != table).sum())}, "table": table.tolist()}


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    report = simulate() if sys.argv[1] == "--simulate" else measure(sys.argv[1])
    print(json.dumps(report))
    mismatches = report["mismatches"]
    assert isinstance(mismatches, dict)
    return int(any(mismatches.values()))


if __name__ == "__main__":
    sys.exit(main())
