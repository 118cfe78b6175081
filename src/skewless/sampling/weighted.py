"""A weighted sample that stands for a large table: its rare rows, and some of the rest.

A row is *rare* if it is in the smaller class of any label, and *common* otherwise. A row that had
the chance p of being drawn weighs 1/p. So each weighted count, and each loss that a model is fitted
to, is an unbiased estimate of the whole table's (Horvitz and Thompson, "A Generalization of
Sampling Without Replacement from a Finite Universe").
"""

from typing import Literal, TypeAlias

import numpy as np

from skewless.core.arrays.checks import is_count, take_rows
from skewless.core.arrays.weights import rarest_class_sizes
from skewless.core.errors import InputError
from skewless.core.parallel.threads import thread_count
from skewless.core.types import Array, Matrix

#: The most rows to learn from: a number, "auto" or "all".
MaxRows: TypeAlias = int | Literal["auto", "all"]

#: With "auto", a table of up to this many rows is never sampled.
SMALL_TABLE = 100_000
#: With "auto", a rare class keeps up to this many rows.
MOST_OF_RARE_CLASS = 100_000
#: There are then so many common rows for each rare one, but a number between these two.
COMMON_PER_RARE = 4
COMMON_ROWS = (20_000, 200_000)
#: No sample may be asked to be smaller than this.
FEWEST_ROWS = 100

#: This share of the common rows is drawn evenly, so that no weight is very large.
EVEN_SHARE = 0.3
_PILOT_ROWS = 12_000
_PILOT_TREES = 25
_PILOT_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.25,
    "num_leaves": 16,
    "lambda_l2": 3.0,
    "max_bin": 63,
    "num_threads": 1,
    "force_col_wise": True,
    "deterministic": True,
    "verbosity": -1,
}


def check_max_rows(max_rows: object) -> None:
    """Refuse anything but "auto", "all" or a large enough number."""
    if max_rows not in ("auto", "all") and not is_count(max_rows, FEWEST_ROWS):
        raise InputError(
            f"`max_rows` must be auto, all or a whole number from {FEWEST_ROWS}, not {max_rows!r}."
        )


def for_table(max_rows: MaxRows, n_rows: int) -> MaxRows:
    """Settle whether a table is sampled, so that its folds are treated as the whole of it is."""
    check_max_rows(max_rows)
    return "all" if max_rows == "auto" and n_rows <= SMALL_TABLE else max_rows


def rare_rows(Y: Array) -> Array:
    """Mark the rows that are in the smaller class of any label."""
    positives, negatives = (Y == 1).sum(axis=0), (Y == 0).sum(axis=0)
    return (np.where(positives <= negatives, 1, 0) == Y).any(axis=1)


def sample_size(Y: Array, max_rows: MaxRows) -> int:
    """Return the number of rows to learn from. "auto" samples only if that halves them."""
    if max_rows != "auto":
        return len(Y) if max_rows == "all" else min(max_rows, len(Y))
    rare = np.minimum(MOST_OF_RARE_CLASS / rarest_class_sizes(Y)[rare_rows(Y)], 1).sum()
    size = round(rare + np.clip(COMMON_PER_RARE * rare, *COMMON_ROWS))
    return size if 2 * size <= len(Y) else len(Y)


def draw_sample(
    Y: Array, size: int, seed: int, weights: Array | None = None, X: Matrix | None = None
) -> Array:
    """Draw `size` rows, and return every row's weight in the sample: 0 if it was not drawn.

    Rare rows get up to half of the places, the rarest classes first. Rows with no known label get
    none. A row's chance grows with any weight that it has already. Given the features X, common
    rows are likelier to be drawn if they resemble rare ones; see `resemblance`.
    """
    random = np.random.default_rng(seed)
    weights = np.ones(len(Y)) if weights is None else weights
    is_usable = (weights > 0) & ~np.isnan(Y).all(axis=1)
    is_rare = rare_rows(Y)
    rare, common = np.flatnonzero(is_usable & is_rare), np.flatnonzero(is_usable & ~is_rare)
    n_rare = min(len(rare), max(size // 2, size - len(common)))
    of_rare = weights[rare] / rarest_class_sizes(Y)[rare]
    of_common = weights[common]
    if X is not None and len(rare) and size - n_rare < len(common):
        pilot_rare = rare[_drawn(inclusion_chances(of_rare, _PILOT_ROWS // 3), random)]
        pilot_common = common[_drawn(inclusion_chances(of_common, 2 * _PILOT_ROWS // 3), random)]
        favoured = of_common * resemblance(X, pilot_rare, pilot_common)[common]
        of_common = sum(
            inclusion_chances(importance, share * (size - n_rare))
            for importance, share in ((of_common, EVEN_SHARE), (favoured, 1 - EVEN_SHARE))
        )
    sampled = np.zeros(len(Y))
    for rows, importance, count in ((rare, of_rare, n_rare), (common, of_common, size - n_rare)):
        chances = inclusion_chances(importance, count)
        drawn = _drawn(chances, random)
        sampled[rows[drawn]] = weights[rows[drawn]] / chances[drawn]
    return sampled


def resemblance(X: Matrix, rare: Array, common: Array) -> Array:
    """Return each row's odds of being rare, by a pilot: a small booster on some rows of each kind.

    The common rows with high odds are those that a model learns most from, and those that decide
    its precision. The idea is from Fithian and Hastie, "Local Case-Control Sampling".
    """
    import lightgbm  # slow to import, and small tables have no use for it

    rows = np.concatenate([rare, common])
    is_rare = np.arange(len(rows)) < len(rare)
    pilot_rows = lightgbm.Dataset(take_rows(X, rows), is_rare, params=_PILOT_SETTINGS)
    pilot = lightgbm.train(_PILOT_SETTINGS, pilot_rows, _PILOT_TREES)
    log_odds = pilot.predict(X, raw_score=True, num_threads=thread_count(None))
    return np.exp(np.clip(log_odds, -30, 30))


def inclusion_chances(importance: Array, count: float) -> Array:
    """Return chances that add up to `count`, in proportion to `importance` but at most 1.

    >>> inclusion_chances(np.array([1.0, 1.0, 2.0, 100.0]), 2).tolist()
    [0.25, 0.25, 0.5, 1.0]
    """
    if count >= len(importance):
        return np.ones(len(importance))
    rising = np.sort(importance)
    # If only the least important so many rows are left to chance, they share what is left.
    scales = (count - np.arange(len(rising))[::-1]) / np.cumsum(rising)
    return np.minimum(importance * scales.max(), 1)


def _drawn(chances: Array, random: np.random.Generator) -> Array:
    """Return the positions of a systematic sample, which has its due share of each chance."""
    shuffled = random.permutation(len(chances))
    in_line = shuffled[np.argsort(chances[shuffled], kind="stable")]
    totals = np.floor(np.cumsum(chances[in_line]) + random.random())
    is_drawn = (np.diff(totals, prepend=0) > 0) | (chances[in_line] == 1)
    return np.sort(in_line[is_drawn])
