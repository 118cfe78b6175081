"""ML-kNN, from Zhang and Zhou, "ML-KNN: A Lazy Learning Approach to Multi-Label Learning"."""

import numpy as np

from skewless.classify.base import Probabilities, Unweighted
from skewless.core.checks import check_count, check_positive
from skewless.core.targets import Target
from skewless.core.types import Array, Matrix, Seed
from skewless.neighbors.knn import k_nearest, k_nearest_to


class MLkNN(Unweighted, Probabilities):
    """Turn the count of neighbours that have a label into its probability, by Bayes' rule.

    Distances are Euclidean, so scale X first. Ties go to the earlier row.

    Parameters
    ----------
    n_neighbors : int, default=10
    smoothing : float, default=1.0
    algorithm : {"exact", "approximate"}, default="exact"
        As in `NaturalNeighbors`.
    threshold : None, "f1", "precision>=P" or "recall>=R", default=None
    random_state : int, RandomState or None, default=None
        Seeds the folds that tune thresholds.
    n_jobs : int, default=None
        Threads. None uses all cores.

    Examples
    --------
    >>> model = MLkNN(2).fit([[0], [1], [3], [10], [11], [13]], [1, 1, 1, 0, 0, 0])
    >>> model.predict_scores([[2]]).round(3)
    array([0.8])
    """

    _wary = False

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        smoothing: float = 1.0,
        algorithm: str = "exact",
        threshold: str | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.smoothing = smoothing
        self.algorithm = algorithm
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_labels(self, X: Matrix, target: Target, weights: Array | None) -> None:
        check_count("n_neighbors", self.n_neighbors)
        check_positive("smoothing", self.smoothing)
        labelled = ~np.isnan(target.matrix).all(axis=1)
        self._X = X[labelled]
        Y = target.matrix[labelled]
        s = self.smoothing
        self._positive = Y == 1
        self._known = Y >= 0
        neighbors = k_nearest(self._X, self.n_neighbors, self.algorithm, self.n_jobs)
        bins = neighbors.shape[1] + 1
        cells = self._count(neighbors) + bins * np.arange(Y.shape[1])

        def joint(value: int) -> Array:
            tallies = np.bincount(cells[value == Y], minlength=bins * Y.shape[1]).reshape(-1, bins)
            rows = tallies.sum(axis=1, keepdims=True)
            return (s + rows) * (s + tallies) / (s * bins + rows)

        present = joint(1)
        absent = joint(0)
        self.posteriors_ = present / (present + absent)

    def _count(self, neighbors: Array) -> Array:
        """Count the neighbours with each label, scaled up for those on which it is unknown."""
        counts, known = np.zeros((2, len(neighbors), self._positive.shape[1]), np.int32)
        for column in neighbors.T:
            counts += self._positive[column]
            known += self._known[column]
        return (counts * neighbors.shape[1] + known // 2) // np.maximum(known, 1)

    def _score_labels(self, X: Matrix) -> Array:
        n_labels, bins = self.posteriors_.shape
        neighbors = k_nearest_to(X, self._X, bins - 1, self.algorithm, self.n_jobs)
        return self.posteriors_[np.arange(n_labels), self._count(neighbors)]
