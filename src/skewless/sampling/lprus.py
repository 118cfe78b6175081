"""LP-RUS: random undersampling of labelsets (label powerset)."""

import math

import numpy as np

from skewless.sampling.labelsets import allocate, by_labelset
from skewless.sampling.table import NO_ROWS, BudgetSampler, LabelledRows, Plan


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
