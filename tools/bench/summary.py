"""Turns results into the list of the worst, and into docs/performance-results.md."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from bounds import Bound
from setting import Result

PAGE = Path(__file__).resolve().parents[2] / "docs" / "performance-results.md"
SMALL = 1000  # elements; up to here a call's own cost shows


def label(r: Result) -> str:
    return f"{r.job}: {r.size}; {r.way}, {r.setting}; {r.peer}"


def case_of(r: Result) -> str:
    return f"{r.job}: {r.size}; {r.setting}"


def worst_first(results: list[Result], count: int) -> str:
    lines = [f"{'ratio':>7} {'target':>6} {'ns each':>9}  job: size; interface, setting; peer"]
    for r in sorted(results, key=lambda r: r.ratio / r.target)[:count]:
        lines.append(f"{r.ratio:7.2f} {r.target:6g} {1e9 * r.seconds / r.work:9.3g}  {label(r)}")
    missed = sum(r.ratio < r.target for r in results)
    return "\n".join([*lines, f"{missed} of {len(results)} results are below their target."])


def grouped(results: Iterable[Result], key: Callable[[Result], str]) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for r in results:
        groups[key(r)].append(r)
    return groups


def family(r: Result) -> str:
    """A row without its type and its profile's variant."""
    return re.sub(r"-(global|legacy|substream|device)| \w+\d$", "", r.job).replace("philox", "v1")


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.2f}" if value < 2 else f"{value:.1f}"


def span(results: Iterable[Result]) -> str:
    """The lowest and the highest ratio, in bold if any is below its target."""
    ordered = sorted(results, key=lambda r: r.ratio)
    ends = " to ".join(dict.fromkeys(figure(r.ratio) for r in ordered[:1] + ordered[-1:]))
    return f"**{ends}**" if any(r.ratio < r.target for r in ordered) else ends


def table(heads: list[str], words: int, lines: Iterable[list[str]]) -> str:
    """The first `words` columns are text, and the rest figures."""
    rule = "|" + "---|" * words + "--:|" * (len(heads) - words)
    rows = ["| " + " | ".join(line) + " |" for line in (heads, *lines)]
    return "\n".join([rows[0], rule, *rows[1:]])


def by_setting(results: list[Result], heads: list[str], key: Callable[[Result], str]) -> str:
    """A line for each key, whose parts are separated by bars, and a column for each setting."""
    settings = list(grouped(results, lambda r: r.setting))
    lines = [
        [
            name,
            ", ".join(sorted({r.peer for r in group})),
            *(span(r for r in group if r.setting == s) for s in settings),
        ]
        for name, group in grouped(results, key).items()
    ]
    return table([*heads, "Peer", *settings], len(heads) + 1, lines)


def limits(bounds: list[Bound]) -> str:
    def line(b: Bound) -> list[str]:
        measured = ("{} {}" if b.holds else "**{} {}**").format(figure(b.measured), b.unit)
        return [b.what, measured, f"{'at least' if b.is_least else 'at most'} {b.limit:g}"]

    return table(["", "Measured", "Aim"], 1, map(line, bounds))


def write_page(results: list[Result], bounds: list[Bound]) -> None:
    files = [r for r in results if re.match("CSV|text|verify", r.job)]
    commands = [r for r in results if r.way == "command" and r not in files]
    calls = [r for r in results if r.way != "command"]
    studies = [r for r in calls if " rows x " in r.size]
    studies.sort(key=lambda r: (r.job, int(r.size.split()[0].replace(",", ""))))
    streams = [r for r in calls if " rows x " not in r.size]
    aimed = [r for r in results if r.target > 1]
    parts = {
        "Jobs that have a target": (aimed, ["Job", "Target"], lambda r: f"{r.job} | {r.target:g} times {r.peer}"),
        "Streams of more than 1,000 elements": ([r for r in streams if r.work > SMALL], ["Stream"], family),
        "Small calls": (
            [r for r in streams if r.work <= SMALL],
            ["Profile", "From"],
            lambda r: f"{family(r).split()[0]} | {r.way}",
        ),
        "Statistics": (studies, ["Study", "Rows and replicates"], lambda r: f"{r.job} | {r.size}"),
        "The command": (commands, ["Job"], lambda r: "statistics" if " rows x " in r.size else "streams"),
        "Text and files": (files, ["Job", "Rows"], lambda r: f"{r.job} | {r.size}"),
    }
    text = f"""# Benchmark results

`tools/bench/run --docs` wrote this page from {len(results):,} results. [Performance](performance.md) names the
processor and explains the method. Each figure is the peer's time divided by isorand's, so a larger one is better.
A range covers the types and sizes that were timed, from C and Python, and bold means that some of them miss their
target. The command has tables of its own, in which a peer's time includes starting Python.
"""
    for title, (chosen, heads, key) in parts.items():
        text += f"\n## {title}\n\n{by_setting(chosen, heads, key)}\n" if chosen else ""
    PAGE.write_text(text + (f"\n## Threads, memory and growth\n\n{limits(bounds)}\n" if bounds else ""))
