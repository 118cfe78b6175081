"""Ways to merge several criteria into one score. Each takes alternatives × criteria."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata
from sklearn.utils import check_array

from skewless.core.errors import InputError, as_input_error
from skewless.core.types import Array, TableLike


def edas(matrix: TableLike, cost: TableLike = None, weights: TableLike = None) -> Array:
    """Score alternatives from 0 to 1 by their distances from the average one.

    Distances are divided by max(|mean|, 0.1 · mean |x|). That is the usual EDAS for criteria
    without negative scores, and keeps the direction of one whose mean is zero or negative.

    Parameters
    ----------
    matrix : array of shape (alternatives, criteria)
    cost : list of bool, optional
        Which criteria are wanted low.
    weights : list of float, "entropy" or "critic", optional
        Equal by default.

    Returns
    -------
    array of shape (alternatives,)
        Higher is better.

    References
    ----------
    Keshavarz Ghorabaee, Zavadskas, Olfat and Turskis, "Multi-Criteria Inventory Classification
    Using a New Method of Evaluation Based on Distance from Average Solution (EDAS)".

    Examples
    --------
    >>> edas([[0.1], [-0.1], [-0.3]]).round(3).tolist()
    [1.0, 0.5, 0.0]
    """
    with as_input_error():
        matrix = check_array(matrix, dtype=np.float64, input_name="matrix")
    cost = np.zeros(matrix.shape[1], bool) if cost is None else np.asarray(cost)
    if cost.shape != matrix.shape[1:] or not np.isin(cost, (0, 1)).all():
        raise InputError(f"cost needs True or False for each of the {matrix.shape[1]} criteria.")
    benefits = np.where(cost, -matrix, matrix)
    return _edas(benefits, criterion_weights(benefits, weights))


def criterion_weights(benefits: Array, weights: TableLike) -> Array:
    """Return weights that sum to 1: as given, equal, or derived by entropy or CRITIC."""
    width = benefits.shape[1]
    scaled = _unit_range(benefits)
    if weights is None:
        raw = np.ones(width)
    elif not isinstance(weights, str):
        with as_input_error():
            raw = np.asarray(weights, dtype=float)
        if raw.shape != (width,) or not ((raw >= 0).all() and 0 < raw.sum() < np.inf):
            raise InputError(f"`weights` needs {width} numbers, none negative and not all zero.")
    elif weights == "entropy":
        shares = _safe_divide(scaled, scaled.sum(axis=0))
        entropy = -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=0)
        raw = (np.log(len(benefits)) - entropy) * scaled.any(axis=0)
    elif weights == "critic":
        deviations = scaled.std(axis=0)
        standard = _safe_divide(scaled - scaled.mean(axis=0), deviations)
        conflict = 1 - standard.T @ standard / len(benefits)
        raw = deviations * (conflict.round(12) * (deviations > 0)).sum(axis=1)
    else:
        raise InputError(f"`weights` must be numbers, 'entropy' or 'critic', not {weights!r}.")
    return raw / raw.sum() if raw.any() else np.full(width, 1 / width)


def contributions(benefits: Array, weights: Array) -> Array:
    """Return each criterion's weighted distance above (+) or below (−) its average."""
    average = benefits.mean(axis=0)
    scale = np.maximum(np.abs(average), 0.1 * np.abs(benefits).mean(axis=0))
    distances = _safe_divide(benefits - average, scale * _varies(benefits))
    return weights * np.where(np.abs(distances) > 1e-12, distances, 0)


def _varies(benefits: Array) -> Array:
    return np.ptp(benefits, axis=0) > 1e-12 * np.abs(benefits).max(axis=0)


def _safe_divide(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.zeros(part.shape), where=whole > 0)


def _unit_range(benefits: Array) -> Array:
    return _safe_divide(
        benefits - benefits.min(axis=0), np.ptp(benefits, axis=0) * _varies(benefits)
    )


def _edas(benefits: Array, weights: Array) -> Array:
    contribution = contributions(benefits, weights)
    above = np.maximum(contribution, 0).sum(axis=1)
    below = np.maximum(-contribution, 0).sum(axis=1)
    return (_safe_divide(above, above.max()) - _safe_divide(below, below.max()) + 1) / 2


def _topsis(benefits: Array, weights: Array) -> Array:
    scaled = _unit_range(benefits) * weights
    to_best = np.linalg.norm(scaled.max(axis=0) - scaled, axis=1)
    to_worst = np.linalg.norm(scaled, axis=1)
    return _safe_divide(to_worst, to_best + to_worst)


def _vikor(benefits: Array, weights: Array) -> Array:
    """Return 1 − Q, with group utility and worst regret counting equally."""
    regrets = (1 - _unit_range(benefits)) * weights * _varies(benefits)
    group_and_worst = np.column_stack([regrets.sum(axis=1), regrets.max(axis=1)])
    return 1 - _unit_range(group_and_worst).mean(axis=1)


def _borda(benefits: Array, weights: Array) -> Array:
    return ((rankdata(benefits, axis=0) - 1) * weights).sum(axis=1) / max(1, len(benefits) - 1)


def _weighted_mean(benefits: Array, weights: Array) -> Array:
    return (_unit_range(benefits) * weights).sum(axis=1)


#: Each maps criteria that are all wanted high, and their weights, to scores from 0 to 1.
AGGREGATORS: dict[str, Callable[[Array, Array], Array]] = {
    "edas": _edas,
    "topsis": _topsis,
    "vikor": _vikor,
    "borda": _borda,
    "mean": _weighted_mean,
    "weighted_mean": _weighted_mean,
}
