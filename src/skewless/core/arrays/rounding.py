"""Ranges that a model can keep without giving away the rows at their ends."""

import numpy as np

from skewless.core.types import Array

#: A range is rounded in steps of at most this share of its width.
_STEP_SHARE = 1 / 20


def rounded_outward(low: Array, high: Array) -> tuple[Array, Array]:
    """Widen each range to multiples of 1, 2 or 5 times a power of ten. An empty one stays.

    >>> [end.tolist() for end in rounded_outward(np.array([0, 12_345.6]), np.array([1, 187_432]))]
    [[0.0, 10000.0], [1.0, 190000.0]]
    """
    with np.errstate(all="ignore"):
        most = (high - low) * _STEP_SHARE
        power = 10 ** np.floor(np.log10(most))
        step = power * np.select([most >= 5 * power, most >= 2 * power], [5, 2], 1)
        # A whole number of steps per unit keeps 0.3 from becoming 0.30000000000000004.
        per_unit = np.where(step < 1, np.rint(1 / step), 1)
        step = np.maximum(step, 1)
        lower = np.floor(low * per_unit / step) * step / per_unit
        higher = np.ceil(high * per_unit / step) * step / per_unit
    is_rounded = (most > 0) & np.isfinite(lower) & np.isfinite(higher)
    lower, higher = np.fmin(lower, low), np.fmax(higher, high)
    return np.where(is_rounded, lower, low), np.where(is_rounded, higher, high)
