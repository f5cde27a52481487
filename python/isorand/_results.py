"""What a bootstrap and a permutation test return, and how that prints."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._study import Records, Tallies, Values

# In the order of their bits.
FLAGS = {
    "degenerate": "every replicate equals the statistic, so the interval is a point",
    "zero_jackknife_variance": "the jackknife does not vary, so BCa's acceleration is taken as 0",
    "bca_undefined": "BCa has no interval for these replicates; try method='percentile'",
    "extreme_quantile": "an end of the interval needs more replicates; raise n_resamples",
    "invalid_replicates": "replicates whose statistic is undefined or infinite were left out",
    "undefined_statistic": "the statistic of the data itself is undefined",
}
TIE_RULES = np.array(["decimal", "binary", "tolerance"])
SHOWN_RESULTS = 12


class StatisticsWarning(RuntimeWarning):
    """A result has a flag."""


class ConfidenceInterval(NamedTuple):
    low: Any
    high: Any


@dataclass(repr=False, eq=False, kw_only=True)
class _Result:
    """Each figure is a scalar, or an array with the statistic's shape."""

    statistic: Any
    name: str
    alternative: str
    n_resamples: int
    n_invalid: Any
    tie_rule: Any
    flags: tuple[str, ...]  # of any element
    seed: int
    substream: int
    profile: str
    device: str
    _flag_bits: Any

    def flagged(self, flag: str) -> Any:
        """Which elements have a flag."""
        if flag not in FLAGS:
            raise ValueError(f"unknown flag {flag!r}; use one of {', '.join(FLAGS)}")
        return self._flag_bits & (1 << list(FLAGS).index(flag)) != 0

    def _show(self, title: str, figures: dict[str, Any], replicates: str) -> str:
        shape = np.shape(self.statistic)
        places = [place for place, _ in zip(np.ndindex(shape), range(SHOWN_RESULTS), strict=False)]
        table = [[label, *(_cell(figure, place) for place in places)] for label, figure in figures.items()]
        if shape:
            table = [["", *(str(list(place)) for place in places)], *table]
            table = [list(row) for row in zip(*table, strict=True)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [f"{title} of {self.name}"]
        lines += ["  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        if np.size(self.statistic) > len(places):
            lines.append(f"  and {np.size(self.statistic) - len(places)} more")
        substream = f", substream {self.substream}" if self.substream else ""
        lines.append(f"{replicates}; seed {self.seed}{substream}, profile {self.profile}, device {self.device}")
        return "\n".join(lines + [f"{flag}: {FLAGS[flag]}" for flag in self.flags])


def _cell(figure: Any, place: tuple[int, ...]) -> str:
    if isinstance(figure, tuple):
        return f"[{_cell(figure[0], place)}, {_cell(figure[1], place)}]"
    return f"{figure[place]:.8g}"


@dataclass(repr=False, eq=False, kw_only=True)
class BootstrapResult(_Result):
    """SciPy's fields and more. The distribution has the replicates along its last axis, with NaN for invalid ones."""

    confidence_interval: ConfidenceInterval
    bootstrap_distribution: NDArray[np.float64]
    standard_error: Any
    bias: Any
    bias_correction: Any
    acceleration: Any
    method: str
    confidence_level: float
    _exact: tuple[Values, Tallies] | None  # lets a later call go on as if this run had been longer

    def __repr__(self) -> str:
        interval = f"{100 * self.confidence_level:g}% {self.method} interval"
        figures = {"statistic": self.statistic, "standard error": self.standard_error, "bias": self.bias}
        return self._show("Bootstrap", figures | {interval: self.confidence_interval}, f"{self.n_resamples} replicates")


@dataclass(repr=False, eq=False, kw_only=True)
class PermutationTestResult(_Result):
    """SciPy's fields and more. The distribution has the replicates along its first axis, or is None if not kept."""

    pvalue: Any
    null_distribution: NDArray[np.float64] | None
    exact: bool
    count_less: Any
    count_greater: Any
    n_total: Any

    def __repr__(self) -> str:
        replicates = f"Exact: all {self.n_resamples} arrangements" if self.exact else f"{self.n_resamples} replicates"
        figures = {"statistic": self.statistic, f"p-value, {self.alternative}": self.pvalue}
        return self._show("Permutation test", figures, replicates)


def fields_of(records: Records, shape: tuple[int, ...]) -> dict[str, Any]:
    """The library's results as a result's fields. Each flag among them gives a warning."""
    shaped = records.reshape(shape)
    fields: dict[str, Any] = {name: shaped[name].copy()[()] for name in records.dtype.names or () if name != "reserved"}
    for name in ("n_invalid", "count_less", "count_greater", "n_total"):
        if name in fields:
            fields[name] = fields[name].astype(np.int64) if shape else int(fields[name])
    fields["tie_rule"] = TIE_RULES[fields["tie_rule"]] if shape else str(TIE_RULES[fields["tie_rule"]])
    fields["_flag_bits"] = fields["flags"]
    bits = int(np.bitwise_or.reduce(records["flags"]))
    fields["flags"] = tuple(flag for j, flag in enumerate(FLAGS) if bits >> j & 1)
    for flag in fields["flags"]:
        warnings.warn(f"{flag}: {FLAGS[flag]}", StatisticsWarning, stacklevel=3)
    return fields
