"""Draws the README's picture: one result for each of isorand's three uses. Every figure in it is computed here.

PYTHONPATH=build/test/python build/venv/bin/python tools/docs/overview.py docs/overview.png
"""

import sys
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import isorand

ROOT = Path(__file__).resolve().parents[2]
SEED = 42
CARDS = ("RTX 3090", "RTX 4090")
BLUE, ORANGE = "#1f6fb2", "#d9822b"
LABEL = {"ha": "center", "va": "center", "bbox": {"facecolor": "white", "edgecolor": "none"}}


def draw_noise(ax: Any) -> str:
    height, width = 32, 16
    devices = ("oracle", "cpu", "cpu:portable")
    shape = height, width * len(devices)
    tiles = []
    for place, device in enumerate(devices):
        left = place * width
        tiles.append(isorand.normal((height, width), seed=SEED, whole=shape, corner=(0, left), device=device))
        ax.add_patch(Rectangle((left, 0), width, height, fill=False, edgecolor=ORANGE, linewidth=2, clip_on=False))
        ax.text(left + width / 2, height / 2, device, **LABEL)
    joined = np.hstack(tiles)
    differing = np.count_nonzero(joined.view("u4") != isorand.normal(shape, seed=SEED).view("u4"))
    ax.imshow(joined, cmap="Blues", extent=(0, shape[1], 0, height), aspect="auto")
    ax.set_axis_off()
    return (
        f"Three devices each made one tile. {differing} of the {joined.size:,} values differ from the array made whole."
    )


def draw_interval(ax: Any) -> str:
    schools = np.genfromtxt(ROOT / "tests/datasets/law.csv", delimiter=",", names=True)
    result = isorand.bootstrap(schools, "pearson", columns=["lsat", "gpa"], seed=1)
    result.plot(ax=ax).set(title="", xlabel="", ylabel="", yticks=[])
    ax.spines[["left", "top", "right"]].set_visible(False)
    low, high = result.confidence_interval
    return (
        f"In {len(schools)} law schools, test scores and grades correlate at {result.statistic:.2f}, "
        f"with an interval from {low:.2f} to {high:.2f}."
    )


def draw_audit(ax: Any) -> str:
    noise = {card: isorand.normal(2**18, seed=SEED, profile="torch-cuda", card=card) for card in CARDS}
    finding = isorand.verify(noise[CARDS[0]], "normal", seed=SEED, profile="torch-cuda", card=CARDS[1])
    assert finding.first_index is not None
    near = np.arange(finding.first_index - 15, finding.first_index + 16)
    for card, colour, width in zip(CARDS, (BLUE, ORANGE), (4, 1.5), strict=True):
        ax.plot(near, noise[card][near], color=colour, linewidth=width, label=card)
    ax.axvline(finding.first_index, ymax=0.84, color="0.5", linestyle=":")
    ax.set(yticks=[], ylim=(-3, 4))
    ax.set_xticks([finding.first_index], [f"element {finding.first_index:,}"])
    ax.legend(frameon=False, loc="upper center", ncols=2)
    ax.spines[["left", "top", "right"]].set_visible(False)
    return (
        f"PyTorch's noise for two cards, remade on a CPU. verify finds where they part, and blames the {finding.cause}."
    )


PANELS = {
    "The same noise everywhere": draw_noise,
    "Intervals that repeat to the bit": draw_interval,
    "Where two runs differ, and why": draw_audit,
}


def draw(path: str | Path) -> list[str]:
    """Returns the captions."""
    figure, captions = Figure(figsize=(12, 2.9)), []
    grid = {"left": 0.015, "right": 0.985, "top": 0.87, "bottom": 0.25, "wspace": 0.1}
    for ax, (title, draw_panel) in zip(figure.subplots(1, 3, gridspec_kw=grid), PANELS.items(), strict=True):
        captions.append(draw_panel(ax))
        ax.set_title(title, loc="left", fontsize=13, fontweight="bold", pad=9)
        ax.text(0, -0.18, textwrap.fill(captions[-1], 52), transform=ax.transAxes, va="top", fontsize=10)
    figure.savefig(path, dpi=130, metadata={"Description": "\n".join(captions)})
    return captions


if __name__ == "__main__":
    draw(sys.argv[1])
