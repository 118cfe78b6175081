"""LP-ROS, from the same paper as ML-RUS."""

import math

import numpy as np

from skewless.sampling.labelsets import allocate, by_labelset
from skewless.sampling.table import NO_ROWS, BudgetSampler, LabelledRows, Plan


class LPROS(BudgetSampler):
    """Copy random rows of the rarer labelsets, never taking one above the mean size.

    Parameters
    ----------
    share : float, default=0.1
        The most rows to add, as a share of the rows.
    random_state : int, RandomState or None, default=None
    """

    def _plan_within(self, budget: int, table: LabelledRows, rng: np.random.Generator) -> Plan:
        groups, mean = by_labelset(table.positive)
        small = [rows for rows in reversed(groups) if len(rows) < mean]
        counts = allocate(budget, (math.floor(mean) - len(rows) for rows in small))
        drawn = [rng.choice(rows, n) for rows, n in zip(small, counts, strict=True)]
        return Plan(seeds=np.concatenate([NO_ROWS, *drawn]))
