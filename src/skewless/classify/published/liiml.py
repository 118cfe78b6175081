"""Lattice and imbalance informed multi-label learning (LIIML)."""

import math

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans

from skewless.classify.base import Unweighted
from skewless.classify.learners import is_thread_safe, takes_weights
from skewless.classify.per_label import PerLabelClassifier
from skewless.classify.svm.classifier import BaselineSVM
from skewless.core import limits
from skewless.core.arrays.checks import best_layout, canonical, to_dense
from skewless.core.arrays.copies import find_copies
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import Target
from skewless.core.parallel.joblib_pool import map_joblib
from skewless.core.parallel.threads import one_thread
from skewless.core.types import Array, Matrix, Seed
from skewless.neighbors.graphs import relative_neighbours, spanning_tree
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose, hstack
from skewless.predictors.kernel import Distances
from skewless.splitting.splitter import Splitter
from skewless.thresholds.policy import Threshold

#: Above this majority rows, a minimum spanning tree stands in for the relative neighbourhood graph.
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
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Sadhukhan and Palit, "Lattice and Imbalance Informed Multi-Label Learning".

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = LIIML(random_state=0).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    _f1_rule = "best"

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        threshold: Threshold = None,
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

    def _default_threshold(self) -> float:
        return self._new_model()._default_threshold()

    def _fit_predictor(
        self, X: Matrix, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        limits.check_limit(X.shape[0], limits.LATTICE_ROWS, "rows for LIIML")
        X = best_layout(X)
        seeds = draw_seeds(self.random_state, len(target.names))
        edges = relative_neighbours(X) if X.shape[0] <= GRAPH_ROWS else spanning_tree(X)

        def fit(label: int) -> tuple[Matrix, Predictor]:
            y = target.matrix[:, label]
            seed = seeds[label]
            minority, majority = sorted((y == 1, y == 0), key=np.count_nonzero)
            centres = to_dense(X[:1])
            cost = 1.0
            if minority.any():
                doublings = math.log2(majority.sum() / minority.sum())
                count = math.ceil(minority.sum() / 10)
                sizes = ((minority, count), (majority, math.ceil(count * (1 + doublings))))
                centres = np.vstack([_centres(X, edges, *size, seed) for size in sizes])
                cost = max(1, doublings)
            rows = np.arange(len(y))
            costs = np.where(minority, cost, 1)
            weighted = self.estimator is None or takes_weights(self.estimator)
            rows = rows if weighted else rows.repeat(costs.round().astype(int))
            distances = Distances(best_layout(centres))
            model = self._new_model(seed)._fit_predictor(
                distances.scores(X[rows]),
                Target(y[rows, None], [""]),
                costs if weighted else None,
                Splitter(),
            )
            return distances.centres, compose(distances, model)

        fits = map_joblib(fit, range(len(seeds)), self.n_jobs, is_thread_safe(self.estimator))
        self.centres_ = [centres for centres, _ in fits]
        return hstack([predictor for _, predictor in fits])


def _centres(X: Matrix, edges: Array, members: Array, count: int, seed: int) -> Array:
    within = edges[members[edges].all(axis=1)]
    lattice = canonical((X[within[:, 0]] + X[within[:, 1]]) / 2 if len(within) else X[members])
    distinct = find_copies(lattice)[0]
    if len(distinct) <= count:
        return to_dense(lattice[distinct])
    with one_thread():
        return KMeans(count, n_init=1, random_state=seed).fit(lattice).cluster_centers_
