"""How well scores put positives first. Along a label this is AUC; along a row, label ranking."""

from typing import Literal, NamedTuple

import numpy as np

from skewless.core.parallel.kernels import kernel
from skewless.core.types import Array
from skewless.stats.intervals import share_of

#: Where precision-recall curves are measured.
RECALLS = np.arange(1, 21) / 20


class Ranking(NamedTuple):
    """One value per line, or NaN for a line that lacks a positive or a negative."""

    auc: Array
    average_precision: Array
    loss: Array


def rank_lines(truth: Array, scores: Array, weights: Array | None = None) -> Ranking:
    """Judge each line of `scores` against the same line of `truth`, skipping unknown entries.

    `weights` are how much each entry of a line counts.
    """
    scores = np.ascontiguousarray(scores, dtype=np.float64)
    order = np.argsort(-scores, axis=1)
    weights = np.ones(truth.shape[1]) if weights is None else weights.astype(np.float64)
    return Ranking(*_sweep(np.ascontiguousarray(truth), scores, order, weights))


@kernel
def _sweep(truth: Array, scores: Array, order: Array, weights: Array) -> Array:
    lines, width = truth.shape
    measures = np.full((3, lines), np.nan)
    for line in range(lines):
        place = 0
        positives = negatives = precision = reversed_pairs = tied_pairs = 0.0
        while place < width:
            level = scores[line, order[line, place]]
            true_positives = 0.0
            false_positives = 0.0
            while place < width and scores[line, order[line, place]] == level:
                entry = order[line, place]
                true_positives += weights[entry] * (truth[line, entry] == 1)
                false_positives += weights[entry] * (truth[line, entry] == 0)
                place += 1
            reversed_pairs += true_positives * negatives
            tied_pairs += true_positives * false_positives
            positives = positives + true_positives
            negatives = negatives + false_positives
            if true_positives > 0:
                precision += true_positives * positives / (positives + negatives)
        pairs = positives * negatives
        if pairs > 0:
            measures[0, line] = 1 - (reversed_pairs + tied_pairs / 2) / pairs
            measures[1, line] = precision / positives
            measures[2, line] = (reversed_pairs + tied_pairs) / pairs
    return measures


def rank_without_blocks(
    truth: Array, scores: Array, blocks: Array, weights: Array | None = None
) -> tuple[Array, Array]:
    """Return one label's AUC and average precision without each block of rows, and last with all.

    Only the distinct scores of positives matter, so the rows are counted once by block and by
    where they fall among those scores. Leaving a block out is then a subtraction.
    """
    n_blocks = blocks.max() + 1
    levels = np.unique(-scores[truth == 1])

    def counts(value: int, side: Literal["left", "right"]) -> Array:
        """Count one class at each level, without each block and then with all."""
        rows = truth == value
        cells = blocks[rows] * (len(levels) + 1) + np.searchsorted(levels, -scores[rows], side)
        own_weights = None if weights is None else weights[rows]
        own = np.bincount(cells, own_weights, (n_blocks + 1) * (len(levels) + 1))
        own = own.reshape(n_blocks + 1, -1)
        return own.sum(axis=0) - own

    positives = counts(1, "left")[:, :-1]
    not_below = counts(0, "left").cumsum(axis=1)
    above = counts(0, "right").cumsum(axis=1)[:, :-1]
    negatives, not_below = not_below[:, -1], not_below[:, :-1]
    true_positives = positives.cumsum(axis=1)
    precision = share_of(true_positives, true_positives + not_below)
    found = np.where((true_positives[:, -1] > 0) & (negatives > 0), true_positives[:, -1], np.nan)
    reversed_pairs = (positives * (above + not_below)).sum(axis=1) / 2
    return 1 - reversed_pairs / (found * negatives), (positives * precision).sum(axis=1) / found


def mulan_ranking_loss(truth: Array, scores: Array, weights: Array | None = None) -> float:
    """Return the ranking loss as the Mulan library reckons it.

    Of two labels with equal scores the later ranks higher, and a row that lacks a positive or a
    negative counts as perfect. A row with no known label is left out.
    """
    ranks = np.argsort(np.argsort(scores, axis=1, kind="stable"), axis=1)
    losses = np.nan_to_num(rank_lines(truth, ranks).loss)
    is_known = ~np.isnan(truth).all(axis=1)
    return float(np.average(losses, weights=is_known if weights is None else is_known * weights))
