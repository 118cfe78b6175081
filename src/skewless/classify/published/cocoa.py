"""Cross-coupling aggregation (COCOA).

It needs a hundred trees for each label, each on another draw of rows. scikit-learn's would sort
every feature again at every node, which is most of their time. So the trees here sort the table
once, and otherwise split as `DecisionTreeClassifier(criterion="entropy")` does.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import xlogy
from sklearn.base import BaseEstimator

from skewless.classify.base import Probabilities
from skewless.classify.learners import LEAF_ROWS, Ensemble, balanced_draw, known_rows
from skewless.core.arrays.checks import check_count
from skewless.core.arrays.targets import Target
from skewless.core.parallel.kernels import kernel
from skewless.core.types import Array, Matrix, Seed
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import mean_per_output
from skewless.predictors.trees import Tree, Trees
from skewless.thresholds.policy import Threshold

#: Splits whose entropies, summed over their rows, are this close are equally good.
_TIE = 1e-9


class SortedTable(NamedTuple):
    """The non-zero values of a table, in runs.

    Run 2f has the negative values of feature f, and run 2f + 1 its positive ones. Each run starts
    with the value farthest from 0, so any split parts the start of one run from all other rows.
    """

    rows: Array
    runs: Array
    values: Array
    n_rows: int
    n_features: int


def sort_table(X: Matrix) -> SortedTable:
    """Sort a dense or sparse table for `grow_tree`."""
    table = sparse.coo_matrix(X, dtype=np.float32, copy=True)
    table.sum_duplicates()
    table.eliminate_zeros()
    runs = 2 * table.col.astype(np.int32) + (table.data > 0)
    order = np.lexsort((-np.abs(table.data), runs))
    return SortedTable(table.row[order].astype(np.int32), runs[order], table.data[order], *X.shape)


def grow_tree(
    table: SortedTable, classes: Array, rows: Array, leaf_rows: int, random: np.random.Generator
) -> Tree:
    """Grow a tree on some distinct rows, whose `classes` are 0, 1 or 2.

    Its leaves hold the share of each class. `random` decides between equally good features.
    """
    totals = np.bincount(classes[rows], minlength=3)
    is_drawn = np.zeros(table.n_rows, bool)
    is_drawn[rows] = True
    entries = np.flatnonzero(is_drawn[table.rows])
    sizes = np.arange(len(rows) + 1.0)
    priorities = random.random(table.n_features)
    features, thresholds, left, counts = _grow(
        table, entries, classes.astype(np.uint8), totals, leaf_rows, priorities, xlogy(sizes, sizes)
    )
    leaves = counts[features < 0]
    shares = leaves / np.maximum(leaves.sum(axis=1, keepdims=True), 1)
    return Tree(features, np.nan_to_num(thresholds), left, left + 1, shares)


@kernel
def _grow(
    table: SortedTable,
    entries: Array,
    classes: Array,
    totals: Array,
    leaf_rows: int,
    priorities: Array,
    n_log_n: Array,
) -> tuple[Array, Array, Array, Array]:
    """Return each node's feature, threshold, left child and counts. The right child is the next.

    `entries` are positions in the table. Each node owns a span of them, which stays in order.
    """
    most_nodes = 2 * (totals.sum() // leaf_rows) + 1
    features = np.full(most_nodes, -1)
    thresholds = np.zeros(most_nodes)
    left = np.zeros(most_nodes, np.int64)
    counts = np.zeros((most_nodes, 3), np.int64)
    starts = np.zeros(most_nodes, np.int64)
    stops = np.full(most_nodes, len(entries))
    is_parted = np.zeros(table.n_rows, np.bool_)
    for value in range(3):
        counts[0, value] = totals[value]
    n_nodes = 1
    for node in range(most_nodes):
        size = counts[node].sum()
        if size < 2 * leaf_rows or counts[node].max() == size:
            continue
        own = entries[starts[node] : stops[node]]
        first, last = _best_split(table, own, classes, counts[node], leaf_rows, priorities, n_log_n)
        if last < 0:
            continue
        run = table.runs[own[last]]
        run_goes_on = last + 1 < len(own) and table.runs[own[last + 1]] == run
        next_value = table.values[own[last + 1]] if run_goes_on else 0.0
        features[node] = run // 2
        thresholds[node] = (np.float64(table.values[own[last]]) + next_value) / 2
        left[node] = n_nodes
        parted = n_nodes + run % 2
        rest = n_nodes + 1 - run % 2
        n_nodes += 2
        for entry in own[first : last + 1]:
            is_parted[table.rows[entry]] = True
            counts[parted, classes[table.rows[entry]]] += 1
        for value in range(3):
            counts[rest, value] = counts[node, value] - counts[parted, value]
        starts[rest] = starts[node]
        stops[rest] = starts[node] + _move_to_end(own, table.rows, is_parted)
        starts[parted] = stops[rest]
        stops[parted] = stops[node]
        is_parted[:] = False
    return features[:n_nodes], thresholds[:n_nodes], left[:n_nodes], counts[:n_nodes]


@kernel
def _best_split(
    table: SortedTable,
    entries: Array,
    classes: Array,
    totals: Array,
    leaf_rows: int,
    priorities: Array,
    n_log_n: Array,
) -> tuple[int, int]:
    """Return the first and last of the entries that the best split parts off, or -1 for both."""
    size = totals.sum()
    best = (-1, -1)
    best_entropy = np.inf
    best_priority = 0.0
    first = 0
    ones = 0
    twos = 0
    for at in range(len(entries)):
        entry = np.uint64(entries[at])
        row_class = classes[np.uint32(table.rows[entry])]
        ones += row_class == 1
        twos += row_class == 2
        parted = at + 1 - first
        following = np.uint64(entries[min(at + 1, len(entries) - 1)])
        ends_run = following == entry or table.runs[following] != table.runs[entry]
        ends_value = ends_run or table.values[following] != table.values[entry]
        if ends_value and leaf_rows <= parted <= size - leaf_rows:
            entropy = _entropy(parted, ones, twos, n_log_n)
            entropy += _entropy(size - parted, totals[1] - ones, totals[2] - twos, n_log_n)
            if entropy < best_entropy + _TIE:
                priority = priorities[table.runs[entry] // 2]
                if entropy < best_entropy - _TIE or priority > best_priority:
                    best = (first, at)
                    best_entropy = entropy
                    best_priority = priority
        if ends_run:
            first = at + 1
            ones = 0
            twos = 0
    return best


@kernel
def _entropy(size: int, ones: int, twos: int, n_log_n: Array) -> float:
    """Return the entropy of three classes, times the number of their rows."""
    zeros = size - ones - twos
    of_classes = n_log_n[np.uint64(zeros)] + n_log_n[np.uint64(ones)] + n_log_n[np.uint64(twos)]
    return n_log_n[np.uint64(size)] - of_classes


@kernel
def _move_to_end(entries: Array, rows: Array, is_moved: Array) -> int:
    """Move the entries of some rows behind the others, in order. Return how many stay."""
    moved = np.empty(len(entries), entries.dtype)
    n_stay = 0
    n_moved = 0
    for at in range(len(entries)):
        entry = entries[at]
        moves = is_moved[np.uint32(rows[np.uint64(entry)])]
        entries[np.uint64(n_stay)] = entry
        moved[np.uint64(n_moved)] = entry
        n_stay += not moves
        n_moved += moves
    for at in range(n_moved):
        entries[n_stay + at] = moved[at]
    return n_stay


PRESENT = 2


class COCOA(Probabilities, Ensemble):
    """For each label, average three-class models that pair it with other labels.

    The classes are "has the label", "has only the partner" and "has neither". Each is
    undersampled towards the smallest, but keeps at least half of its rows.

    Parameters
    ----------
    estimator : classifier, default=None
        None is an entropy tree with five rows per leaf.
    n_partners : int, default=10
    n_draws : int, default=10
        The undersamples for each partner. Each gets a model, so time grows in step.
    binary : bool, default=True
        Also fit a balanced two-class model, as the 2015 paper does. A lone label always gets one.
    threshold : policy, default="f1"
    tune_on : {"folds", "training"}, default="folds"
        The scores that tune thresholds. The paper uses training scores, which trees memorise.
    random_state, n_jobs
        As in `PerLabelClassifier`.

    Attributes
    ----------
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Zhang, Li and Liu, "Towards Class-Imbalance Aware Multi-Label Learning".

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = COCOA(random_state=0).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        n_partners: int = 10,
        n_draws: int = 10,
        binary: bool = True,
        threshold: Threshold = "f1",
        tune_on: str = "folds",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_partners = n_partners
        self.n_draws = n_draws
        self.binary = binary
        self.threshold = threshold
        self.tune_on = tune_on
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_members(self, X: Matrix, target: Target, weights: Array | None) -> Predictor:
        check_count("n_partners", self.n_partners)
        check_count("n_draws", self.n_draws)
        Y = target.matrix
        table = sort_table(X) if self.estimator is None and weights is None else None

        def average(classes: Array, draws: list[Array], random: np.random.Generator) -> Predictor:
            if table is not None:
                trees = [_default_tree(table, classes, rows, random) for rows in draws]
                return Trees.join(trees, average=True)
            learners = [self._learn(X, classes, rows, weights, random) for rows in draws]
            return mean_per_output([[learner.probability(PRESENT) for learner in learners]])

        def fit(label: int, random: np.random.Generator) -> list[Predictor]:
            others = np.delete(np.arange(Y.shape[1]), label)
            rows = known_rows(Y[:, label])
            models = []
            for partner in random.permutation(others)[: self.n_partners]:
                classes = couple(Y[:, label], Y[:, partner])
                draws = [rows[capped_draw(classes[rows], random)] for _ in range(self.n_draws)]
                models.append(average(classes, draws, random))
            if self.binary or not models:
                classes = couple(Y[:, label], np.zeros(len(Y)))
                models.append(
                    average(classes, [rows[balanced_draw(classes[rows], random)]], random)
                )
            return models

        self.estimators_ = self._map_seeded(fit, Y.shape[1])
        return mean_per_output(self.estimators_)


def _default_tree(
    table: SortedTable, classes: Array, rows: Array, random: np.random.Generator
) -> Tree:
    """Return the tree that `Ensemble` would fit, with the label's probability in its leaves."""
    sizes = np.bincount(classes[rows])
    tree = grow_tree(table, classes, rows, int(sizes[sizes > 0].min(initial=LEAF_ROWS)), random)
    return tree._replace(values=tree.values[:, [PRESENT]])


def capped_draw(classes: Array, random: np.random.Generator) -> Array:
    """Return random positions of each class: as many as the smallest has, but at least half."""
    members = [np.flatnonzero(classes == value) for value in np.unique(classes)]
    smallest = min(map(len, members), default=0)
    drawn = [
        random.choice(rows, max(smallest, (len(rows) + 1) // 2), replace=False) for rows in members
    ]
    return np.sort(np.concatenate([np.empty(0, int), *drawn]))


def couple(label: Array, partner: Array) -> Array:
    """Return the three classes. An unknown partner counts as absent."""
    return np.where(label == 1, PRESENT, partner == 1)
