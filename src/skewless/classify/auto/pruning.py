"""Linear members with many labels, which are fitted in blocks and keep only their main weights.

A weight for each of 50,000 words and 2,000 tags takes 400 MB, and nearly all are close to zero.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from skewless.classify.auto.rows import TrainingRows
from skewless.core.parallel.threads import spans
from skewless.core.types import Array, Matrix
from skewless.predictors.linear import Linear

#: The most weights that are worked on at once. A member with no more keeps them all.
MOST_DENSE = 5_000_000
#: A larger member keeps this many weights in all, or this many a label if that is more.
KEPT = 1_000_000
KEPT_PER_LABEL = 500
#: The binary digits that those weights are rounded to, so that they compress well.
_BITS = 8


def fit_in_blocks(fit: Callable[[slice], Linear], X: Matrix, training: TrainingRows) -> Linear:
    """Join the linear models of X that `fit` gives for some labels at a time."""
    n_labels = len(training.rates)
    blocks = spans(n_labels, max(MOST_DENSE // X.shape[1], 1))
    if len(blocks) == 1:
        return fit(blocks[0])
    # A label with more positives has learnt about more features.
    shares = np.sqrt(np.minimum(training.rates, 1 - training.rates))
    counts = np.ceil(max(KEPT, KEPT_PER_LABEL * n_labels) * shares / shares.sum()).astype(int)
    parts = [pruned(fit(labels), X, counts[labels]) for labels in blocks]
    coef = sparse.vstack([part.coef for part in parts], format="csr")
    return Linear(coef, np.concatenate([part.intercept for part in parts]))


def pruned(linear: Linear, X: Matrix, counts: Array) -> Linear:
    """Keep each label's `counts` largest weights. Its intercept gets the others' mean effect."""
    kept = np.array(linear.coef, order="C")
    for weights, count in zip(kept, counts, strict=True):
        if count < len(weights):
            weights[np.argpartition(np.abs(weights), -count)[:-count]] = 0
    coef = sparse.csr_matrix(kept)
    fractions, exponents = np.frexp(coef.data)
    coef.data = np.ldexp(np.rint(fractions * 2**_BITS), exponents - _BITS)
    means = np.asarray(X.mean(axis=0)).ravel()
    return Linear(coef, linear.intercept + linear.coef @ means - coef @ means)
