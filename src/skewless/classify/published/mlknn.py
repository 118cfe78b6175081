"""Multi-label k nearest neighbours (ML-kNN)."""

import numpy as np

from skewless.classify.base import Probabilities, Unweighted
from skewless.core.arrays.checks import check_count, check_positive
from skewless.core.arrays.targets import Target
from skewless.core.types import Array, Matrix, Seed
from skewless.neighbors.knn import k_nearest
from skewless.predictors.base import Predictor
from skewless.predictors.neighbors import NeighborCounts, count_labels
from skewless.splitting.splitter import Splitter
from skewless.thresholds.policy import Threshold


class MLkNN(Unweighted, Probabilities):
    """Turn the count of neighbours that have a label into its probability, by Bayes' rule.

    Distances are Euclidean, so scale X first. Ties go to the earlier row.

    Parameters
    ----------
    n_neighbors : int, default=10
    smoothing : float, default=1.0
    algorithm : {"exact", "approximate"}, default="exact"
        As in `NaturalNeighbors`.
    threshold : policy, default=None
    random_state : int, RandomState or None, default=None
        Seeds the folds that tune thresholds.
    n_jobs : int, default=None
        Threads. None uses all cores.

    Examples
    --------
    >>> model = MLkNN(2).fit([[0], [1], [3], [10], [11], [13]], [1, 1, 1, 0, 0, 0])
    >>> model.predict_scores([[2]]).round(3)
    array([0.8])

    Attributes
    ----------
    posteriors_ : array of shape (labels, n_neighbors + 1)
        Each label's probability at each count of neighbours.
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Zhang and Zhou, "ML-KNN: A Lazy Learning Approach to Multi-Label Learning".
    """

    _f1_rule = "best"

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        smoothing: float = 1.0,
        algorithm: str = "exact",
        threshold: Threshold = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.smoothing = smoothing
        self.algorithm = algorithm
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_predictor(
        self, X: Matrix, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        check_count("n_neighbors", self.n_neighbors)
        check_positive("smoothing", self.smoothing)
        labelled = ~np.isnan(target.matrix).all(axis=1)
        X = X[labelled]
        labels = np.nan_to_num(target.matrix[labelled], nan=-1).astype(np.int8)
        neighbors = k_nearest(X, self.n_neighbors, self.algorithm, self.n_jobs)
        n_labels = labels.shape[1]
        n_counts = neighbors.shape[1] + 1
        bins = count_labels(labels, neighbors) + n_counts * np.arange(n_labels)

        def joint(value: int) -> Array:
            """Return the prior of a class times the likelihood of each count."""
            tallies = np.bincount(bins[labels == value], minlength=n_counts * n_labels)
            tallies = tallies.reshape(n_labels, n_counts)
            rows = tallies.sum(axis=1, keepdims=True)
            prior = self.smoothing + rows
            return prior * (self.smoothing + tallies) / (self.smoothing * n_counts + rows)

        present = joint(1)
        self.posteriors_ = present / (present + joint(0))
        return NeighborCounts(X, labels, self.posteriors_, self.algorithm)
