"""Turns results into the list of the worst, and into the tables and chart of docs/performance.md."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import chart
from bounds import Bound
from setting import Result

DOCS = Path(__file__).resolve().parents[2] / "docs"
SMALL = 1000  # elements; up to here a call's own cost shows

# A miss belongs to the first of these that matches its label. docs/performance.md gives the cause under each name.
CAUSES = {
    "Small calls": r": (1|17|1,000); Python",
    "Serial loops": r"^xoshiro.* (permutation|integer)",
    "Few replicates": r"10,000,000 rows x 10;",
    "Small samples": r": (100|200) rows x 9,999;",
    "Text": r"^(CSV|text)",
    "AVX2": r", avx2, ",
    "Philox": r"^v1 bits",
    "Memory": r"10,485,760|67,108,864|1,048,576|1,000,000|permutation",
}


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


def lowest(results: Iterable[Result], pattern: str) -> str:
    ratios = [r.ratio for r in results if re.search(pattern, label(r))]
    return ("**{}**" if min(ratios) < 1 else "{}").format(figure(min(ratios))) if ratios else ""


def table(heads: list[str], words: int, lines: Iterable[list[str]]) -> str:
    """The first `words` columns are text, and the rest figures."""
    rule = "|" + "---|" * words + "--:|" * (len(heads) - words)
    rows = ["| " + " | ".join(line) + " |" for line in (heads, *lines)]
    return "\n".join([rows[0], rule, *rows[1:]])


def targets(results: list[Result]) -> str:
    def span(group: list[Result], way: str) -> str:
        if not (ratios := [r.ratio for r in group if r.way == way]):
            return ""
        return ("**{}** to {}" if min(ratios) < group[0].target else "{} to {}").format(
            *map(figure, (min(ratios), max(ratios)))
        )

    lines = []
    for group in grouped((r for r in results if r.target > 1), lambda r: r.job + r.peer).values():
        each = min(1e9 * r.seconds / r.work for r in group)
        lines.append(
            [
                group[0].job,
                group[0].peer,
                f"{group[0].target:g}",
                span(group, "C"),
                span(group, "Python"),
                f"{each:.2f}",
            ]
        )
    return table(["Job", "Peer", "Target", "C", "Python", "Best ns each"], 2, lines)


def everything(groups: dict[str, list[Result]], sizes: dict[str, str], least_work: int) -> str:
    """The sizes are through C in the first setting. The other columns take the worst of all larger sizes."""
    first, *others = dict.fromkeys(r.setting for group in groups.values() for r in group)
    ways = {"Python": f"Python, {first}", "Command": f"command, {first}"} | {name: f"C, {name}" for name in others}
    lines = []
    for name, group in groups.items():
        large = [r for r in group if r.work > least_work]
        cells = [lowest(group, f": ({pattern}); C, {first}") for pattern in sizes.values()]
        peers = ", ".join(sorted({r.peer for r in large}))
        lines.append([name, peers, *cells, *(lowest(large, f"; {pattern}") for pattern in ways.values())])
    return table(["", "Peers", *sizes, *ways], 2, lines)


def files(results: list[Result]) -> str:
    settings = list(dict.fromkeys(r.setting for r in results))
    lines = []
    for name, group in grouped(results, lambda r: r.job).items():
        cells = [lowest(group, f": {size}; command, {settings[0]}") for size in ("17", "77,777", "10,000,000")]
        each = min(1e9 * r.seconds / r.work for r in group if r.setting == settings[0])
        lines.append([name, group[0].peer, *cells, lowest(group, "."), figure(each)])
    return table(["", "Peer", "17", "77,777", "10^7", "Worst setting", "ns each"], 2, lines)


def misses(results: list[Result]) -> str:
    def cause(r: Result) -> str:
        return next((name for name, pattern in CAUSES.items() if re.search(pattern, label(r))), "Other")

    lines = []
    missed = [r for r in results if r.ratio < r.target]
    for name, group in sorted(grouped(missed, cause).items(), key=lambda item: -len(item[1])):
        worst = min(group, key=lambda r: r.ratio / r.target)
        lines.append([name, label(worst), f"{figure(worst.ratio)} of {worst.target:g}", str(len(group))])
    count = f"{len(missed):,} of {len(results):,} results are below their target.\n\n"
    return count + table(["Cause", "The worst", "Ratio", "Results"], 2, lines)


def limits(bounds: list[Bound]) -> str:
    def line(b: Bound) -> list[str]:
        measured = ("{} {}" if b.holds else "**{} {}**").format(figure(b.measured), b.unit)
        return [b.what, measured, f"{'at least' if b.is_least else 'at most'} {b.limit:g}"]

    return table(["", "Measured", "Aim"], 1, map(line, bounds))


def draw(groups: dict[str, list[Result]]) -> str:
    series = [
        name for name in dict.fromkeys(r.setting for g in groups.values() for r in g) if name.endswith(" 1 thread")
    ]

    def span(group: list[Result], setting: str) -> tuple[float, float]:
        by_case = grouped(
            (r for r in group if (r.way, r.setting) == ("C", setting) and r.work > SMALL), lambda r: r.job + r.size
        )
        ratios = [min(r.ratio for r in case) for case in by_case.values()]
        return min(ratios), max(ratios)

    title = (
        "The fastest peer's time over isorand's, from C: the range over all types, and all sizes above 1,000 elements"
    )
    return chart.draw(title, series, {name: [span(group, s) for s in series] for name, group in groups.items()})


def rewrite_docs(results: list[Result], bounds: list[Bound]) -> None:
    """Replaces what lies between each <!-- name --> and the next <!-- end -->."""
    timed_in_c = {r.job for r in results if r.way == "C"}
    studies = grouped((r for r in results if " rows x " in r.size and r.job in timed_in_c), lambda r: r.job)
    rows = grouped((r for r in results if r.job in timed_in_c and r.job not in studies), family)
    row_sizes = {"1": "1", "17": "17", "1,000": "1,000", "77,777": "77,777.*", "Larger": r"(\d+,\d+,\d+|.* x .*)"}
    study_sizes = {"17": "17 .*", "1,000": "1,000 rows.*", "77,777": "77,777 .*", "10^6 replicates": ".* x 1,000,000"}
    study_sizes |= {"10^7 rows": "10,000,000 .*", "Other designs": r".*, \D.*"}
    parts = {
        "targets": targets(results),
        "rows": everything(rows, row_sizes, SMALL),
        "studies": everything(studies, study_sizes, SMALL),
        "files": files([r for r in results if r.job not in timed_in_c and " rows x " not in r.size]),
        "bounds": limits(bounds),
        "misses": misses(results),
    }
    page = DOCS / "performance.md"
    marked = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    page.write_text(marked.sub(lambda m: f"<!-- {m[1]} -->\n\n{parts[m[1]]}\n\n<!-- end -->", page.read_text()))
    (DOCS / "performance.svg").write_text(draw(rows | studies))
