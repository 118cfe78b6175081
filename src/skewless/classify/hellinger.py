"""The forest of Daniels and Metaxas, "Addressing Imbalance in Multi-Label Classification Using
Structured Hellinger Forests"."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.cluster.vq import kmeans2

from skewless.classify.base import Probabilities, Unweighted
from skewless.classify.hellinger_split import find_split
from skewless.classify.standardised import Design, standardise
from skewless.classify.thresholds import ThresholdPolicy, tune_thresholds
from skewless.core.checks import best_layout, check_count, draw_seeds
from skewless.core.kernels import Rows, as_rows, kernel
from skewless.core.targets import Target
from skewless.core.threads import map_threads
from skewless.core.types import Array, Matrix, Seed, Table
from skewless.splitting.stratify import group_numbers

#: The share of the rows, columns and labels that each tree draws.
DRAWN = 0.75
#: A tree's vote counts this much more on the labels that it drew.
OWN_WEIGHT = 5
#: Steps of Adam at most, and fewer on a table with more than `LARGE_CELLS`.
STEPS = 3000
FEWER_STEPS = 500
LARGE_CELLS = 1_000_000


class _Tree(NamedTuple):
    """A row goes to `children` + 1 if it is above its node's plane. A leaf's `children` is 0."""

    planes: Matrix
    intercepts: Array
    children: Array
    shares: Array
    weights: Array


class HellingerForest(Unweighted, Probabilities):
    """Oblique trees whose splits part two clusters of labelsets, by their Hellinger distance.

    It standardises the features itself, and tunes thresholds on out-of-bag scores.

    Parameters
    ----------
    n_estimators : int, default=50
    threshold : None, "f1", "precision>=P" or "recall>=R", default="f1"
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=None
        Threads. None uses all cores.
    """

    _wary = False

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        threshold: str | None = "f1",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_with_groups(
        self, X: Matrix, target: Target, weights: Array | None, groups: Table
    ) -> None:
        check_count("n_estimators", self.n_estimators)
        X, units = best_layout(X), group_numbers(groups, X.shape[0])
        design = standardise(X)

        def grow(seed: int) -> tuple[_Tree, Array]:
            random = np.random.default_rng(seed)
            seen = np.isin(units, _draw(units.max() + 1, random))
            return _grow(X, design, target.matrix, np.flatnonzero(seen), random), ~seen

        grown = map_threads(grow, draw_seeds(self.random_state, self.n_estimators), self.n_jobs)
        self.estimators_, self._left_out = zip(*grown, strict=True)

    def _tune(
        self, X: Matrix, target: Target, weights: Array | None, groups: Table, aim: ThresholdPolicy
    ) -> tuple[Array, list[int]]:
        return tune_thresholds(target, self._vote(X, np.array(self._left_out)), aim, 0.5)

    def _score_labels(self, X: Matrix) -> Array:
        return self._vote(X, np.ones((len(self.estimators_), X.shape[0]), bool))

    def _vote(self, X: Matrix, voting: Array) -> Array:
        """Return the weighted mean over the trees that vote on each row; NaN if none does."""
        rows = as_rows(X)

        def walk(tree: _Tree) -> Array:
            return _leaves(rows, X.shape[1], as_rows(tree.planes), tree.intercepts, tree.children)

        leaves = map_threads(walk, self.estimators_, self.n_jobs)
        votes = zip(self.estimators_, leaves, voting, strict=True)
        total = sum(tree.shares[at] * tree.weights * marks[:, None] for tree, at, marks in votes)
        weight = voting.T @ np.array([tree.weights for tree in self.estimators_])
        return total / np.where(weight, weight, np.nan)


def _draw(count: int, random: np.random.Generator) -> Array:
    return np.sort(random.choice(count, math.ceil(DRAWN * count), replace=False))


def _rarity(Y: Array) -> Array:
    return np.log1p(len(Y) / np.maximum((Y == 1).sum(axis=0), 1))


def _grow(X: Matrix, design: Design, Y: Array, rows: Array, random: np.random.Generator) -> _Tree:
    columns = _draw(X.shape[1], random)
    labels = _draw(Y.shape[1], random)
    steps = FEWER_STEPS if np.prod(X.shape) > LARGE_CELLS else STEPS
    X, drawn, width = X[:, columns], Y[:, labels], X.shape[1]
    rarity = _rarity(drawn[rows])

    def split(rows: Array) -> tuple[Array, Array, float, Array] | None:
        sides = _cluster(drawn[rows], rarity, random)
        if min(sides.sum(), (~sides).sum()) <= 3:
            return None
        part = X[rows]
        used = columns
        if sparse.issparse(part):  # a column that is all zero here could only move the intercept
            present, numbers = np.unique(part.indices, return_inverse=True)
            part = sparse.csr_matrix((part.data, numbers, part.indptr), (len(rows), len(present)))
            used = columns[present]
        local = Design(as_rows(part), design.mean[used], design.scale[used])
        sparsity = min(0.4, math.log1p(len(columns) / len(rows)))
        coef, intercept, above = find_split(
            local, sides, sparsity, steps, random.permutation(len(rows))
        )
        return (used, coef, intercept, above) if 3 <= above.sum() <= len(rows) - 3 else None

    nodes = [rows]
    planes = []
    children = []
    shares = [np.nan_to_num(_shares(Y[rows]))]
    for node, rows in enumerate(nodes):
        found = split(rows)
        planes.append(found[:3] if found else (columns[:0], np.empty(0), 0.0))
        children.append(len(nodes) if found else 0)
        for side in (rows[~found[3]], rows[found[3]]) if found else ():
            own = _shares(Y[side])
            nodes.append(side)
            shares.append(np.where(np.isnan(own), shares[node], own))

    used, coef, intercepts = zip(*planes, strict=True)
    entries = np.concatenate(coef), np.concatenate(used), np.cumsum([0, *map(len, used)])
    weights = np.where(np.isin(np.arange(Y.shape[1]), labels), OWN_WEIGHT, 1.0)
    matrix = sparse.csr_matrix(entries, (len(nodes), width))
    return _Tree(matrix, np.array(intercepts), np.array(children), np.array(shares), weights)


def _shares(Y: Array) -> Array:
    known = (Y >= 0).sum(axis=0)
    return (Y == 1).sum(axis=0) / np.where(known, known, np.nan)


def _cluster(Y: Array, rarity: Array, random: np.random.Generator) -> Array:
    """Part the rows in two by their labels, of which the rare ones weigh most."""
    usable = np.minimum((Y == 1).sum(axis=0), (Y == 0).sum(axis=0)) >= 2
    if len(Y) < 8 or not usable.any():
        return np.zeros(len(Y), bool)
    here = _rarity(Y[:, usable])
    points = (Y[:, usable] == 1) * (here / here.max() + rarity[usable]) / 2
    return kmeans2(points, 2, iter=5, minit="++", check_finite=False, rng=random)[1] == 1


@kernel
def _leaves(rows: Rows, width: int, planes: Rows, intercepts: Array, children: Array) -> Array:
    found = np.zeros(len(rows.starts) - 1, np.int64)
    values = np.zeros(width)
    for row in range(len(found)):
        start = rows.starts[row]
        stop = rows.starts[row + 1]
        node = 0
        for entry in range(start, stop):
            values[entry - start if rows.dense else np.int64(rows.columns[entry])] = rows.values[
                entry
            ]
        while children[node]:
            height = intercepts[node]
            for entry in range(planes.starts[node], planes.starts[node + 1]):
                height += planes.values[entry] * values[planes.columns[entry]]
            node = children[node] + (height > 0)
        found[row] = node
        for column in rows.columns[start:stop]:
            values[column] = 0
    return found
