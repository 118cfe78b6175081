"""A linear SVM for each label, with or without sampling."""

import warnings

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning

from skewless.classify.base import CERTAIN_MARGIN, LabelClassifier, training_rows
from skewless.classify.svm.solvers import GRAM_ROWS, DescentSolver, GramSolver, Plane
from skewless.core import limits
from skewless.core.arrays.checks import check_positive
from skewless.core.arrays.targets import Target
from skewless.core.parallel.cluster import cluster_threads, run_jobs
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array, Matrix, Seed
from skewless.predictors.base import Predictor
from skewless.predictors.linear import Linear
from skewless.sampling.nanuml import NaNUML
from skewless.splitting.splitter import Splitter
from skewless.thresholds.policy import Threshold


class LinearLabels(LabelClassifier):
    """A classifier whose scores are the margins of one hinge-loss linear SVM per label."""

    C: float
    n_jobs: int | None
    coef_: Array
    intercept_: Array

    def _new_sampler(self) -> BaseEstimator | None:
        raise NotImplementedError

    def _class_costs(self, positive: Array) -> Array:
        """Return the cost of each of one label's training rows, negated for negatives."""
        return np.where(positive, self.C, -self.C)

    def _fit_predictor(
        self, X: Matrix, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        check_positive("C", self.C)
        limits.check_weights(X.shape[1], len(target.names))
        self.sampler_ = self._new_sampler()
        weights = np.ones(X.shape[0]) if weights is None else weights
        kept = training_rows(self.sampler_, X, target) & (weights > 0)[:, None]
        # On a cluster each worker takes a block of labels.
        blocks = spans(kept.shape[1], -(-kept.shape[1] // max(1, cluster_threads())))
        shared = (clone(self), X, target.matrix, kept, weights)
        solved = run_jobs(_solve_labels, [(shared, block) for block in blocks])
        planes = [plane for block in solved for plane in block]
        self.coef_ = np.array([plane.weights for plane in planes])
        self.intercept_ = np.array([plane.intercept for plane in planes])
        if not all(plane.converged for plane in planes):
            message = "The SVM stopped before it converged; scale the features, or lower C."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return Linear(self.coef_, self.intercept_)


def _solve_labels(
    shared: tuple[LinearLabels, Matrix, Array, Array, Array], labels: slice
) -> list[Plane]:
    model, X, Y, kept, weights = shared
    solver = GramSolver(X, model.n_jobs) if X.shape[0] <= GRAM_ROWS else DescentSolver(X)

    def fit(label: int) -> Plane:
        rows = np.flatnonzero(kept[:, label])
        positive = Y[rows, label] == 1
        if positive.all() or not positive.any():
            return Plane(np.zeros(X.shape[1]), CERTAIN_MARGIN * (2 * positive.any() - 1), True)
        return solver.solve(rows, model._class_costs(positive) * weights[rows])

    return map_threads(fit, range(labels.start, labels.stop), model.n_jobs)


class NaNUMLClassifier(LinearLabels):
    """The paper's whole method: `NaNUML`, then a linear SVM for each label.

    It matches `PerLabelClassifier(SVC(kernel="linear"), sampler=NaNUML())`, but all labels share
    one Gram matrix. Above 5,000 rows it uses dual coordinate descent instead. Scale X first.

    Parameters
    ----------
    alpha, protect, trim, spare, neighbors, algorithm
        As in `NaNUML`.
    C : float, default=1.0
        The cost of a margin error.
    threshold : policy, default=None
        As in `PerLabelClassifier`.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    coef_ : array of shape (labels, features)
    intercept_, thresholds_ : arrays of shape (labels,)
    sampler_ : NaNUML
    classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Palit and Sadhukhan, "Parameter-Free Undersampling for Multi-Label Data".

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = NaNUMLClassifier(random_state=0).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        alpha: float = 0.5,
        *,
        protect: float = 0.1,
        trim: str = "negatives",
        spare: str | None = None,
        neighbors: BaseEstimator | None = None,
        algorithm: str = "exact",
        C: float = 1.0,
        threshold: Threshold = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.protect = protect
        self.trim = trim
        self.spare = spare
        self.neighbors = neighbors
        self.algorithm = algorithm
        self.C = C
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _new_sampler(self) -> NaNUML:
        return NaNUML(**{name: getattr(self, name) for name in NaNUML().get_params(deep=False)})


class BaselineSVM(LinearLabels):
    """The same SVM as `NaNUMLClassifier`'s: plain, with class weights, or after a sampler."""

    def __init__(
        self,
        *,
        sampler: BaseEstimator | None = None,
        balanced: bool = False,
        C: float = 1.0,
        threshold: Threshold = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.sampler = sampler
        self.balanced = balanced
        self.C = C
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _new_sampler(self) -> BaseEstimator | None:
        return None if self.sampler is None else clone(self.sampler)

    def _class_costs(self, positive: Array) -> Array:
        costs = super()._class_costs(positive)
        share = positive.mean()
        return costs / (2 * np.where(positive, share, 1 - share)) if self.balanced else costs
