"""LP-ROS and LP-RUS: random over- and undersampling of labelsets (label powerset)."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from skewless.core.arrays.copies import find_copies
from skewless.core.types import Array
from skewless.sampling.table import NO_ROWS, BudgetSampler, LabelledRows, Plan


class LPROS(BudgetSampler):
    """Copy random rows of the rarer labelsets, never taking one above the mean size.

    A labelset is a row's whole combination of labels.

    Parameters
    ----------
    share : float, default=0.1
        The most rows to add, as a share of the rows.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    sample_indices_, synthetic_
        As in `MLSMOTE`.

    References
    ----------
    Charte, Rivera, del Jesus and Herrera, "Addressing Imbalance in Multilabel Classification:
    Measures and Random Resampling Algorithms".

    Examples
    --------
    >>> X = [[row] for row in range(10)]
    >>> Y = [[1, 0]] * 8 + [[0, 1]] * 2
    >>> X_new, Y_new = LPROS(0.3, random_state=0).fit_resample(X, Y)
    >>> Y_new.count([1, 0]), Y_new.count([0, 1])
    (8, 5)
    """

    def _plan_within(self, budget: int, table: LabelledRows, rng: np.random.Generator) -> Plan:
        groups, mean = by_labelset(table.positive)
        small = [rows for rows in reversed(groups) if len(rows) < mean]
        counts = allocate(budget, (math.floor(mean) - len(rows) for rows in small))
        drawn = [rng.choice(rows, n) for rows, n in zip(small, counts, strict=True)]
        return Plan(seeds=np.concatenate([NO_ROWS, *drawn]))


class LPRUS(BudgetSampler):
    """Delete random rows of the commoner labelsets, never taking one below the mean size.

    A labelset is a row's whole combination of labels.

    Parameters
    ----------
    share : float, default=0.1
        The most rows to delete, as a share of the rows.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    sample_indices_, synthetic_
        As in `MLSMOTE`.

    References
    ----------
    Charte, Rivera, del Jesus and Herrera, "Addressing Imbalance in Multilabel Classification:
    Measures and Random Resampling Algorithms".

    Examples
    --------
    >>> X = [[row] for row in range(10)]
    >>> Y = [[1, 0]] * 8 + [[0, 1]] * 2
    >>> X_new, Y_new = LPRUS(0.3, random_state=0).fit_resample(X, Y)
    >>> Y_new.count([1, 0]), Y_new.count([0, 1])
    (5, 2)
    """

    def _plan_within(self, budget: int, table: LabelledRows, rng: np.random.Generator) -> Plan:
        groups, mean = by_labelset(table.positive)
        large = [rows for rows in groups if len(rows) > mean]
        counts = allocate(budget, (len(rows) - math.ceil(mean) for rows in large))
        drawn = [rng.choice(rows, n, replace=False) for rows, n in zip(large, counts, strict=True)]
        return Plan(deleted=np.concatenate([NO_ROWS, *drawn]))


def by_labelset(positive: Array) -> tuple[list[Array], float]:
    """Return the rows of each labelset, smallest first, and their mean size."""
    sets = find_copies(np.packbits(positive, axis=1))[1]
    groups = np.split(np.argsort(sets, kind="stable"), np.cumsum(np.bincount(sets))[:-1])
    return sorted(groups, key=len), len(sets) / len(groups)


def allocate(budget: int, requests: Iterable[int]) -> Iterator[int]:
    """Share out a budget: each request in turn gets at most an equal part of what is left."""
    requests = list(requests)
    for served, request in enumerate(requests):
        given = min(request, math.ceil(budget / (len(requests) - served)))
        budget -= given
        yield given
