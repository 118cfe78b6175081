"""Which methods reduce to what a model file holds, and reducing them."""

import numpy as np
from sklearn.base import BaseEstimator

from skewless.classify.base import CERTAIN_MARGIN
from skewless.core.targets import Target, has_both_classes
from skewless.model.scorers import LinearScorer


def linear_scorer(model: BaseEstimator, target: Target) -> LinearScorer:
    """Return a line for each label, or each class: both of two, and those these rows lack."""
    inner = getattr(model, "model_", model)
    coef = inner.coef_
    intercept = inner.intercept_
    if target.classes is None:
        constant = ~has_both_classes(target.matrix)
        certain = CERTAIN_MARGIN * (2 * (target.matrix == 1).any(axis=0) - 1)
        return LinearScorer(coef, np.where(constant, certain, intercept))
    seen = model.classes_.astype(int)
    signs = np.array([-1, 1]) if len(seen) == 2 else np.ones(len(seen))
    lines = np.zeros((len(target.classes), coef.shape[1]))
    intercepts = np.full(len(target.classes), -CERTAIN_MARGIN)
    lines[seen] = signs[:, None] * coef
    intercepts[seen] = signs * intercept
    return LinearScorer(lines, intercepts)
