"""Finding the differences, products and ratios of two numbers that help a label.

A tree splits on one column at a time, so it needs many splits to follow a limit on power when it
has only torque and speed.
"""

from itertools import combinations
from typing import Any

import lightgbm
import numpy as np

from skewless.classify.boosting.folds import COMMON_SETTINGS, can_split
from skewless.classify.boosting.table import NativeTable
from skewless.core.arrays.checks import to_dense
from skewless.core.arrays.layout import FeatureLayout
from skewless.core.types import Array, Matrix
from skewless.predictors.derived import OPERATIONS, Pairs

#: Only the most useful numbers are paired, and only the most useful pairs are kept.
MOST_NUMBERS = 8
MOST_PAIRS = 8
#: A pair is kept if it has this share of the gain of a pilot, which is a short, coarse booster.
LEAST_GAIN = 0.02
#: The most rows of each class that a pilot sees.
PILOT_ROWS = 4000
_PILOT_TREES = 15
_PILOT_SETTINGS = COMMON_SETTINGS | {
    "learning_rate": 0.25,
    "num_leaves": 8,
    "min_data_in_leaf": 10,
    "lambda_l2": 3.0,
    "max_bin": 63,
}

#: Two features, and a position in `OPERATIONS`.
Pair = tuple[int, int, int]


def measurements(X: Matrix, layout: FeatureLayout) -> Array:
    """Return the features worth pairing: numbers and dates that are seldom 0 and are not flags."""
    filled = np.asarray((X != 0).sum(axis=0)).ravel()
    candidates = np.flatnonzero(layout.has_kind("number", "date") & (filled > X.shape[0] / 10))
    sample = np.sort(to_dense(X[:: 1 + X.shape[0] // PILOT_ROWS][:, candidates]), axis=0)
    return candidates[np.count_nonzero(np.diff(sample, axis=0), axis=0) >= 2]


def as_step(pairs: list[Pair], layout: FeatureLayout) -> Pairs:
    """Return the predictor's step that adds these pairs."""
    first, second, operations = np.array(pairs, np.int64).reshape(-1, 3).T
    return Pairs(first, second, operations, layout.low, layout.span)


def pilot_rows(y: Array, rows: Array, random: np.random.Generator) -> Array:
    """Draw at most `PILOT_ROWS` of each class from some rows."""
    drawn = [random.permutation(rows[y[rows] == value])[:PILOT_ROWS] for value in (0, 1)]
    return np.sort(np.concatenate(drawn))


def useful_pairs(
    X: Matrix, table: NativeTable, y: Array, layout: FeatureLayout, numbers: Array
) -> list[Pair]:
    """Return the pairs of `numbers` that a pilot prefers. `table` holds the rows of X."""
    if len(np.unique(y)) < 2:
        return []
    if len(numbers) > MOST_NUMBERS:
        gains = _gain_shares(table, y)[np.searchsorted(table.numbers, numbers)]
        numbers = np.sort(numbers[np.argsort(-gains, kind="stable")[:MOST_NUMBERS]])
    operations = range(len(OPERATIONS))
    candidates = [(a, b, how) for a, b in combinations(numbers.tolist(), 2) for how in operations]
    values = as_step(candidates, layout).combinations(X)
    gains = _gain_shares(table.with_numbers(values, np.arange(len(candidates))), y)
    gains = gains[-len(candidates) :]
    best = np.argsort(-gains, kind="stable")[:MOST_PAIRS]
    return [candidates[at] for at in best if gains[at] > LEAST_GAIN]


def _gain_shares(table: NativeTable, y: Array) -> Array:
    """Return the share of a pilot's gain that each of the table's numbers has."""
    binned: Any = table.binned(_PILOT_SETTINGS).set_label(y)
    if not can_split(binned):
        return np.zeros(len(table.numbers))
    pilot = lightgbm.Booster(_PILOT_SETTINGS, binned)
    for _ in range(_PILOT_TREES):
        pilot.update()
    gains = pilot.feature_importance("gain")
    return gains[len(table.categories) :] / max(gains.sum(), 1e-12)
