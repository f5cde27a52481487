#!/usr/bin/env python3
"""Fit the coefficients of the v1 normals and print include/isorand/element/normal_coefficients.h.

The coefficients define a released stream. This script is their record; a test checks that it
still prints the same numbers.
"""

import math
import struct
from collections.abc import Callable
from fractions import Fraction
from statistics import NormalDist

Polynomial = list[Fraction]  # highest power first
HALF = Fraction(1, 2)
PI = Fraction("3.14159265358979323846264338327950288419716939937510")


def f32(x: Fraction) -> Fraction:
    return Fraction(struct.unpack("f", struct.pack("f", float(x)))[0])


def nodes(count: int, low: Fraction, high: Fraction) -> list[Fraction]:
    """Chebyshev nodes, stretched to reach both ends and rounded so that libm cannot matter."""
    cosines = [math.cos(math.pi * (j + 0.5) / count) for j in range(count)]
    return [low + (high - low) * Fraction(round(2**19 * (1 - c / cosines[0])), 2**20) for c in cosines]


def interpolate(xs: list[Fraction], ys: list[Fraction]) -> Polynomial:
    differences = list(ys)
    for order in range(1, len(xs)):
        for j in range(len(xs) - 1, order - 1, -1):
            differences[j] = (differences[j] - differences[j - 1]) / (xs[j] - xs[j - order])
    poly = [differences[-1]]
    for x, d in zip(xs[-2::-1], differences[-2::-1], strict=True):
        poly = [a - x * b for a, b in zip([*poly, d], [Fraction(0), *poly], strict=True)]
    return poly


def horner_f32(poly: Polynomial, x: Fraction) -> Fraction:
    value = poly[0]
    for c in poly[1:]:
        value = f32(value * x + c)
    return value


def inverse_cdf_row(exponent: int, floor: Fraction) -> Polynomial:
    """|z| for f = (x + 1.5) * 2^exponent. It ends no lower than `floor`, where the next row starts."""
    xs = nodes(8, -HALF, HALF)
    quantiles = [NormalDist().inv_cdf(float(x + 1 + HALF) * 2.0 ** (exponent - 32)) for x in xs]
    ys = [Fraction(round(-z * 2**40), 2**40) for z in quantiles]
    while True:
        poly = interpolate(xs, ys)
        # The constant's rounding error fades toward the ends, where the rows must meet.
        poly[-3] -= 4 * (f32(poly[-1]) - poly[-1])
        poly = [f32(c) for c in poly]
        if horner_f32(poly, HALF - Fraction(1, 2**23)) >= floor:
            return poly
        ys[-1] += Fraction(1, 2**27)


def inverse_cdf_table() -> list[Polynomial]:
    table = [[Fraction(0)] * 8]  # f = 2^31 is the median
    for exponent in range(30, -1, -1):
        table.insert(0, inverse_cdf_row(exponent, horner_f32(table[0], -HALF)))
    return table


def fit_series(term: Callable[[int], Fraction], count: int, low: Fraction, high: Fraction) -> Polynomial:
    xs = nodes(count, low, high)
    return interpolate(xs, [sum((term(k) * x**k for k in range(60)), Fraction(0)) for x in xs])


def literal(value: Fraction, suffix: str) -> str:
    digits, power = float(value).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{power}{suffix}"


def macro(name: str, items: list[str]) -> str:
    return f"#define ISORAND_{name} {{" + ", ".join(items) + "}\n"


def main() -> None:
    def trig(first_power: int) -> Callable[[int], Fraction]:
        return lambda k: (-1) ** k * (PI / 2) ** (2 * k + first_power) / math.factorial(2 * k + first_power)

    table = inverse_cdf_table()
    series = {
        "LOG_SERIES": fit_series(
            lambda k: Fraction((-1) ** (k + 1), k + 2), 19, Fraction(-75, 256), Fraction(107, 256)
        ),
        "SINE_SERIES": fit_series(trig(1), 7, Fraction(0), Fraction(1, 4)),
        "COSINE_SERIES": fit_series(trig(0), 8, Fraction(0), Fraction(1, 4)),
    }
    print("/* Printed by tools/fit/normal.py. These numbers define the v1 normals and never change.")
    print(" * Polynomials start with their highest power. */")
    print("#ifndef ISORAND_ELEMENT_NORMAL_COEFFICIENTS_H\n#define ISORAND_ELEMENT_NORMAL_COEFFICIENTS_H\n")
    for name, part in (("NORMAL_HIGH_POWERS", slice(0, 4)), ("NORMAL_LOW_POWERS", slice(4, 8))):
        print(macro(name, ["{" + ", ".join(literal(c, "f") for c in row[part]) + "}" for row in table]))
    for name, poly in series.items():
        print(macro(name, [literal(c, "") for c in poly]))
    print("#endif")


if __name__ == "__main__":
    main()
