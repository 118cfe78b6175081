"""Measures of how far some rows of a table depend on each other.

Each takes `codes`, which put the rows in sets numbered from 0: those of one entity, say, or of one
stretch of time. A row whose code is -1 is in no set.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from skewless.core.types import Array
from skewless.splitting.splitter import Fold


class Resemblance(NamedTuple):
    """How alike the rows of a set are, with an entry for each column that was measured.

    Attributes
    ----------
    share
        The share of the column's variance that lies between sets: its intraclass correlation.
    z
        How many standard errors that is above what independent rows would give.
    support
        About the square root of the number of sets that show it. It keeps one coincidence in a
        rare label from passing as evidence.
    """

    share: Array
    z: Array
    support: Array

    def is_clear(self, share: float | Array = 0.0, support: float = 2.0) -> Array:
        """Mark the columns whose resemblance is beyond chance, and at least `share`."""
        return (self.share >= share) & (self.z > 4) & (self.support > support)


def resemblance(codes: Array, values: Array, *, is_ordered: bool) -> Resemblance:
    """Measure how much each set's mean differs from the next set's, beyond sampling noise.

    If the codes are ordered, the next set is the one with the next code. A smooth trend then counts
    for nothing, which tells an ID from a measurement: people aged 40 are like those aged 41, but
    patient 40 is not like patient 41. Otherwise the sets are taken in a random order.
    """
    rows = np.flatnonzero(codes >= 0)
    sizes = np.bincount(codes[rows])
    sets = np.flatnonzero(sizes > 1)
    if len(sets) < 2:
        return Resemblance(*np.zeros((3, values.shape[1])))
    if not is_ordered:
        sets = np.random.default_rng(0).permutation(sets)
    values = values[rows] - values[rows].mean(axis=0)
    variance = np.maximum(np.mean(values**2, axis=0), 1e-12)
    means, mean_squares = (set_means(codes[rows], power)[sets] for power in (values, values**2))
    sizes = sizes[sets, None]
    squared_errors = (mean_squares - means**2) / (sizes - 1)
    excess = (np.diff(means, axis=0) ** 2 - squared_errors[1:] - squared_errors[:-1]) / 2

    # Each pair of sets weighs as the harmonic mean of their sizes. For independent rows, a weighted
    # excess then has a variance of 3 to 4 squared variances, counting its overlap with the next.
    weights = 2 / (1 / sizes[1:] + 1 / sizes[:-1])
    terms = weights * excess / variance
    total = terms.sum(axis=0)
    return Resemblance(
        share=total / weights.sum(),
        z=total / np.sqrt(3.5 * len(terms)),
        support=total / np.sqrt(np.sum(terms**2, axis=0) + 1e-12),
    )


def set_means(codes: Array, values: Array) -> Array:
    """Return the mean of each column in each set. Every row is in a set."""
    members = sparse.csc_matrix((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
    return members @ values / np.maximum(np.bincount(codes), 1)[:, None]


def is_key(first: Array, second: Array) -> bool:
    """Return whether two columns' codes together name a row, where chance would often repeat them.

    A drive and a day do, or a patient and the hour of the stay.
    """
    is_filled = (first >= 0) & (second >= 0)
    first, second = first[is_filled], second[is_filled]
    n_rows = len(first)
    if n_rows < 2 or (first.max() + 1) * (second.max() + 1) < 0.9 * n_rows:
        return False
    all_pairs = n_rows * (n_rows - 1) / 2
    by_chance = _pairs(np.bincount(first)) * _pairs(np.bincount(second)) / all_pairs
    if by_chance < 15:
        return False
    _, counts = np.unique(first * (second.max() + 1) + second, return_counts=True)
    return _pairs(counts) <= by_chance / 10


def _pairs(sizes: Array) -> float:
    return float(np.sum(sizes * (sizes - 1.0)) / 2)


#: The cheap model is this many small trees, trained on at most so many rows of each class.
_N_TREES = 20
_ROWS_PER_CLASS = 2500
_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.2,
    "num_leaves": 15,
    "min_data_in_leaf": 3,
    "lambda_l2": 1.0,
    "max_bin": 63,
    "num_threads": 1,
    "force_col_wise": True,
    "deterministic": True,
    "verbosity": -1,
}


def cheap_probabilities(X: Array, y: Array, folds: list[Fold]) -> Array:
    """Return a cheap model's held-out probability for each row, or NaN if no fold tests the row."""
    import lightgbm  # slow to import, and most tables are judged without it

    random = np.random.default_rng(0)
    probabilities = np.full(len(y), np.nan)
    for train, test in folds:
        classes = [train[y[train] == value] for value in (0, 1)]
        drawn = [random.permutation(rows)[:_ROWS_PER_CLASS] for rows in classes]
        if not (X.shape[1] and len(test) and all(map(len, drawn))):
            probabilities[test] = len(classes[1]) / max(len(train), 1)
            continue
        rows = np.concatenate(drawn)
        booster = lightgbm.train(_SETTINGS, lightgbm.Dataset(X[rows], y[rows]), _N_TREES)
        odds = np.exp(booster.predict(X[test], raw_score=True, num_threads=1))
        odds *= (len(classes[1]) / len(drawn[1])) / (len(classes[0]) / len(drawn[0]))
        probabilities[test] = odds / (1 + odds)
    return probabilities


def ranks_better(y: Array, scores: Array, rival: Array) -> bool:
    """Return whether `scores` has a clearly higher ROC AUC than `rival`, by DeLong's test.

    It must also put a fifth fewer pairs of rows in the wrong order, and gain at least 0.02.
    """
    is_positive = y == 1
    if min(is_positive.sum(), (~is_positive).sum()) < 5:
        return False
    ours, theirs = _placements(is_positive, scores), _placements(is_positive, rival)
    gains = [own - other for own, other in zip(ours, theirs, strict=True)]
    error = np.sqrt(sum(gain.var(ddof=1) / len(gain) for gain in gains))
    return bool(gains[0].mean() > max(3 * error, (1 - theirs[0].mean()) / 5, 0.02))


def _placements(is_positive: Array, scores: Array) -> tuple[Array, Array]:
    """Return, for positive and for negative rows, the share of the other class ranked rightly."""
    ranks = rankdata(scores)
    below_positives = ranks[is_positive] - rankdata(scores[is_positive])
    below_negatives = ranks[~is_positive] - rankdata(scores[~is_positive])
    return below_positives / len(below_negatives), 1 - below_negatives / len(below_positives)
