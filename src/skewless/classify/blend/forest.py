"""Extra trees that score all labels at once. scikit-learn grows them; plain arrays keep them."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils.extmath import row_norms

from skewless.classify.blend.rows import TrainingRows
from skewless.core.checks import column_ranges
from skewless.core.kernels import Rows, as_rows, kernel
from skewless.core.threads import map_threads, spans
from skewless.core.types import Array, Matrix

MOST_TREES = 128
FEWEST_TREES = 48
#: Between those bounds, the trees of a forest see about this many rows in all.
FOREST_ROWS = 500_000
#: Above this many rows each tree leaves out a half, not a quarter, and it never sees more than
#: `TREE_ROWS`.
HALVED_ABOVE = 40_000
TREE_ROWS = 100_000
#: A node is split while it has this share of a tree's rows, which bounds the size of the model.
SPLIT_SHARE = 1 / 4000
#: Above `WIDEST` columns a tree uses `TREE_COLUMNS` of them. On all, its time would grow with
#: rows × columns, even for sparse text.
WIDEST = 1000
TREE_COLUMNS = 400
#: Votes are drawn this far towards the label's rate, so that none is a certainty.
SMOOTHING = 0.03


class _Nodes(NamedTuple):
    roots: Array
    columns: Array
    cuts: Array
    children: Array


@dataclass(frozen=True)
class Forest:
    """Trees, node after node.

    Attributes
    ----------
    roots : int array
        The first node of each tree.
    columns, cuts, children : arrays over nodes
        A row goes to the next node if its value is at most the cut, and otherwise to `children`.
        At a leaf the column is -1, and `children` is its row of `leaves`.
    leaves : CSR matrix, leaves × labels
        Each label's share of positives.
    """

    kind: ClassVar = "forest"
    roots: Array
    columns: Array
    cuts: Array
    children: Array
    leaves: Matrix

    @classmethod
    def fit(
        cls,
        training: TrainingRows,
        seed: int,
        n_jobs: int | None,
        *,
        tried: float | str,
        mixtures: int,
    ) -> tuple[Self, Array]:
        """Return the forest, and each row's evidence from the trees that left it out.

        A split tries `tried` of the columns. A tree fits at most `mixtures` random mixtures of
        the labels, so its cost hardly depends on how many there are.
        """
        n_rows = len(training.Y)
        random = np.random.default_rng(seed)
        ways = min(4 if n_rows <= HALVED_ABOVE else 2, training.groups.max() + 1)
        rounds = int(np.clip(FOREST_ROWS // n_rows, FEWEST_TREES, MOST_TREES)) // ways
        folds = np.array([training.folds(ways, random) for _ in range(rounds)], np.int8)
        left_out = (folds[:, None] == np.arange(ways)[:, None]).reshape(-1, n_rows)
        grower = _Grower(training, tried, mixtures)
        seeds = random.integers(2**31, size=len(left_out))
        trees = map_threads(
            lambda t: grower.grow(~left_out[t], seeds[t]), range(len(seeds)), n_jobs
        )

        nodes, leaves = zip(*trees, strict=True)
        sizes = [len(tree.cuts) for tree in nodes]
        roots = np.cumsum([0, *sizes[:-1]])
        first_leaves = np.cumsum([0, *(part.shape[0] for part in leaves[:-1])])
        _, columns, cuts, children = map(np.concatenate, zip(*nodes, strict=True))
        children += np.where(columns < 0, first_leaves.repeat(sizes), roots.repeat(sizes))
        roots, columns, children = (part.astype(np.int32) for part in (roots, columns, children))
        forest = cls(roots, columns, cuts, children, sparse.vstack(leaves, format="csr"))

        def held_out(rows: slice) -> Array:
            return forest._evidence(training.X[rows], training.rates, left_out[:, rows]).astype("f")

        return forest, np.vstack(map_threads(held_out, spans(n_rows, 2048), n_jobs))

    def evidence(self, X: Matrix, rates: Array) -> Array:
        """Return the log odds of the trees' mean vote, less those of each label's rate."""
        return self._evidence(X, rates, np.ones((len(self.roots), X.shape[0]), bool))

    def _evidence(self, X: Matrix, rates: Array, voting: Array) -> Array:
        nodes = _Nodes(self.roots, self.columns, self.cuts, self.children)
        votes = np.zeros((X.shape[0], len(rates)))
        _add_votes(as_rows(X), nodes, as_rows(self.leaves), np.array(voting), votes)
        shares = np.clip(votes / voting.sum(axis=0)[:, None], 0, 1)
        return logit((1 - SMOOTHING) * shares + SMOOTHING * rates) - logit(rates)

    def fits(self, width: int, n_labels: int) -> bool:
        """Whether every walk down a tree stays inside the arrays, and ends."""
        places = np.arange(len(self.cuts))
        inner = self.columns >= 0
        if not self.cuts.shape == self.columns.shape == self.children.shape == places.shape:
            return False
        low = np.where(inner, places + 1, 0)
        high = np.where(inner, len(places), self.leaves.shape[0])
        return bool(
            all(part.dtype.kind == "i" for part in (self.roots, self.columns, self.children))
            and sparse.issparse(self.leaves)
            and self.leaves.shape[1] == n_labels
            and self.roots.ndim == 1
            and 0 <= self.roots.min() <= self.roots.max() < len(places)
            and self.columns.max() < width
            and ((low <= self.children) & (self.children < high)).all()
        )


class _Grower:
    """What all the trees of a forest share."""

    def __init__(self, training: TrainingRows, tried: float | str, mixtures: int) -> None:
        self._training = training
        self._tried = tried
        self._mixtures = mixtures
        # Trees work in float32, and take a spread under 1e-7 for none. So they get columns
        # that are shifted and scaled, and their cuts are turned back afterwards.
        X = training.X
        low, high = column_ranges(X)
        self._low = np.zeros_like(low) if sparse.issparse(X) else low
        self._span = np.where(high > low, high - low, 1)
        moved = X.multiply(1 / self._span).tocsr() if sparse.issparse(X) else (X - low) / self._span
        self._X = moved.astype(np.float32)
        # Dividing by the deviation itself would let the rarest labels decide every split.
        self._aims = (
            training.residuals / (training.rates * (1 - training.rates)).astype("f") ** 0.25
        )

    def grow(self, seen: Array, seed: int) -> tuple[_Nodes, Matrix]:
        random = np.random.default_rng(seed)
        rows = np.flatnonzero(seen)
        if len(rows) > TREE_ROWS:
            rows = np.sort(random.choice(rows, TREE_ROWS, replace=False))
        X = self._X[rows]
        aims = self._aims[rows]
        weights = self._training.weights[rows]
        if aims.shape[1] > self._mixtures:
            aims = aims @ random.standard_normal((aims.shape[1], self._mixtures), np.float32)
        used = np.arange(X.shape[1])
        if X.shape[1] > WIDEST:
            X = X[:, (used := _most_correlated(X, aims))]
        grown = ExtraTreeRegressor(
            max_features=self._tried,
            min_samples_split=max(4, int(SPLIT_SHARE * len(rows))),
            random_state=seed,
        )
        by_column = X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)
        tree = grown.fit(by_column, aims, weights, check_input=False).tree_

        is_leaf = tree.children_left < 0
        numbers = np.cumsum(is_leaf) - 1
        columns = np.where(is_leaf, -1, used[np.maximum(tree.feature, 0)])
        cuts = np.where(is_leaf, 0, tree.threshold * self._span[columns] + self._low[columns])
        children = np.where(is_leaf, numbers, tree.children_right)
        members = sparse.csr_matrix((weights, (numbers[tree.apply(X)], np.arange(len(rows)))))
        leaves = _shares(as_rows(members), rows, self._training.Y, self._training.rates)
        return _Nodes(np.zeros(1), columns, cuts, children), sparse.csr_matrix(leaves)


def _most_correlated(X: Matrix, aims: Array) -> Array:
    """Return the columns that go most with a tree's aims, on that tree's own rows."""
    means = np.asarray(X.mean(axis=0)).ravel()
    spreads = np.maximum(row_norms(X.T, squared=True) - X.shape[0] * means**2, 1e-3)
    pulls = np.square(X.T @ (aims - aims.mean(axis=0))).sum(axis=1)
    return np.sort(np.argsort(-pulls / spreads, kind="stable")[:TREE_COLUMNS])


@kernel
def _shares(members: Rows, rows: Array, Y: Array, rates: Array) -> Array:
    """Return each leaf's share of positives, or the label's rate where none of it is known."""
    shares = np.empty((len(members.starts) - 1, len(rates)), np.float32)
    positive = np.empty(len(rates))
    known = np.empty(len(rates))
    for leaf in range(len(shares)):
        positive[:] = 0
        known[:] = 0
        for entry in range(members.starts[leaf], members.starts[leaf + 1]):
            labels = Y[rows[members.columns[entry]]]
            weight = members.values[entry]
            for label in range(len(rates)):
                positive[label] += weight * (labels[label] == 1)
                known[label] += weight * (labels[label] >= 0)
        for label in range(len(rates)):
            shares[leaf, label] = positive[label] / known[label] if known[label] else rates[label]
    return shares


@kernel
def _add_votes(rows: Rows, nodes: _Nodes, leaves: Rows, voting: Array, votes: Array) -> None:
    values = rows.values
    held = rows.columns
    columns = nodes.columns
    children = nodes.children
    for tree, root in enumerate(nodes.roots):
        for row in np.flatnonzero(voting[tree]):
            node = root
            start = rows.starts[row]
            stop = rows.starts[row + 1]
            while columns[node] >= 0:
                if rows.dense:
                    value = values[start + columns[node]]
                else:
                    low = start
                    high = stop
                    while low < high:
                        middle = (low + high) // 2
                        before = held[middle] < columns[node]
                        low, high = (middle + 1, high) if before else (low, middle)
                    value = values[low] if low < stop and held[low] == columns[node] else 0.0
                node = node + 1 if value <= nodes.cuts[node] else children[node]
            for entry in range(leaves.starts[children[node]], leaves.starts[children[node] + 1]):
                votes[row, leaves.columns[entry]] += leaves.values[entry]
