"""Intervals for shares and for PR-AUC, and whether a label was learnt at all.

Rows of one entity or one period resemble each other, so they hold less evidence than as many
independent rows would. The *design effect* says how much less: dividing the counts by it gives
the counts of independent rows that would be as informative (Korn and Graubard, "Confidence
intervals for proportions with small expected number of positive counts estimated from survey
data").
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from skewless.core.types import Array

#: The share of intervals that hold the truth, and the normal quantile that goes with it.
COVERAGE = 0.95
Z = float(special.ndtri((1 + COVERAGE) / 2))

#: A label is clearly above chance when luck would do as well less often than this. It is strict
#: because scores from overlapping folds vary more than independent ones do.
CHANCE_LEVEL = 0.002


def share_of(part: ArrayLike, whole: ArrayLike) -> Array:
    """Divide counts, which may be weighted. A share of nothing is 0."""
    return np.divide(part, np.where(np.greater(whole, 0), whole, np.inf))


def lower_bound(successes: ArrayLike, trials: ArrayLike, confidence: float) -> Array:
    """Return Clopper and Pearson's exact one-sided lower bound on a share."""
    successes = np.asarray(successes)
    any_success = successes > 0
    first_shape = np.where(any_success, successes, 1)
    bound = special.betaincinv(first_shape, trials - successes + 1, 1 - confidence)
    return np.where(any_success, bound, 0.0)


def upper_bound(successes: ArrayLike, trials: ArrayLike, confidence: float) -> Array:
    """Return the matching upper bound."""
    return 1 - lower_bound(np.subtract(trials, successes), trials, confidence)


def share_interval(
    successes: ArrayLike, trials: ArrayLike, design_effect: ArrayLike = 1
) -> tuple[Array, Array]:
    """Return the exact two-sided interval of a share; NaN where there are no trials.

    A design effect widens it to Wilson's interval on the effective number of trials. The exact
    one would be far too wide there, since it allows for counts being whole numbers.
    """
    each_side = (1 + COVERAGE) / 2
    trials = np.where(np.greater(trials, 0), trials, np.nan)
    low, high = wilson_interval(successes / trials, trials / design_effect)
    low = np.minimum(low, lower_bound(successes, trials, each_side))
    return low, np.maximum(high, upper_bound(successes, trials, each_side))


def wilson_interval(share: ArrayLike, trials: ArrayLike) -> tuple[Array, Array]:
    """Return Wilson's interval of a share.

    It serves for PR-AUC too, taken as a share of the positives: see Boyd, Eng and Page, "Area under
    the Precision-Recall Curve: Point Estimates and Confidence Intervals".
    """
    share = np.asarray(share, float)
    weight = Z**2 / np.where(np.greater(trials, 0), trials, np.nan)
    centre = share + weight / 2
    margin = np.sqrt(weight * np.maximum(share * (1 - share), 0) + weight**2 / 4)
    low, high = (centre - margin) / (1 + weight), (centre + margin) / (1 + weight)
    return np.maximum(low, 0), np.minimum(high, 1)


def jackknife_variance(without_blocks: Array) -> float:
    """Return an estimate's variance, from its values when each block is left out in turn."""
    values = without_blocks[~np.isnan(without_blocks)]
    return float((len(values) - 1) * values.var()) if len(values) > 1 else math.nan


def with_drift(variance: float, steady_variance: float, n_periods: float) -> float:
    """Add to the variance of a mean over periods the drift that the next period will show.

    Whatever `variance` has beyond `steady_variance`, its value if nothing drifted, comes from true
    differences between the periods. Those average out in the mean, but a period to come has its
    own in full. If the measure wanders as a random walk does, that period's expected squared
    distance from the mean is twice that of the past ones.
    """
    return variance + 2 * n_periods * max(variance - steady_variance, 0)


def effective_blocks(sizes: Array) -> float:
    """Return Kish's count of blocks: 1 if one block holds everything, and all if they are equal."""
    return float(sizes.sum() ** 2 / np.square(sizes, dtype=float).sum())


def design_effect(variance: float, independent_variance: float, n_blocks: float) -> float:
    """Return how many rows are as informative as one independent row. It is at least 1.

    A variance that was measured on few blocks is itself unsure, so it counts for more, as
    Student's t does against the normal distribution.
    """
    quantile = special.stdtrit(max(n_blocks - 1, 1), (1 + COVERAGE) / 2)
    return max(float(variance / independent_variance * (quantile / Z) ** 2), 1)


def share_design_effect(
    successes: Array, trials: Array, *, drifts: bool, of_entities: float = 1
) -> float:
    """Return the design effect of a share, from its counts in each block.

    `drifts` says that the blocks are spans of time. Differences between them that the design
    effect `of_entities` accounts for are not drift. It is NaN for a share of 0 or 1, or of nothing.
    """
    if not trials.any():
        return math.nan
    other_trials = np.where(trials < trials.sum(), trials.sum() - trials, np.nan)
    without_blocks = (successes.sum() - successes) / other_trials
    share = successes.sum() / trials.sum()
    return jackknife_design_effect(
        share, without_blocks, trials, drifts=drifts, of_entities=of_entities
    )


def jackknife_design_effect(
    share: float, without_blocks: Array, trials: Array, *, drifts: bool, of_entities: float = 1
) -> float:
    """Do the same from the share's value without each block, and the trials in each."""
    if not 0 < share < 1:
        return math.nan
    total = float(trials.sum())
    variance = jackknife_variance(without_blocks)
    if np.count_nonzero(trials) == 1 or math.isnan(variance):
        return max(total, 1)  # one block is one piece of evidence
    n_blocks = effective_blocks(trials)
    independent_variance = share * (1 - share) / total
    if drifts:
        variance = with_drift(variance, of_entities * independent_variance, n_blocks)
    return min(design_effect(variance, independent_variance, n_blocks), max(total, 1))


def rate_drift_effect(pr_auc: float, positives: Array, rows: Array) -> float:
    """Return the design effect that a drifting rate alone gives to the PR-AUC of a period to come.

    The counts are for each period. Whatever the model does, the odds of its precision are
    proportional to the label's rate.
    """
    expected = rows[rows > 0] * positives.sum() / rows.sum()
    chi_squared = np.sum((positives[rows > 0] - expected) ** 2 / expected)
    # This is the rate's relative variance times the positives. It counts twice, as in `with_drift`.
    excess = max(chi_squared - (len(expected) - 1), 0)
    return float(min(1 + 2 * excess * pr_auc * (1 - pr_auc), positives.sum()))


def chance_auc_variance(positives: float, negatives: float) -> float:
    """Return the variance of the AUC of random scores on independent rows."""
    return (positives + negatives + 1) / (12 * positives * negatives)


def is_above_chance(
    auc: float, true_positives: float, flagged: float, positives: float, negatives: float
) -> bool:
    """Whether a label's ranking, or the precision of its alerts, is clearly better than luck.

    The first is Mann and Whitney's test. The second, a binomial test, catches a model that finds
    a few positives for sure and knows nothing of the others.
    """
    if not positives or not negatives:
        return False
    by_ranking = special.ndtr((0.5 - auc) / math.sqrt(chance_auc_variance(positives, negatives)))
    by_precision = 1.0
    if true_positives > 1:
        base_rate = positives / (positives + negatives)
        by_precision = special.betainc(true_positives, flagged - true_positives + 1, base_rate)
    return bool(by_ranking < CHANCE_LEVEL or by_precision < CHANCE_LEVEL)
