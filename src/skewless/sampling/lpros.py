"""LP-ROS, from the same paper as ML-RUS."""

import math

import numpy as np

from skewless.sampling.labelsets import by_labelset, share_out
from skewless.sampling.table import NO_ROWS, Budgeted, Labelled, Plan


class LPROS(Budgeted):
    """Copy random rows of the rarer labelsets, never taking one above the mean size.

    Parameters
    ----------
    share : float, default=0.1
        The most rows to add, as a share of the rows.
    random_state : int, RandomState or None, default=None
    """

    def _spend(self, budget: int, table: Labelled, random: np.random.Generator) -> Plan:
        groups, mean = by_labelset(table.positive)
        small = [rows for rows in reversed(groups) if len(rows) < mean]
        counts = share_out(budget, (math.floor(mean) - len(rows) for rows in small))
        drawn = [random.choice(rows, n) for rows, n in zip(small, counts, strict=True)]
        return Plan(seeds=np.concatenate([NO_ROWS, *drawn]))
