"""A logistic model per label over the members' evidence, drawn towards one for all labels."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit, logit

from skewless.classify.blend.rows import TrainingRows
from skewless.core.threads import map_threads, spans
from skewless.core.types import Array

#: How hard the shared weights are drawn to 0, and each label's to the shared ones, per unit of
#: standardised evidence. The second of each pair is for the intercept.
SHARED_SHRINKAGE = (2.0, 0.01)
LABEL_SHRINKAGE = (20.0, 1.0)
_CELLS = 200_000
_MOST_STEPS = 30

Slopes = tuple[Array, Array, Array]


def fit_weights(evidence: Sequence[Array], training: TrainingRows, n_jobs: int | None) -> Array:
    """Return each label's weight on each kind of evidence, and last its intercept.

    No weight is negative. A held-out score leans slightly away from its own row's label, and a
    negative weight would learn from that.
    """
    n_rows, n_labels = training.Y.shape
    spreads = np.array([max(float(part.std()), 0.05) for part in evidence] + [1])
    chunks = spans(n_labels, max(1, _CELLS // n_rows))
    features = np.ones((n_labels, len(spreads), n_rows), np.float32)
    for at, part in enumerate(evidence):
        features[:, at] = part.T / spreads[at]
    truth = np.ascontiguousarray(training.Y.T)
    priors = logit(training.rates)[:, None]

    def slopes(labels: slice, weights: Array) -> Slopes:
        given = features[labels].astype(float)
        known = ~np.isnan(truth[labels]) * training.weights
        odds = priors[labels] + (weights[:, None] @ given)[:, 0]
        positive = truth[labels] == 1
        chances = expit(odds)
        loss = -np.log(np.where(positive, chances, 1 - chances) + 1e-300)
        gradient = given @ (known * (chances - positive))[..., None]
        curvature = (given * (known * chances * (1 - chances))[:, None]) @ given.mT
        return (known * loss).sum(axis=1), gradient[..., 0], curvature

    def pooled(weights: Array) -> Slopes:
        parts = zip(
            *map_threads(lambda labels: slopes(labels, weights), chunks, n_jobs), strict=True
        )
        loss, gradient, curvature = (np.concatenate(p).sum(axis=0, keepdims=True) for p in parts)
        return loss, gradient, curvature

    shared = _minimise(pooled, np.zeros((1, len(spreads))), SHARED_SHRINKAGE)

    def own(labels: slice) -> Array:
        start = shared.repeat(labels.stop - labels.start, axis=0)
        return _minimise(lambda weights: slopes(labels, weights), start, LABEL_SHRINKAGE)

    weights = np.vstack(map_threads(own, chunks, n_jobs)) / spreads
    weights[:, -1] += priors[:, 0]
    return weights


def _minimise(slopes: Callable[[Array], Slopes], centre: Array, pull: tuple[float, float]) -> Array:
    """Run Newton's method on several problems at once, halving any step that goes uphill."""
    bounded = np.arange(centre.shape[1]) < centre.shape[1] - 1
    pulls = np.where(bounded, *pull)
    best = centre.copy()
    tried = centre.copy()
    least = np.full(len(centre), np.inf)
    for _ in range(_MOST_STEPS):
        loss, gradient, curvature = slopes(tried)
        loss = loss + (tried - centre) ** 2 @ pulls / 2
        better = loss <= least
        best[better] = tried[better]
        least[better] = loss[better]
        gradient = gradient + pulls * (tried - centre)
        pinned = bounded & (tried <= 1e-3) & (gradient > 0)
        stiffness = np.eye(len(pulls)) * (pulls + 1e15 * pinned)[:, None]
        ahead = tried - np.linalg.solve(curvature + stiffness, gradient[..., None])[..., 0]
        ahead[(bounded & (ahead < 0)) | pinned] = 0
        tried = np.where(better[:, None], ahead, (best + tried) / 2)
        if np.abs(tried - best).max() < 2e-3:
            break
    return best


def chances(evidence: Sequence[Array], weights: Array) -> Array:
    """Return the rows × labels probabilities that weights from `fit_weights` give."""
    return expit(sum((part * weights[:, at] for at, part in enumerate(evidence)), weights[:, -1]))
