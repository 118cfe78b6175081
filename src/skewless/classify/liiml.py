"""LIIML, from Sadhukhan and Palit, "Lattice and Imbalance Informed Multi-Label Learning"."""

import math

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import euclidean_distances

from skewless.classify.base import Unweighted
from skewless.classify.learners import takes_weights
from skewless.classify.linear_svm import BaselineSVM
from skewless.classify.per_label import PerLabelClassifier
from skewless.core import limits
from skewless.core.checks import best_layout, canonical, draw_seeds, to_dense
from skewless.core.copies import find_copies
from skewless.core.targets import Target
from skewless.core.threads import map_threads, one_thread
from skewless.core.types import Array, Matrix, Seed
from skewless.neighbors.graphs import relative_neighbours, spanning_tree

#: Above this many rows, a minimum spanning tree stands in for the relative neighbourhood graph.
GRAPH_ROWS = 2000


class LIIML(Unweighted):
    """Give each label its own features: distances to centres of its two classes' lattices.

    A lattice is the midpoints of the relative neighbourhood graph's edges within a class. This
    is an approximation: only the paper's abstract could be checked, so the graph, the number of
    centres and the cost of the minority are our reading. Scale X first. Time grows with the
    square of the rows, so it takes at most 50,000.

    Parameters
    ----------
    estimator : classifier, default=None
        None is a linear SVM. One that takes no `sample_weight` sees minority rows repeated.
    threshold, random_state
        As in `PerLabelClassifier`.
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    centres_ : list of arrays
        For each label, the minority's centres and then the majority's.
    """

    _wary = False

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        threshold: str | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _new_model(self, seed: int = 0) -> BaselineSVM | PerLabelClassifier:
        if self.estimator is None:
            return BaselineSVM(n_jobs=1)
        return PerLabelClassifier(self.estimator, random_state=seed)

    def _usual_cut(self) -> float:
        return self._new_model()._usual_cut()

    def _fit_labels(self, X: Matrix, target: Target, weights: Array | None) -> None:
        limits.check_limit(X.shape[0], limits.LATTICE_ROWS, "rows for LIIML")
        X = best_layout(X)
        seeds = draw_seeds(self.random_state, len(target.names))
        edges = relative_neighbours(X) if X.shape[0] <= GRAPH_ROWS else spanning_tree(X)

        def fit(label: int) -> tuple[Matrix, BaselineSVM | PerLabelClassifier]:
            y = target.matrix[:, label]
            seed = seeds[label]
            few, many = sorted((y == 1, y == 0), key=np.count_nonzero)
            centres = to_dense(X[:1])
            cost = 1.0
            if few.any():
                doublings = math.log2(many.sum() / few.sum())
                count = math.ceil(few.sum() / 10)
                sizes = ((few, count), (many, math.ceil(count * (1 + doublings))))
                centres = np.vstack([_centres(X, edges, *size, seed) for size in sizes])
                cost = max(1, doublings)
            rows = np.arange(len(y))
            costs = np.where(few, cost, 1)
            weighted = self.estimator is None or takes_weights(self.estimator)
            rows = rows if weighted else rows.repeat(costs.round().astype(int))
            model = self._new_model(seed)
            features = euclidean_distances(X[rows], centres)
            model._fit_labels(features, Target(y[rows, None], [""]), costs if weighted else None)
            return best_layout(centres), model

        # A user's classifier may not be safe in threads.
        fits = map_threads(fit, range(len(seeds)), self.n_jobs if self.estimator is None else 1)
        self.centres_, self.estimators_ = map(list, zip(*fits, strict=True))

    def _score_labels(self, X: Matrix) -> Array:
        pairs = zip(self.centres_, self.estimators_, strict=True)
        return np.hstack([m._score_labels(euclidean_distances(X, centres)) for centres, m in pairs])


def _centres(X: Matrix, edges: Array, members: Array, count: int, seed: int) -> Array:
    within = edges[members[edges].all(axis=1)]
    lattice = canonical((X[within[:, 0]] + X[within[:, 1]]) / 2 if len(within) else X[members])
    distinct = find_copies(lattice)[0]
    if len(distinct) <= count:
        return to_dense(lattice[distinct])
    with one_thread():
        return KMeans(count, n_init=1, random_state=seed).fit(lattice).cluster_centers_
