"""Holds the statistics against a model in exact fractions, built from `isorand gen`'s explicit indices.

The oracle shares the formulas and tie rules with the fast path, so this is the independent check of those.
"""

import itertools
import json
import math
import random
import statistics
import subprocess
import sys
from fractions import Fraction as F

NORMAL = statistics.NormalDist()


def isorand(*arguments, text=None):
    done = subprocess.run([sys.argv[1], *map(str, arguments)], input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, (arguments, done.stderr)
    return done.stdout


def analyse(command, table, *options):
    rows = [",".join(table), *(",".join(map(repr, row)) for row in zip(*table.values(), strict=True))]
    return json.loads(isorand(command, "-", "--json", "--seed=7", *options, text="\n".join(rows)))


def integers(op, *options):
    return [int(word) for word in isorand("gen", op, "--seed=7", *options).split()]


def mean(x):
    return sum(x) / len(x)


def quantile(x, p):
    x, place = sorted(x), (len(x) - 1) * p
    k = math.floor(place)
    return x[k] + (place - k) * (x[min(k + 1, len(x) - 1)] - x[k])


def median(x):
    return quantile(x, F(1, 2))


def covariance(x, y):
    return (sum(a * b for a, b in zip(x, y, strict=True)) - sum(x) * mean(y)) / (len(x) - 1)


def welch(x, y):
    d = mean(x) - mean(y)
    return d * abs(d) / (covariance(x, x) / len(x) + covariance(y, y) / len(y))


def anova(*groups):
    rows = [v for g in groups for v in g]
    between = sum(len(g) * (mean(g) - mean(rows)) ** 2 for g in groups) / (len(groups) - 1)
    return between / (sum((v - mean(g)) ** 2 for g in groups for v in g) / (len(rows) - len(groups)))


# Where a statistic is a root, the model keeps its signed square.
MODELS = {
    "mean": mean,
    "var": lambda x: covariance(x, x),
    "std": lambda x: covariance(x, x),
    "median": median,
    "quantile": lambda x: quantile(x, F(3, 10)),
    "min": min,
    "max": max,
    "mean_diff": lambda x, y: mean(x) - mean(y),
    "median_diff": lambda x, y: median(x) - median(y),
    "ratio": lambda x, y: mean(x) / mean(y),
    "pearson": lambda x, y: covariance(x, y) * abs(covariance(x, y)) / (covariance(x, x) * covariance(y, y)),
    "welch_t": welch,
    "f_oneway": anova,
}


def value(name, exact):
    return math.copysign(math.sqrt(abs(exact)), exact) if name in ("std", "pearson", "welch_t") else float(exact)


def draw_data(rng, kind, n):
    """The numbers that the user means, which the file holds as their nearest doubles."""
    makers = {
        "tenths": lambda: F(rng.randrange(1, 30), 10),
        "offset": lambda: 10**9 + F(rng.randrange(30), 100),
        "sevenths": lambda: F(rng.randrange(1, 30), 7),
        "wide": lambda: F(rng.uniform(1, 2) * 2.0 ** rng.randrange(-20, 20)),
    }
    return [makers[kind]() for _ in range(n)]


def stored(x):
    return [F(float(v)) for v in x]


def near(got, want, scale=0.0):
    return abs(float(got) - want) <= 1e-11 * (abs(want) + scale)


def check_bootstrap(rng, name, kind, design):
    n, count, model = 24, 199, MODELS[name]
    columns = [draw_data(rng, kind, n) for _ in range(2 if design == "paired" else 1)]
    group = [i % 2 if design == "groups" else 0 for i in range(n)]
    cluster = [rng.randrange(6) * 2 + i % 2 for i in range(n)] if rng.random() < 0.5 else None
    strata = [c // 6 for c in cluster or range(n)] if rng.random() < 0.5 else None
    units = (
        [[i for i in range(n) if cluster[i] == c] for c in dict.fromkeys(cluster)]
        if cluster
        else [[i] for i in range(n)]
    )
    keys = itertools.product(dict.fromkeys(group), dict.fromkeys(strata or [0]))
    segments = [s for g, t in keys if (s := [u for u in units if group[u[0]] == g and (strata or [0] * n)[u[0]] == t])]

    def statistic(chosen, data):
        rows = [i for unit in chosen for i in unit]
        return model(*([x[i] for i in rows if group[i] == g] for g in dict.fromkeys(group) for x in data))

    draws = {len(s): integers("integer", "-n", count * len(units), "--high", len(s)) for s in segments}
    places = list(itertools.chain.from_iterable([s] * len(s) for s in segments))
    replicates = [[s[draws[len(s)][r * len(units) + i]] for i, s in enumerate(places)] for r in range(count)]
    doubles = [stored(x) for x in columns]
    observed, values = value(name, statistic(units, doubles)), [value(name, statistic(r, doubles)) for r in replicates]

    table = {f"x{j}": [float(v) for v in x] for j, x in enumerate(columns)}
    options = [f"--statistic={name}", f"--n-resamples={count}", "--columns=" + ",".join(table)]
    options += ["--paired"] * (design == "paired") + ["--q=0.3"] * (name == "quantile")
    for option, labels in (("group", design == "groups" and group), ("cluster", cluster), ("strata", strata)):
        if labels:
            table[option] = labels
            options.append(f"--{option}={option}")
    got, context = analyse("bootstrap", table, *options, "--method=percentile"), (name, kind, options)
    size = 1e-4 * max(map(abs, table["x0"])) * ("median" in name or name == "quantile")  # these round their parts
    assert (
        got["statistic"] == observed if name in ("mean", "mean_diff", "var") else near(got["statistic"], observed, size)
    )
    for end, level in (("low", 0.025), ("high", 0.975)):
        assert near(got["confidence_interval"][end], quantile(values, level), size + abs(observed)), context
    assert near(got["standard_error"], statistics.stdev(values), size + abs(observed) * 1e-3), context
    if got["tie_rule"] != "tolerance" and kind != "wide":
        meant = statistic(units, columns)
        below = sum((t < meant) + (t == meant) / 2 for t in (statistic(r, columns) for r in replicates))
        assert near(NORMAL.cdf(got["bias_correction"]), below / count), context

    influences = []
    for segment in (s for s in segments if len(s) > 1):
        left = [statistic([u for u in units if u is not out], doubles) for out in segment]
        left = [F(value(name, t)) for t in left] if name in ("std", "pearson") else left
        influences += [(len(segment) - 1) * (mean(left) - t) / len(segment) for t in left]
    squares = float(sum(u**2 for u in influences))
    wanted = float(sum(u**3 for u in influences)) / (6 * squares**1.5) if squares else 0
    assert got["acceleration"] == "nan"
    assert abs(analyse("bootstrap", table, *options)["acceleration"] - wanted) < 1e-8, context


def check_permutation(rng, name, kind, scheme, sizes, exact):
    n, model = sum(sizes), MODELS[name]
    x, y = draw_data(rng, kind, n), draw_data(rng, kind, n)
    if scheme == "samples":
        x = [v - x[0] for v in x] if name == "mean" else x
        words = integers("bits", "-n", 99)
        moves = [[word >> i & 1 for i in range(n)] for word in (range(2**n) if exact else words)]
        pairs = list(zip(x, [-v for v in x] if name == "mean" else y, strict=True))
        sides = (0,) if name == "mean" else (0, 1)
        arranged = [
            [[p[s ^ side] for p, s in zip(pairs, move, strict=True)] for side in sides] for move in [[0] * n, *moves]
        ]
        table = {"x": x, "y": y} if name != "mean" else {"x": x}
    else:
        drawn = integers("permutation", "-n", n, "--replicates=99")
        moves = itertools.permutations(range(n)) if exact else [drawn[r * n : (r + 1) * n] for r in range(99)]
        ends = list(itertools.pairwise(itertools.accumulate(sizes, initial=0)))
        if scheme == "pairings":
            arranged, table = [[x, [y[i] for i in p]] for p in [range(n), *moves]], {"x": x, "y": y}
        else:
            splits = [tuple(tuple(sorted(p[a:b])) for a, b in ends) for p in [range(n), *moves]]
            splits = [splits[0], *set(splits)] if exact else splits
            arranged, table = [[[x[i] for i in part] for part in split] for split in splits], {"x": x}
    options = [f"--statistic={name}", f"--permutation-type={scheme}", "--columns=" + ",".join(table)]
    table = {key: [float(v) for v in column] for key, column in table.items()}
    if scheme == "independent":
        table["g"] = [g for g, size in enumerate(sizes) for _ in range(size)]
        options.append("--group=g")
    got = analyse("permutation-test", table, *options, "--exact" if exact else "--n-resamples=99")
    observed, *values = (model(*samples) for samples in arranged)
    size = 1e-4 * max(map(abs, table["x"])) * (name == "median_diff")
    assert near(got["statistic"], value(name, model(*map(stored, arranged[0]))), size), (name, kind, scheme)
    counts = (sum(t <= observed for t in values), sum(t >= observed for t in values), len(values))
    assert (got["count_less"], got["count_greater"], got["n_total"]) == counts, (name, kind, scheme, exact, got, counts)


def check_extreme_means(rng):
    """A mean is rounded once, down to the subnormals and across the whole range of doubles."""
    for low, high in [(-1074, -1060), (-1030, -1015), (1000, 1023), (-1074, 1023), (-30, 30)] * 12:
        x = [math.ldexp(rng.uniform(-1, 1), rng.randrange(low, high)) for _ in range(rng.randrange(2, 9))]
        got = analyse("bootstrap", {"x": x}, "--statistic=mean", "--n-resamples=9")
        assert got["statistic"] == float(mean(stored(x))), x


def main():
    rng = random.Random(int(sys.argv[2]) if len(sys.argv) > 2 else 1)
    check_extreme_means(rng)
    studies = [(name, "one") for name in list(MODELS)[:7]] + [("pearson", "paired")]
    studies += itertools.product(("mean_diff", "median_diff", "ratio"), ("groups", "paired"))
    for (name, design), kind in itertools.product(studies, ("tenths", "offset", "sevenths", "wide")):
        check_bootstrap(rng, name, kind, design)
    tests = [
        (name, "independent", sizes) for name in ("mean_diff", "median_diff", "welch_t") for sizes in ((3, 4), (5, 2))
    ]
    tests += [
        ("f_oneway", "independent", (2, 2, 3)),
        ("f_oneway", "independent", (3, 4)),
        ("pearson", "pairings", (6,)),
    ]
    tests += [(name, "samples", (7,)) for name in ("mean", "mean_diff", "median_diff", "welch_t")]
    for (name, scheme, sizes), kind, exact in itertools.product(tests, ("tenths", "offset", "sevenths"), (True, False)):
        if exact or math.factorial(sum(sizes)) // math.prod(map(math.factorial, sizes)) > 99 or scheme != "independent":
            check_permutation(rng, name, kind, scheme, sizes, exact)
        else:
            check_permutation(rng, name, kind, scheme, tuple(2 * size for size in sizes), exact)


main()
