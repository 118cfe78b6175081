"""Whether a difference between two methods is more than the luck of the folds."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from skewless.core.types import Array

#: A p-value under this is a finding.
LEVEL = 0.05


class Difference(NamedTuple):
    """A mean difference with its 95% interval and two-sided p-value."""

    difference: float
    low: float
    high: float
    p_value: float


def corrected_t_test(differences: Array, test_to_train: float) -> Difference:
    """Nadeau and Bengio's resampled t-test, which allows for training sets that overlap."""
    differences = differences[~np.isnan(differences)]
    count = len(differences)
    mean = float(differences.mean()) if count else np.nan
    if count < 2:
        return Difference(mean, np.nan, np.nan, np.nan)
    error = np.sqrt((1 / count + test_to_train) * differences.var(ddof=1))
    p_value = 2 * stats.t.sf(abs(mean) / error, count - 1) if error else float(mean == 0)
    margin = stats.t.ppf(1 - LEVEL / 2, count - 1) * error
    # Every measure lies between 0 and 1, so no two can be further apart than 1.
    return Difference(mean, max(mean - margin, -1.0), min(mean + margin, 1.0), float(p_value))


def verdict(gain: float, p_value: float) -> str:
    """Return "better", "worse" or "cannot tell"."""
    return ("better" if gain > 0 else "worse") if p_value < LEVEL else "cannot tell"
