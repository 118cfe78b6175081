"""Whether a difference between two methods is more than the luck of the folds."""

from typing import NamedTuple

import numpy as np
from scipy import special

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
    return _t_test(mean, np.sqrt((1 / count + test_to_train) * differences.var(ddof=1)), count)


def jackknife(estimate: float, without_blocks: Array) -> Difference:
    """Test an estimate by how it varies when each block of rows is left out in turn."""
    values = without_blocks[~np.isnan(without_blocks)]
    if len(values) < 2:
        return Difference(estimate, np.nan, np.nan, np.nan)
    return _t_test(estimate, np.sqrt((len(values) - 1) * values.var()), len(values))


def _t_test(mean: float, error: float, count: int) -> Difference:
    p_value = 2 * special.stdtr(count - 1, -abs(mean) / error) if error else float(mean == 0)
    margin = special.stdtrit(count - 1, 1 - LEVEL / 2) * error
    # Every measure lies between 0 and 1, so no two can be further apart than 1.
    return Difference(mean, max(mean - margin, -1.0), min(mean + margin, 1.0), float(p_value))


def verdict(gain: float, p_value: float) -> str:
    """Return "better", "worse" or "cannot tell"."""
    return ("better" if gain > 0 else "worse") if p_value < LEVEL else "cannot tell"
