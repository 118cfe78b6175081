"""The two ways to rank columns: all at once, as in the paper, or greedily."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skewless.core.parallel.threads import serial_blas
from skewless.core.types import Array, TableLike
from skewless.selection.aggregators import contributions, criterion_weights
from skewless.selection.filters import Filter, FilterScorer, wanted_low
from skewless.selection.levels import count_off_base, distinct_values
from skewless.selection.redundancy import DEFERRED_COPY

# What a strategy for ranking columns is given, and what it returns.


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
    weights: TableLike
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


# The paper's strategy: each filter scores each column once, and the scores are merged.


def rank_once(task: Task) -> FeatureRanking:
    """Rank the columns by their merged scores."""
    filter_scores = np.column_stack([task.scorer.score(entry) for entry in task.filters.values()])
    benefits = _signs(task) * filter_scores
    weights = criterion_weights(benefits[task.varied], task.weights)
    scores, parts = task.merge(benefits, weights)
    order = best_first(scores, task.varied, np.flatnonzero(task.forced))
    return FeatureRanking(order, scores, filter_scores, parts, weights)


def rank_against_chosen(task: Task) -> FeatureRanking:
    """Pick one column at a time, with redundancy as the mean similarity to those picked."""
    _, scores, filter_scores, parts, weights = rank_once(task)
    forced = np.flatnonzero(task.forced)
    is_redundancy = np.array([name == "redundancy" for name in task.filters])
    remaining = task.varied.copy()
    picks: list[int] = []
    total = np.zeros(len(scores))
    highest = np.zeros(len(scores))
    while remaining.any():
        benefits = _signs(task) * filter_scores[remaining]
        scores[remaining] = task.aggregate(benefits, weights) - 2 * (
            highest[remaining] >= DEFERRED_COPY
        )
        parts[remaining] = contributions(benefits, weights)
        if len(picks) < len(forced):
            picks.append(int(forced[len(picks)]))
        elif len(picks) < task.n_picks:
            picks.append(int(np.where(remaining, scores.round(12), -np.inf).argmax()))
        else:
            break
        remaining[picks[-1]] = False
        similarities = task.scorer.similarity.of(np.array(picks[-1:]))[0]
        total += similarities
        highest = np.maximum(highest, similarities)
        filter_scores[np.ix_(remaining, is_redundancy)] = total[remaining, None] / len(picks)
    order = best_first(scores, remaining, np.append(forced, picks[len(forced) :]))
    scores[order] = 1 - np.arange(len(order)) / len(order)
    return FeatureRanking(order, scores, filter_scores, parts, weights)


def _signs(task: Task) -> Array:
    return np.array([-1 if wanted_low(entry) else 1 for entry in task.filters.values()])


# Greedy EDAS: pick one column at a time, scoring each by what it adds to those already picked.
#
# Kendall's τ is an inner product, of the signs of differences between rows. So it has partial
# correlations as Pearson's r has, and a Cholesky factor updates them after each pick.


#: The ridge penalty of the partial τ is `RIDGE + RIDGE_ROWS / rows`. On few rows a pick explains
#: mostly noise, so columns like it are still worth having.
RIDGE = 0.5
RIDGE_ROWS = 200
#: Columns that are picked one at a time: as many as are kept, within these bounds and a budget of
#: picks × columns. The rest follow by their scores at that point.
FEWEST_PICKS = 100
MOST_PICKS = 1000
PICKING_WORK = 2_000_000


def rank_greedily(task: Task) -> FeatureRanking:
    """Pick the forced columns, and then at each turn the best by the merged criteria."""
    forced = np.flatnonzero(task.forced)
    affordable = min(MOST_PICKS, PICKING_WORK // len(task.varied))
    n_picks = len(forced) + max(FEWEST_PICKS, min(task.n_picks, affordable))
    criteria = _Criteria(task.scorer, task.filters, n_picks)
    benefits = criteria.benefits()
    weights = criterion_weights(benefits[task.varied], task.weights)
    redundancy = np.zeros(len(benefits))
    scores = np.zeros(len(benefits))
    remaining = task.varied.copy()
    picks: list[int] = []
    with serial_blas():
        while remaining.any():
            # A column's figures stay as they were at its turn.
            benefits[remaining] = criteria.benefits()[remaining]
            redundancy[remaining] = criteria.redundancy[remaining]
            scores[remaining] = task.aggregate(np.asfortranarray(benefits[remaining]), weights)
            scores[remaining] -= 2 * (redundancy[remaining] >= DEFERRED_COPY)
            if len(picks) < len(forced):
                pick = int(forced[len(picks)])
            elif len(picks) < n_picks:
                pick = int(np.where(remaining, scores.round(12), -np.inf).argmax())
            else:
                break
            criteria.condition_on(pick, turn=len(picks))
            picks.append(pick)
            remaining[pick] = False
    order = best_first(scores, remaining, np.append(forced, picks[len(forced) :]))

    # Scores of different turns are put on one scale, on which none exceeds an earlier pick's.
    scores, parts = task.merge(benefits, weights)
    earned = order[len(forced) :]
    scores[earned] = np.minimum.accumulate(scores[earned])
    filter_scores = [
        redundancy if entry == "redundancy" else criteria.filter_scores[name]
        for name, entry in task.filters.items()
    ]
    return FeatureRanking(order, scores, np.column_stack(filter_scores), parts, weights)


class _Criteria:
    """The criteria of every column, given the picks so far.

    Attributes
    ----------
    filter_scores : dict
        Each filter's score of the columns on their own.
    redundancy : array
        Each column's greatest similarity to a pick.
    """

    def __init__(
        self, scorer: FilterScorer, filters: dict[str, str | Filter], n_picks: int
    ) -> None:
        self._filters = filters
        self._similarity = scorer.similarity
        self._ridge = RIDGE + RIDGE_ROWS / scorer.X.shape[0]
        width = scorer.X.shape[1]
        self.filter_scores = {
            name: np.zeros(width) if entry == "redundancy" else scorer.score(entry)
            for name, entry in filters.items()
        }
        shadow = scorer.shuffled()
        self._initial = {
            name: _benefit(entry, self.filter_scores[name], scorer, shadow)
            for name, entry in filters.items()
        }
        self._partial_taus = _label_taus(scorer, shadow)
        self._unexplained = np.ones(width)
        self.redundancy = np.zeros(width)
        self._factor = np.zeros((min(n_picks, width), width), np.float32)

    def benefits(self) -> Array:
        """Return columns × filters, all wanted high."""
        criteria = []
        for name, entry in self._filters.items():
            if entry == "relevance":
                squares = np.einsum("ij,ij->i", self._partial_taus, self._partial_taus)
                novelty = 1 - self.redundancy**2
                criteria.append(novelty * squares / (self._unexplained + self._ridge))
            elif entry == "redundancy":
                # Noise resembles nothing, so only a close resemblance counts against a column.
                criteria.append(1 - self.redundancy**10)
            else:
                worst = self._initial[name].min()
                criteria.append(worst + (self._initial[name] - worst) * self._unexplained)
        return np.array(criteria).T

    def condition_on(self, pick: int, turn: int) -> None:
        """Take what a pick explains out of the labels and the other columns."""
        taus = self._similarity.signed(np.array([pick]))[0]
        self.redundancy = np.maximum(self.redundancy, np.minimum(np.abs(taus), 1))
        # Cramér's V has no sign to regress by, so it only shrinks what is left of a column.
        unordered = self._similarity.unordered_with(pick)
        self._unexplained[unordered] *= 1 - taus[unordered] ** 2 / (1 + self._ridge)

        scale = np.sqrt(self._unexplained[pick] + self._ridge)
        explained = self._factor[:turn, pick] @ self._factor[:turn]
        loadings = np.where(unordered, 0, taus - explained) / scale
        self._factor[turn] = loadings
        self._partial_taus -= np.outer(loadings, self._partial_taus[pick] / scale)
        self._unexplained = np.maximum(self._unexplained - loadings**2, 0)


def _label_taus(scorer: FilterScorer, shadow: FilterScorer) -> Array:
    """Return columns × labels of τ. A nominal column has Cramér's V, less what chance gives it."""
    taus = scorer.label_taus()
    if scorer.nominal.any():
        excess = scorer.score("relevance") ** 2 - shadow.score("relevance") ** 2
        taus[scorer.nominal] = np.sqrt(np.maximum(excess[scorer.nominal, None], 0))
    return taus


def _benefit(
    entry: str | Filter, scores: Array, scorer: FilterScorer, shadow: FilterScorer
) -> Array:
    """Turn a filter's scores into a criterion that is wanted high."""
    if entry == "relieff":
        return _relief_evidence(scores, shadow.score(entry), scorer)
    if entry in ("symmetric_uncertainty", "mutual_information") and scorer.nominal.any():
        # A column with many categories shares much information with any labels.
        return np.maximum(scores - scorer.nominal * shadow.score(entry), 0)
    return -scores if wanted_low(entry) else scores


def _relief_evidence(scores: Array, shadow_scores: Array, scorer: FilterScorer) -> Array:
    """Return 1 + z², where z is a ReliefF score in units of what the shadow columns score.

    EDAS gives every criterion the same total say. In this form, one that has found nothing beyond
    chance stays flat, and does not lift columns at random.
    """
    deviations = _scaled_deviations(scorer)
    varied = deviations > 0
    noise = np.sqrt(np.mean((shadow_scores[varied] / deviations[varied]) ** 2))
    z = scores / np.maximum(noise * deviations, 1e-9)
    # What lifts three columns in four says something of the rows, not of those columns.
    z -= max(0, np.quantile(z[varied], 0.25))
    # Neighbours seldom differ on a column that is mostly one value, so its score says little.
    other_share = count_off_base(scorer.levels)[1] / scorer.levels.n_rows
    return 1 + (np.maximum(z, 0) * np.minimum(1, 2 * other_share)) ** 2


def _scaled_deviations(scorer: FilterScorer) -> Array:
    """Return each column's standard deviation in ReliefF's units, in which its range is 1."""
    variances = np.zeros(len(scorer.nominal))
    for column, (values, counts) in enumerate(distinct_values(scorer.X)):
        shares = counts / scorer.levels.n_rows
        if scorer.nominal[column]:
            variances[column] = (1 - shares @ shares) / 2
        elif len(values) > 1:
            scaled = (values - values[0]) / (values[-1] - values[0])
            variances[column] = shares @ (scaled - shares @ scaled) ** 2
    return np.sqrt(variances)
