from setting import Result


def worst_first(results: list[Result], count: int) -> str:
    lines = [f"{'ratio':>7} {'target':>6} {'ns each':>9}  job: size; interface, setting; peer"]
    for r in sorted(results, key=lambda r: r.ratio / r.target)[:count]:
        each = 1e9 * r.seconds / r.work
        lines.append(f"{r.ratio:7.2f} {r.target:6g} {each:9.3g}  {r.job}: {r.size}; {r.way}, {r.setting}; {r.peer}")
    missed = sum(r.ratio < r.target for r in results)
    return "\n".join([*lines, f"{missed} of {len(results)} results are below their target."])
