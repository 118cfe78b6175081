"""The training rows as the members see them: their scaling, and which are held out together."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import logit
from sklearn.preprocessing import StandardScaler

from skewless.core.arrays.checks import best_layout, column_ranges
from skewless.core.arrays.copies import find_copies
from skewless.core.arrays.layout import FeatureLayout, check_layout
from skewless.core.arrays.rounding import rounded_outward
from skewless.core.arrays.weights import scaled_to_rare_rows
from skewless.core.errors import InputError
from skewless.core.types import Array, Matrix, TableLike
from skewless.predictors.derived import Subset
from skewless.predictors.linear import Scaler
from skewless.splitting.stratify import group_numbers

#: Copies of a row join their groups, unless a group would then have over this share of the rows.
_LARGEST_GROUP = 0.15


@dataclass(frozen=True)
class TrainingRows:
    """Training rows.

    Attributes
    ----------
    X : array or CSR matrix
        Whether it is sparse depends on its values, so dense and sparse input give the same model.
    Y : array of 0, 1 and NaN
    weights : array
        A row of a rare class weighs 1 on average.
    groups : int array
        Rows with the same number are held out together.
    layout : FeatureLayout
    """

    X: Matrix
    Y: Array
    weights: Array
    groups: Array
    layout: FeatureLayout

    @classmethod
    def of(
        cls,
        X: Matrix,
        Y: Array,
        weights: Array | None,
        groups: TableLike,
        layout: FeatureLayout | None = None,
    ) -> tuple[Self, Array]:
        """Return the rows that have a weight and a known label, and their positions."""
        weights = np.ones(len(Y)) if weights is None else weights
        rows = np.flatnonzero((weights > 0) & ~np.isnan(Y).all(axis=1))
        if len(rows) == 0:
            raise InputError("Every label is unknown, so there is nothing to learn.")
        X = best_layout(X if len(rows) == len(Y) else X[rows])
        given = group_numbers(groups, len(Y))[rows]
        joined = _join(given, _copied_records(X))
        # A few copies can chain large groups together, until too little is left to hold out.
        is_chained = groups is not None and np.bincount(joined).max() > _LARGEST_GROUP * len(rows)
        groups = np.unique(given, return_inverse=True)[1] if is_chained else joined
        if groups.max() == 0:
            raise InputError("Tuning needs rows to hold out, but there is one sample or one group.")
        weights = scaled_to_rare_rows(weights[rows], Y[rows])
        return cls(X, Y[rows], weights, groups, check_layout(layout, X.shape[1])), rows

    def with_features(self, subset: Subset) -> Self:
        """Return the same rows with only some features."""
        return replace(self, X=subset.scores(self.X), layout=self.layout.take(subset.features))

    def with_labels(self, labels: Array | slice) -> Self:
        """Return the same rows with only some labels."""
        return replace(self, Y=self.Y[:, labels])

    def sample(self, most_cells: int) -> tuple[slice, Self]:
        """Return rows at even steps, with about so many rows × labels, and where they are."""
        rows = slice(None, None, 1 + self.Y.size // (most_cells + 1))
        parts = (self.X[rows], self.Y[rows], self.weights[rows], self.groups[rows])
        return rows, type(self)(*parts, self.layout)

    @cached_property
    def filled(self) -> Array:
        """The number of rows in which each feature is not 0."""
        return np.asarray((self.X != 0).sum(axis=0)).ravel()

    def log_loss(self, log_odds: Array, rows: Array | slice = slice(None)) -> float:
        """Return the summed log loss of some rows, given log odds relative to the base rate."""
        margins = (log_odds + logit(self.rates)) * np.where(self.Y[rows] == 1, -1, 1)
        losses = np.logaddexp(0, margins) * ~np.isnan(self.Y[rows])
        return float(self.weights[rows] @ losses.sum(axis=1))

    @cached_property
    def rates(self) -> Array:
        """Each label's share of positives, kept away from 0 and 1."""
        return (self.weights @ (self.Y == 1) + 0.5) / (self.weights @ ~np.isnan(self.Y) + 1)

    @cached_property
    def residuals(self) -> Array:
        """Y minus its rates. Unknown entries are 0, and known ones grow to make up for them."""
        known_share = np.maximum(1 - np.isnan(self.Y).mean(axis=0), 1e-9)
        return np.nan_to_num((self.Y - self.rates) / known_share).astype(np.float32)

    def folds(self, n_folds: int, random: np.random.Generator) -> Array:
        """Deal the groups out at random, and return each row's fold."""
        return (random.permutation(self.groups.max() + 1) % n_folds)[self.groups]


def _copied_records(X: Matrix) -> Array:
    """Number the rows, giving equal rows one number unless chance alone would repeat them.

    A table of a few categories repeats every row. Holding all those out together would hide
    exactly what there is to learn.
    """
    firsts, sets = find_copies(X)
    repeated = np.flatnonzero(np.bincount(sets) > 1)
    if len(repeated) == 0:
        return sets
    expected = np.log(len(sets)) + _log_probabilities(X, firsts[repeated])
    by_chance = np.isin(sets, repeated[expected >= -1e-9])
    return np.where(by_chance, len(sets) + np.arange(len(sets)), sets)


def _log_probabilities(X: Matrix, rows: Array) -> Array:
    """Return the log probability of drawing each of some rows, were the columns independent."""
    n = X.shape[0]
    if not sparse.issparse(X):
        return sum((np.log(_repeats(column)[rows] / n) for column in X.T), np.zeros(len(rows)))
    by_column = X.tocsc()
    of_zero = np.log(np.maximum(n - np.diff(by_column.indptr), 1) / n)
    for column, (a, b) in enumerate(pairwise(by_column.indptr)):
        by_column.data[a:b] = np.log(_repeats(by_column.data[a:b]) / n) - of_zero[column]
    return of_zero.sum() + np.asarray(by_column.sum(axis=1)).ravel()[rows]


def _repeats(values: Array) -> Array:
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[which]


def _join(first: Array, second: Array) -> Array:
    """Number the sets of rows that either numbering links."""
    ends = (first, first.max() + 1 + second)
    links = sparse.coo_matrix((np.ones(len(first)), ends), shape=(ends[1].max() + 1,) * 2)
    return np.unique(connected_components(links, directed=False)[1][first], return_inverse=True)[1]


def fit_scaler(X: Matrix, *, unit_length: bool, weighted: bool = False) -> Scaler:
    """Centre the measurements and divide them by their range.

    Columns that are mostly zero are counts or flags instead: they stay sparse, and are at most 1.
    `weighted` standardises the measurements, and weighs the others by inverse document frequency.
    """
    n_rows = X.shape[0]
    low, high = rounded_outward(*column_ranges(X))
    filled = np.asarray((X != 0).sum(axis=0)).ravel()
    moments = StandardScaler(with_mean=False).fit(X)
    size = moments.scale_ if weighted else np.where(high > low, high - low, 1)
    idf = 1 + np.log((1 + n_rows) / (1 + filled)) if weighted else 1
    is_measurement = filled > n_rows / 2
    scale = np.where(is_measurement, 1 / size, idf / np.maximum(1, np.maximum(high, -low)))
    return Scaler(np.where(is_measurement, moments.mean_, 0), scale, unit_length)
