"""LP-RUS, from the same paper as ML-RUS."""

import math

import numpy as np

from skewless.sampling.labelsets import allocate, by_labelset
from skewless.sampling.table import NO_ROWS, BudgetSampler, LabelledRows, Plan


class LPRUS(BudgetSampler):
    """Delete random rows of the commoner labelsets, never taking one below the mean size.

    Parameters
    ----------
    share : float, default=0.1
        The most rows to delete, as a share of the rows.
    random_state : int, RandomState or None, default=None
    """

    def _plan_within(self, budget: int, table: LabelledRows, rng: np.random.Generator) -> Plan:
        groups, mean = by_labelset(table.positive)
        large = [rows for rows in groups if len(rows) > mean]
        counts = allocate(budget, (len(rows) - math.ceil(mean) for rows in large))
        drawn = [rng.choice(rows, n, replace=False) for rows, n in zip(large, counts, strict=True)]
        return Plan(deleted=np.concatenate([NO_ROWS, *drawn]))
