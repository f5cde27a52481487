"""Results as text, as HTML for a notebook, as a data frame and as a plot."""

from typing import Any, NamedTuple

import numpy as np

SHOWN_RESULTS = 12
BINS = 60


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


def histogram(ax: Any, values: Any, statistic: float, interval: tuple[str, float, float] | None, **options: Any) -> Any:
    """Draws on a matplotlib Axes, or on the current one. `options` has the `title` and the `xlabel`."""
    if ax is None:
        import matplotlib.pyplot

        ax = matplotlib.pyplot.gca()
    finite = values[np.isfinite(values)]
    # Values that differ only by rounding cannot be told apart into bins.
    varies = len(finite) > 0 and np.ptp(finite) > 1e-12 * np.abs(finite).max()
    ax.hist(finite, bins=min(BINS, len(np.unique(finite))) if varies else 1, color="0.7", label="replicates")
    ax.axvline(statistic, color="C3", label="observed")
    if interval:
        label, *ends = interval
        for place, end in enumerate(end for end in ends if np.isfinite(end)):
            ax.axvline(end, color="C0", linestyle="--", label=None if place else label)
    ax.set(ylabel="replicates", **{name: text.replace("$", r"\$") for name, text in options.items()})
    ax.legend(frameon=False)
    return ax
