"""What beats chance, measured by shuffling the labels.

Shuffled labels turn every column into its own shadow: the same values, with no relation to the
labels. Each test is against the best of all shadows, so that trying many columns is allowed for.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import xlogy
from scipy.stats import rankdata

from skewless.core.arrays.checks import best_layout, to_dense
from skewless.core.parallel.threads import map_threads, serial_blas
from skewless.core.types import Array, Matrix
from skewless.neighbors.knn import k_nearest
from skewless.selection.bins import binned_by_quantiles
from skewless.selection.levels import Codes, count_off_base, encode_levels, level_matrix, off_base

#: On noise, each of the two tests of columns passes some column once in `SHUFFLES` + 1 tables.
SHUFFLES = 199
#: How often held-out scores may beat chance on noise.
LEVEL = 0.01
N_NEIGHBORS = 10
#: The test of interactions takes columns that differ from their commonest value this often.
INTERACTING_SHARE = 0.1


class HeldOut(NamedTuple):
    """One fold's held-out rows: labels, group numbers, and scores as models × rows × labels."""

    Y: Array
    groups: Array
    scores: Array


def shuffled_rows(groups: Array, count: int, random: np.random.Generator) -> Array:
    """Return `count` × rows of the row whose labels each row takes.

    Rows of one group are alike, so a group takes all its labels from one other group.
    """
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    starts = np.cumsum(sizes) - sizes
    places = np.argsort(np.argsort(groups, kind="stable")) - starts[groups]
    shuffles = []
    for _ in range(count):
        by_group = np.lexsort((random.random(len(groups)), groups))
        donors = random.permutation(len(sizes))[groups]
        shuffles.append(by_group[starts[donors] + places % sizes[donors]])
    return np.array(shuffles)


def beats_shadows(X: Matrix, Y: Array, groups: Array, seed: int, n_jobs: int | None) -> Array:
    """Mark the columns that beat every shadow, on their own or together with other columns."""
    shuffles = shuffled_rows(groups, SHUFFLES, np.random.default_rng(seed))
    orders = np.vstack([np.arange(len(Y)), shuffles])
    bins = binned_by_quantiles(encode_levels(X, n_jobs), np.zeros(X.shape[1], bool))
    beats = np.zeros(X.shape[1], bool)
    for columns, statistics in (
        _association(bins, Y, orders, n_jobs),
        _interaction(X, bins, Y, orders, n_jobs),
    ):
        best_shadow = statistics[:, 1:].max(initial=0)
        beats[columns[statistics[:, 0] > best_shadow * (1 + 1e-6) + 1e-6]] = True
    return beats


def _association(bins: Codes, Y: Array, orders: Array, n_jobs: int | None) -> tuple[Array, Array]:
    """Return the column of each cut between bins, and cuts × orders of G, summed over labels."""
    columns, sides = _cuts(bins)
    sides = best_layout(sides)
    counts = np.arange(len(Y) + 1)
    n_log_n = xlogy(counts, counts)

    def entropy(positives: Array, negatives: Array) -> Array:
        return n_log_n[positives + negatives] - n_log_n[positives] - n_log_n[negatives]

    def g_statistics(order: Array) -> Array:
        classes = np.hstack([Y[order] == 1, Y[order] == 0])
        inside = (sides @ classes.astype(np.float32)).astype(int)
        total = classes.sum(axis=0)
        remaining = entropy(*np.hsplit(inside, 2)) + entropy(*np.hsplit(total - inside, 2))
        return 2 * (entropy(*np.hsplit(total, 2)) - remaining).sum(axis=1)

    return columns, np.column_stack(map_threads(g_statistics, orders, n_jobs))


def _cuts(bins: Codes) -> tuple[Array, Matrix]:
    """Return the column of each cut, and cuts × rows marking the side without the commonest bin."""
    entry_columns, rows, codes = off_base(bins)
    base = bins.base[entry_columns]
    sides = []
    for level in range(bins.sizes.max()):
        above = (base < level) & (level <= codes)
        below = (base > level) & (level >= codes)
        marks = (above | below).astype(np.float32)
        shape = (len(bins.sizes), bins.n_rows)
        sides.append(sparse.csr_matrix((marks, (entry_columns, rows)), shape=shape))
    stacked = sparse.vstack(sides, format="csr")
    stacked.eliminate_zeros()
    used = np.flatnonzero(np.diff(stacked.indptr))
    return used % len(bins.sizes), stacked[used]


def _interaction(
    X: Matrix, bins: Codes, Y: Array, orders: Array, n_jobs: int | None
) -> tuple[Array, Array]:
    """Return some columns, and for each order how far they differ where neighbours' labels do.

    This is ReliefF's idea, but the neighbours ignore the labels, so one search serves all orders.
    """
    columns = np.flatnonzero(count_off_base(bins)[1] >= INTERACTING_SHARE * len(Y))
    values = to_dense(level_matrix(bins, dense=False)[:, columns]).astype(np.float32)
    neighbors = k_nearest(X, N_NEIGHBORS, "exact", n_jobs)
    # As ±1, and 0 if unknown, two labels disagree where their product is negative.
    signs = np.nan_to_num(2 * Y - 1).astype(np.float32)
    weighted = signs / np.maximum(signs.std(axis=0), 1e-6)

    def disagreement(order: Array) -> Array:
        by_neighbor = -np.einsum("rl,rnl->rn", weighted[order], signs[order[neighbors]])
        # A remote row differs in everything, so a row's neighbours are compared only to each other.
        return by_neighbor - by_neighbor.mean(axis=1, keepdims=True)

    disagreements = np.array(map_threads(disagreement, orders, n_jobs))
    totals = np.zeros((len(columns), len(orders)))
    with serial_blas():
        for place, partners in enumerate(neighbors.T):
            totals += np.abs(values - values[partners]).T @ disagreements[:, :, place].T.copy()
    totals -= totals.mean(axis=1, keepdims=True)
    return columns, totals / np.maximum(totals.std(axis=1, keepdims=True), 1e-6)


def auc_against_chance(folds: Sequence[HeldOut], seed: int) -> tuple[float, float]:
    """Return the best model's mean AUC over the folds, and the AUC that chance seldom exceeds.

    Each fold trains on the others' rows, so their luck is shared. That can double the variance of
    their mean, which shuffling the held-out labels does not show, so deviations are widened by √2.
    """
    random = np.random.default_rng(seed)
    gains = []
    for fold in folds:
        orders = np.vstack([np.arange(len(fold.Y)), shuffled_rows(fold.groups, SHUFFLES, random)])
        ranks = rankdata(fold.scores, axis=1) / len(fold.Y)
        gains.append([_auc_gains(fold.Y[order], ranks) for order in orders])
    best = np.mean(gains, axis=0).max(axis=1)
    by_chance = math.sqrt(2) * np.quantile(best[1:], 1 - LEVEL)
    return 0.5 + float(best[0]), min(1.0, 0.5 + float(by_chance))


def _auc_gains(Y: Array, ranks: Array) -> Array:
    """Return each model's macro-AUC less ½: the positives' mean rank less the negatives'."""
    positive = Y == 1
    negative = Y == 0
    scored = positive.any(axis=0) & negative.any(axis=0)
    weights = positive / np.maximum(positive.sum(axis=0), 1)
    weights -= negative / np.maximum(negative.sum(axis=0), 1)
    return np.einsum("mrl,rl->m", ranks, weights * scored) / max(1, scored.sum())
