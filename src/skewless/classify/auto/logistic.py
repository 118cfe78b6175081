"""A logistic model per label over the members' log odds, drawn towards one for all labels."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit, logit

from skewless.classify.auto.rows import TrainingRows
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.types import Array

#: How hard the shared weights are drawn to 0, and each label's to the shared ones, per unit of
#: a standardised input. The second of each pair is for the intercept.
SHARED_SHRINKAGE = (2.0, 0.01)
LABEL_SHRINKAGE = (20.0, 1.0)
_VALUES_AT_ONCE = 200_000
_MOST_STEPS = 30

#: A loss, its gradient and its Hessian, for each of several problems.
Derivatives = tuple[Array, Array, Array]


def fit_weights(inputs: Sequence[Array], training: TrainingRows, n_jobs: int | None) -> Array:
    """Return each label's weight on each input, and last its intercept.

    No weight is negative. A held-out score leans slightly away from its own row's label, and a
    negative weight would learn from that.
    """
    n_rows, n_labels = training.Y.shape
    deviations = np.array([max(float(part.std()), 0.05) for part in inputs] + [1])
    chunks = spans(n_labels, max(1, _VALUES_AT_ONCE // n_rows))
    features = np.ones((n_labels, len(deviations), n_rows), np.float32)
    for at, part in enumerate(inputs):
        features[:, at] = part.T / deviations[at]
    truth = np.ascontiguousarray(training.Y.T)
    priors = logit(training.rates)[:, None]

    def derivatives(labels: slice, weights: Array) -> Derivatives:
        given = features[labels].astype(float)
        known = ~np.isnan(truth[labels]) * training.weights
        odds = priors[labels] + (weights[:, None] @ given)[:, 0]
        positive = truth[labels] == 1
        probabilities = expit(odds)
        loss = -np.log(np.where(positive, probabilities, 1 - probabilities) + 1e-300)
        gradient = given @ (known * (probabilities - positive))[..., None]
        hessian = (given * (known * probabilities * (1 - probabilities))[:, None]) @ given.mT
        return (known * loss).sum(axis=1), gradient[..., 0], hessian

    def pooled(weights: Array) -> Derivatives:
        parts = zip(
            *map_threads(lambda labels: derivatives(labels, weights), chunks, n_jobs), strict=True
        )
        loss, gradient, hessian = (np.concatenate(p).sum(axis=0, keepdims=True) for p in parts)
        return loss, gradient, hessian

    shared = _minimise(pooled, np.zeros((1, len(deviations))), SHARED_SHRINKAGE)

    def own(labels: slice) -> Array:
        start = shared.repeat(labels.stop - labels.start, axis=0)
        return _minimise(lambda weights: derivatives(labels, weights), start, LABEL_SHRINKAGE)

    weights = np.vstack(map_threads(own, chunks, n_jobs)) / deviations
    weights[:, -1] += priors[:, 0]
    return weights


def blended_loss(inputs: Sequence[Array], training: TrainingRows, n_jobs: int | None) -> float:
    """Return the log loss that the inputs have with their best weights."""
    weights = fit_weights(inputs, training, n_jobs)
    intercepts = weights[:, -1] - logit(training.rates)
    weighted = (one * weights[:, at] for at, one in enumerate(inputs))
    return training.log_loss(sum(weighted, intercepts))


def _minimise(
    derivatives: Callable[[Array], Derivatives], centre: Array, shrinkage: tuple[float, float]
) -> Array:
    """Run Newton's method on several problems at once, halving any step that goes uphill."""
    bounded = np.arange(centre.shape[1]) < centre.shape[1] - 1
    penalties = np.where(bounded, *shrinkage)
    best = centre.copy()
    candidate = centre.copy()
    least = np.full(len(centre), np.inf)
    for _ in range(_MOST_STEPS):
        loss, gradient, hessian = derivatives(candidate)
        loss = loss + (candidate - centre) ** 2 @ penalties / 2
        better = loss <= least
        best[better] = candidate[better]
        least[better] = loss[better]
        gradient = gradient + penalties * (candidate - centre)
        pinned = bounded & (candidate <= 1e-3) & (gradient > 0)
        ridge = np.eye(len(penalties)) * (penalties + 1e15 * pinned)[:, None]
        ahead = candidate - np.linalg.solve(hessian + ridge, gradient[..., None])[..., 0]
        ahead[(bounded & (ahead < 0)) | pinned] = 0
        candidate = np.where(better[:, None], ahead, (best + candidate) / 2)
        if np.abs(candidate - best).max() < 2e-3:
            break
    return best
