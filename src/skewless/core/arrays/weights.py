"""Checking row weights, and putting them on the scale that fitting needs."""

import numpy as np

from skewless.core.errors import InputError
from skewless.core.types import Array, TableLike


def check_row_weights(sample_weight: TableLike, n_rows: int) -> Array:
    """Return a finite weight for each row. None is negative, and not all are 0."""
    weights = np.asarray(sample_weight)
    if weights.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"`sample_weight` must hold one value for each of the {n_rows:,} rows, but it has "
            f"shape {weights.shape}."
        )
    if weights.dtype.kind not in "biuf" or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("`sample_weight` must hold finite numbers that are not negative.")
    if not weights.any():
        raise InputError("Every weight is 0, so no row counts.")
    return weights.astype(np.float64).ravel()


def rarest_class_sizes(Y: Array) -> Array:
    """Return the size of the smallest class, of any label, that each row is in.

    A row with no known label gets the number of rows.

    >>> rarest_class_sizes(np.array([[1], [0], [0], [0]])).tolist()
    [1, 3, 3, 3]
    """
    sizes = np.full(len(Y), len(Y))
    for y in Y.T:
        for members in (y == 0, y == 1):
            np.minimum(sizes, members.sum(), out=sizes, where=members)
    return sizes


def scaled_to_rare_rows(weights: Array, Y: Array) -> Array:
    """Scale weights so that a row of a label's rarer class weighs 1 on average.

    A penalty is then as strong, against the few rows that hold the evidence, as without weights.
    Of several labels, the median one sets the scale.

    >>> scaled_to_rare_rows(np.array([2.0, 50.0, 50.0]), np.array([[1], [0], [0]])).tolist()
    [1.0, 25.0, 25.0]
    """
    counted = weights > 0
    means = []
    for y in Y.T:
        rarer = min((weights[counted & (y == value)] for value in (1, 0)), key=len)
        means += [rarer.mean()] if len(rarer) else []
    return weights / (np.median(means) if means else weights[counted].mean())


def scaled_within_classes(weights: Array, Y: Array) -> Array:
    """Scale weights to a mean of 1 in each class, for a method that balances the classes itself.

    A row with several labels belongs to its rarest class.

    >>> scaled_within_classes(np.array([2.0, 25.0, 75.0]), np.array([[1], [0], [0]])).tolist()
    [1.0, 0.5, 1.5]
    """
    classes = np.unique(rarest_class_sizes(Y), return_inverse=True)[1]
    means = np.bincount(classes, weights) / np.bincount(classes)
    return np.divide(weights, means[classes], out=np.zeros(len(weights)), where=weights > 0)
