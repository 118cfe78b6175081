"""Filters: each gives every column one score, averaged over the labels."""

import copy
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.feature_selection import chi2, f_classif
from sklearn.preprocessing import OneHotEncoder

from skewless.core.arrays.checks import check_choice, column_ranges, to_dense
from skewless.core.errors import InputError
from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array, Matrix
from skewless.selection.bins import binned_by_density, binned_by_quantiles
from skewless.selection.levels import Codes, encode_levels, level_matrix
from skewless.selection.redundancy import Similarity
from skewless.selection.relief import draw_rows, relief_scores
from skewless.selection.tables import (
    Dependence,
    class_taus,
    dependence,
    tau_with_classes,
    tau_with_labels,
)

PAPER_FILTERS = ("relevance", "redundancy", "symmetric_uncertainty", "relieff")
FILTER_NAMES = (*PAPER_FILTERS, "mutual_information", "anova_f", "chi2")


@dataclass(frozen=True)
class Filter:
    """A filter of your own, for `EnsembleSelector(filters=...)`.

    Parameters
    ----------
    score_func : callable
        A scikit-learn score function: given X and one target, it returns a score per column, or
        scores and p-values. It is called once per label. Nominal columns reach it one-hot
        encoded, and take their best level's score.
    wanted : {"high", "low"}, default="high"
    name : str, optional
        Its column in `filter_scores_`; by default the function's name.

    Attributes
    ----------
    score_func, wanted, name
        As given.

    Examples
    --------
    >>> import skewless as sk
    >>> variance = Filter(lambda X, y: X.var(axis=0), name="variance")
    >>> sk.EnsembleSelector(1, filters=[variance]).fit([[0, 0], [1, 4]], [0, 1]).filter_scores_
        variance
    x0      0.25
    x1      4.00
    """

    score_func: Callable[..., Any]
    wanted: str = "high"
    name: str | None = None


def name_filters(filters: Sequence[Any]) -> dict[str, str | Filter]:
    """Check the `filters` argument, and give each filter a name."""
    named: dict[str, str | Filter] = {}
    for entry in [filters] if isinstance(filters, str) else filters:
        entry = Filter(entry) if callable(entry) else entry
        if isinstance(entry, Filter):
            check_choice("wanted", entry.wanted, ("high", "low"))
            name = entry.name or getattr(entry.score_func, "__name__", f"filter_{len(named)}")
        else:
            check_choice("Each of `filters`", entry, FILTER_NAMES)
            name = entry
        if name in named:
            raise InputError(f"`filters` has two named {name!r}; give each a name of its own.")
        named[name] = entry
    if not named:
        raise InputError("`filters` must hold at least one filter.")
    return named


def wanted_low(entry: str | Filter) -> bool:
    """Whether a low score is the better one."""
    return entry.wanted == "low" if isinstance(entry, Filter) else entry == "redundancy"


@dataclass
class FilterScorer:
    """One table, with the work that its filters share done once and only if needed."""

    X: Matrix
    nominal: Array
    targets: Array
    discretize: str
    n_neighbors: int
    seed: int
    n_jobs: int | None

    def __post_init__(self) -> None:
        self.levels = encode_levels(self.X, self.n_jobs)
        if self.discretize == "kde":
            self.levels = binned_by_density(self.levels, self.X, self.nominal)
            self.X = level_matrix(self.levels, dense=not sparse.issparse(self.X))

    def _bins(self) -> Codes:
        """Return the columns in bins, which are quick to make and too large to keep."""
        if self.discretize == "kde":
            return self.levels
        return binned_by_quantiles(self.levels, self.nominal)

    @cached_property
    def similarity(self) -> Similarity:
        """The similarity of the columns to each other."""
        bins = self._bins() if self.nominal.any() else self.levels
        return Similarity(self.levels, bins, self.nominal, self.seed, self.n_jobs)

    @cached_property
    def _dependence(self) -> Dependence:
        bins = self._bins()
        return Dependence(*self._over_labels(lambda classes: np.array(dependence(bins, classes))))

    def shuffled(self) -> Self:
        """Return a scorer of shadow columns: the same values, with no relation to the labels."""
        shadow = copy.copy(self)
        rows = np.random.default_rng(self.seed).permutation(self.X.shape[0])
        shadow.targets = np.ascontiguousarray(self.targets[:, rows])
        vars(shadow).pop("_dependence", None)
        return shadow

    def label_taus(self) -> Array:
        """Return τ-b of each column with each label, or with each of three or more classes."""

        def taus(classes: Array) -> Array:
            by_class = class_taus(self.levels, classes)
            return by_class[:, 1:] if by_class.shape[1] == 2 else by_class

        return np.hstack(map_threads(taus, self.targets, self.n_jobs))

    def _over_labels(self, measure: Callable[[Array], Array]) -> Array:
        def total(part: Array) -> Array:
            return sum(map(measure, part[1:]), measure(part[0]))

        parts = np.array_split(self.targets, min(len(self.targets), 16))
        return np.sum(map_threads(total, parts, self.n_jobs), axis=0) / len(self.targets)

    def score(self, entry: str | Filter) -> Array:
        """Return one filter's score for every column."""
        match entry:
            case Filter():
                return self._apply(entry, self.X)
            case "relevance":
                if len(self.targets) > 1 and self.targets.min() == 0:
                    taus = tau_with_labels(self.levels, self.targets, self.n_jobs)
                else:
                    taus = self._over_labels(lambda classes: tau_with_classes(self.levels, classes))
                return (
                    np.where(self.nominal, self._dependence.cramers_v, taus)
                    if self.nominal.any()
                    else taus
                )
            case "redundancy":
                return self.similarity.mean()
            case "symmetric_uncertainty":
                return self._dependence.symmetric_uncertainty
            case "mutual_information":
                return self._dependence.information
            case "relieff":
                rows = draw_rows(self.X.shape[0], "auto", self.seed)
                return relief_scores(
                    self.X, self.nominal, self.targets, rows, self.n_neighbors, self.n_jobs
                )
            case "anova_f":
                return self._apply(Filter(f_classif), self.X)
            case _:  # χ² takes values for counts, so none may be negative
                if sparse.issparse(self.X):
                    return self._apply(Filter(chi2), abs(self.X))
                return self._apply(Filter(chi2), self.X - np.minimum(column_ranges(self.X)[0], 0))

    def _apply(self, entry: Filter, X: Matrix) -> Array:
        sources = np.arange(X.shape[1])
        sign = -1 if wanted_low(entry) else 1
        if self.nominal.any():
            nominal = to_dense(X[:, self.nominal])
            encoder = OneHotEncoder(max_categories=100).fit(nominal)
            sizes = [min(len(levels), 100) for levels in encoder.categories_]
            sources = np.append(sources[~self.nominal], np.repeat(sources[self.nominal], sizes))
            both = sparse.hstack([X[:, ~self.nominal], encoder.transform(nominal)], format="csr")
            X = both if sparse.issparse(X) else both.toarray()

        best = np.zeros(len(self.nominal))
        for classes in self.targets:
            known = classes >= 0
            with warnings.catch_warnings(action="ignore"):  # of constant columns, which rank last
                scores = entry.score_func(X if known.all() else X[known], classes[known])
            benefits = sign * np.asarray(
                scores[0] if isinstance(scores, tuple) else scores, dtype=float
            )
            if benefits.shape != sources.shape:
                raise InputError(
                    f"A filter gave {benefits.size} scores for {len(sources)} columns."
                )
            # An undefined score counts as the worst, and an infinite one as well beyond the rest.
            finite = benefits[np.isfinite(benefits)]
            low = finite.min() if len(finite) else 0
            high = finite.max() if len(finite) else 0
            benefits = np.nan_to_num(benefits, nan=low, neginf=low, posinf=high + abs(high) + 1)
            of_label = np.full(len(best), -np.inf)
            np.maximum.at(of_label, sources, benefits)
            best += of_label
        return sign * best / len(self.targets)
