"""Stability of feature selection."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from skewless.core.arrays.checks import check_share
from skewless.core.errors import InputError, as_input_error
from skewless.core.types import Array, TableLike


class Stability(NamedTuple):
    """What `stability` returns."""

    estimate: float
    variance: float
    low: float
    high: float
    frequency: Array


def stability(chosen: TableLike, confidence: float = 0.95) -> Stability:
    """Measure how far several selections of features agree.

    It is NaN for a single selection, and where all or none of the features are always chosen.

    Parameters
    ----------
    chosen : 0/1 matrix of shape (selections, features)
    confidence : float, default=0.95

    Returns
    -------
    Stability
        A named tuple. `estimate` is 1 for the same features every time, and 0 for features drawn
        at random. `low` and `high` bound it, from its `variance`. `frequency` is how often each
        feature was chosen.

    References
    ----------
    Nogueira, Sechidis and Brown, "On the Stability of Feature Selection Algorithms".

    Examples
    --------
    >>> round(stability([[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0]]).estimate, 3)
    0.333
    """
    check_share("confidence", confidence)
    with as_input_error():
        chosen = np.asarray(chosen, dtype=float)
    if chosen.ndim != 2 or chosen.size == 0 or not np.isin(chosen, (0, 1)).all():
        raise InputError("chosen must be a matrix of 0 and 1, with a row per selection.")
    runs, width = chosen.shape
    frequency = chosen.mean(axis=0)
    shares = chosen.mean(axis=1)
    share = chosen.mean()
    by_chance = share * (1 - share)
    if runs < 2 or by_chance == 0:
        return Stability(np.nan, np.nan, np.nan, np.nan, frequency)
    estimate = float(1 - runs / (runs - 1) * np.mean(frequency * (1 - frequency)) / by_chance)
    influence = chosen @ frequency / width - shares * share
    influence += estimate / 2 * (2 * shares * share - shares - share + 1)
    variance = float(4 * np.var(influence / by_chance) / runs)
    margin = float(ndtri((1 + confidence) / 2) * np.sqrt(variance))
    low = max(estimate - margin, -1.0)
    high = min(estimate + margin, 1.0)
    return Stability(estimate, variance, low, high, frequency)
