"""Extra trees that score all labels at once. scikit-learn grows them; plain arrays keep them."""

import numpy as np
from scipy import sparse
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils.extmath import row_norms

from skewless.classify.auto.rows import TrainingRows
from skewless.core.arrays.checks import best_layout, column_ranges
from skewless.core.parallel.kernels import Rows, as_rows, kernel
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose
from skewless.predictors.links import VoteLogOdds
from skewless.predictors.trees import Tree, Trees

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
#: A leaf of one row would hold that row's labels.
FEWEST_LEAF_ROWS = 2
#: Above `WIDEST` columns a tree uses `TREE_COLUMNS` of them. On all, its time would grow with
#: rows × columns, even for sparse text.
WIDEST = 1000
TREE_COLUMNS = 400
#: The most of those that it tries at a split.
WIDE_SHARE = 0.1
#: Broad trees see the whole of a fingerprint, whose rare substructures tell a series of molecules
#: apart. Such trees vary more, so there are at least this many.
FEWEST_FINGERPRINT_TREES = 96
#: Votes are drawn this far towards the label's rate, so that none is a certainty.
SMOOTHING = 0.03


def fit_forest(
    training: TrainingRows,
    seed: int,
    n_jobs: int | None,
    *,
    max_features: float | str,
    mixtures: int,
) -> tuple[Predictor, Array]:
    """Return the forest, and each row's log odds from the trees that left it out.

    A tree fits at most `mixtures` random mixtures of the labels, so its cost hardly depends on
    how many there are. Its leaves hold each label's share of positives.
    """
    n_rows = len(training.Y)
    random = np.random.default_rng(seed)
    n_folds = min(4 if n_rows <= HALVED_ABOVE else 2, training.groups.max() + 1)
    has_fingerprint = bool(training.layout.has_kind("fingerprint").any())
    sees_all = training.X.shape[1] <= WIDEST or (has_fingerprint and max_features == "sqrt")
    fewest = FEWEST_FINGERPRINT_TREES if has_fingerprint and sees_all else FEWEST_TREES
    rounds = int(np.clip(FOREST_ROWS // n_rows, fewest, MOST_TREES)) // n_folds
    folds = np.array([training.folds(n_folds, random) for _ in range(rounds)], np.int8)
    left_out = (folds[:, None] == np.arange(n_folds)[:, None]).reshape(-1, n_rows)
    grower = _Grower(training, max_features, mixtures, sees_all)
    seeds = random.integers(2**31, size=len(left_out))
    grown = map_threads(lambda t: grower.grow(~left_out[t], seeds[t]), range(len(seeds)), n_jobs)
    trees = Trees.join(grown, average=True)
    log_odds = VoteLogOdds(training.rates, SMOOTHING)

    def held_out(rows: slice) -> Array:
        voting = left_out[:, rows]
        shares = trees.sum_leaves(training.X[rows], voting) / voting.sum(axis=0)[:, None]
        return log_odds.scores(shares).astype(np.float32)

    return compose(trees, log_odds), np.vstack(map_threads(held_out, spans(n_rows, 2048), n_jobs))


class _Grower:
    """What all the trees of a forest share."""

    def __init__(
        self, training: TrainingRows, max_features: float | str, mixtures: int, sees_all: bool
    ) -> None:
        self._training = training
        self._sees_all = sees_all
        self._max_features = max_features if sees_all or max_features == "sqrt" else WIDE_SHARE
        self._mixtures = mixtures
        # Trees work in float32, and take a range under 1e-7 for none. So they get columns
        # that are shifted and scaled, and their thresholds are turned back afterwards.
        X = training.X
        low, high = column_ranges(X)
        self._low = np.zeros_like(low) if sparse.issparse(X) else low
        self._span = np.where(high > low, high - low, 1)
        moved = X.multiply(1 / self._span).tocsr() if sparse.issparse(X) else (X - low) / self._span
        self._X = moved.astype(np.float32)
        # Dividing by the deviation itself would let the rarest labels decide every split.
        self._targets = (
            training.residuals / (training.rates * (1 - training.rates)).astype("f") ** 0.25
        )

    def grow(self, seen: Array, seed: int) -> Tree:
        random = np.random.default_rng(seed)
        rows = np.flatnonzero(seen)
        if len(rows) > TREE_ROWS:
            rows = np.sort(random.choice(rows, TREE_ROWS, replace=False))
        X = self._X[rows]
        targets = self._targets[rows]
        weights = self._training.weights[rows]
        if targets.shape[1] > self._mixtures:
            targets = targets @ random.standard_normal(
                (targets.shape[1], self._mixtures), np.float32
            )
        used = np.arange(X.shape[1])
        if not self._sees_all:
            used = _most_correlated(X, targets)
            X = best_layout(X[:, used])
        grown = ExtraTreeRegressor(
            max_features=self._max_features,
            min_samples_split=max(4, int(SPLIT_SHARE * len(rows))),
            min_samples_leaf=FEWEST_LEAF_ROWS,
            random_state=seed,
        )
        by_column = X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)
        tree = grown.fit(by_column, targets, weights, check_input=False).tree_

        is_leaf = tree.children_left < 0
        features = np.where(is_leaf, -1, used[np.maximum(tree.feature, 0)])
        thresholds = tree.threshold * self._span[features] + self._low[features]
        leaf_of_row = (np.cumsum(is_leaf) - 1)[tree.apply(X)]
        members = sparse.csr_matrix((weights, (leaf_of_row, np.arange(len(rows)))))
        leaves = _shares(as_rows(members), rows, self._training.Y, self._training.rates)
        branches = (tree.children_left, tree.children_right)
        return Tree(features, thresholds, *branches, sparse.csr_matrix(leaves))


def _most_correlated(X: Matrix, targets: Array) -> Array:
    """Return the columns that go most with a tree's targets, on that tree's own rows."""
    means = np.asarray(X.mean(axis=0)).ravel()
    variances = np.maximum(row_norms(X.T, squared=True) - X.shape[0] * means**2, 1e-3)
    covariances = np.square(X.T @ (targets - targets.mean(axis=0))).sum(axis=1)
    return np.sort(np.argsort(-covariances / variances, kind="stable")[:TREE_COLUMNS])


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
