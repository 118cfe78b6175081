"""A weighted sample that stands for a large table: its rare rows, and some of the rest.

A row is *rare* if it is in the smaller class of any label, and *common* otherwise. A row that had
the chance p of being drawn weighs 1/p. So each weighted count, and each loss that a model is fitted
to, is an unbiased estimate of the whole table's (Horvitz and Thompson, "A Generalization of
Sampling Without Replacement from a Finite Universe").
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from skewless.core.arrays.checks import is_count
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
#: The rare rows and the common ones that a pilot learns from.
_PILOT_ROWS = (4000, 8000)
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
    rows are likelier to be drawn if they resemble rare ones; see `Pilot`.
    """
    random = np.random.default_rng(seed)
    weights = np.ones(len(Y)) if weights is None else weights
    rare, common = _kinds(Y, weights)
    n_rare = min(len(rare.rows), max(size // 2, size - len(common.rows)))
    n_common = size - n_rare
    of_common = inclusion_chances(common.importance, n_common)
    if X is not None and n_rare and n_common < len(common.rows):
        odds = Pilot.fit(X, Y, weights, random).odds(X)[common.rows]
        favoured = inclusion_chances(common.importance * odds, (1 - EVEN_SHARE) * n_common)
        of_common = inclusion_chances(EVEN_SHARE * of_common + favoured, n_common)
    of_rare = inclusion_chances(rare.importance, n_rare)
    sampled = np.zeros(len(Y))
    for rows, chances in ((rare.rows, of_rare), (common.rows, of_common)):
        drawn = _drawn(chances, random)
        sampled[rows[drawn]] = weights[rows[drawn]] / chances[drawn]
    return sampled


class _Kind(NamedTuple):
    """The rare rows or the common ones, and how much each matters before its features are seen."""

    rows: Array
    importance: Array


def _kinds(Y: Array, weights: Array) -> tuple[_Kind, _Kind]:
    is_rare = rare_rows(Y)
    rare = np.flatnonzero(is_rare & (weights > 0))
    common = np.flatnonzero(~is_rare & (weights > 0) & ~np.isnan(Y).all(axis=1))
    return _Kind(rare, weights[rare] / rarest_class_sizes(Y)[rare]), _Kind(common, weights[common])


@dataclass(frozen=True)
class Pilot:
    """A small booster that tells rare rows from common ones.

    The common rows that it takes for rare are those that a model learns most from, and those that
    decide its precision. The idea is from Fithian and Hastie, "Local Case-Control Sampling".
    """

    booster: Any

    @classmethod
    def fit(cls, X: Matrix, Y: Array, weights: Array, random: np.random.Generator) -> Self:
        """Learn from a few thousand rows of each kind."""
        import lightgbm  # slow to import, and small tables have no use for it

        drawn = [
            kind.rows[_drawn(inclusion_chances(kind.importance, count), random)]
            for kind, count in zip(_kinds(Y, weights), _PILOT_ROWS, strict=True)
        ]
        is_rare = np.repeat([1, 0], list(map(len, drawn)))
        rows = lightgbm.Dataset(X[np.concatenate(drawn)], is_rare, params=_PILOT_SETTINGS)
        return cls(lightgbm.train(_PILOT_SETTINGS, rows, _PILOT_TREES))

    def odds(self, X: Matrix) -> Array:
        """Return each row's odds of being rare, but for a constant factor."""
        log_odds = self.booster.predict(X, raw_score=True, num_threads=thread_count(None))
        return np.exp(np.clip(log_odds, -30, 30))


def inclusion_chances(importance: Array, count: float) -> Array:
    """Return chances that add up to `count`, in proportion to `importance` but at most 1.

    >>> inclusion_chances(np.array([1.0, 1.0, 2.0, 100.0]), 2).tolist()
    [0.25, 0.25, 0.5, 1.0]
    """
    return np.minimum(importance * chance_per_importance(importance, count), 1)


def chance_per_importance(importance: Array, count: float) -> float:
    """Return the factor that gives `inclusion_chances`."""
    if count >= len(importance):
        return np.inf
    rising = np.sort(importance)
    # If the most important so many rows are certain, the others share the places that are left.
    n_certain = np.arange(len(rising))[::-1]
    return float(((count - n_certain) / np.cumsum(rising)).max())


def _drawn(chances: Array, random: np.random.Generator) -> Array:
    """Return the positions of a systematic sample, which has its due share of each chance."""
    shuffled = random.permutation(len(chances))
    in_line = shuffled[np.argsort(chances[shuffled], kind="stable")]
    totals = np.floor(np.cumsum(chances[in_line]) + random.random())
    is_drawn = (np.diff(totals, prepend=0) > 0) | (chances[in_line] == 1)
    return np.sort(in_line[is_drawn])
