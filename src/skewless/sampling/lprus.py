"""LP-RUS, from the same paper as ML-RUS."""

import math

import numpy as np

from skewless.sampling.labelsets import by_labelset, share_out
from skewless.sampling.table import NO_ROWS, Budgeted, Labelled, Plan


class LPRUS(Budgeted):
    """Delete random rows of the commoner labelsets, never taking one below the mean size.

    Parameters
    ----------
    share : float, default=0.1
        The most rows to delete, as a share of the rows.
    random_state : int, RandomState or None, default=None
    """

    def _spend(self, budget: int, table: Labelled, random: np.random.Generator) -> Plan:
        groups, mean = by_labelset(table.positive)
        large = [rows for rows in groups if len(rows) > mean]
        counts = share_out(budget, (len(rows) - math.ceil(mean) for rows in large))
        drawn = [
            random.choice(rows, n, replace=False) for rows, n in zip(large, counts, strict=True)
        ]
        return Plan(deleted=np.concatenate([NO_ROWS, *drawn]))
