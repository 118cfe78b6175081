"""What a strategy for ranking columns is given, and what it returns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skewless.core.types import Array, Table
from skewless.selection.aggregators import contributions
from skewless.selection.filters import Filter, FilterScorer


class Task(NamedTuple):
    """A table to rank.

    Attributes
    ----------
    aggregate : one of `AGGREGATORS`
    weights : as `criterion_weights` takes them
    varied, forced : which columns are not constant, and which must come first
    n_picks : how many columns will be kept
    """

    scorer: FilterScorer
    filters: dict[str, str | Filter]
    aggregate: Callable[[Array, Array], Array]
    weights: Table
    varied: Array
    forced: Array
    n_picks: int

    def merge(self, benefits: Array, weights: Array) -> tuple[Array, Array]:
        """Return each column's score and each filter's part in it. A constant column has 0."""
        scores = np.zeros(len(benefits))
        parts = np.zeros(benefits.shape)
        scores[self.varied] = self.aggregate(benefits[self.varied], weights)
        parts[self.varied] = contributions(benefits[self.varied], weights)
        return scores, parts


class FeatureRanking(NamedTuple):
    """The columns from best to worst, and the figures behind that in the table's own order."""

    order: Array
    scores: Array
    filter_scores: Array
    contributions: Array
    weights: Array


def best_first(scores: Array, eligible: Array, first: Array) -> Array:
    """List the columns in `first`, and then the others by falling score, the eligible ones first.

    Ties go to the earlier column, even where rounding has parted them.
    """
    order = np.argsort(np.where(eligible, -scores.round(12), np.inf), kind="stable")
    return np.append(first, order[~np.isin(order, first)]).astype(int)
