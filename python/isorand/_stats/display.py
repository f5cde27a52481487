"""Results as text, as HTML for a notebook, as a data frame and as a plot."""

import math
from typing import Any, NamedTuple

import numpy as np

SHOWN_RESULTS = 12
BINS = 60
TAIL_SHARE = 0.005
LINE_HEIGHT = 0.84  # of a plot, which leaves its top to the legend


class Summary(NamedTuple):
    title: str
    design: str
    table: list[list[str]]
    has_header: bool
    notes: list[str]


def cell(figure: Any, place: tuple[int, ...]) -> str:
    if isinstance(figure, tuple):
        return f"[{cell(figure[0], place)}, {cell(figure[1], place)}]"
    return f"{np.asarray(figure)[place]:.8g}"


def span(figure: Any) -> str:
    """A count that may differ between the results."""
    return str(figure) if np.ndim(figure) == 0 else " to ".join(map(str, sorted({figure.min(), figure.max()})))


def shown_places(shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    return [place for place, _ in zip(np.ndindex(shape), range(SHOWN_RESULTS), strict=False)]


def _printable(text: str) -> str:
    """Labels come from users' files, and must not steer a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def as_text(summary: Summary) -> str:
    table = [[_printable(text) for text in row] for row in summary.table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    rows = ["  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    heading = [summary.title, *([f"Design: {summary.design}"] if summary.design else [])]
    return "\n".join([*map(_printable, heading), *rows, *summary.notes])


def as_html(summary: Summary) -> str:
    import html

    def row_of(texts: list[str], tag: str) -> str:
        label, *figures = map(html.escape, texts)
        return f"<tr><th>{label}</th>{''.join(f'<{tag}>{figure}</{tag}>' for figure in figures)}</tr>"

    rows = [row_of(row, "th" if summary.has_header and place == 0 else "td") for place, row in enumerate(summary.table)]
    heading = f"<p><strong>{html.escape(summary.title)}</strong><br>{html.escape(summary.design)}</p>"
    notes = "<br>".join(map(html.escape, summary.notes))
    return f"<div>{heading}<table>{''.join(rows)}</table><p><small>{notes}</small></p></div>"


def as_frame(fields: dict[str, Any], shape: tuple[int, ...], labels: tuple[str, ...] | None) -> Any:
    import pandas as pd

    size = int(np.prod(shape))
    columns = {}
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            rows = value.reshape(size, *value.shape[len(shape) :])
            columns[name] = rows if rows.ndim == 1 else list(map(tuple, rows.tolist()))
        else:
            columns[name] = [value] * size
    if len(shape) > 1:
        return pd.DataFrame(columns, index=pd.MultiIndex.from_product([range(length) for length in shape]))
    return pd.DataFrame(columns, index=None if labels is None else list(labels))


def _shown_range(finite: Any, marks: list[float]) -> tuple[float, float]:
    """All of the values, unless a few are so far out, as a ratio's may be, that they would squeeze the rest flat."""
    low, high = np.quantile(finite, [TAIL_SHARE, 1 - TAIL_SHARE])
    low, high = min([low, *marks]), max([high, *marks])
    return max(finite.min(), low - (high - low) / 2), min(finite.max(), high + (high - low) / 2)


def _edges(finite: Any, marks: list[float]) -> Any:
    """Where values lie on a lattice, as shares of rows do, each bin takes equally many of its points."""
    rounding = 1e-12 * np.abs(finite).max(initial=0)
    if len(finite) == 0 or np.ptp(finite) <= rounding:
        return 1
    low, high = _shown_range(finite, marks)
    distinct = np.unique(finite[(finite >= low) & (finite <= high)])
    gaps = np.diff(distinct)
    if len(gaps := gaps[gaps > rounding]) == 0:
        return 1
    steps = gaps / gaps.min()
    if np.abs(steps - steps.round()).max() > 1e-6:
        return np.linspace(low, high, BINS + 1)
    points = round(steps.sum()) + 1
    per_bin = math.ceil(points / BINS)
    return distinct[0] + gaps.min() * (per_bin * np.arange(math.ceil(points / per_bin) + 1.0) - 0.5)


def histogram(ax: Any, values: Any, statistic: float, interval: tuple[str, float, float] | None, **options: Any) -> Any:
    """Draws on a matplotlib Axes, or on the current one. `options` has the `title` and the `xlabel`."""
    if ax is None:
        import matplotlib.pyplot

        ax = matplotlib.pyplot.gca()
    finite = values[np.isfinite(values)]
    ends = [end for end in interval[1:] if np.isfinite(end)] if interval else []
    counts, _, _ = ax.hist(finite, bins=_edges(finite, ends), color="0.7")
    hidden = len(finite) - round(counts.sum())
    ax.axvline(statistic, ymax=LINE_HEIGHT, color="C3", label="observed")
    for place, end in enumerate(ends):
        label = interval[0] if interval and place == 0 else None
        ax.axvline(end, ymax=LINE_HEIGHT, color="C0", linestyle="--", label=label)
    ax.set_ylim(0, max(counts.max(), 1) / LINE_HEIGHT)
    texts = options | {"ylabel": f"replicates ({hidden} lie further out)" if hidden else "replicates"}
    ax.set(**{name: _printable(text).replace("$", r"\$") for name, text in texts.items()})
    ax.legend(frameon=False, loc="upper center", ncols=2)
    return ax
