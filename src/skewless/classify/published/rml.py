"""Reverse multi-label learning (RML)."""

from collections.abc import Sequence

import numpy as np

from skewless.classify.base import THRESHOLD_FOLDS, Unweighted
from skewless.classify.published.standardised import Design, gather, project, standardise, unscaled
from skewless.core.arrays.checks import best_layout, check_positive
from skewless.core.arrays.targets import Target, has_both_classes
from skewless.core.parallel.kernels import kernel
from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array, Matrix, Seed
from skewless.metrics.prediction import measure
from skewless.predictors.base import Predictor
from skewless.predictors.linear import Linear
from skewless.splitting.splitter import Splitter
from skewless.thresholds.policy import Threshold

MOST_PLANES = 200
TOLERANCE = 1e-3


class RML(Unweighted):
    """A linear model per label that minimises a convex bound on 1 − F1, by cutting planes.

    This is an approximation: the objective was reconstructed from summaries of the paper. It
    standardises the features itself.

    Parameters
    ----------
    penalties : float or list of float, default=(10, 100, 1000)
        The weight of ‖w‖²/2, per row. The one with the best held-out macro-F1 serves all labels.
        Smaller ones converge very slowly.
    threshold, random_state
        As in `PerLabelClassifier`.
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    penalty_ : float
    coef_, intercept_ : arrays
        On the features as they were given.
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Petterson and Caetano, "Reverse Multi-Label Learning".

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = RML(penalties=1).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    _f1_rule = "best"

    def __init__(
        self,
        *,
        penalties: float | Sequence[float] = (10, 100, 1000),
        threshold: Threshold = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.penalties = penalties
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_predictor(
        self, X: Matrix, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        X = best_layout(X)
        Y = target.matrix
        penalties = np.ravel(self.penalties).tolist()
        for penalty in penalties or [None]:
            check_positive("Each of penalties", penalty)

        def held_out_f1(penalty: float) -> float:
            scores = np.vstack(
                [
                    Linear(*self._solve(X[train], Y[train], penalty)).scores(X[test])
                    for train, test in folds
                ]
            )
            truth = np.vstack([Y[test] for _, test in folds])
            return measure(truth, scores > 0, None, target.names)["macro_f1"]

        self.penalty_ = penalties[0]
        if len(penalties) > 1 and splitter.can_split(len(Y)):
            folds = splitter.folds(Y, THRESHOLD_FOLDS, self.random_state)
            self.penalty_ = max(penalties, key=held_out_f1)
        self.coef_, self.intercept_ = self._solve(X, Y, self.penalty_)
        return Linear(self.coef_, self.intercept_)

    def _solve(self, X: Matrix, Y: Array, penalty: float) -> tuple[Array, Array]:
        design = standardise(X)
        varied = has_both_classes(Y)

        def fit(label: int) -> tuple[Array, float]:
            positives, negatives = (np.flatnonzero(Y[:, label] == value) for value in (1, 0))
            if not varied[label]:
                return np.zeros(X.shape[1]), 1.0 if len(positives) else -1.0
            strength = float(penalty * (len(positives) + len(negatives)))
            return unscaled(design, fit_plane(design, positives, negatives, strength))

        coef, intercept = zip(*map_threads(fit, range(Y.shape[1]), self.n_jobs), strict=True)
        return np.array(coef), np.array(intercept)


@kernel
def fit_plane(design: Design, positives: Array, negatives: Array, strength: float) -> Array:
    """Minimise strength·‖w‖²/2 + the largest of 1 − F1(u, y) + (u − y)·Xw over all sets u."""
    # Plane 0 is u = y, which turns the dual's Σα ≤ 1 into an equality.
    planes = np.zeros((MOST_PLANES + 1, len(design.mean) + 1))
    losses = np.zeros(MOST_PLANES + 1)
    products = np.zeros((MOST_PLANES + 1, MOST_PLANES + 1))
    shares = np.zeros(MOST_PLANES + 1)
    shares[0] = 1
    w = np.zeros(planes.shape[1])
    for new in range(1, MOST_PLANES + 1):
        of_positives = project(design, positives, w)
        of_negatives = project(design, negatives, w)
        good = np.argsort(-of_positives)
        bad = np.argsort(-of_negatives)
        true_positives, errors = worst_set(of_positives[good], of_negatives[bad])
        wrong = np.append(positives[good[true_positives:]], negatives[bad[:errors]])
        signs = np.append(np.ones(len(positives) - true_positives), -np.ones(errors))
        planes[new] = gather(design, wrong, signs)
        losses[new] = 1 - 2 * true_positives / (true_positives + errors + len(positives))
        breaches = losses[: new + 1] - planes[: new + 1] @ w
        if breaches[new] - breaches[:new].max() < TOLERANCE:
            break
        products[new, : new + 1] = planes[: new + 1] @ planes[new] / strength
        products[: new + 1, new] = products[new, : new + 1]
        _share_out(shares, breaches, products)
        w = shares[: new + 1] @ planes[: new + 1] / strength
    return w


@kernel
def worst_set(positives: Array, negatives: Array) -> tuple[int, int]:
    """Return how many of each class's scores, sorted falling, the most violating set takes."""
    count = len(positives)
    sums = np.append(0.0, np.cumsum(negatives))
    best = -np.inf
    counts = (0, 0)
    taken = 0.0
    for true_positives in range(count + 1):
        # The objective is concave in the negatives taken, so bisection finds its top.
        low = 0
        high = len(negatives)
        while low < high:
            middle = (low + high) // 2
            size = true_positives + middle + count
            rises = negatives[middle] + 2 * true_positives / (size * (size + 1)) > 0
            low, high = (middle + 1, high) if rises else (low, middle)
        value = taken + sums[low] - 2 * true_positives / (true_positives + low + count)
        if value > best:
            best = value
            counts = (true_positives, low)
        taken += positives[min(true_positives, count - 1)]
    return counts


@kernel
def _share_out(shares: Array, breaches: Array, products: Array) -> None:
    """Solve the dual, by moving weight from the slackest plane in use to the most breached."""
    for _ in range(50 * len(breaches)):
        up = breaches.argmax()
        down = -1
        for plane in range(len(breaches)):
            if shares[plane] > 0 and (down < 0 or breaches[plane] < breaches[down]):
                down = plane
        gap = breaches[up] - breaches[down]
        if gap < TOLERANCE / 10:
            return
        curvature = products[up, up] + products[down, down] - 2 * products[up, down]
        step = min(shares[down], gap / max(curvature, 1e-300))
        shares[up] += step
        shares[down] -= step
        for plane in range(len(breaches)):
            breaches[plane] -= step * (products[up, plane] - products[down, plane])
