"""Fitting the target statistics of columns with many values, so that no row's label leaks.

A model keeps the statistics of all training rows. It cannot learn from those, since each holds the
row's own label. So the training rows are *cross-fitted*: each gets the statistics of other folds.
See Micci-Barreca, "A Preprocessing Scheme for High-Cardinality Categorical Attributes in
Classification and Prediction Problems".
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.columns.category import CategoryEncoder, category_codes
from skewless.columns.identifier import is_named_like_id
from skewless.columns.number import Number
from skewless.columns.target import TargetEncoder, names_a_thing
from skewless.core.types import Array
from skewless.data.dataset import Dataset
from skewless.model.concealing import entities_of
from skewless.splitting.splitter import Fold, Splitter

#: A column has many values if it has more than this, and a tenth of its rows repeat one.
MOST_ONE_HOT = 100
#: Of more labels, only the commonest get a statistic.
MOST_LABELS = 32
FOLDS = 5
#: Forward folds are short, so that a row's statistics are nearly all that was known by then.
FORWARD_FOLDS = 20
#: The share of rows whose entity is hidden in training, so that the model has met new entities.
_HIDDEN_SHARE = 0.05
#: The most of a label's variance that a column is taken to explain.
_MOST_CORRELATION = 0.9
#: Rates are kept this far from 0 and 1, so that their log odds are finite in float32.
_MARGIN = 1e-7


def with_many_values(data: Dataset, columns: list[str]) -> list[str]:
    """Return those of the columns that get target statistics."""

    def has_many(name: str) -> bool:
        counts = np.bincount(category_codes(data.features.cells(name)))
        return len(counts) > MOST_ONE_HOT and counts[counts > 1].sum() >= len(data) / 10

    return [name for name in columns if _holds_codes(data, name) and has_many(name)]


def _holds_codes(data: Dataset, name: str) -> bool:
    """Whether a column holds categories, or numbers or short texts that stand for them."""
    own = data.types[name]
    if own.kind == "category":
        return True
    if own.kind not in ("number", "text", "ngrams") or data.features.is_sparse:
        return False
    is_named_so = names_a_thing(name) or is_named_like_id(name)
    return name == data.group_column or is_named_so or (isinstance(own, Number) and own.is_code)


def needs_other_features(data: Dataset, name: str) -> bool:
    """Whether a column with many values is also encoded as its kind usually is.

    Near postcodes have near numbers, but the number of an entity says nothing more. Categories are
    also one-hot if some labels have no statistic.
    """
    own = data.types[name]
    if isinstance(own, Number):
        return own.is_code or name != data.group_column
    return own.kind != "category" or len(data.label_names) > MOST_LABELS


@dataclass(frozen=True, eq=False)
class TargetStatistics:
    """One column of the training rows, and what its statistics are made from.

    Attributes
    ----------
    categories : CategoryEncoder
        The values that a model may keep, with the rare ones hashed.
    codes : int array
        Each row's position among those, or -1.
    labels : list of int
        The positions of the columns of `Y` among all labels.
    splitter : Splitter
        What makes the folds. A value needs rows of two of its groups, or else two rows.
    is_entity : bool
        Whether the column names the entity that other splits keep whole.
    """

    categories: CategoryEncoder
    codes: Array
    Y: Array
    labels: list[int]
    weights: Array
    splitter: Splitter
    is_entity: bool

    @classmethod
    def of(cls, data: Dataset, name: str, splitter: Splitter) -> Self:
        """Gather one column's values, and the labels that get a statistic."""
        table = data.features
        categories = CategoryEncoder.of_all(table, [name]).concealed(table, entities_of(data))
        Y = data.Y.to_numpy(np.float32)
        by_rate = np.argsort(-(Y == 1).sum(axis=0), kind="stable")
        is_binary = data.codec.exclusive and Y.shape[1] == 2
        labels = sorted(by_rate[int(is_binary) :][:MOST_LABELS].tolist())
        weights = np.ones(len(Y)) if data.sample_weight is None else data.sample_weight
        # An entity's ID is learnt only for known entities, which have rows on both sides of a fold.
        is_entity = name == data.group_column
        splitter = replace(splitter, groups=None) if is_entity else splitter
        codes = categories.codes(table)
        return cls(categories, codes, Y[:, labels], labels, weights * 1.0, splitter, is_entity)

    def encoder(self) -> TargetEncoder:
        """Return the encoder of new rows, which has the statistics of all training rows."""
        whole = self._fit(np.arange(len(self.codes)))
        kept = np.flatnonzero(whole.frequencies)
        kept = kept if len(kept) else np.arange(1)
        categories = [whole.categories[at] for at in kept]
        return replace(
            whole,
            categories=categories,
            rates=whole.rates[kept],
            frequencies=whole.frequencies[kept],
        )

    def cross_fitted(self, seed: int) -> Array:
        """Return the training rows' features. A row that no fold tests has those of a new value."""
        features = np.zeros((len(self.codes), len(self.labels) + 1))
        for train, test in self._folds(seed):
            features[test] = self._fit(train).lookup[self.codes[test]]
        if self.is_entity:
            features[np.random.default_rng(seed).random(len(features)) < _HIDDEN_SHARE] = 0
        return features

    def _folds(self, seed: int) -> list[Fold]:
        if self.splitter.is_forward:
            return self.splitter.forward_folds(self.Y, FORWARD_FOLDS, seed)
        if not self.splitter.can_split(len(self.Y)):
            return []
        # Stratified folds would make a row's fold, and so its features, depend on its label.
        return self.splitter.folds(np.zeros((len(self.Y), 1)), FOLDS, seed)

    def _fit(self, rows: Array) -> TargetEncoder:
        """Work out the statistics of some rows. A value with too few has those of a new value."""
        rows = rows[self.weights[rows] > 0]
        Y = self.Y[rows]
        weights = self.weights[rows, None] * ~np.isnan(Y)
        base_rates = (weights * (Y == 1)).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300)
        base_rates = base_rates.clip(_MARGIN, 1 - _MARGIN)
        residuals = np.nan_to_num(Y - base_rates)

        members = self._members(self.codes[rows])
        shrinkage = _shrinkage(members, residuals, weights)
        changes = (members @ (weights * residuals)) / (members @ weights + shrinkage)
        has_enough = self._count_owners(rows) >= 2
        rates = (base_rates + changes * has_enough).clip(_MARGIN, 1 - _MARGIN)

        # Counts are scaled to the whole table, so that they mean the same in every fold.
        shares = members @ self.weights[rows] / max(self.weights[rows].sum(), 1e-300)
        frequencies = np.log1p(shares * len(self.Y)) / np.log1p(len(self.Y))
        return TargetEncoder(
            self.categories.columns,
            self.categories.categories,
            normalise=True,
            labels=self.labels,
            rates=rates.astype(np.float32),
            base_rates=base_rates.astype(np.float32),
            frequencies=(frequencies * has_enough.any(axis=1)).astype(np.float32),
        )

    def _members(self, codes: Array) -> sparse.csc_matrix:
        """Return the 0/1 matrix, categories × codes, that sums over each category."""
        is_kept = codes >= 0
        parts = (np.ones(is_kept.sum()), codes[is_kept], np.append(0, np.cumsum(is_kept)))
        return sparse.csc_matrix(parts, shape=(len(self.categories.categories), len(codes)))

    def _count_owners(self, rows: Array) -> Array:
        """Count, for each category and label, the rows or the groups that have a known label."""
        is_known = ~np.isnan(self.Y[rows])
        if self.splitter.groups is None:
            return self._members(self.codes[rows]) @ is_known
        _, firsts, pairs = np.unique(self._pairs[rows], return_index=True, return_inverse=True)
        by_pair = sparse.csr_matrix((np.ones(len(rows)), (pairs, np.arange(len(rows)))))
        return self._members(self.codes[rows[firsts]]) @ (by_pair @ is_known > 0)

    @cached_property
    def _pairs(self) -> Array:
        """Number each pair of a group and a category."""
        groups = pd.factorize(self.splitter.groups)[0]
        return groups * (len(self.categories.categories) + 1) + self.codes


def _shrinkage(members: sparse.csc_matrix, residuals: Array, weights: Array) -> Array:
    """Return how much weight the base rate gets in each label's statistics, by empirical Bayes.

    It is (1 − r) / r rows, where r is the correlation of the label between two rows of one value.
    So a column that says nothing is shrunk to nothing. The scale of the weights does not matter.
    """

    def sum_over_pairs(values: Array) -> Array:
        return (np.square(members @ values) - members @ np.square(values)).sum(axis=0)

    squares = (weights * residuals**2).sum(axis=0)
    with np.errstate(all="ignore"):
        covariance = sum_over_pairs(weights * residuals) / sum_over_pairs(weights)
        correlation = np.nan_to_num(covariance * weights.sum(axis=0) / squares)
        row_weight = np.nan_to_num(np.square(weights * residuals).sum(axis=0) / squares, nan=1)
        correlation = np.where(correlation > 0, np.minimum(correlation, _MOST_CORRELATION), 0)
        return row_weight * (1 - correlation) / correlation
