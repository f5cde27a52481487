"""What a bootstrap and a permutation test return. Stored results name this module and their classes."""

import types
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._stats import display, library, receipts
from ._stats.job import Fields, Tallies, Values
from ._stats.options import listed

FLAGS = dict(listed(library.flag_at))  # from each name to its warning, in the order of their bits
CONTRASTS = {"difference": "difference {} less {}", "ratio": "ratio of {} to {}", "lift": "lift of {} over {}"}


class StatisticsWarning(RuntimeWarning):
    """A result has a flag, or may not mean what it seems to."""


class ConfidenceInterval(NamedTuple):
    """An interval's ends, `low` and `high`. Each is a scalar, or an array with the statistic's shape."""

    low: Any
    high: Any


def _names_of_flags(bits: int) -> tuple[str, ...]:
    return tuple(flag for place, flag in enumerate(FLAGS) if bits >> place & 1) if bits else ()


class _Result:
    """It has every field that the library lists, of which these are always there.

    A figure is a scalar, or an array with the statistic's shape.
    """

    statistic: Any
    name: str
    alternative: str
    n_resamples: Any
    n_invalid: Any
    tie_rule: Any
    flags: tuple[str, ...]  # of any element
    seed: int
    substream: int
    profile: str
    device: str
    design: Any = ""
    fused: bool = False  # a function ran inside the library
    formula: str | None = None  # as this formula
    labels: tuple[str, ...] | None = None  # of the elements, if they come from a frame's columns
    _flag_bits: Any
    _receipt: tuple[Any, ...] | None = None
    _source: receipts.Source | None = None

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self, fields: Fields, shape: tuple[int, ...], **more: Any) -> None:
        """Each flag gives a warning, which points to the caller of the function that makes the result."""
        own = self.__dict__
        own.update(fields)
        if shape:
            own.update({k: v.reshape(shape + v.shape[1:]) for k, v in fields.items() if isinstance(v, np.ndarray)})
        if "confidence_interval.low" in own:
            ends = own.pop("confidence_interval.low"), own.pop("confidence_interval.high")
            own["confidence_interval"] = ConfidenceInterval(*ends)
        for name in [name for name in own if "." in name]:
            parent, _, member = name.partition(".")
            setattr(own.setdefault(parent, types.SimpleNamespace()), member, own.pop(name))
        bits = self._flag_bits = own["flags"]
        self.flags = _names_of_flags(int(np.bitwise_or.reduce(bits, axis=None)) if shape else bits)
        own.update(more)
        for flag in self.flags:
            warnings.warn(f"{flag}: {FLAGS[flag]}", StatisticsWarning, stacklevel=3)

    @property
    def receipt(self) -> dict[str, Any] | None:
        """All that defines this result, as a new dictionary for `json.dump`. `isorand replay` runs it again.

        A result that release 0.1.0 pickled has none.
        """
        return receipts.assemble(receipts.Draft(*self._receipt), self._source or {}) if self._receipt else None

    def flagged(self, flag: str) -> Any:
        """Whether the result has a flag; or for a statistic with a shape, which of its elements do."""
        if flag not in FLAGS:
            raise ValueError(f"unknown flag {flag!r}; use one of {', '.join(FLAGS)}")
        return np.asarray(self._flag_bits, np.int64) & (1 << list(FLAGS).index(flag)) != 0

    def to_frame(self) -> Any:
        """A pandas frame with a row for each element of the statistic, and a column for each field."""
        columns: Fields = {}
        for name, value in vars(self).items():
            if isinstance(value, ConfidenceInterval):
                columns |= value._asdict()
            elif isinstance(value, types.SimpleNamespace):
                columns |= {f"{name}_{member}": own for member, own in vars(value).items()}
            elif not name.startswith("_") and not name.endswith("_distribution") and name != "labels":
                columns[name] = value
        columns["flags"] = np.vectorize(lambda bits: ", ".join(_names_of_flags(int(bits))), [object])(self._flag_bits)
        return display.as_frame(columns, np.shape(self.statistic), self.labels)

    def _element(self, index: Any) -> tuple[int, ...]:
        shape = np.shape(self.statistic)
        if index is None and np.size(self.statistic) > 1:
            raise ValueError(f"the statistic has shape {shape}; say which element to plot, as in plot(index=0)")
        if isinstance(index, str) and self.labels and index in self.labels:
            return (self.labels.index(index),)
        place = (0,) * len(shape) if index is None else index if isinstance(index, tuple) else (index,)
        if len(place) != len(shape) or isinstance(index, str):
            raise ValueError(f"index {index!r} is not one element of a statistic of shape {shape}")
        return place

    @property
    def _subject(self) -> str:
        """What the statistic is, in words."""
        contrast, groups = vars(self).get("contrast"), vars(self).get("groups")
        if contrast is None or groups is None:
            return self.name
        return f"{self.name}, as the {CONTRASTS[contrast].format(*groups)}"

    def _axis_label(self, place: tuple[int, ...]) -> str:
        return f"{self._subject}: {self.labels[place[0]]}" if self.labels and place else self._subject

    def _figures(self, place: tuple[int, ...]) -> dict[str, str]:
        raise NotImplementedError

    def _headings(self) -> tuple[str, str]:
        """The title, and the words for the replicates."""
        raise NotImplementedError

    def _summary(self) -> display.Summary:
        shape = np.shape(self.statistic)
        places = display.shown_places(shape)
        figures = [self._figures(place) for place in places]
        table = [[label, text] for label, text in figures[0].items()]
        if shape:
            labels = self.labels or [str(list(place)) for place in places]
            table = [["", *figures[0]], *([label, *own.values()] for label, own in zip(labels, figures, strict=False))]
        title, replicates = self._headings()
        substream = f", substream {self.substream}" if self.substream else ""
        notes = [f"  and {np.size(self.statistic) - len(places)} more"] * (np.size(self.statistic) > len(places))
        notes.append(f"{replicates}; seed {self.seed}{substream}, profile {self.profile}, device {self.device}")
        notes += [f"{flag}: {FLAGS[flag]}" for flag in self.flags]
        first, *others = dict.fromkeys(filter(None, np.ravel(self.design).tolist())) or [""]
        design = first + "; other slices lack other rows" * bool(others)
        return display.Summary(f"{title} of {self._subject}", design, table, bool(shape), notes)

    def __repr__(self) -> str:
        return display.as_text(self._summary())

    def _repr_html_(self) -> str:
        return display.as_html(self._summary())


class BootstrapResult(_Result):
    """What `bootstrap` returns. A figure is a scalar, or an array with the statistic's shape.

    Attributes:
        statistic: Its value for the data itself.
        confidence_interval: A `ConfidenceInterval`, found by `method` at `confidence_level`.
        standard_error, bias: The replicates' standard deviation, and their mean less the statistic.
        bootstrap_distribution: The replicates, along the last axis and with NaN for an invalid one; or None if they
            were not kept.
        bias_correction, acceleration: The two constants of BCa.
        flags: The names of the warnings that any element has. docs/statistics.md explains them.
        design: A sentence that says how the data was understood. The same facts are in `paired`, `n_rows`,
            `n_omitted`, `groups`, `group_sizes`, `n_clusters` and `n_strata`, where they apply.
        n_resamples, n_invalid: The number of replicates, and the number of those that were left out.
        tie_rule: How ties with the statistic were judged.
        name, labels: The statistic's name, and its elements' names if they come from a frame's columns.
        fused, formula: Whether a function ran inside the library, and as which formula.
        seed, substream, profile, device: What was drawn, and where.
    """

    confidence_interval: ConfidenceInterval
    bootstrap_distribution: Any  # None with keep_distribution=False
    standard_error: Any
    bias: Any
    bias_correction: Any
    acceleration: Any
    method: str
    confidence_level: float
    # These let a later call go on as if this run had been longer.
    _exact: tuple[Values, Tallies] | None = None
    _origin: tuple[Any, ...] | None = None

    @property
    def _interval_name(self) -> str:
        return f"{100 * self.confidence_level:g}% {self.method} interval"

    def _figures(self, place: tuple[int, ...]) -> dict[str, str]:
        figures = {"statistic": self.statistic, "standard error": self.standard_error, "bias": self.bias}
        figures[self._interval_name] = self.confidence_interval
        return {label: display.cell(figure, place) for label, figure in figures.items()}

    def _headings(self) -> tuple[str, str]:
        return "Bootstrap", f"{display.span(self.n_resamples)} replicates"

    def plot(self, index: Any = None, *, ax: Any = None) -> Any:
        """Draws the distribution, the statistic and the interval with matplotlib, and returns the Axes.

        If the statistic has several elements, `index` chooses one by its place or its label.
        """
        place = self._element(index)
        low, high = (np.asarray(end)[place] for end in self.confidence_interval)
        values, observed = _kept(self.bootstrap_distribution)[place], np.asarray(self.statistic)[place]
        interval = self._interval_name, low, high
        texts = {"title": "Bootstrap distribution", "xlabel": self._axis_label(place)}
        return display.histogram(ax, values, observed, interval, **texts)


class PValueResult(_Result):
    """The distribution has the replicates along its first axis, or is None if not kept."""

    pvalue: Any
    null_distribution: NDArray[np.float64] | None
    exact: Any
    n_total: Any

    def _pvalue_text(self, place: tuple[int, ...]) -> str:
        is_bound = int(np.asarray(self._flag_bits)[place]) & library.PVALUE_IS_BOUND
        return "at most " * bool(is_bound) + display.cell(self.pvalue, place)

    def _figures(self, place: tuple[int, ...]) -> dict[str, str]:
        figures = {
            "statistic": display.cell(self.statistic, place),
            f"p-value, {self.alternative}": self._pvalue_text(place),
        }
        others = {name: value for name, value in vars(self).items() if name.endswith("_pvalue")}
        return figures | {name.replace("_pvalue", " p-value"): display.cell(own, place) for name, own in others.items()}

    def _replicates_text(self) -> str:
        count = display.span(self.n_resamples)
        return f"Exact: all {count} arrangements" if np.all(self.exact) else f"{count} replicates"

    def plot(self, index: Any = None, *, ax: Any = None) -> Any:
        """Draws the null distribution and the statistic with matplotlib, and returns the Axes."""
        place = self._element(index)
        values, observed = np.moveaxis(_kept(self.null_distribution), 0, -1)[place], np.asarray(self.statistic)[place]
        title = f"Null distribution; p-value {self._pvalue_text(place)}"
        return display.histogram(ax, values, observed, None, title=title, xlabel=self._axis_label(place))


class PermutationTestResult(PValueResult):
    """What `permutation_test` returns. It shares `flags`, `seed` and the like with `BootstrapResult`.

    Attributes:
        statistic: Its value for the data itself.
        pvalue: The p-value under `alternative`.
        adjusted_pvalue: With the option `adjust`, the p-value that allows for the other columns' tests.
        exact: Whether every arrangement was visited.
        count_less, count_greater: How many of `n_total` replicates were at most, and at least, the statistic.
        null_distribution: The replicates, along the first axis; or None if they were not kept.
    """

    count_less: Any
    count_greater: Any

    def _headings(self) -> tuple[str, str]:
        return "Permutation test", self._replicates_text()


def _kept(distribution: NDArray[np.float64] | None) -> NDArray[np.float64]:
    if distribution is None:
        raise ValueError("the distribution was not kept; run again with keep_distribution=True")
    return distribution
