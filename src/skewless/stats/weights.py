"""How much evidence weighted rows hold.

A measure counts each row by its weight. Its uncertainty depends on the number of *effective rows*:
the unweighted rows that would be as informative (Kish, "Survey Sampling"). A weighted count,
divided by the *effective weight* of its rows, gives that number. So multiplying all weights by a
constant changes no interval.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from skewless.core.types import Array

#: With fewer false alarms, their effective weight is that of so many highest-scoring negatives.
FEWEST_FALSE_ALARMS = 10


def effective_weight(weights: Array, default: float = 1.0) -> float:
    """Return the weight of one effective row, or `default` if the rows have no weight.

    >>> effective_weight(np.array([5.0, 5.0])), effective_weight(np.array([1.0, 3.0]))
    (5.0, 2.5)
    """
    return float(weights @ weights / weights.sum()) if weights.any() else default


def running_effective_weights(weights: Array, counts: Array | int, default: float) -> Array:
    """Return the effective weight of the first `counts` negatives, which fall in score."""
    if len(weights) == 0:
        return np.full(np.shape(counts), default)
    last = np.minimum(np.maximum(counts, FEWEST_FALSE_ALARMS), len(weights)) - 1
    return np.cumsum(np.square(weights))[last] / np.cumsum(weights)[last]


class EffectiveWeights(NamedTuple):
    """The effective weights of one label's positives, its false alarms, and all its negatives.

    Each is a number, or an array with one for each label or threshold. Without weights all are 1.
    """

    positive_weight: Any = 1.0
    false_alarm_weight: Any = 1.0
    negative_weight: Any = 1.0

    @classmethod
    def of(cls, truth: Array, predicted: Array, scores: Array, weights: Array | None) -> Self:
        """Measure one label's rows."""
        if weights is None:
            return cls()
        usual = effective_weight(weights)
        negatives = np.flatnonzero((truth == 0) & (weights > 0))
        falling = weights[negatives[np.argsort(-scores[negatives])]]
        n_false_alarms = int(np.count_nonzero(predicted[negatives] == 1))
        return cls(
            effective_weight(weights[truth == 1], usual),
            float(running_effective_weights(falling, n_false_alarms, usual)),
            effective_weight(falling, usual),
        )

    def of_precision(self, precision: Any) -> Any:
        """Return the effective weight of the alerts, for a precision or a PR-AUC."""
        return _of_share(precision, self.positive_weight, self.false_alarm_weight)

    def of_alert_rate(self, rate: Any, precision: Any) -> Any:
        """Return the effective weight of the rows, for the share of them that is flagged."""
        of_alerts = _between(self.false_alarm_weight, self.positive_weight, precision)
        return _of_share(rate, of_alerts, self.negative_weight)

    def effective_counts(
        self, true_positives: float, flagged: float, positives: float, negatives: float
    ) -> Array:
        """Return the same four weighted counts in effective rows."""
        of_negatives = max(self.false_alarm_weight, self.negative_weight)
        found = true_positives / self.positive_weight
        alerts = found + (flagged - true_positives) / of_negatives
        return np.array([found, alerts, positives / self.positive_weight, negatives / of_negatives])


def _of_share(share: Any, of_successes: Any, of_failures: Any) -> Any:
    """Return the effective weight that gives a weighted share its variance.

    The rarer outcome decides it: a high precision is as uncertain as its few false alarms are.
    """
    return _between(of_successes, of_failures, share)


def _between(start: Any, end: Any, share: Any) -> Any:
    return start + np.nan_to_num(share) * (end - start)
