"""Draws ranges of ratios on a logarithmic axis, as SVG."""

import math
from html import escape

LEFT, WIDTH, TOP, STEP = 190, 560, 56, 15
TICKS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)
COLOURS = ("#1f6fb2", "#d9822b")


def place(ratio: float) -> float:
    inside = min(max(ratio, TICKS[0]), TICKS[-1])
    return round(LEFT + WIDTH * math.log(inside / TICKS[0]) / math.log(TICKS[-1] / TICKS[0]), 1)


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def draw(title: str, series: list[str], lines: dict[str, list[tuple[float, float]]]) -> str:
    """Each line has a lowest and a highest ratio for each series."""
    bottom = TOP + STEP * len(lines)
    size = f'width="{LEFT + WIDTH + 30}" height="{bottom + 24}"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">']
    parts += [f'<rect {size} fill="white"/>', text(10, 18, title)]
    parts += [text(10 + 110 * j, 36, name, colour=COLOURS[j]) for j, name in enumerate(series)]
    for tick in TICKS:
        parts.append(f'<path d="M{place(tick)} {TOP - 6}V{bottom}" stroke="{"#222" if tick == 1 else "#ddd"}"/>')
        parts += [text(place(tick), y, f"{tick:g}x", "middle") for y in (TOP - 9, bottom + 14)]
    for row, (name, ranges) in enumerate(lines.items()):
        parts.append(text(LEFT - 8, TOP + STEP * row + 9, name, "end"))
        for j, (low, high) in enumerate(ranges):
            path = f"M{place(low)} {TOP + STEP * row + 3 + 5 * j}H{place(high)}"
            parts.append(f'<path d="{path}" stroke="{COLOURS[j]}" stroke-width="4" stroke-linecap="round"/>')
    return "\n".join([*parts, "</svg>\n"])
