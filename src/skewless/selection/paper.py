"""The paper's strategy: each filter scores each column once, and the scores are merged."""

import numpy as np

from skewless.core.types import Array
from skewless.selection.aggregators import contributions, criterion_weights
from skewless.selection.filters import wanted_low
from skewless.selection.redundancy import DEFERRED_COPY
from skewless.selection.strategy import FeatureRanking, Task, best_first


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
