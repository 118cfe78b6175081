"""Rules that give each of a column's sorted distinct values a bin, given how many rows hold it."""

import numpy as np

from skewless.core.threads import spans
from skewless.core.types import Array

FEW_VALUES = 10
QUANTILE_BINS = 5
KDE_POINTS = 512


def quantile_bins(values: Array, counts: Array) -> Array:
    """Keep up to ten values as they are, and cut more into five bins of equal size.

    A value that holds more than a bin's share gets its own, and the rest share the other bins.
    """
    if len(values) <= FEW_VALUES:
        return np.arange(len(values))
    heavy = counts * QUANTILE_BINS > counts.sum()
    light = np.where(heavy, 0, counts)
    n_bins = QUANTILE_BINS - heavy.sum()
    bins = (2 * light.cumsum() - light) * n_bins // (2 * light.sum())
    bins[heavy] = n_bins + np.arange(heavy.sum())
    return _without_empty(bins)


def kde_bins(values: Array, counts: Array) -> Array:
    """Cut at the local minima of a Gaussian density estimate with Silverman's bandwidth."""
    if len(values) == 1:
        return np.zeros(1, int)
    column = np.repeat(values, counts)
    deviation = column.std(ddof=1)
    quartile_range = np.ptp(np.percentile(column, [25, 75]))
    width = 0.9 * (min(deviation, quartile_range / 1.34) or deviation) * len(column) ** -0.2
    grid = np.linspace(values[0], values[-1], KDE_POINTS)
    density = sum(
        np.exp(-0.5 * ((grid[:, None] - values[part]) / width) ** 2) @ counts[part]
        for part in spans(len(values), 2048)
    )
    # A minimum may be flat: it lies between a fall and the next rise.
    slopes = np.diff(density)
    sloped = np.flatnonzero(slopes)
    minima = np.flatnonzero((slopes[sloped[:-1]] < 0) & (slopes[sloped[1:]] > 0))
    cuts = (grid[sloped[minima] + 1] + grid[sloped[minima + 1]]) / 2
    return _without_empty(np.searchsorted(cuts, values))


def _without_empty(bins: Array) -> Array:
    return (np.cumsum(np.bincount(bins) > 0) - 1)[bins]
