"""Intervals for shares and for PR-AUC, and whether a label was learnt at all."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from skewless.core.types import Array

#: The share of intervals that hold the truth, and the normal quantile that goes with it.
COVERAGE = 0.95
_Z = float(special.ndtri((1 + COVERAGE) / 2))

#: A label is clearly above chance when luck would do as well less often than this. It is strict
#: because scores from overlapping folds vary more than independent ones do.
CHANCE_LEVEL = 0.002


def lower_bound(hits: ArrayLike, trials: ArrayLike, confidence: float) -> Array:
    """Return Clopper and Pearson's exact one-sided lower bound on a share."""
    hits = np.asarray(hits)
    bound = special.betaincinv(np.maximum(hits, 1), trials - hits + 1, 1 - confidence)
    return np.where(hits > 0, bound, 0.0)


def upper_bound(hits: ArrayLike, trials: ArrayLike, confidence: float) -> Array:
    """Return the matching upper bound."""
    return 1 - lower_bound(np.subtract(trials, hits), trials, confidence)


def share_interval(hits: ArrayLike, trials: ArrayLike) -> tuple[Array, Array]:
    """Return the exact two-sided interval of a share; NaN where there are no trials."""
    each_side = (1 + COVERAGE) / 2
    undefined = np.where(np.greater(trials, 0), 0, np.nan)
    low = lower_bound(hits, trials, each_side)
    high = upper_bound(hits, trials, each_side)
    return low + undefined, high + undefined


def pr_auc_interval(pr_auc: ArrayLike, positives: ArrayLike) -> tuple[Array, Array]:
    """Return Wilson's interval, taking PR-AUC as a share of the positives.

    That view is from Boyd, Eng and Page, "Area under the Precision-Recall Curve: Point Estimates
    and Confidence Intervals".
    """
    area = np.asarray(pr_auc, float)
    weight = _Z**2 / np.where(np.greater(positives, 0), positives, np.nan)
    centre = area + weight / 2
    margin = np.sqrt(weight * np.maximum(area * (1 - area), 0) + weight**2 / 4)
    return (centre - margin) / (1 + weight), np.minimum((centre + margin) / (1 + weight), 1)


def is_above_chance(auc: float, hits: int, flagged: int, positives: int, negatives: int) -> bool:
    """Whether a label's ranking, or the precision of its alerts, is clearly better than luck.

    The first is Mann and Whitney's test. The second catches a model that finds a few positives
    for sure and knows nothing of the others.
    """
    if not positives or not negatives:
        return False
    rows = positives + negatives
    error = math.sqrt((rows + 1) / (12 * positives * negatives))
    by_ranking = special.ndtr((0.5 - auc) / error)
    by_precision = special.bdtrc(hits - 1, flagged, positives / rows) if hits > 1 else 1
    return bool(by_ranking < CHANCE_LEVEL or by_precision < CHANCE_LEVEL)
