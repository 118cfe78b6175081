"""Merging each column's levels into a few bins, by quantiles or at minima of the density."""

import numpy as np

from skewless.core.parallel.kernels import kernel
from skewless.core.parallel.threads import spans
from skewless.core.types import Array, Matrix
from skewless.selection.levels import Codes, distinct_values, level_counts

FEW_VALUES = 10
QUANTILE_BINS = 5
KDE_POINTS = 512


def binned_by_quantiles(table: Codes, unchanged: Array) -> Codes:
    """Apply `quantile_bins` to all columns but some."""
    binned = _copy_of(table)
    _merge_quantiles(binned, np.flatnonzero(~unchanged))
    return binned


def binned_by_density(table: Codes, X: Matrix, unchanged: Array) -> Codes:
    """Apply `kde_bins` to all columns but some. `table` holds the levels of X."""
    binned = _copy_of(table)
    for column, (values, counts) in enumerate(distinct_values(X)):
        if not unchanged[column]:
            _merge(binned, column, kde_bins(values, counts))
    return binned


def _copy_of(table: Codes) -> Codes:
    return table._replace(
        codes=table.codes.copy(), base=table.base.copy(), sizes=table.sizes.copy()
    )


@kernel
def _merge_quantiles(table: Codes, columns: Array) -> None:
    for column in columns:
        _merge(table, column, quantile_bins(level_counts(table, column)))


@kernel
def _merge(table: Codes, column: int, bins: Array) -> None:
    codes = table.codes[table.starts[column] : table.starts[column + 1]]
    for entry in range(len(codes)):
        codes[entry] = bins[codes[entry]]
    table.base[column] = bins[table.base[column]]
    table.sizes[column] = bins.max() + 1


@kernel
def quantile_bins(counts: Array) -> Array:
    """Give each level a bin: its own if there are up to ten, or else one of five of equal size.

    A level that holds more than a bin's share gets its own, and the rest share the other bins.
    """
    bins = np.arange(len(counts))
    if len(counts) <= FEW_VALUES:
        return bins
    share = counts.sum() / QUANTILE_BINS
    n_shared = QUANTILE_BINS
    light_rows = 0
    for count in counts:
        n_shared -= count > share
        light_rows += 0 if count > share else count
    next_heavy = n_shared
    below = 0
    for level, count in enumerate(counts):
        if count > share:
            bins[level] = next_heavy
            next_heavy += 1
        else:
            bins[level] = (2 * below + count) * n_shared // (2 * light_rows)
            below += count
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


@kernel
def _without_empty(bins: Array) -> Array:
    is_used = np.zeros(bins.max() + 1, np.int64)
    for number in bins:
        is_used[number] = 1
    used_so_far = np.cumsum(is_used)
    for level, number in enumerate(bins):
        bins[level] = used_so_far[number] - 1
    return bins
